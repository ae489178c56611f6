"""Putting a backup in the place of a database that is damaged or gone."""

from __future__ import annotations

import os
import shutil

from lessonbook.errors import LessonbookError
from lessonbook.store import backups
from lessonbook.workspace import Workspace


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
