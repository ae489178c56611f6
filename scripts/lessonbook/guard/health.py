"""What is wrong with the guard's set-up, for `doctor`."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.events import SHELL
from lessonbook.guard import patterns, policy, settings, state, trail, verdicts
from lessonbook.guard.call import BLOCK
from lessonbook.store import guard_scans, guards
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace


def faults(workspace: Workspace, store: Store | None) -> list[str]:
    """Each fault as a sentence that names the way out. It writes nothing, and `store` may be missing."""
    found = _policy_faults(workspace) + _folder_faults(workspace)
    try:
        chosen = settings.load(workspace.project)
        found += chosen.faults
        if store is not None:
            found += _guard_faults(store) + _scan_faults(store, chosen)
    except LessonbookError as error:
        found.append(f"the guard lets calls through, because of this: {error}")
    return found


def _policy_faults(workspace: Workspace) -> list[str]:
    path = settings.policy_in_force(workspace.project)
    try:
        if path:
            policy.load(path)
    except LessonbookError as error:
        return [policy.broken(path, error)]
    return []


def _folder_faults(workspace: Workspace) -> list[str]:
    found = []
    for name in ("", state.SESSIONS, state.FIRINGS, trail.NAME):
        path = os.path.normpath(state.folder(workspace, name))
        effect = (
            "no receipt is kept" if name == trail.NAME else "pauses and contradictions may not stop a call"
        )
        if os.path.islink(path) or (os.path.exists(path) and os.path.isdir(path) == (name == trail.NAME)):
            found.append(f"{path} is a link or the wrong kind of file, so {effect}. Remove it")
        elif os.path.exists(path) and not os.access(path, os.W_OK):
            found.append(f"{path} cannot be written, so {effect}. Allow writing")
    return found


def _guard_faults(store: Store) -> list[str]:
    found = []
    for guard in guards.everything(store):
        try:
            if guard.target == SHELL:
                patterns.Rule(guard.pattern, guard.unless)
        except LessonbookError as error:
            found.append(f"{guard.id} cannot be applied: {error}. Run `learnings guard remove {guard.id}`")
    return found


def _scan_faults(store: Store, chosen: settings.Settings) -> list[str]:
    scans = guard_scans.everything(store)
    if chosen.scan == settings.OFF:
        return []
    if not scans:
        return [
            f"the scan is in {chosen.scan} mode, but no tool was scanned. Run `learnings guard scan FILE`"
        ]
    return [
        f"calls of {scan.tool} are refused because of its description. `learnings guard scan` shows why"
        for scan in scans
        if verdicts.action(verdicts.counted(scan, chosen), chosen, chosen.scan) == BLOCK
    ]
