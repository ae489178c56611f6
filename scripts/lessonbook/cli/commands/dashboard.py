"""Rewrite learning/dashboard.md, and say where it is."""

from argparse import ArgumentParser

from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.files.reading import read_text
from lessonbook.reports import capture_health, dashboard, views
from lessonbook.store import candidates, promotions

GROUP = EVERYDAY


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--print", action="store_true", help="print the page as well")


def run(context: Context) -> int:
    store = context.store(write=True)
    views.refresh(store)
    path = store.workspace.path(dashboard.NAME)
    health = capture_health.check(store)
    pending, queued = candidates.counts(store)[candidates.PENDING], len(promotions.waiting(store))
    waiting = f"{pending} to judge, {queued} to approve"
    text = f"[dashboard] Wrote {path}\n  Capture: {health.state}. Waiting: {waiting}."
    context.emit(
        {
            "path": path,
            "capture": health.state,
            "problems": health.problems,
            "candidates": pending,
            "queued": queued,
        },
        read_text(path)[0].rstrip() if context.args.print else text,
    )
    return 0
