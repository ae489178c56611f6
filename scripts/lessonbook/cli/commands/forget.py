"""Erase a lesson for good, from the store, its backups, the views and the managed block.

There is no undo. To keep a lesson on record but out of recall, use `supersede` or `edit --status wont_fix`.
"""

from argparse import ArgumentParser

from lessonbook.capture.forget import forget
from lessonbook.cli import output
from lessonbook.cli.context import LESSONS, Context
from lessonbook.hooks import drain
from lessonbook.promotion import placement
from lessonbook.store import lessons

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an ID, or the start of a uid")
    parser.add_argument("--dry-run", action="store_true", help="say what would go, and change nothing")


def run(context: Context) -> int:
    dry_run = context.args.dry_run
    store = context.store() if dry_run else context.existing_store()
    lesson = lessons.find(store, context.args.id)
    files = placement.files_of(store, lesson)
    warnings = []
    if not dry_run:
        drain.drain(store)  # or a spooled event would bring the text back
        warnings = forget(store, lesson)
        context.changed(dashboard=True)
    for warning in warnings:
        output.warn(warning)
    rule = f", and its rule in {', '.join(files)}" if files else ""
    context.emit(
        {"id": lesson.id, "forgotten": not dry_run, "files": files, "warnings": warnings},
        f"[forget] {'Would forget' if dry_run else 'Forgot'} {lesson.id}{rule}",
    )
    return 0
