"""Store a chat, an email thread or a document so that search finds it.

Example: learnings ingest -k document -f notes/outage.md --tags ops
"""

import os
from argparse import ArgumentParser

from lessonbook.capture.ingest import ingest
from lessonbook.cli import output
from lessonbook.cli.context import SHARING, Context
from lessonbook.files.reading import read_text
from lessonbook.text import chunks

GROUP = SHARING


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-k", "--kind", required=True, choices=tuple(chunks.BOUNDARIES), help="how to cut it")
    parser.add_argument("-f", "--file", help="default: standard input")
    parser.add_argument("--source-id", type=output.argument, help="default: file/PATH, or stdin")
    parser.add_argument("--tags", default="", type=output.argument, metavar="A,B", help="tags to search by")
    parser.add_argument("--no-dedup", action="store_true", help="store pieces that this source gave before")
    parser.add_argument("-t", "--title", default="", type=output.argument, help="shown before each piece")


def run(context: Context) -> int:
    args = context.args
    if args.file:
        text, warning = read_text(os.path.expanduser(args.file), output.MAX_STDIN)
        if warning:
            output.warn(warning)
    else:
        text = output.read_stdin("text")
    source = args.source_id or (f"file/{output.argument(args.file)}" if args.file else "stdin")
    with output.Progress("Ingesting") as progress:
        written = ingest(
            context.store(write=True), text, args.kind, source,
            title=args.title, tags=args.tags.split(","), again=args.no_dedup, progress=progress,
        )  # fmt: skip
    context.changed()
    outcome = (
        f"Wrote {len(written)} chunk(s) from {source}" if written else f"Skipped (already ingested): {source}"
    )
    context.emit({"source": source, "chunks": [lesson.id for lesson in written]}, f"[ingest] {outcome}")
    return 0
