"""Telling cheaply that the guard has nothing to do: in a hook, and before Python starts.

hooks/before-tool.sh reads one list for all projects, and one for the project that it runs in. A list has
a condition on each line, a blank line, and the configuration that the conditions were derived from. The
script compares that copy with the real one, so a stale list starts Python.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from lessonbook import atomic, config, paths, state
from lessonbook.errors import LessonbookError
from lessonbook.guard import settings as guard_settings
from lessonbook.store import mirror
from lessonbook.workspace import Workspace, locate

_MOVES_THE_STORE = ("SELF_IMPROVING_LEARNING_ROOT", "SELF_IMPROVING_LEARNING_DIR")


def is_in_use(workspace: Workspace, session: str) -> bool:
    """Whether preflight is on, or the guard remembers anything of this session."""
    has_preflight = guard_settings.load(workspace.project, timezone=False).preflight != guard_settings.OFF
    return has_preflight or not state.SessionState(workspace, session, state.GUARD).is_empty()


def path(project: str = "") -> str:
    """A list's file. Projects of one name share theirs, and it says whose it is now."""
    return state.path(None, f"stores{project and '-'}{os.path.basename(project)}.txt")


def refresh(workspace: Workspace | None = None) -> None:
    """Bring the list for all projects up to date, and this workspace's own."""
    if any(map(os.environ.get, _MOVES_THE_STORE)):
        return  # `locate` would name that one store for every workspace.
    settings = state.read_bytes(config.path())
    with suppress(OSError, LessonbookError):
        if state.read_bytes(path()).partition(b"\n\n")[1:] != (b"\n\n", settings):
            projects = config.workspaces(config.load())
            stores = sorted({f"store {locate(project).database}" for project in projects})
            atomic.write_bytes(path(), _head(projects, stores) + settings)
        # The path of a linked worktree may be another project's tomorrow. JSON writes a backslash twice.
        if workspace and workspace.root == workspace.project and "\\" not in workspace.root:
            conditions = [
                f"inode {os.stat(workspace.root).st_ino}",
                f"store {workspace.database}",
                f"copy {workspace.outside().database}",
                f"copy {mirror.path(workspace)}",
                f"policy {paths.policy(workspace.project)}",
            ]
            own = os.fsencode(f"{workspace.root}\n") + _head([workspace.project], conditions) + settings
            if state.read_bytes(path(workspace.project)) != own:
                atomic.write_bytes(path(workspace.project), own)


def remove_lists() -> None:
    for file in state.listing(state.path(None)):
        if os.path.basename(file).startswith("stores"):
            state.remove(file)


def _head(projects: Iterable[str], conditions: list[str]) -> bytes:
    everything = config.load()
    layers = (everything, *(config.workspaces(everything).get(project, {}) for project in projects))
    sections = [layer.get("guard", {}) for layer in layers]
    are_off = all(
        isinstance(each, dict) and all(value == "off" for value in each.values()) for each in sections
    )
    is_usable = are_off and not any("\n" in line for line in conditions)
    return os.fsencode("\n".join([*(conditions if is_usable else ["guarded"]), "\n"]))
