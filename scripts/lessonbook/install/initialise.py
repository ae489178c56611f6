"""Giving a workspace its learning root, and listing it in the user's configuration."""

from __future__ import annotations

import os
import shutil
from typing import Any

from lessonbook import clock, config
from lessonbook.errors import LessonbookError
from lessonbook.files import disk
from lessonbook.jobs import storage
from lessonbook.store import backups, database
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import counted
from lessonbook.text.shell import join
from lessonbook.workspace import Workspace, locate, why_not_used

# Scripts written for self-improving-compound may expect these.
_FOLDERS = ("projects", "domains", "archive")


class Preparation:
    """What `init` and `setup` do to give a workspace a store. `adopt` accepts the one that is there."""

    def __init__(self, workspace: Workspace, adopt: bool) -> None:
        self._before, self._adopt = locate(workspace.root), adopt
        in_tree = Workspace(workspace.root, "", workspace.project)
        takes_clone = adopt and workspace.is_outside and os.path.exists(in_tree.database)
        # With hooks everywhere, a new store is made outside unless one is asked for, as it is here.
        is_free = workspace.is_outside and not (workspace.has_store() or workspace.why_outside())
        self.workspace = in_tree if takes_clone or is_free else workspace
        self._replaced = workspace if takes_clone else None
        is_gone = database.is_absent(workspace)
        self.backup = backups.newest_sound(backups.paths(workspace)) if is_gone and not adopt else ""

    def remarks(self) -> list[str]:
        """What the user should know beforehand."""
        if self._replaced:
            return [f"{self.workspace.database} is adopted: its lessons are shown and its guards enforced."]
        return [f"{reason}." for reason in [self.workspace.why_outside()] if reason]

    def require_decision(self) -> None:
        """Refuse to pass over a store that came through git, unless the user has already chosen their own."""
        workspace = self.workspace
        cloned = Workspace(workspace.root, "", workspace.project).database
        if workspace.is_outside and not workspace.has_store() and os.path.exists(cloned):
            raise LessonbookError(
                f"{cloned} came through git, so its lessons and guards may be anybody's. Nothing was changed."
                f" Add --adopt to use it, or --no-adopt to keep your own in {workspace.learning}"
            )

    def apply(self) -> list[str]:
        """Make, restore or adopt the store. Return what the user should hear of it."""
        workspace, said = self.workspace, []
        earlier = self._before.database
        if self.backup:
            storage.restore(workspace, self.backup)
            said.append(f"{workspace.database} was gone, and is restored from {self.backup}")
        elif self._adopt:
            earlier = self._adopt_store() or earlier
        with database.open_store(workspace, write=True) as store:
            said += store.warnings
            if database.is_on_network(workspace.database):
                database.choose_journal_mode(store)
            for name in _FOLDERS:
                os.makedirs(workspace.path(name), exist_ok=True)
            return said + left_behind(store, earlier)

    def _adopt_store(self) -> str:
        """Return a backup of the store that was in use, or ""."""
        if self._replaced and os.path.exists(self._replaced.database):
            kept = backups.create(self._replaced, backups.REPLACED)
        else:
            kept = storage.keep_recent_copy(self.workspace)
        database.adopt_store(self.workspace).close()
        if self._replaced:
            shutil.rmtree(self._replaced.learning, ignore_errors=True)
        return kept


def left_behind(store: Store, *earlier: str) -> list[str]:
    """Say how to bring along what the `earlier` databases, or the project's own, hold and the store lacks."""
    workspace, said = store.workspace, []
    others = [*earlier, workspace.outside().database]
    if workspace.key and not why_not_used(workspace.project):
        others.append(Workspace(workspace.project).database)
    for path in dict.fromkeys(each for each in others if each != workspace.database):
        lessons, guards = backups.left_behind(store, path)
        if lessons:
            command = join(["learnings", "import", path])
            said.append(
                f"{counted(lessons, 'lesson')} stayed behind in {path}. `{command}` brings them along"
            )
        if guards:
            said.append(
                f"{counted(guards, 'guard')} stayed behind in {path}. `learnings guard add` adds one here"
            )
    return said


def register(workspace: Workspace) -> None:
    """Mark the workspace as set up, which lets hooks work in it, and remember a learning root elsewhere."""

    def add(settings: dict[str, Any]) -> None:
        listed = settings.setdefault("workspaces", config.workspaces(settings))
        entry = listed.setdefault(workspace.project, {})
        entry.setdefault("since", clock.now())  # sessions before this were not missed by hooks
        entry.pop("learning_root", None)
        if workspace.key or workspace.is_outside:
            entry["learning_root"] = workspace.learning

    config.change(add)


def unregister(project: str) -> None:
    """Take a project off the list, unless its entry holds settings that the user made."""

    def drop(settings: dict[str, Any]) -> None:
        listed = config.workspaces(settings)
        if project in listed and listed[project].keys() <= {"learning_root", "since"}:
            del listed[project]
            if not listed:
                del settings["workspaces"]

    config.change(drop)


def remove_empty_config() -> None:
    """Remove the configuration and its folder once nothing is set in it."""
    if not config.load() and not os.path.islink(config.path()):
        disk.remove(config.path())
        disk.remove(config.lock_path())
        disk.remove_empty_folders([config.folder()])
