"""Fold a lesson into another that says the same, adding up their counts.

The first is kept as superseded. Example: learnings merge LRN-20260302-004 --into LRN-20260301-001
"""

from argparse import ArgumentParser

from lessonbook.capture import revise
from lessonbook.cli.context import LESSONS, Context

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the duplicate")
    parser.add_argument("--into", required=True, metavar="ID", help="the lesson that stays in force")


def run(context: Context) -> int:
    lesson, target = revise.merge(context.existing_store(), context.args.id, context.args.into)
    context.changed(dashboard=True)
    context.emit(
        {"id": lesson.id, "into": target.id, "recurrence": target.recurrence},
        f"[merge] Merged {lesson.id} into {target.id}, whose count is now {target.recurrence}",
    )
    return 0
