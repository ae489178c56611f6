"""Giving a workspace its learning root, and listing it in the user's configuration."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any

from lessonbook import clock, config
from lessonbook.files import atomic, disk, lock
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace

# Scripts written for self-improving-compound may expect these.
_FOLDERS = ("projects", "domains", "archive")


def initialise(store: Store) -> None:
    for name in _FOLDERS:
        os.makedirs(store.workspace.path(name), exist_ok=True)


def register(workspace: Workspace) -> None:
    """Mark the workspace as set up, which lets hooks work in it, and remember a shared learning root."""

    def add(settings: dict[str, Any]) -> None:
        entry = settings.setdefault("workspaces", config.workspaces(settings)).setdefault(
            workspace.project, {}
        )
        entry.setdefault("since", clock.now())  # sessions before this were not missed by hooks
        entry.pop("learning_root", None)
        if workspace.key:
            entry["learning_root"] = workspace.learning

    change_config(add)


def unregister(project: str) -> None:
    """Take a project off the list, unless its entry holds settings that the user made."""

    def drop(settings: dict[str, Any]) -> None:
        listed = config.workspaces(settings)
        if project in listed and listed[project].keys() <= {"learning_root", "since"}:
            del listed[project]
            if not listed:
                del settings["workspaces"]

    change_config(drop)


def remove_empty_config() -> None:
    """Remove the configuration and its folder once nothing is set in it."""
    if not config.load() and not os.path.islink(config.path()):
        disk.remove(config.path())
        disk.remove(_lock_path())
        disk.remove_empty_folders([config.folder()])


def _lock_path() -> str:
    return os.path.join(config.folder(), "config.lock")


def change_config(edit: Callable[[dict[str, Any]], object]) -> None:
    """Apply `edit` to the user's configuration under a lock, keeping a link to it and all other keys."""
    os.makedirs(config.folder(), exist_ok=True)
    with lock.locked(_lock_path()):
        settings = config.load()
        before = json.dumps(settings)
        edit(settings)
        if json.dumps(settings) != before:
            atomic.write_text(os.path.realpath(config.path()), json.dumps(settings, indent=2) + "\n", 0o600)
