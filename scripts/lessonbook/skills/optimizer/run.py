"""One skill's run: its saved state, its versions and scores, and what the next round aims at.

The state lets an agent step through a run, and a kill loses nothing. It lies in the workspace, which is not
trusted, so it holds no command and no path, only hashes of them.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from operator import attrgetter
from typing import Any

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError
from lessonbook.files import change, skill_file, writer
from lessonbook.files.change import Change, Edit
from lessonbook.files.skill_file import Skill
from lessonbook.hosts.skills import AGENT, LOCAL, UNKNOWN
from lessonbook.skills.discovery import Found
from lessonbook.skills.optimizer import measuring, results, rubric
from lessonbook.skills.optimizer.measuring import Evaluator, Runs
from lessonbook.skills.optimizer.prompts import Suite, read_json
from lessonbook.skills.optimizer.results import KEEP, REVERT
from lessonbook.skills.optimizer.rubric import Rating
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

WORTH_A_ROUND = 3.0  # points of the total that a dimension must have left to gain
_GOOD_ENOUGH = 8.0
_TIE = 0.5
_ORDER = (
    rubric.PERFORMANCE,
    rubric.WORKFLOW,
    rubric.CHECKPOINTS,
    rubric.BOUNDARIES,
    rubric.SPECIFICITY,
    rubric.ARCHITECTURE,
    rubric.FRONT_MATTER,
    rubric.RESOURCES,
)

BY_ROUNDS, BY_SIZE, BY_LEVERAGE, BY_USER = "rounds", "size", "low_leverage", "rejected"

_RESTART = "pass --restart to take a new baseline"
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
    lock        The hash of the test prompts at the baseline; `runner` is that of runner and judge, or "".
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
    with_judge: bool = False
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
        and all(attempt.dimension in (*rubric.WEIGHTS, REWRITE) for attempt in state.attempts)
        and all(results.Row(*row).line() for row in state.unlogged)
        and measuring.FEWEST_RUNS <= state.runs <= measuring.MOST_RUNS
        and state.first_size > 0
    )
    if not sound:
        raise TypeError("not a state that the ratchet saved")
    return state


def choose_aim(scored: Sequence[Rating], attempts: Sequence[Attempt]) -> Rating | None:
    """The dimension with the most to gain, or None when only low-leverage ones remain.

    One whose last round gained nothing is not tried again. Among near ties, the one that has just gained
    goes on, and otherwise what shapes the agent's work comes before what only presents it.
    """
    last = {attempt.dimension: attempt.status for attempt in attempts if attempt.scored}
    eligible = [rating for rating in scored if _has_leverage(rating) and last.get(rating.name) != REVERT]
    if not eligible:
        return None
    most = max(rating.room for rating in eligible)
    gained = attempts[-1].dimension if attempts and attempts[-1].status == KEEP else ""
    tied = [rating for rating in eligible if most - rating.room <= _TIE]
    return min(tied, key=lambda rating: (rating.name != gained, _ORDER.index(rating.name)))


def _has_leverage(rating: Rating) -> bool:
    if rating.score is None or rating.room < WORTH_A_ROUND:
        return False
    # A failing check is a fault, while the last points of structure are only more text.
    return rating.name == rubric.PERFORMANCE or rating.score < _GOOD_ENOUGH


class Run:
    """`skill` is the user's own file as it was read, and `warnings` what the caller should pass on."""

    def __init__(
        self, workspace: Workspace, skill: Skill, suite: Suite, evaluator: Evaluator | None, state: State
    ) -> None:
        self.workspace, self.skill, self.evaluator, self.state = workspace, skill, evaluator, state
        self.suite = replace(suite, with_judge=state.with_judge)
        self.folder = Folder(workspace, skill.path)
        self.warnings: list[str] = []
        self.use_git = True
        self.log_path = home(workspace, "results.tsv")
        self.keep_path = home(workspace, f"KEEP-{file_name(skill.name)}.md")

    def version(self, version: str) -> Skill:
        return skill_file.parse(self.folder.get(version), self.skill.path)

    @property
    def best(self) -> Skill:
        return self.version(self.state.best)

    def ratings(self, version: str) -> list[Rating]:
        skill, samples = self.version(version), self.state.samples
        if not self.state.runner:
            return rubric.score(skill)
        return rubric.score(skill, measuring.rating(self.suite, samples[version], samples[PLAIN]))

    def total(self, version: str) -> float:
        return rubric.total(self.ratings(version))

    @property
    def spread(self) -> float:
        return measuring.spread(self.state.samples[self.state.original]) if self.state.runner else 0.0

    @property
    def size_percent(self) -> int:
        return len(self.best.text) * 100 // self.state.first_size

    @property
    def target(self) -> Rating | None:
        """The dimension for the next round."""
        return choose_aim(self.ratings(self.state.best), self.state.decided)

    def due_stop(self) -> str:
        if self.size_percent >= self.state.size_limit:
            return BY_SIZE
        if len(self.state.decided) >= self.state.rounds:
            return BY_ROUNDS
        return "" if self.target else BY_LEVERAGE

    def why_stopped(self) -> str:
        return {
            BY_ROUNDS: f"{len(self.state.decided)} rounds are done",
            BY_SIZE: f"the skill has grown to {self.size_percent}% of its first size",
            BY_LEVERAGE: "only low-leverage dimensions remain",
        }.get(self.state.stop, "the changes were rejected")

    def check_unchanged(self) -> None:
        """Refuse if anything that the baseline rests on has changed."""
        state = self.state
        if state.live != change.sha256(self.skill.data):
            raise LessonbookError(
                f"{self.skill.path} was changed since the baseline, and is left as it is. Edits belong in"
                f" {self.folder.draft}; to go on from the changed file, {_RESTART}"
            )
        widths = {len(grades) for runs in state.samples.values() for grades in runs}
        if state.lock != self.suite.lock or widths - {len(self.suite.graded)}:
            raise LessonbookError(
                f"The test prompts are locked, and {self.suite.path} does not match their hash at the"
                f" baseline. Put them back, name them with --prompts, or {_RESTART}"
            )

    def check_comparable(self) -> None:
        """Refuse a round whose total could not be compared with the baseline's."""
        if self.state.rubric != rubric.VERSION:
            raise LessonbookError(
                f"The rubric has changed since the baseline; --approve still works, or {_RESTART}"
            )
        if self.state.runner != (self.evaluator.fingerprint if self.evaluator else ""):
            flags = "the same --runner and judge" if self.state.runner else "--no-runner"
            was = "measured with another runner or judge" if self.evaluator else "measured"
            raise LessonbookError(
                f"The baseline was {was if self.state.runner else 'not measured'}, and totals of different"
                f" kinds are never compared. Pass {flags}, or {_RESTART}"
            )

    def change(self, old: str, new: str) -> Change:
        edit = Edit(self.skill.path, self.folder.get(old), self.folder.get(new))
        return Change("skill-optimize", f"Optimize the skill {self.skill.name}", [edit])

    def reset_draft(self) -> None:
        atomic.write_text(self.folder.draft, self.best.text, 0o600)

    def log(self, status: str, words: str, old: str, new: str, dimension: str = "", commit: str = "") -> None:
        """Queue a row about the step from version `old` to `new`. Either is "" where there is no score."""
        row = results.Row(
            timestamp=clock.minute(clock.now()).replace(" ", "T"),
            commit=commit or results.NONE,
            skill=self.skill.name,
            round=str(len(self.state.decided)),
            old_score=str(self.total(old)) if old else results.NONE,
            new_score=str(self.total(new)) if new else results.NONE,
            status=status,
            dimension=dimension or results.NONE,
            note=results.note(words, new or old, self.ratings(new or old), self.spread),
            eval_mode=results.MEASURED if self.state.runner else results.UNMEASURED,
        )
        self.state.unlogged.append(list(astuple(row)))

    def save(self) -> None:
        """The state goes first and carries its rows, so that a kill neither loses nor doubles one."""
        self.folder.save(self.state)
        if self.state.unlogged:
            results.append(self.log_path, [results.Row(*row) for row in self.state.unlogged])
            self.state.unlogged = []
            self.folder.save(self.state)


def refusal(found: Found) -> str:
    """Why this skill is not the user's to optimise, or ""."""
    if found.skill is None:
        return found.problems[0]
    if found.pinned:
        return f"{found.name} is pinned. Unpin it first"
    if found.source not in (AGENT, LOCAL, UNKNOWN):
        source = found.source + "".join(f" ({problem})" for problem in found.problems[:1])
        return f"{found.name} is not edited, since its source is {source}. Optimise a copy of it"
    return ""


@contextmanager
def opened(
    workspace: Workspace, found: Found, suite: Suite, evaluator: Evaluator | None, runs: int, restart: bool
) -> Iterator[Run]:
    """The skill's run, held against other processes. `runs` applies to a new baseline only."""
    if reason := refusal(found):
        raise LessonbookError(reason)
    folder = Folder(workspace, found.path)
    folder.create()
    with atomic.locked(os.path.join(folder.path, "lock"), wait=2):
        writer.recover(workspace)
        skill = skill_file.read(found.path)
        fresh = State(rubric.VERSION, first_size=len(skill.text) or 1, lock=suite.lock, runs=runs)
        fresh.original = fresh.best = fresh.live = str(change.sha256(skill.data))
        fresh.runner, fresh.with_judge = evaluator.fingerprint if evaluator else "", suite.with_judge
        state = _resumed(folder, skill, fresh, restart)
        if state is fresh:
            folder.put(skill.data)
        yield Run(workspace, skill, suite, evaluator, state)


def peek(workspace: Workspace, skill: Skill, suite: Suite) -> Run | None:
    """The saved run, for reading only; None if there is no baseline."""
    fresh = State(live=str(change.sha256(skill.data)))
    state = _resumed(Folder(workspace, skill.path), skill, fresh, restart=False)
    if not state.has_baseline:
        return None
    run = Run(workspace, skill, suite, None, state)
    run.check_unchanged()
    return run


def _resumed(folder: Folder, skill: Skill, fresh: State, restart: bool) -> State:
    try:
        saved = folder.load()
        if saved is None:
            return fresh
        # After an undo, or a kill just after our own write, the file holds another version of this run.
        if fresh.live in (saved.original, *(each.version for each in saved.decided if each.status == KEEP)):
            saved.live = fresh.live
        inputs = attrgetter("original", "lock", "runner", "runs")
        if not restart and (saved.has_baseline or inputs(saved) == inputs(fresh)):
            return saved
        # Only what a person wrote since moves the first size.
        by_hand = len(skill.text) - len(skill_file.parse(folder.get(saved.live), skill.path).text)
        fresh.first_size = max(saved.first_size + by_hand, min(saved.first_size, len(skill.text)), 1)
    except LessonbookError:
        if not restart:
            raise
    return fresh
