"""Whether the last change to a skill has passed a restore drill."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass

from lessonbook.errors import LessonbookError
from lessonbook.files import atomic, journal
from lessonbook.files.change import read
from lessonbook.text.decode import decode
from lessonbook.workspace import Workspace

KIND = "skill"  # of a change in the journal
PASS, FAIL = "pass", "fail"
_NO_APPLY, _PASSED = "no-prior-apply", "restore-drill-passed"


@dataclass(frozen=True)
class Gate:
    reason: str
    manifest: str = ""

    @property
    def is_open(self) -> bool:
        return self.reason in (_NO_APPLY, _PASSED)

    @property
    def remedy(self) -> str:
        return f"{self.reason}: first pass `learnings skill restore-drill --manifest {self.manifest}`"


def state(workspace: Workspace, state_file: str = "") -> Gate:
    """Changes are told apart by ID, so it does not matter by which path a drill was given the manifest."""
    changes = (entry for entry in journal.history(workspace) if entry.kind == KIND)
    last = next((entry for entry in changes if entry.state == journal.APPLIED), None)
    if last is None:
        return Gate(_NO_APPLY)
    drills = _drills(_path(workspace, state_file))
    if drills is None:
        return Gate("restore-drill-state-unreadable", last.manifest)
    if last.id not in drills:
        return Gate("restore-drill-stale" if drills else "restore-drill-missing", last.manifest)
    return Gate(_PASSED if drills[last.id] == PASS else "restore-drill-failed", last.manifest)


def record(workspace: Workspace, state_file: str, change: str, status: str) -> str:
    """Note a drill's result, and return the file that holds it."""
    path = _path(workspace, state_file)
    known = _drills(path)
    if known is None and state_file:
        raise LessonbookError(
            f"{path} holds something other than drill results. Name another file, or delete it"
        )
    drills = [*(known or {}).items(), (change, status)][-journal.KEPT_CHANGES :]
    atomic.write_text(path, json.dumps({"drills": dict(drills)}, indent=2) + "\n")
    return path


def _path(workspace: Workspace, state_file: str) -> str:
    return state_file or os.path.join(journal.directory(workspace), "restore-drill-state.json")


def _drills(path: str) -> dict[str, object] | None:
    try:
        drills = json.loads(decode(read(path) or b'{"drills": {}}')[0])["drills"]
    except (LessonbookError, ValueError, KeyError, TypeError, RecursionError):
        return None
    return drills if isinstance(drills, dict) else None
