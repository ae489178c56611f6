"""Take the policy out of force. Its file is kept beside it, with .cleared added to the name.

Example: learnings guard policy clear
"""

import os
from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.errors import LessonbookError
from lessonbook.guard import settings


def configure(parser: ArgumentParser) -> None:
    guard_options.add_scope(parser)


def run(context: Context) -> int:
    dry_run, path = context.args.dry_run, settings.policy_path(guard_options.scope(context))
    if not os.path.lexists(path):
        if os.path.lexists(settings.policy_path()):
            raise LessonbookError("the policy in force here is the one for all workspaces; pass --global")
        context.emit({"cleared": None}, "No policy is set.")
        return 0
    if not dry_run:
        os.replace(path, f"{path}.cleared")
    context.emit(
        {"cleared": path, "dry_run": dry_run},
        f"[guard] {'Would move' if dry_run else 'Moved'} the policy to {path}.cleared",
    )
    return 0
