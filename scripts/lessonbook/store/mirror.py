"""The recent copy of a store outside the working tree, and noticing by its record that a store is lost.

Each change to a lesson or a guard raises the store's revision. The copy is made again whenever that is
ahead of the record, so what a killed process or a sandbox left uncopied is copied by the next one.
"""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import AbstractContextManager, closing, suppress

from lessonbook import atomic, projects
from lessonbook.errors import LessonbookError, StoreLost
from lessonbook.projects import StoreRecord
from lessonbook.store import connection, tombstones
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace

ID, REVISION = "store_id", "revision"
OLDER = "was replaced by an older copy of itself"

_LARGE_MEGABYTES = 16
_MOST_MEGABYTES_IN_A_HOOK = 256
_REFRESH_SECONDS = 86_400  # for candidates and outcomes, which do not raise the revision


class Older(StoreLost):
    """The store is an earlier state of the one on record, so the recent copy holds all that it does."""


def path(workspace: Workspace) -> str:
    return os.path.join(workspace.data, "backups", "recent.db")


def locked(workspace: Workspace, wait: float) -> AbstractContextManager[None]:
    return atomic.locked(os.path.join(workspace.data, "lock"), wait)


def command(workspace: Workspace, *words: str) -> str:
    """A command to advise. Without its flag, one for the user's own store would act on the project's."""
    return " ".join(("learnings", *words)) + " --personal" * workspace.is_personal


def lost(workspace: Workspace, how: str) -> StoreLost:
    return (Older if how == OLDER else StoreLost)(
        f"{workspace.database} {how}. `{command(workspace, 'restore')}` brings the lessons back from"
        f" {workspace.data}; `{command(workspace, 'init --adopt')}` goes on without them"
    )


def difference(store: Store, state: dict[str, str], record: StoreRecord) -> str:
    """How an open store falls short of the one on record, or "". Read the record before the `state`."""
    revision = int(state.get(REVISION, 0))
    if not record.revision or (state.get(ID), revision) == record[:2]:
        return ""
    if state.get(ID) != record.id:
        return "was replaced by another store"
    if revision < record.revision:
        return OLDER
    return "was emptied" if _was_emptied(store) else ""


def _was_emptied(store: Store) -> bool:
    if store.value("SELECT 1 FROM lessons") or not os.path.exists(path(store.workspace)):
        return False
    with suppress(sqlite3.Error), closing(sqlite3.connect(path(store.workspace))) as copy:
        forgotten = tombstones.uids(store)
        return any(uid not in forgotten for (uid,) in copy.execute("SELECT uid FROM lessons"))
    return False


def update(store: Store, file: str, wait: float, patient: bool) -> str:
    """Bring the copy and the record up to date. Return what went wrong, if the user can do anything about it.

    `file` is the identity that the database had when it was opened. `patient` is False in a hook.
    """
    workspace = store.workspace
    if workspace.is_temporary or store.connection.in_transaction:
        return ""
    try:
        share_tombstones(workspace)
        if _is_due(store, file, patient):
            with locked(workspace, wait):
                if _is_due(store, file, patient):
                    _copy(store, file)
    except (OSError, sqlite3.Error, LessonbookError) as error:
        # A sandbox closes the data folder to commands. The next hook runs outside it.
        if os.access(workspace.data, os.W_OK):
            return f"the copy in {workspace.data} is out of date: {error}"
    return ""


def _is_due(store: Store, file: str, patient: bool) -> bool:
    record, state = projects.load(StoreRecord, store.workspace.data), connection.all_meta(store)
    current = StoreRecord(state[ID], int(state[REVISION]), file)
    try:
        age = abs(time.time() - os.path.getmtime(path(store.workspace)))
    except FileNotFoundError:
        age = float("inf")
    if current == record and age < _REFRESH_SECONDS:
        return False
    if current.id == record.id and difference(store, state, record):
        return False  # It was swapped while it was open.
    megabytes = store.value("PRAGMA page_count") * store.value("PRAGMA page_size") / 2**20
    if megabytes <= _LARGE_MEGABYTES:
        return True
    # A second for each megabyte keeps copying to well under a hundredth of the time.
    if patient:
        return bool(age > megabytes or file != record.file)
    return bool(age > 10 * megabytes and megabytes <= _MOST_MEGABYTES_IN_A_HOOK)


def _copy(store: Store, file: str) -> None:
    workspace = store.workspace
    projects.remember(workspace.project)
    state = write_copy(store.connection, path(workspace), path(workspace) + ".partial")
    projects.save(StoreRecord(state[ID], int(state[REVISION]), file), workspace.data)


def write_copy(source: sqlite3.Connection, target: str, unfinished: str) -> dict[str, str]:
    """Copy what is committed, the write-ahead log included. Return the copy's named values."""
    os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
    try:
        os.close(os.open(unfinished, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600))
        with closing(sqlite3.connect(unfinished)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            source.backup(copy)
            # The copy inherits WAL mode. With an exclusive lock, leaving it needs no shared memory.
            copy.execute("PRAGMA locking_mode = EXCLUSIVE")
            copy.execute("SELECT count(*) FROM sqlite_master").fetchall()
            copy.execute("PRAGMA journal_mode = DELETE")
            has_meta = connection.has_table(copy, "meta")
            state = dict(copy.execute("SELECT name, value FROM meta")) if has_meta else {}
        os.replace(unfinished, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(unfinished)
        raise
    return state


def share_tombstones(workspace: Workspace) -> None:
    """Give the list of forgotten lessons beside the store, and its copy outside, each other's lines."""
    files = [tombstones.path(workspace), os.path.join(workspace.data, "forgotten.log")]
    lines: list[list[bytes]] = [[], []]
    for name, held in zip(files, lines):
        with suppress(FileNotFoundError), open(name, "rb") as file:
            held += filter(None, file.read().split(b"\n"))
    for name, known, others in zip(files, map(set, lines), reversed(lines)):
        if missing := [line for line in others if line not in known]:
            os.makedirs(workspace.data, 0o700, exist_ok=True)
            with open(name, "ab") as appended:
                appended.write(b"".join(b"\n" + line for line in missing))
