"""Erase a lesson for good, from the store, its backups, the views and the managed block.

Lessons that were merged into it go too.
There is no undo. To keep a lesson on record but out of recall, use `supersede` or `edit --status wont_fix`.
"""

from argparse import ArgumentParser

from lessonbook.capture.forget import forget, survivors, with_copies
from lessonbook.cli import output
from lessonbook.cli.context import LESSONS, Context
from lessonbook.hooks import drain
from lessonbook.promotion import placement
from lessonbook.store import lessons, share

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an ID, or the start of a uid")
    parser.add_argument("--dry-run", action="store_true", help="say what would go, and change nothing")


def run(context: Context) -> int:
    dry_run = context.args.dry_run
    store = context.store() if dry_run else context.existing_store()
    lesson = lessons.find(store, context.args.id)
    going = with_copies(store, lesson)
    files = list(dict.fromkeys(name for each in going for name in placement.files_of(store, each)))
    warnings = survivors(store, going)
    if lesson.uid in share.synced(store):
        warnings.append("a shared folder keeps the text until the next `learnings share export`")
    if not dry_run:
        drain.drain(store)  # or a spooled event would bring the text back
        for each in reversed(going):  # the copies first, so that an interruption revives none
            warnings += forget(store, each)
        context.changed(dashboard=True)
    for warning in warnings:
        output.warn(warning)
    rule = f", and its rule in {', '.join(files)}" if files else ""
    merged = [each.id for each in going[1:]]
    copies = f"\n  With it, since they were merged into it: {', '.join(merged)}" if merged else ""
    context.emit(
        {"id": lesson.id, "forgotten": not dry_run, "merged": merged, "files": files, "warnings": warnings},
        f"[forget] {'Would forget' if dry_run else 'Forgot'} {lesson.id}{rule}{copies}",
    )
    return 0
