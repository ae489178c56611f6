"""Decline an item.

A lesson's item comes back only after 90 days, and only if the lesson has come up twice as often.

Example: learnings queue dismiss PROMO-20260301-1a2b3c4d5e --note 'recall is enough'
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.promotion import decisions
from lessonbook.store import promotions


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", type=output.argument, help="the item's ID, or its lesson's")
    parser.add_argument("--note", default="", type=output.argument, help="why, kept with the item")


def run(context: Context) -> int:
    store = context.existing_store()
    item = promotions.find(store, context.args.id)
    decisions.dismiss(store, item, context.args.note)
    context.changed(dashboard=True)
    context.emit(item.as_dict(), f"[queue] Dismissed {item.id}")
    return 0
