"""Whether a database file is sound, and putting a backup in the place of one that is not."""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import quote

from lessonbook.errors import LessonbookError
from lessonbook.store import backups
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace

_FAULTS_NAMED = 3


def faults(store: Store) -> list[str]:
    """Return the first few things that SQLite finds wrong with the pages, indexes and references."""
    found = [" ".join(row[0].split()) for row in store.rows(f"PRAGMA integrity_check({_FAULTS_NAMED})")]
    if found != ["ok"]:
        return found
    tables = sorted({row[0] for row in store.rows("PRAGMA foreign_key_check")})
    return [f"rows of {table} refer to rows that are gone" for table in tables]


def newest_sound_backup(workspace: Workspace) -> str:
    return next((path for path in reversed(backups.paths(workspace)) if not backups.damage(path)), "")


def restore(workspace: Workspace, backup: str) -> str:
    """Make a backup the database. Return the folder to which the files that it replaces were moved."""
    aside = os.path.join(backups.folder(workspace), f"damaged-{os.urandom(3).hex()}")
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
