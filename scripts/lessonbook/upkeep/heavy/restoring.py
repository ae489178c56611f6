"""Choosing a backup, and putting it back."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.store import backups, integrity
from lessonbook.workspace import Workspace

LATEST = "latest"


def advice(workspace: Workspace) -> str:
    """What to do about a damaged store."""
    if backup := integrity.newest_sound_backup(workspace):
        return f"`learnings restore` puts back {backup} and keeps the damaged file"
    return "There is no sound backup. Move the file away to start afresh, and `learnings import` an export"


def choose(workspace: Workspace, name: str) -> str:
    if name and name != LATEST:
        return _named(workspace, name)
    backup = integrity.newest_sound_backup(workspace)
    if not backup:
        raise LessonbookError(f"there is no sound backup in {backups.folder(workspace)}; nothing was changed")
    if not name and _is_sound(workspace):
        raise LessonbookError(
            "the store is not damaged, and a backup lacks what was learned since it was made. To go back"
            f" all the same, run `learnings restore {LATEST}` or name one from `learnings restore --list`"
        )
    return backup


def restore(workspace: Workspace, backup: str) -> str:
    """Return where what the store held is kept. The next open erases what was forgotten since the backup."""
    if _is_sound(workspace):
        return backups.go_back(workspace, backup)
    os.makedirs(os.path.dirname(workspace.database), exist_ok=True)
    return integrity.restore(workspace, backup)


def _is_sound(workspace: Workspace) -> bool:
    return os.path.exists(workspace.database) and not backups.damage(workspace.database)


def _named(workspace: Workspace, name: str) -> str:
    places = (os.path.join(backups.folder(workspace), name), os.path.expanduser(name))
    path = next((os.path.realpath(place) for place in places if os.path.isfile(place)), "")
    if not path:
        raise LessonbookError(f"there is no backup {name!r}; `learnings restore --list` shows them")
    if path == os.path.realpath(workspace.database):
        raise LessonbookError(f"{name} is the store itself; `learnings restore --list` shows its backups")
    if problem := backups.damage(path):
        raise LessonbookError(f"{path} cannot be restored ({problem}); nothing was changed")
    return path
