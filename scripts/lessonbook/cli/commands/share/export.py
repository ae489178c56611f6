"""Write this project's lessons to a folder, one Markdown file each, for you to commit.

Candidates, evidence, quotations from transcripts, ingested text and home paths stay here. Two people's
exports merge in git without a conflict.

Example: learnings share export team-lessons && git add team-lessons
"""

import os
from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import rehearsal
from lessonbook.share.exporting import export_folder

_SHOWN = 20


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a folder for shared lessons alone; made if need be")
    parser.add_argument("--name", default="", type=output.argument, help="yours (default: git's user.name)")
    parser.add_argument("--dry-run", action="store_true", help="list the files and write none")


def run(context: Context) -> int:
    args = context.args
    with rehearsal.store_opener(context) as open_store:
        store = open_store() if args.dry_run else context.existing_store()
        plan = export_folder(store, os.path.expanduser(args.folder), args.name, args.dry_run)
    for remark in plan.skipped:
        output.complain(f"skipped: {remark}")
    verb = "would write" if args.dry_run else "wrote"
    outcome = f"{verb} {len(plan.files):,} file(s)" if plan.files else "nothing new"
    listed = list(plan.described.values())[: None if args.dry_run else _SHOWN]
    lines = [f"[share] {plan.lessons:,} lesson(s) in {args.folder}; {outcome}", *(f"  {x}" for x in listed)]
    if len(listed) < len(plan.files):
        lines.append(f"  and {len(plan.files) - len(listed):,} more")
    answer = {
        "lessons": plan.lessons,
        "written": sorted(plan.files),
        "skipped": list(map(vars, plan.skipped)),
    }
    context.emit(answer, "\n".join(lines))
    return 1 if plan.skipped else 0
