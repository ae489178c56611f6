"""Giving a workspace its learning root, and listing it in the user's configuration."""

from __future__ import annotations

import os
from typing import Any

from lessonbook import clock, config
from lessonbook.config import change, lock_path
from lessonbook.files import disk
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

    change(add)


def unregister(project: str) -> None:
    """Take a project off the list, unless its entry holds settings that the user made."""

    def drop(settings: dict[str, Any]) -> None:
        listed = config.workspaces(settings)
        if project in listed and listed[project].keys() <= {"learning_root", "since"}:
            del listed[project]
            if not listed:
                del settings["workspaces"]

    change(drop)


def remove_empty_config() -> None:
    """Remove the configuration and its folder once nothing is set in it."""
    if not config.load() and not os.path.islink(config.path()):
        disk.remove(config.path())
        disk.remove(lock_path())
        disk.remove_empty_folders([config.folder()])
