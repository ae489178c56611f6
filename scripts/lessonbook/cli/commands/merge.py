"""Fold a lesson into another that says the same, adding up their counts.

The first is kept as superseded. Example: learnings merge LRN-20260302-004 --into LRN-20260301-001
"""

from argparse import ArgumentParser

from lessonbook.capture import revise
from lessonbook.cli.context import LESSONS, Context
from lessonbook.cli.shared import rule_options

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the duplicate")
    parser.add_argument("--into", required=True, metavar="ID", help="the lesson that stays in force")
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args = context.args
    done = revise.merge(rule_options.store(context), args.id, args.into, args.dry_run)
    lesson, target = done.lesson, done.successor
    value: dict[str, object] = {"id": lesson.id, "into": target.id, "recurrence": target.recurrence}
    if args.dry_run:
        headline = f"[merge] Would merge {lesson.id} into {target.id}"
    else:
        headline = f"[merge] Merged {lesson.id} into {target.id}, whose count is now {target.recurrence}"
    rule_options.retirement(context, done, value, headline, f"Its guards go over to {target.id}")
    return 0
