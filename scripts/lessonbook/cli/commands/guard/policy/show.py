"""Show the policy that is in force here, and its file.

Example: learnings guard policy show
"""

import json
from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.guard import policy, settings


def configure(parser: ArgumentParser) -> None:
    """It has no options of its own."""


def run(context: Context) -> int:
    path = settings.policy_in_force(context.workspace.project)
    if not path:
        context.emit({"path": None, "policy": None}, "No policy is set.")
        return 0
    try:
        given = policy.parse(read_text(path, policy.MAX_BYTES)[0])
    except LessonbookError as error:
        raise LessonbookError(policy.broken(path, error)) from None
    context.emit(
        {"path": path, "policy": given}, f"{path}\n{json.dumps(given, indent=2, ensure_ascii=False)}"
    )
    return 0
