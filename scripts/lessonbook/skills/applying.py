"""Checking an edit to a skill, cheapest check first, and writing it through the guarded writer.

Nothing that a proposal says of itself is believed. Its added lines are traced to lessons, the edit is made
again from those, and the two diffs must be the same.

The structure is checked in memory and the pre-verify command on a copy, so no host can load what fails
them. Only the verify command sees the real files, and its failure puts them all back.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from lessonbook import atomic, process
from lessonbook.errors import LessonbookError
from lessonbook.files import block, disk, journal, skill_file, writer
from lessonbook.files.change import Change, Document, Edit, display, sha256
from lessonbook.files.journal import Entry
from lessonbook.files.reading import read_text
from lessonbook.files.skill_file import FILE, Skill
from lessonbook.lesson import Lesson
from lessonbook.rules import placement
from lessonbook.skills import discovery, proposal, rollback
from lessonbook.skills.evidence import Use
from lessonbook.store import lessons, skill_evidence
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt

APPLIED, UNCHANGED, WOULD_APPLY = "applied", "unchanged", "would-apply"
MISMATCH, VERIFY_FAILED, DRILL_REQUIRED = "hash-mismatch", "verify-failed", "restore-drill-required"
STRUCTURE = "builtin-structural"
VERIFY_SECONDS = 300
_OUTPUT_KEPT = 4_000
_DAYS = 30
_FLAG_CHECKS = ("dry_run", "approval_required", "mutation_blocked_by_default")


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
    problems = _faults(edits)
    stage = Stage(STRUCTURE, int(bool(problems)), "; ".join(problems))
    try:
        for edit in edits:
            disk.check_writable(edit.path)
    except LessonbookError as error:
        return Outcome("target-read-only", str(error))
    return Outcome(VERIFY_FAILED if problems else WOULD_APPLY, stage.failure, [stage])


def _faults(edits: list[Edit]) -> list[str]:
    return [fault for edit in edits for fault in skill_file.faults(edit.before, edit.after or b"", edit.path)]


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
    notes = placement.notes([placement.shift(store, lesson, file, "") for lesson, file, _ in placed])
    summary = f"Added {added} to the skill {name}" if added else f"Edited the skill {name}"
    change = Change(rollback.KIND, summary, edits, {"skill_name": name, **notes})
    with writer.exclusive(store.workspace):
        drill = rollback.drill_state(store.workspace, options.drill_state)
        if options.require_drill and not drill.allows_write:
            return Outcome(DRILL_REQUIRED, drill.remedy)
        entry = writer.write(store.workspace, change, verify=verify)
    outcome = Outcome(APPLIED, "", stages, entry)
    # The skill has changed by now, so what follows can only warn.
    try:
        for known, file, line in placed:
            with store.transaction():
                if lesson := lessons.get(store, known.num):
                    placement.record(store, lesson, file, line, automatic=True)
                    placement.update_rung(store, lesson, f"added to the skill file {file}")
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


def _hashes(folder: str, edits: list[Edit]) -> dict[str, list[str | None]]:
    """Each changed file's hash before and after: what a verdict covers."""
    changed = (edit for edit in edits if edit.before != edit.after)
    return {display(edit.path, folder): [sha256(edit.before), sha256(edit.after)] for edit in changed}


def _read_object(path: str, maker: str) -> dict[str, Any]:
    """The JSON object in a proposal's or a verdict's file. `maker` is the command that writes one."""
    text = read_text(path)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"{path} is not JSON ({error}). Make it with `learnings {maker}`") from None
    if not isinstance(value, dict):
        raise LessonbookError(f"{path} holds no JSON object. Make it with `learnings {maker}`")
    return value


@dataclass
class Verification:
    """`checks` maps each check to what it found wrong, and `edits` are what was verified."""

    name: str
    skill: Skill
    checks: dict[str, list[str]] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [f"{name}: {fault}" for name, faults in self.checks.items() for fault in faults]

    def as_dict(self) -> dict[str, object]:
        return {
            "schema_version": proposal.SCHEMA,
            "passed": not self.failures,
            "skill_name": self.name,
            "target_path": self.skill.path,
            "checks": {name: not faults for name, faults in self.checks.items()},
            "failures": self.failures,
            "files": {} if self.failures else _hashes(self.skill.folder, self.edits),
        }


def verify_proposal(store: Store, path: str, name: str = "", days: int | None = None) -> Verification:
    """Judge the proposal in a file. Without `days`, its evidence is sought as far back as it was made on."""
    given = _read_object(path, "skill propose --output FILE")
    target, text = given.get("target_path"), given.get("diff")
    if not (isinstance(target, str) and isinstance(text, str) and target and "\0" not in target):
        raise LessonbookError(f"{path} has no target_path and diff. Make it with `learnings skill propose`")
    found = discovery.at_path(store.workspace.root, target)
    skill = found.readable()
    use = proposal.use_of(store, found, _days(given) if days is None else days)
    inline, spilled, removed = _changed_lines(text, os.path.basename(skill.path))
    verdict = Verification(found.name, skill)
    checks = verdict.checks
    for check, (key, value) in zip(_FLAG_CHECKS, proposal.SAFEGUARDS.items()):
        checks[check] = [] if given.get(key) is value else [f"{key} must be {str(value).lower()}"]
    names = filter(None, (name, str(given.get("skill_name"))))
    checks["skill_matches_report"] = [
        f"the target is {found.name!r}, not {each!r}" for each in names if not discovery.named([found], each)
    ]
    moved = given.get("expected_sha256") != sha256(skill.data)
    checks["target_unchanged"] = [f"{skill.path} has changed since it was proposed"] * moved
    checks["non_destructive"] = [f"it removes {excerpt(line, 80, 0)!r}" for line in removed]
    _trace(store, use, [*inline, *spilled], verdict)
    if not verdict.failures:
        verdict.edits = proposal.lay_out(skill, inline, spilled)
        differs = proposal.diff(skill, verdict.edits) != text
        checks["managed_block_only"] = ["it is not the diff that adding these lessons makes"] * differs
        checks["valid_structure"] = _faults(verdict.edits)
    return verdict


def objection(path: str, edits: list[Edit]) -> str:
    """Why the verdict in a file does not cover these edits; "" if it does."""
    verdict = _read_object(path, "skill verify --format json")
    if verdict.get("passed") is not True:
        return f"the verdict in {path} is not a pass"
    target, named = edits[0].path, str(verdict.get("target_path")).replace("\0", "")
    same_target = os.path.realpath(named) == os.path.realpath(target)
    if not same_target or verdict.get("files") != _hashes(os.path.dirname(target), edits):
        return f"the verdict in {path} is about other content or other files"
    return ""


def _days(given: dict[str, Any]) -> int:
    days = given.get("days")
    return days if isinstance(days, int) and 0 < days <= 10**9 else _DAYS


def _changed_lines(diff: str, file_name: str) -> tuple[list[str], list[str], list[str]]:
    """The lessons' lines that a diff adds to the skill's file and to any other, and the lines it removes."""
    frame = ("", block.BEGIN, block.LABEL, block.END, proposal.POINTER, proposal.SPILL_HEADING)
    inline: list[str] = []
    spilled: list[str] = []
    removed, added, lines = [], inline, diff.split("\n")
    for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""]):
        if line.startswith("+++ ") and previous.startswith("--- "):
            added = inline if line[4:] == file_name else spilled
        elif line.startswith("+") and line[1:] not in frame:
            added.append(line[1:])
        elif line.startswith("-") and not (line.startswith("--- ") and following.startswith("+++ ")):
            removed.append(line[1:])
    return inline, spilled, removed


def _trace(store: Store, use: Use, lines: Sequence[str], verdict: Verification) -> None:
    """Check that each line is a lesson's own, and that the lesson came from this skill's use."""
    offer = proposal.offer(store, use, verdict.skill)
    offered = {lesson.num for lesson in offer.lessons}
    held = {lesson.num: reason for lesson, reason in offer.held}
    foreign = verdict.checks["lines_are_accepted_lessons"] = []
    ungrounded = verdict.checks["grounded_in_evidence"] = [] if lines else ["it adds no lesson"]
    for line in lines:
        short = block.line_owner(line)
        lesson = skill_evidence.by_short_uid(store, short) if short else None
        if lesson is None or line not in (proposal.line_for(lesson, steps) for steps in (True, False)):
            foreign.append(f"no accepted lesson says {excerpt(line, 80, 0)!r}")
        elif lesson.num in offered:
            offered.remove(lesson.num)
            held[lesson.num] = "it is added twice"
        elif lesson.num in held:
            foreign.append(f"{lesson.id}: {held[lesson.num]}")
        else:
            ungrounded.append(f"{lesson.id} did not come from a use of {use.name} in this period")
