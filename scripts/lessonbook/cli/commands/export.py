"""Write every lesson and ingested text as Markdown or JSON, newest first.

`learnings import` reads either form back with every field. To pass lessons to other people, use `share`.

Example: learnings export -o lessons-backup.md
"""

import os
from argparse import ArgumentParser
from collections.abc import Iterator

from lessonbook.cli import output
from lessonbook.cli.context import SHARING, Context
from lessonbook.errors import LessonbookError
from lessonbook.reports import export
from lessonbook.store import lessons

GROUP = SHARING


def configure(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-o", "--output", metavar="FILE", help="replace this file (default: standard output)")
    where.add_argument(
        "--snapshot", action="store_true", help="write memory-export.md and status.json in the learning root"
    )


def run(context: Context) -> int:
    if context.args.snapshot:
        paths = export.write_snapshot(context.store(write=True))
        context.emit({"wrote": paths}, "\n".join(f"[learning-export] wrote {path}" for path in paths))
        return 0
    store, given = context.store(), context.args.output
    pieces = export.json_array(store) if context.json else export.markdown(store)
    total = lessons.count(store)
    if given in (None, "-", "/dev/stdout"):
        for piece in pieces:
            output.write(piece)
        return 0
    with output.Progress("Exporting") as progress:
        export.write(_target(context, given), _counted(pieces, total, progress))
    output.say(f"[export] Wrote {total} entries to {given}")
    return 0


def _target(context: Context, given: str) -> str:
    path = os.path.realpath(os.path.expanduser(given))
    if os.path.exists(path) and not os.path.isfile(path):
        raise LessonbookError(f"{given!r} is a folder or a device; give --output the name of a file")
    if os.path.dirname(path) == os.path.realpath(os.path.dirname(context.workspace.database)):
        raise LessonbookError(f"{given} is among the store's own files; give --output another place")
    return path


def _counted(pieces: Iterator[str], total: int, progress: output.Progress) -> Iterator[str]:
    for done, piece in enumerate(pieces):
        progress(min(done, total), total)
        yield piece
