"""The ratchet's steps, and the git branch of kept rounds. Only `approve` and `reject` touch the skill."""

from __future__ import annotations

import os
import re
import tempfile
from itertools import count

from lessonbook import atomic, clock, git
from lessonbook.errors import LessonbookError
from lessonbook.files import skill_file, writer
from lessonbook.files.skill_file import Skill
from lessonbook.skills.optimizer import briefs, measuring, results, rubric
from lessonbook.skills.optimizer.measuring import Trial
from lessonbook.skills.optimizer.run import BY_USER, PLAIN, REWRITE, Attempt, Run
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

_AGAIN = "again"  # the key of new runs of the best version
_NAME = re.compile(r"auto-optimize/\d{8}-\d{4}(-\d+)?")
_NO_PROGRAMS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def begin(run: Run, rounds: int | None = None, size_limit: int | None = None) -> None:
    """Take the baseline if there is none. Raising a limit reopens a run that stopped at it."""
    state = run.state
    run.check_unchanged()
    state.rounds, state.size_limit = rounds or state.rounds, size_limit or state.size_limit
    if not state.has_baseline:
        _measure(run, {state.original: run.version(state.original), PLAIN: None})
        state.has_baseline = True
        run.log(results.BASELINE, "baseline", "", state.original, commit="baseline")
        run.reset_draft()
    elif not os.path.exists(run.folder.draft):
        run.reset_draft()
    _apply_stop_rules(run)


def submit(run: Run, text: str, summary: str, rewrite: bool) -> None:
    """Decide on an agent's draft. One that breaks a limit is refused, and costs no round."""
    dimension = _aim(run, rewrite)
    # A draft that was already reset belongs to a submission that was killed.
    if run.state.pending is None or text != run.best.text:
        data = skill_file.encoded_like(run.folder.get(run.state.original), text)
        if broken_limit := briefs.broken_limit(run, run.state.best, data):
            raise LessonbookError(f"The draft is refused, and no round is spent: {broken_limit}")
        _queue(run, dimension, data, summary)
    _decide(run)


def resume(run: Run) -> None:
    """Decide on the edit whose answers waited for their grades, if there is one."""
    if run.state.pending:
        run.check_comparable()
        _decide(run)


def drive(run: Run, editor: measuring.ShellCommand, rewrite: bool) -> None:
    """Let the editor make every remaining round, and then the full rewrite if that is asked for."""
    while not run.state.stop:
        _edit(run, editor, rewrite=False)
    if rewrite and all(attempt.dimension != REWRITE for attempt in run.state.decided):
        _edit(run, editor, rewrite=True)


def approve(run: Run) -> None:
    """Write the best version to the skill."""
    state = run.state
    best = run.folder.get(state.best)
    if state.best != state.original and (broken_limit := briefs.broken_limit(run, state.original, best)):
        raise LessonbookError(f"The best version is not written: {broken_limit}")
    _write(run, state.best)
    _apply_stop_rules(run)


def reject(run: Run) -> None:
    """End the run, and put the original back if a later version was written."""
    state = run.state
    if not state.has_baseline:
        raise LessonbookError(f"{run.skill.name} has no run to reject")
    run.check_unchanged()
    _write(run, state.original)
    if state.stop != BY_USER:
        run.log(results.REVERT, "rejected by the user", state.best, state.original, results.ALL_ROUNDS)
    state.best, state.stop, state.attempts = state.original, BY_USER, state.decided
    run.reset_draft()
    _apply_stop_rules(run)


def _write(run: Run, version: str) -> None:
    writer.apply(run.workspace, run.change(run.state.live, version))
    run.skill, run.state.live = run.version(version), version


def _aim(run: Run, rewrite: bool) -> str:
    state, target = run.state, run.target
    run.check_comparable()
    if rewrite and state.stop != BY_USER:
        return REWRITE
    if state.stop or target is None:
        raise LessonbookError(
            f"{run.skill.name} is {results.MANUAL_REVIEW}: {run.why_stopped()}. Read {run.keep_path}, then"
            " pass --restart for a new run"
        )
    return target.name


def _edit(run: Run, editor: measuring.ShellCommand, rewrite: bool) -> None:
    state, dimension = run.state, _aim(run, rewrite)
    if state.pending is None:
        brief, number = briefs.for_editor(run, dimension), len(state.decided) + 1
        try:
            text, summary = measuring.edit(editor, run.suite, run.best, brief, dimension, number)
        except LessonbookError as error:
            run.log(results.ERROR, str(error), state.best, "", dimension)
            run.save()
            raise
        _queue(run, dimension, skill_file.encoded_like(run.folder.get(run.state.original), text), summary)
    _decide(run)


def _queue(run: Run, dimension: str, data: bytes, summary: str) -> None:
    said = " ".join(redact(clean(summary)).split())[:160]
    run.state.attempts = [*run.state.decided, Attempt(dimension, run.folder.put(data), said)]
    run.save()


def _measure(run: Run, versions: dict[str, Skill | None]) -> None:
    if run.evaluator:
        run.evaluator.measure(versions, run.state.samples, run.state.runs, run.save)


def _measure_edit(run: Run, version: str) -> None:
    versions: dict[str, Skill | None] = {version: run.version(version)}
    samples, best = run.state.samples, run.state.best
    # A sheet with the edit's answers alone would tell its grader whose they are.
    if run.evaluator and run.evaluator.is_graded_in_session and version not in samples:
        versions[_AGAIN] = run.version(best)
    _measure(run, versions)
    if _AGAIN in samples:
        samples[best] = samples.pop(_AGAIN)


def _decide(run: Run) -> None:
    state = run.state
    attempt, old = state.attempts[-1], state.best
    kept, reason = False, briefs.broken_limit(run, old, run.folder.get(attempt.version))
    is_scored = not reason
    if is_scored:
        _measure_edit(run, attempt.version)
        before, after = _trial(run, old), _trial(run, attempt.version)
        kept, reason = measuring.decide(run.suite, before, after, run.spread)
    commit = (_commit(run, attempt) or attempt.version[:7]) if kept else ""
    attempt.status, attempt.reason = results.KEEP if kept else results.REVERT, reason
    # An editor that finds nothing to change has spent the dimension; one that wrote too much has not.
    attempt.scored = is_scored or run.version(attempt.version).text == run.best.text
    state.best = attempt.version if kept else old
    words = f"{reason}: {attempt.summary}" if attempt.summary else reason
    run.log(attempt.status, words, old, attempt.version if is_scored else "", attempt.dimension, commit)
    state.stop = ""
    run.reset_draft()
    _apply_stop_rules(run)


def _trial(run: Run, version: str) -> Trial:
    return Trial(run.ratings(version), run.state.samples.get(version, []))


def _commit(run: Run, attempt: Attempt) -> str:
    """Return the commit of a kept round, or "". The round stands without it."""
    repository, state, name = Repository(run.skill.path), run.state, run.skill.name
    if not (run.use_git and repository.holds_file()):
        return ""
    state.branch = state.branch or repository.free_name()
    run.save()
    try:
        if not repository.has(state.branch):  # or the user's uncommitted edits would be put down to the round
            repository.commit(state.branch, run.folder.get(state.original), f"optimize {name}: baseline")
        message = f"optimize {name}: {attempt.summary or rubric.label(attempt.dimension)}"
        return repository.commit(state.branch, run.folder.get(attempt.version), message)
    except LessonbookError as error:
        run.warnings.append(f"the round is kept, but is on no branch: {error}")
        return ""


def _apply_stop_rules(run: Run) -> None:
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


class Repository:
    """The repository around one skill file."""

    def __init__(self, path: str) -> None:
        self._folder, self._file = os.path.split(os.path.realpath(path))
        self._environment = {key: value for key, value in os.environ.items() if key not in _LOCATING}

    def holds_file(self) -> bool:
        """False without git, outside a repository, and for a file that the repository ignores."""
        inside = self._try("rev-parse", "--is-inside-work-tree") == "true"
        return inside and not self._try("check-ignore", "--", self._file)

    def free_name(self) -> str:
        stem = "auto-optimize/" + re.sub("[-:]", "", clock.minute(clock.now())).replace(" ", "-")
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if not self.has(name))

    def has(self, branch: str) -> bool:
        return bool(self._resolve(f"refs/heads/{branch}"))

    def commit(self, branch: str, data: bytes, message: str) -> str:
        """Return the short hash of a commit on `branch` whose skill file holds `data`."""
        if not _NAME.fullmatch(branch):
            raise LessonbookError(f"{branch!r} is not a branch of the optimizer's")
        reference = f"refs/heads/{branch}"
        if self._git("for-each-ref", "--format=%(worktreepath)", reference):
            raise LessonbookError(f"{branch} is checked out, and moving it would change that work tree")
        tip = self._resolve(reference)
        head = parent = tip or self._resolve("HEAD")
        tree = self._tree(parent, data)
        if not parent or tree != self._resolve(f"{parent}^{{tree}}"):
            if not self._try("var", "GIT_COMMITTER_IDENT"):
                for role in ("AUTHOR", "COMMITTER"):
                    self._environment[f"GIT_{role}_NAME"] = "Lessonbook"
                    self._environment[f"GIT_{role}_EMAIL"] = "lessonbook@invalid"
            parents = ("-p", parent) if parent else ()
            head = self._git("commit-tree", "--no-gpg-sign", *parents, tree, data=message.encode())
        self._git("update-ref", reference, head, tip)
        return head[:7]

    def _tree(self, parent: str, data: bytes) -> str:
        blob = self._git("hash-object", "-w", "--stdin", f"--path={self._file}", data=data)
        path = self._git("rev-parse", "--show-prefix") + self._file
        mode = "100755" if os.access(os.path.join(self._folder, self._file), os.X_OK) else "100644"
        with tempfile.TemporaryDirectory() as folder:
            index = os.path.join(folder, "index")
            self._git("read-tree", parent or "--empty", index=index)
            self._git("update-index", "--add", "--cacheinfo", mode, blob, path, index=index)
            return self._git("write-tree", index=index)

    def _resolve(self, name: str) -> str:
        return self._try("rev-parse", "--verify", "--quiet", name)

    def _try(self, *arguments: str) -> str:
        try:
            return self._git(*arguments)
        except LessonbookError:
            return ""

    def _git(self, *arguments: str, data: bytes = b"", index: str = "") -> str:
        environment = {**self._environment, **({"GIT_INDEX_FILE": index} if index else {})}
        said = git.run(
            self._folder, *arguments, seconds=60, options=_NO_PROGRAMS, stdin=data, environment=environment
        )
        return os.fsdecode(said).rstrip("\n")
