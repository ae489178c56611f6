"""The record of what was imported, and reading another store's database."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

from lessonbook.errors import LessonbookError
from lessonbook.lesson import Lesson
from lessonbook.store import legacy, lessons
from lessonbook.store.connection import Store
from lessonbook.store.database import FORMAT

SQLITE_HEADER = b"SQLite format 3\0"


@dataclass
class Imported:
    """A row of `imports`; the schema explains the fields."""

    version: str
    entry: str
    uid: str
    fingerprint: str
    recurrence: int
    stage: int
    at: float


def prepare(store: Store) -> None:
    """Give this connection the memory that a batch needs, so that it does not spill to disk on every row."""
    store.execute("PRAGMA cache_size = -24000")
    if not store.connection.in_transaction:  # SQLite refuses this inside one.
        store.execute("PRAGMA temp_store = MEMORY")


def exist(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM imports LIMIT 1"))


def by_version(store: Store, version: str) -> Imported | None:
    row = store.row("SELECT * FROM imports WHERE version = ?", (version,))
    return Imported(*row) if row else None


def of_entry(store: Store, entry: str) -> list[Imported]:
    """The latest versions of an entry, newest first."""
    rows = store.rows("SELECT * FROM imports WHERE entry = ? ORDER BY at DESC LIMIT 3", (entry,))
    return [Imported(*row) for row in rows]


def save(store: Store, record: Imported) -> None:
    store.execute("INSERT OR REPLACE INTO imports VALUES (?, ?, ?, ?, ?, ?, ?)", tuple(vars(record).values()))


def delete(store: Store, entry: str) -> None:
    store.execute("DELETE FROM imports WHERE entry = ?", (entry,))


def read_database(path: str) -> Iterator[Lesson]:
    """The entries of a database, ours or self-improving-compound's. The file is never written."""
    # Without a log there is no writer, and `immutable` then leaves no -wal or -shm file behind.
    mode = "mode=ro" if os.path.exists(f"{os.path.realpath(path)}-wal") else "immutable=1"
    address = quote(os.fsencode(os.path.abspath(path).replace(os.sep, "/").lstrip("/")), safe="/:")
    try:
        with closing(sqlite3.connect(f"file:///{address}?{mode}", uri=True)) as connection:
            yield from _entries(connection)
    except (sqlite3.Error, IndexError, ValueError) as error:
        raise LessonbookError(f"the database cannot be read to its end ({error})") from error


def _entries(connection: sqlite3.Connection) -> Iterator[Lesson]:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version and legacy.has_table(connection, "lessons") and legacy.has_table(connection, "id_counters"):
        if version > FORMAT:
            raise LessonbookError(f"it has format {version}, newer than this Lessonbook's {FORMAT}; upgrade")
        connection.row_factory = sqlite3.Row
        yield from map(lessons.from_row, connection.execute("SELECT * FROM lessons ORDER BY num"))
    elif legacy.is_legacy(connection):
        yield from legacy.read_entries(connection)
    else:
        raise LessonbookError("it is a database of neither Lessonbook nor self-improving-compound")
