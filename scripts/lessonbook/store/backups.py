"""Whole copies of the database, and putting one in the place of a database that is damaged or gone."""

from __future__ import annotations

import calendar
import glob
import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path

from lessonbook import clock
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged
from lessonbook.store import legacy
from lessonbook.store.connection import explain
from lessonbook.workspace import Workspace

DAILY, BEFORE_RESTORE = "daily", "before-restore"

_STAMP = "%Y%m%dT%H%M%SZ"
_WAIT = 60.0
_BUSY = (5, 6)  # SQLITE_BUSY and SQLITE_LOCKED


def folder(workspace: Workspace) -> str:
    return os.path.join(os.path.dirname(workspace.database), "backups")


def paths(workspace: Workspace) -> list[str]:
    """Every backup, oldest first."""
    names = os.listdir(folder(workspace)) if os.path.isdir(folder(workspace)) else []
    return [os.path.join(folder(workspace), name) for name in sorted(names) if name.endswith(".db")]


def create(workspace: Workspace, kind: str) -> str:
    """Copy what is committed, the write-ahead log included, and return the copy's path."""
    path, unfinished = _name(workspace, kind), os.path.join(folder(workspace), f"{os.getpid()}.partial")
    try:
        os.makedirs(folder(workspace), exist_ok=True)
        os.close(os.open(unfinished, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600))
        with (
            closing(sqlite3.connect(workspace.database)) as source,
            closing(sqlite3.connect(unfinished)) as copy,
        ):
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        os.replace(unfinished, path)
    except (OSError, sqlite3.Error) as error:
        if os.path.exists(unfinished):
            os.unlink(unfinished)
        raise LessonbookError(f"cannot back up {workspace.database} to {path}: {error}") from error
    return path


def label(path: str) -> str:
    """Why a backup was made, as `create` was told."""
    return os.path.basename(path).removesuffix(".db").partition("-")[2]


def made_at(path: str) -> float:
    try:
        return calendar.timegm(time.strptime(os.path.basename(path).partition("-")[0], _STAMP))
    except ValueError:
        return os.path.getmtime(path)


def rotate(workspace: Workspace, kind: str, kept: int) -> None:
    """Delete all but the newest backups with this label, and the copies that a kill left unfinished.

    A store that was emptied looks sound, so the last backup from before such a loss is never rotated away.
    """
    listed = [path for path in paths(workspace) if label(path) == kind]
    old = listed[:-kept]
    present = count_lessons(workspace.database) if old else 0
    fuller = [path for path in listed if old and _lessons_if_readable(path) > 2 * present]
    old = [path for path in old if path not in fuller[-1:]]
    unfinished = glob.glob(os.path.join(glob.escape(folder(workspace)), "*.partial*"))
    for path in old + [path for path in unfinished if not _is_being_written(path)]:
        with suppress(FileNotFoundError):
            os.unlink(path)


def set_aside(workspace: Workspace) -> list[str]:
    """The folders that hold a damaged database which a restore replaced."""
    return sorted(glob.glob(os.path.join(glob.escape(folder(workspace)), "damaged-*")))


def damage(path: str) -> str:
    """What is wrong with a database file, after reading every page of it; "" if nothing is."""
    try:
        uri = f"{Path(path).absolute().as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, uri=True, timeout=_WAIT)) as connection:
            verdict = str(connection.execute("PRAGMA integrity_check(1)").fetchone()[0])
            if verdict != "ok":
                return verdict.splitlines()[-1]
            if not (legacy.has_table(connection, "lessons") or legacy.is_legacy(connection)):
                return "it holds no lessons table"
    except sqlite3.DatabaseError as error:
        # A busy file, or one that this process may not open, is not known to be damaged.
        cause = explain(error, path)
        if isinstance(cause, LessonbookError) and not isinstance(cause, StoreDamaged):
            raise cause from error
        return str(error)
    return ""


def count_lessons(path: str) -> int:
    with closing(sqlite3.connect(path)) as connection:
        table = "lessons" if legacy.has_table(connection, "lessons") else "mem_tree_chunks"
        return int(connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def go_back(workspace: Workspace, backup: str) -> str:
    """Make a sound database a copy of a backup, and return the path of a backup of what it held."""
    database = workspace.database
    try:
        kept = create(workspace, BEFORE_RESTORE)
        # Through SQLite it is one transaction, and other processes may keep the file open.
        with closing(sqlite3.connect(backup)) as source, closing(sqlite3.connect(database)) as target:
            source.backup(target, progress=partial(_give_up_waiting, time.monotonic() + _WAIT))
        return kept
    except (OSError, sqlite3.Error) as error:
        raise LessonbookError(f"cannot restore {database} from {backup}: {error}") from error


def _lessons_if_readable(path: str) -> int:
    with suppress(sqlite3.Error):
        return count_lessons(path)
    return 0


def _give_up_waiting(deadline: float, status: int, *_: int) -> None:
    if status in _BUSY and time.monotonic() > deadline:
        raise StoreBusy("another process is still writing the store; try again when it has finished")


def _name(workspace: Workspace, kind: str) -> str:
    """A name that no backup has, so that none is ever written over."""
    stamps = (time.strftime(_STAMP, time.gmtime(clock.now() + later)) for later in count())
    names = (os.path.join(folder(workspace), f"{stamp}-{kind}.db") for stamp in stamps)
    return next(name for name in names if not os.path.exists(name))


def _is_being_written(path: str) -> bool:
    with suppress(OSError):
        return time.time() - os.path.getmtime(path) < _WAIT
    return True


def newest_sound_backup(workspace: Workspace) -> str:
    return next((path for path in reversed(paths(workspace)) if not damage(path)), "")


def restore(workspace: Workspace, backup: str) -> str:
    """Make a backup the database. Return the folder to which the files that it replaces were moved."""
    aside = os.path.join(folder(workspace), f"damaged-{os.urandom(3).hex()}")
    incoming = workspace.database + ".restoring"
    try:
        shutil.copy(backup, incoming)
        os.makedirs(aside, 0o700)
        # The log goes first: replayed into the restored file, it would damage that one too.
        for path in (workspace.database + suffix for suffix in ("-wal", "-shm", "-journal", "")):
            if os.path.exists(path):
                os.replace(path, os.path.join(aside, os.path.basename(path)))
        os.replace(incoming, workspace.database)
    except OSError as error:
        raise LessonbookError(f"cannot restore {backup}: {error.filename}: {error.strerror}") from error
    return aside
