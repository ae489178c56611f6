"""One skill's run: starting or resuming it, its versions and scores, and what the next round aims at."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple

from lessonbook import atomic, clock
from lessonbook.atomic import locked
from lessonbook.errors import LessonbookError
from lessonbook.files import change, skill_file, writer
from lessonbook.files.change import Change, Edit
from lessonbook.files.skill_file import Skill
from lessonbook.hosts.skills import AGENT, LOCAL, UNKNOWN
from lessonbook.skills.discovery import Found
from lessonbook.skills.optimizer import marks, measuring, results, rubric
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.measuring import Agent
from lessonbook.skills.optimizer.prompts import Suite
from lessonbook.skills.optimizer.results import KEEP
from lessonbook.skills.optimizer.state import PLAIN, Attempt, Folder, State, file_name, home
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

WORTH_A_ROUND = 3.0  # points of the total that a dimension must have left to gain
_GOOD_ENOUGH = 8.0
_TIE = 0.5
_ORDER = (
    marks.PERFORMANCE,
    marks.WORKFLOW,
    marks.CHECKPOINTS,
    marks.BOUNDARIES,
    marks.SPECIFICITY,
    marks.ARCHITECTURE,
    marks.FRONT_MATTER,
    marks.RESOURCES,
)

BY_ROUNDS, BY_SIZE, BY_LEVERAGE, BY_USER = "rounds", "size", "low_leverage", "rejected"

_RESTART = "pass --restart to take a new baseline"


def choose_aim(scored: Sequence[Mark], attempts: Sequence[Attempt]) -> Mark | None:
    """The dimension with the most to gain, or None when only low-leverage ones remain.

    One whose last round gained nothing is not tried again. Among near ties, the one that has just gained
    goes on, and otherwise what shapes the agent's work comes before what only presents it.
    """
    last = {attempt.dimension: attempt.status for attempt in attempts if attempt.scored}
    open_marks = [mark for mark in scored if _has_leverage(mark) and last.get(mark.name) != results.REVERT]
    if not open_marks:
        return None
    most = max(mark.room for mark in open_marks)
    gained = attempts[-1].dimension if attempts and attempts[-1].status == results.KEEP else ""
    tied = [mark for mark in open_marks if most - mark.room <= _TIE]
    return min(tied, key=lambda mark: (mark.name != gained, _ORDER.index(mark.name)))


def _has_leverage(mark: Mark) -> bool:
    if mark.score is None or mark.room < WORTH_A_ROUND:
        return False
    # A failing check is a fault, while the last points of structure are only more text.
    return mark.name == marks.PERFORMANCE or mark.score < _GOOD_ENOUGH


class Run:
    """`skill` is the user's own file as it was read, and `warnings` what the caller should pass on."""

    def __init__(
        self, workspace: Workspace, skill: Skill, suite: Suite, runner: Agent | None, state: State
    ) -> None:
        self.workspace, self.skill, self.suite, self.runner, self.state = (
            workspace,
            skill,
            suite,
            runner,
            state,
        )
        self.folder = Folder(workspace, skill.path)
        self.warnings: list[str] = []
        self.log_path = home(workspace, "results.tsv")
        self.keep_path = home(workspace, f"KEEP-{file_name(skill.name)}.md")
        self._scores: dict[str, list[Mark]] = {}

    def version(self, version: str) -> Skill:
        return skill_file.parse(self.folder.get(version), self.skill.path)

    def marks(self, version: str) -> list[Mark]:
        if version not in self._scores:
            samples = self.state.samples
            measured = (
                measuring.mark(self.suite, samples[version], samples[PLAIN]) if self.state.runner else None
            )
            self._scores[version] = rubric.score(self.version(version), measured)
        return self._scores[version]

    def total(self, version: str) -> float:
        return marks.total(self.marks(version))

    @property
    def spread(self) -> float:
        return measuring.spread(self.state.samples[self.state.original]) if self.state.runner else 0.0

    @property
    def size_percent(self) -> int:
        return len(self.version(self.state.best).text) * 100 // self.state.first_size

    @property
    def target(self) -> Mark | None:
        """The dimension for the next round."""
        return choose_aim(self.marks(self.state.best), self.state.decided)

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

    def change(self, old: str, new: str) -> Change:
        edit = Edit(self.skill.path, self.folder.get(old), self.folder.get(new))
        return Change("skill-optimize", f"Optimize the skill {self.skill.name}", [edit])

    def reset_draft(self) -> None:
        atomic.write_text(self.folder.draft, self.version(self.state.best).text, 0o600)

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
            note=results.note(words, new or old, self.marks(new or old), self.spread),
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
        detail = "".join(f" ({problem})" for problem in found.problems[:1])
        return (
            f"{found.name} is not edited, since its source is {found.source}{detail}. Optimise a copy of it"
        )
    return ""


@contextmanager
def opened(
    workspace: Workspace, found: Found, suite: Suite, runner: Agent | None, runs: int, restart: bool
) -> Iterator[Run]:
    """The skill's run, held against other processes. `runs` applies to a new baseline only."""
    if reason := refusal(found):
        raise LessonbookError(reason)
    folder = Folder(workspace, found.path)
    folder.create()
    with locked(os.path.join(folder.path, "lock"), wait=2):
        writer.recover(workspace)
        skill = skill_file.read(found.path)
        fresh = State(rubric.VERSION, first_size=len(skill.text) or 1, lock=suite.lock, runs=runs)
        fresh.original = fresh.best = fresh.live = str(change.sha256(skill.data))
        fresh.runner = _fingerprint(runner)
        state = _resumed(folder, skill, fresh, restart)
        if state is fresh:
            folder.put(skill.data)
        yield Run(workspace, skill, suite, runner, state)


def peek(workspace: Workspace, skill: Skill, suite: Suite) -> Run | None:
    """The saved run, for reading only; None if there is no baseline."""
    fresh = State(live=str(change.sha256(skill.data)))
    state = _resumed(Folder(workspace, skill.path), skill, fresh, restart=False)
    if not state.has_baseline:
        return None
    run = Run(workspace, skill, suite, None, state)
    check_unchanged(run)
    return run


def check_unchanged(run: Run) -> None:
    """Refuse if anything that the baseline rests on has changed."""
    state = run.state
    if state.live != change.sha256(run.skill.data):
        raise LessonbookError(
            f"{run.skill.path} was changed since the baseline, and is left as it is. Edits belong in"
            f" {run.folder.draft}; to go on from the changed file, {_RESTART}"
        )
    widths = {len(grades) for runs in state.samples.values() for grades in runs}
    if state.lock != run.suite.lock or widths - {len(run.suite.checked)}:
        raise LessonbookError(
            f"The test prompts are locked, and {run.suite.path} does not match their hash at the baseline."
            f" Put them back, name them with --prompts, or {_RESTART}"
        )
    if state.rubric != rubric.VERSION:
        raise LessonbookError(f"The rubric has changed since the baseline; {_RESTART}")


def check_runner(run: Run) -> None:
    if run.state.runner != _fingerprint(run.runner):
        mend = "the same --runner" if run.state.runner else "--no-runner"
        was = "measured with another runner" if run.runner else "measured"
        raise LessonbookError(
            f"The baseline was {was if run.state.runner else 'not measured'}, and totals of different kinds"
            f" are never compared. Pass {mend}, or {_RESTART}"
        )


def _fingerprint(runner: Agent | None) -> str:
    return digest(runner.command) if runner else ""


def _resumed(folder: Folder, skill: Skill, fresh: State, restart: bool) -> State:
    try:
        saved = folder.load()
        if saved is None:
            return fresh
        # After an undo, or a kill just after our own write, the file holds another version of this run.
        if fresh.live in (saved.original, *(each.version for each in saved.decided if each.status == KEEP)):
            saved.live = fresh.live
        same = all(
            getattr(saved, key) == getattr(fresh, key) for key in ("original", "lock", "runner", "runs")
        )
        if not restart and (saved.has_baseline or same):
            return saved
        # Only what a person wrote since moves the first size.
        by_hand = len(skill.text) - len(skill_file.parse(folder.get(saved.live), skill.path).text)
        fresh.first_size = max(saved.first_size + by_hand, min(saved.first_size, len(skill.text)), 1)
    except LessonbookError:
        if not restart:
            raise
    return fresh
