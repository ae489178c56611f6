"""The user's own configuration: the only file that may name commands to run or addresses to call.

It lives in the user's home and never in a workspace, since a workspace arrives with a clone.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any

from lessonbook import atomic, paths
from lessonbook.errors import LessonbookError


def folder() -> str:
    return paths.user_folder("config")


def path() -> str:
    return os.path.join(folder(), "config.json")


def load() -> dict[str, Any]:
    """The whole configuration; empty when there is none."""
    try:
        with open(path(), "rb") as file:
            data = file.read()
        settings = json.loads(data) if data.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise LessonbookError(f"cannot read {path()}: {error}. Mend the file or move it away") from error
    if not isinstance(settings, dict):
        raise LessonbookError(f"{path()} must hold a JSON object. Mend the file or move it away")
    return settings


def workspaces(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The workspaces that were set up, by real path, each with its own settings."""
    listed = settings.get("workspaces", {})
    if not isinstance(listed, dict) or not all(isinstance(entry, dict) for entry in listed.values()):
        raise LessonbookError(f'"workspaces" in {path()} must map each folder to an object')
    return listed


def for_project(project: str) -> dict[str, Any]:
    """The user's settings, overridden by those under this project's entry in "workspaces"."""
    settings = load()
    return {**settings, **workspaces(settings).get(project, {})}


def lock_path() -> str:
    return os.path.join(folder(), "config.lock")


def change(edit: Callable[[dict[str, Any]], object]) -> None:
    """Apply `edit` to the user's configuration under a lock, keeping a link to it and all other keys."""
    os.makedirs(folder(), exist_ok=True)
    with atomic.locked(lock_path()):
        settings = load()
        before = json.dumps(settings)
        edit(settings)
        if json.dumps(settings) != before:
            atomic.write_text(os.path.realpath(path()), json.dumps(settings, indent=2) + "\n", 0o600)
