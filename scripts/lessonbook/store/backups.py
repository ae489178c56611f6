"""Whole copies of the database, kept beside it where git does not look."""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import closing

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.workspace import Workspace


def folder(workspace: Workspace) -> str:
    return os.path.join(os.path.dirname(workspace.database), "backups")


def paths(workspace: Workspace) -> list[str]:
    """Every backup, oldest first."""
    names = os.listdir(folder(workspace)) if os.path.isdir(folder(workspace)) else []
    return [os.path.join(folder(workspace), name) for name in sorted(names) if name.endswith(".db")]


def create(workspace: Workspace, label: str) -> str:
    """Copy what is committed, the write-ahead log included, and return the copy's path."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(clock.now()))
    path = os.path.join(folder(workspace), f"{stamp}-{label}.db")
    partial = os.path.join(folder(workspace), f"{os.getpid()}.partial")
    try:
        os.makedirs(folder(workspace), exist_ok=True)
        os.close(os.open(partial, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600))
        with (
            closing(sqlite3.connect(workspace.database)) as source,
            closing(sqlite3.connect(partial)) as copy,
        ):
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        os.replace(partial, path)
    except (OSError, sqlite3.Error) as error:
        if os.path.exists(partial):
            os.unlink(partial)
        raise LessonbookError(f"cannot back up {workspace.database} to {path}: {error}") from error
    return path
