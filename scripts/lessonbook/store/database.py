"""Opening a workspace's store for reading or for writing."""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import suppress

from lessonbook.errors import LessonbookError, StoreBusy, StoreReadOnly
from lessonbook.store import connection, guards, index, tombstones
from lessonbook.store.connection import Store as Store
from lessonbook.store.connection import explain
from lessonbook.workspace import Workspace

FORMAT = 2  # the number of the last folder in schema/
WAIT = 60.0
# Before Python 3.11 a full cache keeps its oldest statements, and making the schema fills the usual one.
_STATEMENTS_KEPT = 1000


def open_store(workspace: Workspace, write: bool = False, wait: float = WAIT) -> Store:
    """Open the store, upgrading it if it is old. `wait` is how long to wait for the write lock.

    Reading creates nothing: without a database it gives an empty store. Where the files are read-only
    it still works, on an upgraded copy in memory if it must.
    """
    if write:
        return _open_writable(workspace, wait)
    if not os.path.exists(workspace.database):
        return scratch_store(workspace)
    store = _connect_read_only(workspace, wait)
    try:
        if _is_ready(store, write=False):
            return store
    except BaseException:
        store.close()
        raise
    with store:
        try:
            return _open_writable(workspace, wait)
        except StoreReadOnly:
            return scratch_store(workspace, store)


def scratch_store(workspace: Workspace, original: Store | None = None) -> Store:
    """A store, empty or a copy, that leaves no file. Past 64 MB it spills into a private temporary one."""
    connection = sqlite3.connect("", isolation_level=None, cached_statements=_STATEMENTS_KEPT)
    store = Store(connection, workspace)
    store.execute("PRAGMA cache_size = -64000")
    store.exists = original is not None
    if original:
        original.connection.backup(store.connection)
    _make_ready(store, on_disk=False)
    return store


def _connect(workspace: Workspace, options: str, wait: float) -> Store:
    path = workspace.database.replace(os.sep, "/")
    for character in "%?#":
        path = path.replace(character, f"%{ord(character):02x}")
    uri = f"file://{'' if path.startswith('/') else '/'}{path}?{options}"
    try:
        connection = sqlite3.connect(
            uri, timeout=wait, isolation_level=None, uri=True, cached_statements=_STATEMENTS_KEPT
        )
        return Store(connection, workspace)
    except sqlite3.DatabaseError as error:
        raise explain(error, workspace.database) from error


def _connect_read_only(workspace: Workspace, wait: float) -> Store:
    # mode=rw falls back to reading by itself, and unlike mode=ro it removes its -wal file on closing.
    store = _connect(workspace, "mode=rw", wait)
    try:
        store.value("PRAGMA user_version")
        store.execute("PRAGMA query_only = ON")
    except BaseException as error:
        store.close()
        if not isinstance(error, StoreReadOnly):
            raise
        # A closed WAL database in a read-only folder can be read in no other way.
        return _connect(workspace, "immutable=1", wait)
    return store


def _open_writable(workspace: Workspace, wait: float) -> Store:
    if not os.path.exists(workspace.database):
        _create_file(workspace)
    store = _connect(workspace, "mode=rw", wait)
    try:
        if not _is_ready(store, write=True):
            _make_ready(store, on_disk=True)
        _use_wal(store, wait)
        store.execute("PRAGMA foreign_keys = ON")
        store.execute("PRAGMA cache_size = -24000")  # in KiB; only bulk work reaches it
        with suppress(LessonbookError):  # Until it can be labelled, the store counts as guarded.
            guards.label_file(store)
    except BaseException:
        store.close()
        raise
    return store


def _create_file(workspace: Workspace) -> None:
    try:
        os.makedirs(os.path.dirname(workspace.database), exist_ok=True)
        os.close(os.open(workspace.database, os.O_CREAT | os.O_RDONLY, 0o600))
    except OSError as error:
        raise StoreReadOnly(
            f"cannot create {workspace.database}: {error.strerror}."
            " Mend that, or pass another --learning-root"
        ) from error


def _use_wal(store: Store, wait: float) -> None:
    # Changing the journal mode does not always wait for the lock as other statements do.
    deadline = time.monotonic() + wait
    while store.value("PRAGMA journal_mode") != "wal":
        try:
            store.value("PRAGMA journal_mode = WAL")
            return
        except StoreBusy:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.01)


def _is_ready(store: Store, write: bool) -> bool:
    """Whether the store can be used as it is. This is all that an ordinary open costs."""
    version = store.value("PRAGMA user_version")
    if version < FORMAT:
        return False
    if version > FORMAT:
        problem = (
            f"{store.workspace.database} has format {version}, newer than this Lessonbook's {FORMAT}."
            " Upgrade Lessonbook"
        )
        if write or not store.value("SELECT 1 FROM sqlite_master WHERE name = 'meta'"):
            raise LessonbookError(f"{problem}; the file was left as it is")
        store.warnings.append(problem)
    state = connection.all_meta(store)
    ready = index.attach(store, state, write)
    return version > FORMAT or (ready and tombstones.are_applied(store, state))


def _make_ready(store: Store, on_disk: bool) -> None:
    from lessonbook.store import migrations

    migrations.bring_up_to_date(store, FORMAT, on_disk)
