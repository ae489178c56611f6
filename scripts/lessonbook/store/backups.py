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

from lessonbook import clock
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged, StoreFull
from lessonbook.store import imports, mirror, tombstones
from lessonbook.store.connection import Store, explain, has_table, uri
from lessonbook.workspace import Workspace

DAILY, BEFORE_RESTORE, REPLACED = "daily", "before-restore", "replaced"

_STAMP = "%Y%m%dT%H%M%SZ"
_INCOMING = ".restoring"
_WAIT = 60.0
_BUSY = (5, 6)  # SQLITE_BUSY and SQLITE_LOCKED


def folder(workspace: Workspace) -> str:
    """Where backups go: outside the working tree, where `git clean` does not reach."""
    return os.path.dirname(mirror.path(workspace))


def _folders(workspace: Workspace) -> list[str]:
    """The second is where the first release kept them, and where they go if the first cannot be written."""
    return [folder(workspace), workspace.path("memory_tree", "backups")]


def _matching(workspace: Workspace, pattern: str) -> list[str]:
    patterns = (os.path.join(glob.escape(each), pattern) for each in _folders(workspace))
    return [path for each in patterns for path in glob.glob(each)]


def paths(workspace: Workspace) -> list[str]:
    """Every copy of the store, oldest first. The recent copy is the last."""
    return sorted(
        _matching(workspace, "*.db"),
        key=lambda path: (path == mirror.path(workspace), _number(path), os.path.basename(path)),
    )


def remove_leftovers(workspace: Workspace, seconds: float = _WAIT) -> None:
    """Delete the copies that a kill left unfinished. One written in the last `seconds` may be in progress."""
    for path in [*_matching(workspace, "*.partial*"), workspace.database + _INCOMING]:
        with suppress(FileNotFoundError):
            if abs(time.time() - os.path.getmtime(path)) >= seconds:
                os.unlink(path)


def set_aside(workspace: Workspace) -> list[str]:
    """The folders that hold a damaged database which a restore replaced."""
    return sorted(_matching(workspace, "damaged-*"))


def create(workspace: Workspace, kind: str, source: str = "") -> str:
    """Copy the store, or the database `source`, and return the copy's path."""
    path = os.path.join(_writable_folder(workspace), _name(workspace, kind))
    try:
        with closing(sqlite3.connect(source or workspace.database)) as original:
            mirror.write_copy(original, path, os.path.join(os.path.dirname(path), f"{os.getpid()}.partial"))
    except (OSError, sqlite3.Error) as error:
        raise StoreFull(f"cannot back up {workspace.database} to {path}: {error}") from error
    return path


def _writable_folder(workspace: Workspace) -> str:
    with suppress(OSError):
        os.makedirs(folder(workspace), 0o700, exist_ok=True)
    return _folders(workspace)[not os.access(folder(workspace), os.W_OK)]


def _name(workspace: Workspace, kind: str) -> str:
    """TIME.NUMBER-KIND.db. The number gives the order, since the clock can go back."""
    number = max(map(_number, paths(workspace)), default=0) + 1
    return f"{time.strftime(_STAMP, time.gmtime(clock.now()))}.{number}-{kind}.db"


def _number(path: str) -> int:
    digits = os.path.basename(path).partition("-")[0].partition(".")[2]
    return int(digits) if digits.isdecimal() else 0


def label(path: str) -> str:
    """Why a backup was made, as `create` was told."""
    return os.path.basename(path).removesuffix(".db").partition("-")[2]


def made_at(path: str) -> float:
    try:
        return calendar.timegm(time.strptime(os.path.basename(path).partition("Z")[0] + "Z", _STAMP))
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
    for path in old:
        with suppress(FileNotFoundError):
            os.unlink(path)
    remove_leftovers(workspace)


def damage(path: str) -> str:
    """What is wrong with a database file, after reading every page of it; "" if nothing is."""
    try:
        with closing(sqlite3.connect(uri(path, "mode=rw"), uri=True, timeout=_WAIT)) as connection:
            verdict = str(connection.execute("PRAGMA integrity_check(1)").fetchone()[0])
            if verdict != "ok":
                return verdict.splitlines()[-1]
            if not (has_table(connection, "lessons") or imports.is_legacy(connection)):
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
        table = "lessons" if has_table(connection, "lessons") else "mem_tree_chunks"
        return int(connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def left_behind(store: Store, path: str) -> tuple[int, int]:
    """How many of another database's lessons the store lacks, and how many of its guards."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri(path, "mode=rw"), uri=True)) as other:
        known = {*store.column("SELECT uid FROM lessons"), *tombstones.uids(store)}
        uids = {uid for (uid,) in other.execute("SELECT uid FROM lessons")}
        guards = "SELECT target, pattern, mode FROM guards"
        kept = set(store.tuples(guards))
        return len(uids - known), sum(each not in kept for each in other.execute(guards))
    return 0, 0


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
        raise StoreFull(f"cannot restore {database} from {backup}: {error}") from error


def _lessons_if_readable(path: str) -> int:
    with suppress(sqlite3.Error):
        return count_lessons(path)
    return 0


def _give_up_waiting(deadline: float, status: int, *_: int) -> None:
    if status in _BUSY and time.monotonic() > deadline:
        raise StoreBusy("another process is still writing the store; try again when it has finished")


def newest_sound(candidates: list[str]) -> str:
    return next((path for path in reversed(candidates) if not damage(path)), "")


def replace(workspace: Workspace, backup: str) -> str:
    """Put a backup in the place of a database that is damaged, gone or not ours.

    Return the folder to which the files that it replaces were moved, or "" if there were none.
    """
    database, aside = workspace.database, ""
    try:
        os.makedirs(os.path.dirname(database), exist_ok=True)
        shutil.copyfile(backup, database + _INCOMING)
        os.chmod(database + _INCOMING, 0o600)
        # The log goes first: replayed into the restored file, it would damage that one too.
        for path in (database + suffix for suffix in ("-wal", "-shm", "-journal", "")):
            if os.path.exists(path) and os.path.getsize(path):
                aside = aside or os.path.join(_writable_folder(workspace), f"damaged-{os.urandom(3).hex()}")
                os.makedirs(aside, 0o700, exist_ok=True)
                shutil.move(path, aside)
        os.replace(database + _INCOMING, database)
    except OSError as error:
        with suppress(OSError):
            os.unlink(database + _INCOMING)
        raise LessonbookError(
            f"cannot restore {backup}: {error.filename or database}: {error.strerror}"
        ) from error
    return aside
