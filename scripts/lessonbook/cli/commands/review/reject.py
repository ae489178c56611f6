"""Drop a candidate for good: the same point is never proposed again.

Example: learnings review reject CAND-20260301-1a2b3c4d5e --note 'only about that one page'
"""

from __future__ import annotations

import argparse

from lessonbook.capture import review
from lessonbook.cli import output
from lessonbook.cli.context import Context


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", type=output.argument, help="as `review list` shows it")
    parser.add_argument("--note", type=output.argument, help="why, kept with the candidate")


def run(context: Context) -> int:
    candidate = review.reject(context.existing_store(), context.args.id, context.args.note)
    context.changed(dashboard=True)
    context.emit({"id": candidate.id, "lesson": None}, f"[review] Rejected {candidate.id}")
    return 0
