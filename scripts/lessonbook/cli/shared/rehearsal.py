"""The store for a command that has --dry-run and is rehearsed by really running."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lessonbook.cli.context import Context
from lessonbook.store.database import Store, scratch_store


@contextmanager
def store_opener(context: Context) -> Iterator[Callable[[], Store]]:
    """A function that gives the store for writing, or in a dry run a copy of it in memory."""
    if not context.args.dry_run:
        yield lambda: context.store(write=True)
        return
    original = context.store()
    with scratch_store(context.workspace, original if original.exists else None) as copy:
        yield lambda: copy
