"""An open store: queries, transactions, its named values, and SQLite's errors in plain words."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from lessonbook.errors import StoreBusy, StoreDamaged, StoreFull, StoreLost, StoreReadOnly
from lessonbook.workspace import Workspace

FORMAT = 2  # the number of the last folder in schema/

# Freed pages are reused, so the file is rewritten only when it is mostly those.
_MOSTLY_FREE = 0.4
_PATIENT_MILLISECONDS = 10_000
_ITEMS_AT_ONCE = 500  # Old SQLite builds allow 999 placeholders in a statement.


class Store:
    """A connection to one workspace's database. Rows are `sqlite3.Row`: by position or by name.

    exists    False when there is no database yet and this is an empty stand-in for reading.
    has_fts   Whether the FTS5 index can be used; otherwise search scans.
    loss      Why this is the recent copy of a lost store, which can only be read; otherwise None.
    warnings  What the user should hear about how the store was opened.

    `update_mirror()` copies the changes outside the working tree, and returns a warning or "". Closing
    calls it. Call it sooner before you report a change as saved.
    """

    def __init__(self, connection: sqlite3.Connection, workspace: Workspace) -> None:
        connection.row_factory = sqlite3.Row
        self.connection = connection
        self.workspace = workspace
        self.exists = True
        self.has_fts = False
        self.loss: StoreLost | None = None
        self.warnings: list[str] = []
        self.update_mirror: Callable[[], str] = str

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        try:
            return self.connection.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            raise explain(error, self.workspace.database) from error

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> sqlite3.Cursor:
        try:
            return self.connection.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise explain(error, self.workspace.database) from error

    def stream(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[sqlite3.Row]:
        try:
            yield from self.connection.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            raise explain(error, self.workspace.database) from error

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
        return list(self.stream(sql, parameters))

    def tuples(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return list(map(tuple, self.stream(sql, parameters)))

    def column(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """The first value of each row."""
        return [row[0] for row in self.stream(sql, parameters)]

    def among(self, sql: str, items: Sequence[object], *first: object) -> Iterator[sqlite3.Row]:
        """The rows for any number of items, whose placeholders go at `{}`, after those of `first`."""
        for start in range(0, len(items), _ITEMS_AT_ONCE):
            some = items[start : start + _ITEMS_AT_ONCE]
            yield from self.rows(sql.format(marks(some)), (*first, *some))

    def row(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Row | None:
        found: sqlite3.Row | None = self.execute(sql, parameters).fetchone()
        return found

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        found = self.row(sql, parameters)
        return None if found is None else found[0]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with any change by the guarded writer. It holds the write lock, and nests."""
        nested, outer = self.connection.in_transaction, self.workspace.on_rollback
        if nested:
            self.execute("SAVEPOINT inner")
        else:
            self._take_lock()
        steps = self.workspace.on_rollback = []
        try:
            yield
            self.execute("RELEASE inner" if nested else "COMMIT")
        except BaseException:
            # After a full disk or an I/O error SQLite has already rolled back.
            if self.connection.in_transaction:
                self.execute("ROLLBACK TO inner" if nested else "ROLLBACK")
                if nested:
                    self.execute("RELEASE inner")
            for step in reversed(steps):
                step()
            raise
        finally:
            self.workspace.on_rollback = outer
        if outer is not None:
            outer += steps

    def _take_lock(self) -> None:
        """SQLite has no queue for its lock, so one of many writers can lose every try until its wait ends.

        A command therefore waits again as long as the others commit. A hook, whose wait is short, does not.
        """
        while True:
            version = self.value("PRAGMA data_version")
            try:
                self.execute("BEGIN IMMEDIATE")
                return
            except StoreBusy:
                is_patient = self.value("PRAGMA busy_timeout") >= _PATIENT_MILLISECONDS
                if not is_patient or self.value("PRAGMA data_version") == version:
                    raise

    def together(self) -> AbstractContextManager[None]:
        """A transaction, or part of the open one with no savepoint: a failure must then end that one."""
        return nullcontext() if self.connection.in_transaction else self.transaction()

    def commit_without_waiting(self) -> None:
        """Set `synchronous=NORMAL`, which saves an fsync a commit. A power cut can lose the last few."""
        self.execute("PRAGMA synchronous = NORMAL")

    def expect_bulk(self) -> None:
        """Keep a large batch from spilling to disk on every row."""
        if not self.connection.in_transaction:  # SQLite refuses this inside one.
            self.execute("PRAGMA temp_store = MEMORY")

    def close(self) -> None:
        update_mirror, self.update_mirror = self.update_mirror, str
        try:
            update_mirror()
        finally:
            self.connection.close()

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def uri(path: str, options: str) -> str:
    """The address by which SQLite opens a file with options such as `mode=ro`."""
    quoted = (path if os.path.isabs(path) else os.path.abspath(path)).replace(os.sep, "/")
    for character in "%?#":
        quoted = quoted.replace(character, f"%{ord(character):02x}")
    return f"file://{'' if quoted.startswith('/') else '/'}{quoted}?{options}"


def marks(items: Sized) -> str:
    """The placeholders for `IN (...)`."""
    return ",".join("?" * len(items))


def explain(error: sqlite3.DatabaseError, path: str) -> Exception:
    """The error to raise for one of SQLite's. A mistake in our own SQL stays what it is."""
    message = str(error)
    if "locked" in message:
        return StoreBusy(f"another process is still writing {path}; try again when it has finished")
    if "readonly" in message or "unable to open" in message:
        return StoreReadOnly(
            f"cannot write {path}: it or its folder is read-only."
            " Allow writing, or pass another --learning-root"
        )
    if "disk is full" in message or "disk I/O" in message or "locking protocol" in message:
        return StoreFull(
            f"cannot write {path}: the disk is full or failing ({message}). Free some space, then try again"
        )
    if any(sign in message for sign in ("malformed", "not a database", "corrupt", "no such table")):
        return StoreDamaged(
            f"{path} is damaged ({message}) and was left as it is."
            " `learnings doctor` names a backup to restore"
        )
    return error


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchall())


def all_meta(store: Store) -> dict[str, str]:
    return dict(store.tuples("SELECT name, value FROM meta"))


def get_meta(store: Store, name: str) -> str:
    """The value, or an empty string."""
    return store.value("SELECT value FROM meta WHERE name = ?", (name,)) or ""


def set_meta(store: Store, name: str, value: str) -> None:
    store.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))


def release_space(store: Store) -> None:
    if store.value("PRAGMA freelist_count") > _MOSTLY_FREE * store.value("PRAGMA page_count"):
        store.execute("VACUUM")
