"""The harmless payload with which `doctor` fires an installed hook. It changes nothing."""

from __future__ import annotations

import json
import os

from lessonbook.hooks import state
from lessonbook.hosts.rows import embedded, mapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.workspace import Workspace

KEY = "lessonbook_probe"
_WORKED = "ok"


def payload(event: str, cwd: str) -> dict[str, object]:
    return {KEY: True, "hook_event_name": event, "cwd": cwd}


def problem(stdout: str) -> str:
    """What is wrong, going by a hook's output for the probe; empty if it worked."""
    verdict = mapping(embedded(stdout)).get(KEY)
    if verdict is None:
        return (
            f"the hook answered {json.dumps(stdout[:200])}" if stdout.strip() else "the hook gave no answer"
        )
    return "" if verdict == _WORKED else str(verdict)


def reply(workspace: Workspace | None) -> dict[str, object]:
    """Try what a real call needs: a workspace that was set up, a store to search and a place for state."""
    from lessonbook.hooks.visit import describe
    from lessonbook.recall import notes
    from lessonbook.store.database import open_store

    if workspace is None:
        return {KEY: "this folder is in no workspace that was set up; run `learnings setup` there"}
    if not os.path.exists(workspace.database):
        return {KEY: f"{workspace.database} is missing; run `learnings init`"}
    try:
        with open_store(workspace, wait=1.0) as store:
            notes.choose(store, "Is the build configured?")
    except Exception as error:
        return {KEY: describe(error)}
    folder = state.path(workspace)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        return {KEY: f"hooks cannot keep their state under {folder}; allow writing, or set XDG_STATE_HOME"}
    return {KEY: _WORKED}
