"""What the ratchet saves between steps, so that an agent can step through it and a kill loses nothing.

It lies in the workspace, which is not trusted: it holds no command and no path, only hashes of them.
"""

from __future__ import annotations

import json
import os
import re
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from lessonbook import atomic
from lessonbook.errors import LessonbookError
from lessonbook.files import change
from lessonbook.skills.optimizer import marks, measuring, results
from lessonbook.skills.optimizer.measuring import Runs
from lessonbook.skills.optimizer.prompts import read_json
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

PLAIN = "plain"  # the key of the runs without the skill
REWRITE = "rewrite"
ROUNDS, SIZE_LIMIT = 3, 145


@dataclass
class Attempt:
    """One edit. `status` is "" until it is decided, and `scored` false if it broke a limit before that."""

    dimension: str = ""
    version: str = ""
    summary: str = ""
    status: str = ""
    reason: str = ""
    scored: bool = True


@dataclass
class State:
    """A version is the hash of a skill file's bytes.

    live        The version that the skill's own file held when it was last seen.
    first_size  In characters. It outlives a restart, so that growth cannot compound.
    lock        The hash of the test prompts at the baseline; `runner` is that of the command, or "".
    samples     The runs of each version. Submitting a text again does not roll the dice again.
    unlogged    Rows that may not have reached results.tsv yet.
    """

    rubric: int = 0
    original: str = ""
    best: str = ""
    live: str = ""
    first_size: int = 1
    lock: str = ""
    runner: str = ""
    runs: int = measuring.DEFAULT_RUNS
    rounds: int = ROUNDS
    size_limit: int = SIZE_LIMIT
    has_baseline: bool = False
    stop: str = ""
    branch: str = ""
    samples: dict[str, Runs] = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)
    unlogged: list[list[str]] = field(default_factory=list)

    @property
    def decided(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.status]

    @property
    def pending(self) -> Attempt | None:
        return next((attempt for attempt in self.attempts if not attempt.status), None)


def home(workspace: Workspace, *parts: str) -> str:
    return workspace.path("skill-optimizer", *parts)


def is_version(path: str) -> bool:
    """Whether a file is a saved copy of a skill, which a run checks against its hash."""
    return path.split(os.sep)[-4:-1:2] == ["skill-optimizer", "versions"]


def file_name(name: str) -> str:
    """A skill's name, which may be any text, as part of a file's."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:48] or "skill"


class Folder:
    """The files of one skill's run. No copy is named SKILL.md, or a host might load it."""

    def __init__(self, workspace: Workspace, skill_path: str) -> None:
        real = os.path.realpath(skill_path)
        name = file_name(os.path.basename(os.path.dirname(real)))
        self.path = home(workspace, f"{name}-{digest(real, length=8)}")
        self.draft = os.path.join(self.path, "draft.md")
        self._state = os.path.join(self.path, "state.json")

    def create(self) -> None:
        # Exact copies of a user's file can hold secrets.
        atomic.write_text(os.path.join(os.path.dirname(self.path), ".gitignore"), "*\n")
        os.makedirs(self.path, exist_ok=True)

    def load(self) -> State | None:
        if not os.path.lexists(self._state):
            return None
        try:
            return _checked(read_json(self._state))
        except (LessonbookError, TypeError, AttributeError):
            raise _damaged(self._state) from None

    def save(self, state: State) -> None:
        atomic.write_text(self._state, json.dumps(asdict(state)) + "\n", 0o600)

    def put(self, data: bytes) -> str:
        version = str(change.sha256(data))
        atomic.write_bytes(self._version(version), data, 0o600)
        return version

    def get(self, version: str) -> bytes:
        data = change.read(self._version(version))
        if data is None or change.sha256(data) != version:
            raise _damaged(self._version(version))
        return data

    def _version(self, version: str) -> str:
        return os.path.join(self.path, "versions", f"{file_name(version)}.md")


def _damaged(path: str) -> LessonbookError:
    return LessonbookError(f"The saved run is damaged at {path}. Pass --restart to take a new baseline")


def _checked(saved: dict[str, Any]) -> State:
    state = State(**{**saved, "attempts": [Attempt(**attempt) for attempt in saved.get("attempts", ())]})
    records: list[Any] = [state, *state.attempts]
    grades = [grade for runs in state.samples.values() for run in runs for grade in run]
    needed = (PLAIN, state.original, state.best) if state.has_baseline and state.runner else ()
    sound = (
        all(type(getattr(r, f.name)) is type(getattr(type(r)(), f.name)) for r in records for f in fields(r))
        and all(0 <= grade <= 1 for grade in grades)
        and all(len(state.samples.get(version, ())) == state.runs for version in needed)
        and all(attempt.dimension in (*marks.WEIGHTS, REWRITE) for attempt in state.attempts)
        and all(results.Row(*row).line() for row in state.unlogged)
        and measuring.FEWEST_RUNS <= state.runs <= measuring.MOST_RUNS
        and state.first_size > 0
    )
    if not sound:
        raise TypeError("not a state that the ratchet saved")
    return state
