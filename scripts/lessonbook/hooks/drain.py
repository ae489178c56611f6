"""Moving spooled writes into the store, each exactly once."""

from __future__ import annotations

import json
import os
import sqlite3
import time

from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged, StoreReadOnly
from lessonbook.hooks import health, records, spool, state
from lessonbook.store import hook_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.store.connection import Store


def drain(store: Store, seconds: float = float("inf")) -> bool:
    """Store what waits, oldest first, for about `seconds`. Return whether the hooks' spool is now empty."""
    workspace, deadline = store.workspace, time.monotonic() + seconds
    drafts = {path: record for path, record in spool.handed_in(workspace).items() if "draft" in record}
    paths = [*drafts, *spool.waiting(workspace)]
    if not paths:
        return True
    done = []
    with store.transaction():
        for path in paths:
            _take(store, path, drafts.get(path))
            done.append(path)
            if time.monotonic() > deadline:
                break
    # Files go only after the commit. If the process dies first, `claim` keeps them from counting again.
    for path in done:
        state.remove(path)
    if drafts:
        from lessonbook.reports import index

        spool.tidy(workspace)
        index.refresh(store)
    return len(done) == len(paths)


def _take(store: Store, path: str, record: object) -> None:
    if not hook_records.claim(store, os.path.basename(path)):
        return
    try:
        with store.transaction():
            records.apply(store, record or json.loads(state.read(path)))
    except (StoreBusy, StoreDamaged, StoreReadOnly):
        raise
    except (
        LessonbookError,
        sqlite3.IntegrityError,
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        if not store.connection.in_transaction or isinstance(error.__cause__, sqlite3.OperationalError):
            raise  # The disk is at fault, and the record may be sound.
        health.record_fault(store.workspace, "", "", f"dropped a spooled record that is not valid: {error!r}")
