"""Take this workspace's jobs out of the scheduler. Other entries, and the record of runs, stay.

For a workspace that was moved or deleted, give its old path as --root.

Example: learnings schedule remove
"""

import os
from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import schedule_output
from lessonbook.hosts.scheduling import Steps
from lessonbook.upkeep.schedule import backends, install, record


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--backend", choices=backends.NAMES, default="", help="default: the installed one")
    parser.add_argument("--dry-run", action="store_true", help="print every file and command; change nothing")


def run(context: Context) -> int:
    workspace = context.workspace
    saved = record.load(workspace.project)
    backend = context.args.backend or (saved.backend if saved else backends.native(workspace.root))
    rollout = install.removal(workspace.project, backend)
    if context.args.dry_run:
        context.emit(*schedule_output.rehearsed(rollout))
        return 0
    found = rollout.steps(backend) != Steps()
    if found or saved:
        install.apply(rollout)
        if os.path.exists(workspace.database):
            context.changed(dashboard=True)
    text = f"Removed the jobs of {workspace.project} from" if found else f"{workspace.project} has no job in"
    elsewhere = f" Its schedule is in {saved.backend}." if saved and saved.backend != backend else ""
    result = {**schedule_output.as_json(rollout, applied=True), "removed": found}
    context.emit(result, f"[schedule] {text} {backend}.{elsewhere}")
    return 0
