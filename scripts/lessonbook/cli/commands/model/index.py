"""Embed every lesson that has no vector yet, so that `search --semantic` covers them all.

A search does this itself for a few seconds, which is enough for a small store. An interrupted run
keeps its work.

Example: learnings model index
"""

from __future__ import annotations

from argparse import ArgumentParser
from contextlib import closing

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import model_options
from lessonbook.models import endpoint, search
from lessonbook.models.client import Client
from lessonbook.models.space import Space
from lessonbook.store import vectors


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--everywhere", action="store_true", help="include other projects' own lessons")
    parser.add_argument("--clear", action="store_true", help="delete all cached vectors instead")
    model_options.add_timeout(parser, 20)


def run(context: Context) -> int:
    args = context.args
    if args.clear:
        cleared = vectors.clear(context.existing_store())
        context.emit({"cleared": cleared}, f"[model] Deleted the vectors of {cleared:,} lesson(s).")
        return 0
    client = Client(endpoint.require(context.workspace.project, endpoint.EMBEDDING, args.model_timeout))
    space = Space(context.store(), client, everywhere=args.everywhere)
    with closing(space), output.Progress("Embedding lessons") as progress:
        added = search.index(space, progress)
    context.emit({"embedded": added}, f"[model] Embedded {added:,} lesson(s). None is left without a vector.")
    return 0
