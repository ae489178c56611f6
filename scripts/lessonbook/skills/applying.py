"""Writing an edit to a skill, through the guarded writer, behind checks that run cheapest first.

The structure is checked in memory and the pre-verify command on a copy, so no host can load what fails
them. Only the verify command sees the real files, and its failure puts them all back.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from dataclasses import asdict, dataclass, field

from lessonbook import atomic, process
from lessonbook.errors import LessonbookError
from lessonbook.files import block, disk, journal, skill_file, writer
from lessonbook.files.change import Change, Document, Edit, display, sha256
from lessonbook.files.journal import Entry
from lessonbook.files.skill_file import FILE
from lessonbook.lesson import Lesson
from lessonbook.rules import placement
from lessonbook.skills import rollback
from lessonbook.store import lessons, skill_evidence
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt

APPLIED, UNCHANGED, WOULD_APPLY = "applied", "unchanged", "would-apply"
MISMATCH, VERIFY_FAILED, DRILL_REQUIRED = "hash-mismatch", "verify-failed", "restore-drill-required"
STRUCTURE = "builtin-structural"
VERIFY_SECONDS = 300
_OUTPUT_KEPT = 4_000


@dataclass(frozen=True)
class Options:
    """The user's own checks and places. `drill_state` is the file that the restore drill reads."""

    verify_command: str = ""
    pre_verify_command: str = ""
    verify_cwd: str = ""
    backup_dir: str = ""
    require_drill: bool = False
    drill_state: str = ""


@dataclass
class Stage:
    name: str
    exit_code: int
    output: str = ""

    @property
    def failure(self) -> str:
        status = "" if self.name == STRUCTURE else f" with status {self.exit_code}"
        said = " ".join(excerpt(self.output, 0, 400).split())
        return f"{self.name} failed{status}" + (f": {said}" if said else "") if self.exit_code else ""


@dataclass
class Outcome:
    """`message` says why it was refused or failed, and is "" otherwise."""

    reason: str
    message: str = ""
    stages: list[Stage] = field(default_factory=list)
    entry: Entry | None = None
    warning: str = ""

    def as_dict(self) -> dict[str, object]:
        value: dict[str, object] = {"applied": self.entry is not None, "reason": self.reason}
        if self.message:
            value["message"] = self.message
        if self.stages:
            last = self.stages[-1]
            value["verify"] = {
                "passed": not last.exit_code,
                "exit_code": last.exit_code,
                "output": last.output,
                "failed_stage": last.name if last.exit_code else None,
                "stages": [{**asdict(stage), "passed": not stage.exit_code} for stage in self.stages],
            }
        if entry := self.entry:
            first = entry.files[0]
            value.update(change=entry.id, manifest_path=entry.manifest)
            value.update(backup_path=entry.backup(0, "before") if first.before_sha256 else None)
            value.update(original_sha256=first.before_sha256, new_sha256=first.after_sha256)
            value.update(files=[entry.resolve(record.path) for record in entry.files])
        return value


def inspect(edits: list[Edit]) -> Outcome:
    """What can be told without writing or running anything."""
    if all(edit.before == edit.after for edit in edits):
        return Outcome(UNCHANGED)
    problems = [
        failure for edit in edits for failure in skill_file.faults(edit.before, edit.after or b"", edit.path)
    ]
    stage = Stage(STRUCTURE, int(bool(problems)), "; ".join(problems))
    try:
        for edit in edits:
            disk.check_writable(edit.path)
    except LessonbookError as error:
        return Outcome("target-read-only", str(error))
    return Outcome(VERIFY_FAILED if problems else WOULD_APPLY, stage.failure, [stage])


def apply(store: Store, name: str, edits: list[Edit], options: Options | None = None) -> Outcome:
    """Make the edits to the skill `name`, whose own file comes first, or leave every file as it was."""
    options = options or Options()
    outcome = inspect(edits)
    if outcome.reason != WOULD_APPLY:
        return outcome
    try:
        if options.backup_dir:
            os.makedirs(options.backup_dir, mode=0o700, exist_ok=True)
        if options.pre_verify_command:
            outcome.stages.append(_try_on_copy(edits, options))
        if failure := outcome.stages[-1].failure:
            return Outcome(VERIFY_FAILED, f"{failure}. Nothing was changed.", outcome.stages)
        return _write(store, name, edits, options, outcome.stages)
    except writer.FileChanged as error:
        return Outcome(MISMATCH, str(error))
    except writer.VerificationFailed as error:
        return Outcome(VERIFY_FAILED, str(error), outcome.stages)
    except OSError as error:
        return Outcome("write-failed", f"{error.filename or 'a file'}: {error.strerror or error}")


def _write(store: Store, name: str, edits: list[Edit], options: Options, stages: list[Stage]) -> Outcome:
    def verify(entry: Entry) -> str:
        if options.verify_command:
            places = (edits[0].path, entry.backup(0, "before"), entry.manifest)
            stages.append(_run("verify-command", options.verify_command, options, edits[0], places))
        return stages[-1].failure

    placed = _new_lines(store, edits)
    added = ", ".join(lesson.id for lesson, _, _ in placed)
    notes = {
        "skill_name": name,
        **placement.notes([placement.shift(store, *each[:2], "") for each in placed]),
    }
    summary = f"Added {added} to the skill {name}" if added else f"Edited the skill {name}"
    with writer.exclusive(store.workspace):
        drill = rollback.drill_state(store.workspace, options.drill_state)
        if options.require_drill and not drill.allows_write:
            return Outcome(DRILL_REQUIRED, drill.remedy)
        entry = writer.write(store.workspace, Change(rollback.KIND, summary, edits, notes), verify=verify)
    outcome = Outcome(APPLIED, "", stages, entry)
    # The skill has changed by now, so what follows can only warn.
    try:
        _record(store, placed)
        if options.backup_dir:
            with writer.exclusive(store.workspace):
                outcome.entry = journal.copy_to(store.workspace, entry, options.backup_dir)
    except (OSError, LessonbookError) as error:
        outcome.warning = (
            f"change {entry.id} stands and can be undone, but its records are incomplete: {error}"
        )
    return outcome


def _new_lines(store: Store, edits: list[Edit]) -> list[tuple[Lesson, str, str]]:
    """Each lesson of this store that gains a line, with the file's name in the workspace and the line."""
    found = []
    for edit in edits:
        name = display(os.path.realpath(edit.path), store.workspace.root)
        known = {block.line_owner(line) for line in Document(edit.before or b"").lines}
        for short in dict.fromkeys(map(block.line_owner, Document(edit.after or b"").lines)):
            lesson = skill_evidence.by_short_uid(store, short) if short and short not in known else None
            if lesson and (line := placement.line_in(edit.after, name, lesson)):
                found.append((lesson, name, line))
    return found


def _record(store: Store, placed: list[tuple[Lesson, str, str]]) -> None:
    for known, name, line in placed:
        with store.transaction():
            if lesson := lessons.get(store, known.num):
                placement.record(store, lesson, name, line, automatic=True)
                placement.update_rung(store, lesson, f"added to the skill file {name}")


def _try_on_copy(edits: list[Edit], options: Options) -> Stage:
    folder, target = os.path.split(edits[0].path)
    with tempfile.TemporaryDirectory(prefix="lessonbook-skill-") as scratch:
        copy = os.path.join(scratch, os.path.basename(folder))
        if target == FILE:
            shutil.copytree(
                folder, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", "node_modules")
            )
        for edit in edits:
            atomic.write_bytes(os.path.join(copy, os.path.relpath(edit.path, folder)), edit.after or b"")
        places = (os.path.join(copy, target), edits[0].path, "")
        return _run("pre-verify-command", options.pre_verify_command, options, edits[0], places)


def _run(name: str, command: str, options: Options, edit: Edit, places: tuple[str, str, str]) -> Stage:
    """`places` are the new content, the old content and the manifest."""
    values = dict(zip(("TARGET_PATH", "BACKUP_PATH", "MANIFEST_PATH"), places))
    values.update(ORIGINAL_SHA256=sha256(edit.before) or "", NEW_SHA256=sha256(edit.after) or "")
    variables = {
        f"{prefix}_{key}": values[key] for prefix in ("LESSONBOOK", "HERMES_CURATOR") for key in values
    }
    done = process.run(command, options.verify_cwd or os.path.dirname(places[0]), VERIFY_SECONDS, variables)
    said = decode(done.out + done.errors) + (f"\nIt {done.problem}" if done.problem else "")
    return Stage(name, done.code, excerpt(said, 0, _OUTPUT_KEPT).strip())
