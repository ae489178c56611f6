"""Merge the lessons, counts, edits and forgettings in a shared folder into this store.

Others' lessons are recalled with their origin, and become a rule or a guard only if you approve. When two
people reworded one lesson, `learnings review list` shows both. A bad file is reported, the rest is
imported, and the exit code is 1.

Example: git pull && learnings share import team-lessons
"""

import os
from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import rehearsal
from lessonbook.share import folder, trusted
from lessonbook.share.importing import import_folder


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a folder that `share export` wrote")
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--trust", action="store_true", help="from now on, let the scheduled audit import it too"
    )
    how.add_argument("--dry-run", action="store_true", help="report what would happen and store nothing")


def run(context: Context) -> int:
    args = context.args
    found = folder.read(os.path.expanduser(args.folder))
    with rehearsal.store_opener(context) as open_store:
        if args.trust:
            trusted.trust(context.store(), found.path)
        report = import_folder(open_store(), found, args.dry_run)
    if report.changed and not args.dry_run:
        context.changed(dashboard=True)
    for remark in report.skipped:
        output.complain(f"skipped: {remark}")
    for warning in report.warnings:
        output.warn(warning)
    lines = [f"[share] {args.folder}{' (dry run)' if args.dry_run else ''}: {report.summary()}"]
    if report.changes.disputes:
        lines.append("  People disagree about a lesson: learnings review list")
    if args.trust:
        lines.append("  The scheduled audit now imports this folder.")
    context.emit(report.as_dict(), "\n".join(lines))
    return 1 if report.skipped else 0
