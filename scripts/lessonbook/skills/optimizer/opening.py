"""Starting or resuming a run, and refusing when its scores would no longer be comparable."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from lessonbook.errors import LessonbookError
from lessonbook.files import change, writer
from lessonbook.files.lock import locked
from lessonbook.hosts.skills import AGENT, LOCAL, UNKNOWN
from lessonbook.skills import document
from lessonbook.skills.discovery import Found
from lessonbook.skills.document import Skill
from lessonbook.skills.optimizer import rubric
from lessonbook.skills.optimizer.agents import Agent
from lessonbook.skills.optimizer.prompts import Suite
from lessonbook.skills.optimizer.results import KEEP
from lessonbook.skills.optimizer.run import Run
from lessonbook.skills.optimizer.state import Folder, State
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

_RESTART = "pass --restart to take a new baseline"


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
        skill = document.read(found.path)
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
        by_hand = len(skill.text) - len(document.parse(folder.get(saved.live), skill.path).text)
        fresh.first_size = max(saved.first_size + by_hand, min(saved.first_size, len(skill.text)), 1)
    except LessonbookError:
        if not restart:
            raise
    return fresh
