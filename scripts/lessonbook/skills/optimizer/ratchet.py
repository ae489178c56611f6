"""The steps of the ratchet. Edits are tried on copies; only `approve` and `reject` touch the skill."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.files import atomic, writer
from lessonbook.files.document import Document
from lessonbook.skills import document
from lessonbook.skills.optimizer import agents, briefs, limits, marks, measuring, opening, results, verdict
from lessonbook.skills.optimizer.branch import Repository
from lessonbook.skills.optimizer.run import BY_USER, Run
from lessonbook.skills.optimizer.state import PLAIN, REWRITE, Attempt
from lessonbook.skills.optimizer.verdict import Trial
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact


def begin(run: Run, rounds: int | None = None, size_limit: int | None = None) -> None:
    """Take the baseline if there is none. Raising a limit reopens a run that stopped at it."""
    state = run.state
    opening.check_unchanged(run)
    state.rounds, state.size_limit = rounds or state.rounds, size_limit or state.size_limit
    if not state.has_baseline:
        _measure(run, state.original)
        _measure(run, PLAIN)
        state.has_baseline = True
        run.log(results.BASELINE, "baseline", "", state.original, commit="baseline")
        run.reset_draft()
    elif not os.path.exists(run.folder.draft):
        run.reset_draft()
    _settle(run)


def submit(run: Run, text: str, summary: str, rewrite: bool, git: bool) -> None:
    """Decide on an agent's draft. One that breaks a limit is refused, and costs no round."""
    dimension = _aim(run, rewrite)
    # A draft that was already reset belongs to a submission that was killed.
    if run.state.pending is None or text != run.version(run.state.best).text:
        data = _encoded(run, text)
        if breach := _breach(run, data):
            raise LessonbookError(f"The draft is refused, and no round is spent: {breach}")
        _queue(run, dimension, data, summary)
    _decide(run, git)


def drive(run: Run, editor: agents.Agent, rewrite: bool, git: bool) -> None:
    """Let the editor make every remaining round, and then the full rewrite if that is asked for."""
    while not run.state.stop:
        _edit(run, editor, False, git)
    if rewrite and all(attempt.dimension != REWRITE for attempt in run.state.decided):
        _edit(run, editor, True, git)


def approve(run: Run) -> None:
    """Write the best version to the skill."""
    state = run.state
    if state.best != state.original:
        original = run.version(state.original)
        if breach := limits.breach(state, original, original, run.version(state.best)):
            raise LessonbookError(f"The best version is not written: {breach}")
    _write(run, state.best)
    _settle(run)


def reject(run: Run) -> None:
    """End the run, and put the original back if a later version was written."""
    state = run.state
    if not state.has_baseline:
        raise LessonbookError(f"{run.skill.name} has no run to reject")
    opening.check_unchanged(run)
    _write(run, state.original)
    if state.stop != BY_USER:
        run.log(results.REVERT, "rejected by the user", state.best, state.original, results.ALL_ROUNDS)
    state.best, state.stop, state.attempts = state.original, BY_USER, state.decided
    run.reset_draft()
    _settle(run)


def _write(run: Run, version: str) -> None:
    writer.apply(run.workspace, run.change(run.state.live, version))
    run.skill, run.state.live = run.version(version), version


def _aim(run: Run, rewrite: bool) -> str:
    state, target = run.state, run.target
    opening.check_runner(run)
    if rewrite and state.stop != BY_USER:
        return REWRITE
    if state.stop or target is None:
        raise LessonbookError(
            f"{run.skill.name} is {results.MANUAL_REVIEW}: {run.why_stopped()}. Read {run.keep_path}, then"
            " pass --restart for a new run"
        )
    return target.name


def _edit(run: Run, editor: agents.Agent, rewrite: bool, git: bool) -> None:
    state, dimension = run.state, _aim(run, rewrite)
    if state.pending is None:
        brief = briefs.for_editor(run, dimension)
        try:
            best = run.version(state.best)
            text, summary = agents.edit(editor, run.suite, best, brief, dimension, len(state.decided) + 1)
        except LessonbookError as error:
            run.log(results.ERROR, str(error), state.best, "", dimension)
            run.save()
            raise
        _queue(run, dimension, _encoded(run, text), summary)
    _decide(run, git)


def _encoded(run: Run, text: str) -> bytes:
    """The text in the encoding and with the line ends of the skill's own file."""
    file = Document(run.folder.get(run.state.original))
    file.lines = [text.replace("\n", file.newline)]
    return file.encode()


def _breach(run: Run, data: bytes) -> str:
    state, edited = run.state, document.parse(data, run.skill.path)
    return limits.breach(state, run.version(state.original), run.version(state.best), edited)


def _queue(run: Run, dimension: str, data: bytes, summary: str) -> None:
    said = " ".join(redact(clean(summary)).split())[:160]
    run.state.attempts = [*run.state.decided, Attempt(dimension, run.folder.put(data), said)]
    run.save()


def _measure(run: Run, version: str) -> None:
    if run.runner:
        skill = None if version == PLAIN else run.version(version)
        runs = run.state.samples.setdefault(version, [])
        measuring.fill(runs, run.state.runs, run.runner, run.suite, skill, run.save)


def _decide(run: Run, git: bool) -> None:
    state = run.state
    attempt, old = state.attempts[-1], state.best
    data = run.folder.get(attempt.version)
    kept, reason = False, _breach(run, data)
    is_scored = not reason
    if is_scored:
        _measure(run, attempt.version)
        kept, reason = _verdict(run, attempt.version)
    commit = (_commit(run, attempt) if git else "") or attempt.version[:7] if kept else ""
    attempt.status, attempt.reason = results.KEEP if kept else results.REVERT, reason
    # An editor that finds nothing to change has spent the dimension; one that wrote too much has not.
    attempt.scored = is_scored or run.version(attempt.version).text == run.version(old).text
    state.best = attempt.version if kept else old
    words = f"{reason}: {attempt.summary}" if attempt.summary else reason
    run.log(attempt.status, words, old, attempt.version if is_scored else "", attempt.dimension, commit)
    state.stop = ""
    run.reset_draft()
    _settle(run)


def _verdict(run: Run, version: str) -> tuple[bool, str]:
    best, samples = run.state.best, run.state.samples
    old, new = (Trial(run.marks(each), samples.get(each, [])) for each in (best, version))
    return verdict.decide(run.suite, old, new, run.spread)


def _commit(run: Run, attempt: Attempt) -> str:
    """Return the commit of a kept round, or "". The round stands without it."""
    repository, state, name = Repository(run.skill.path), run.state, run.skill.name
    if not repository.holds_file():
        return ""
    state.branch = state.branch or repository.free_name()
    run.save()
    try:
        if not repository.has(state.branch):  # or the user's uncommitted edits would be put down to the round
            repository.commit(state.branch, run.folder.get(state.original), f"optimize {name}: baseline")
        message = f"optimize {name}: {attempt.summary or marks.label(attempt.dimension)}"
        return repository.commit(state.branch, run.folder.get(attempt.version), message)
    except LessonbookError as error:
        run.warnings.append(f"the round is kept, but is on no branch: {error}")
        return ""


def _settle(run: Run) -> None:
    """Apply the stop rules, and bring the saved state and the note for the reviewer up to date."""
    state = run.state
    before = state.stop
    state.stop = before if before == BY_USER else run.due_stop()
    if state.stop and not before:
        run.log(results.MANUAL_REVIEW, f"stopped: {run.why_stopped()}", state.original, state.best)
    run.save()
    if state.stop:
        atomic.write_text(run.keep_path, briefs.for_reviewer(run))
    elif os.path.lexists(run.keep_path):
        os.remove(run.keep_path)
