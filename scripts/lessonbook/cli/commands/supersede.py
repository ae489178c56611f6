"""Replace a lesson by a newer one. The old one is kept, and never recalled again.

Example: learnings supersede LRN-20260301-001 --by COR-20260410-002
"""

from argparse import ArgumentParser

from lessonbook.capture import revise
from lessonbook.cli.context import LESSONS, Context

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the outdated lesson")
    parser.add_argument("--by", required=True, metavar="ID", help="the lesson that replaces it")
    parser.add_argument(
        "--keep-both", action="store_true", help="both hold: stop naming the conflict, or undo a supersession"
    )


def run(context: Context) -> int:
    args = context.args
    settle = revise.keep_both if args.keep_both else revise.supersede
    old, new = settle(context.existing_store(), args.id, args.by)
    context.changed(dashboard=True)
    outcome = f"{old.id} and {new.id} both stay" if args.keep_both else f"{old.id} is superseded by {new.id}"
    context.emit({"id": old.id, "superseded_by": old.superseded_by or None}, f"[supersede] {outcome}")
    return 0
