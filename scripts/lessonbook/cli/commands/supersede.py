"""Replace a lesson by a newer one. The old one is kept, and never recalled again.

Example: learnings supersede LRN-20260301-001 --by COR-20260410-002
"""

from argparse import ArgumentParser

from lessonbook.capture import revise
from lessonbook.cli.context import LESSONS, Context
from lessonbook.cli.shared import rule_options
from lessonbook.errors import UsageError

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the outdated lesson")
    parser.add_argument("--by", required=True, metavar="ID", help="the lesson that replaces it")
    parser.add_argument(
        "--keep-both", action="store_true", help="both hold: stop naming the conflict, or undo a supersession"
    )
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args = context.args
    if args.keep_both:
        return _keep_both(context)
    done = revise.supersede(rule_options.store(context), args.id, args.by, args.dry_run)
    old, new = done.lesson.id, done.successor.id
    headline = f"[supersede] {old} {'would be' if args.dry_run else 'is'} superseded by {new}"
    rule_options.retirement(context, done, {"id": old, "superseded_by": new}, headline, "Its guards end")
    return 0


def _keep_both(context: Context) -> int:
    args = context.args
    if args.dry_run:
        raise UsageError("--keep-both changes no file, so it has no --dry-run")
    old, new = revise.keep_both(context.existing_store(), args.id, args.by)
    context.changed(dashboard=True)
    value = {"id": old.id, "superseded_by": old.superseded_by or None}
    context.emit(value, f"[supersede] {old.id} and {new.id} both stay")
    return 0
