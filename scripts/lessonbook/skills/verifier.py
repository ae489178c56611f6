"""Checking a proposal's content against the store and the files as they are now.

Nothing that a proposal says of itself is believed. Its added lines are traced to lessons, the edit is made
again from those, and the two diffs must be the same.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.files import block, rule_line
from lessonbook.files.change import Edit, sha256
from lessonbook.skills import additions, checks, discovery, proposal, variants
from lessonbook.skills.document import Skill
from lessonbook.skills.evidence import Use
from lessonbook.store import skill_evidence
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt

DAYS = 30
_FLAG_CHECKS = ("dry_run", "approval_required", "mutation_blocked_by_default")


@dataclass
class Verdict:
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
            "files": {} if self.failures else proposal.hashes(self.skill.folder, self.edits),
        }


def verify(store: Store, path: str, name: str = "", days: int | None = None) -> Verdict:
    """Judge the proposal in a file. Without `days`, its evidence is sought as far back as it was made on."""
    given = proposal.read_object(path, "skill propose --output FILE")
    target, text = given.get("target_path"), given.get("diff")
    if not (isinstance(target, str) and isinstance(text, str) and target and "\0" not in target):
        raise LessonbookError(f"{path} has no target_path and diff. Make it with `learnings skill propose`")
    found = discovery.at_path(store.workspace.root, target)
    skill = found.readable()
    use = proposal.use_of(store, found, _days(given) if days is None else days)
    inline, spilled, removed = _changed_lines(text, os.path.basename(skill.path))
    verdict = Verdict(found.name, skill)
    for check, (key, value) in zip(_FLAG_CHECKS, proposal.SAFEGUARDS.items()):
        verdict.checks[check] = [] if given.get(key) is value else [f"{key} must be {str(value).lower()}"]
    names = [
        each for each in (name, str(given.get("skill_name"))) if each and not discovery.named([found], each)
    ]
    verdict.checks["skill_matches_report"] = [f"the target is {found.name!r}, not {each!r}" for each in names]
    moved = given.get("expected_sha256") != sha256(skill.data)
    verdict.checks["target_unchanged"] = [f"{skill.path} has changed since it was proposed"] * moved
    verdict.checks["non_destructive"] = [f"it removes {_quoted(line)}" for line in removed]
    _trace(store, use, [*inline, *spilled], verdict)
    if not verdict.failures:
        verdict.edits = variants.lay_out(skill, inline, spilled)
        differs = proposal.diff(skill, verdict.edits) != text
        verdict.checks["managed_block_only"] = [
            "it is not the diff that adding these lessons makes"
        ] * differs
        verdict.checks["valid_structure"] = [
            fault
            for edit in verdict.edits
            for fault in checks.faults(edit.before, edit.after or b"", edit.path)
        ]
    return verdict


def objection(path: str, edits: list[Edit]) -> str:
    """Why the verdict in a file does not vouch for these edits; "" if it does."""
    verdict = proposal.read_object(path, "skill verify --format json")
    if verdict.get("passed") is not True:
        return f"the verdict in {path} is not a pass"
    target = edits[0].path
    same_target = os.path.realpath(str(verdict.get("target_path")).replace("\0", "")) == os.path.realpath(
        target
    )
    if not same_target or verdict.get("files") != proposal.hashes(os.path.dirname(target), edits):
        return f"the verdict in {path} is about other content or other files"
    return ""


def _days(given: dict[str, Any]) -> int:
    days = given.get("days")
    return days if isinstance(days, int) and 0 < days <= 10**9 else DAYS


def _changed_lines(diff: str, skill_file: str) -> tuple[list[str], list[str], list[str]]:
    """The lessons' lines that a diff adds to the skill's file and to any other, and the lines it removes."""
    frame = ("", block.BEGIN, block.LABEL, block.END, variants.POINTER, variants.SPILL_HEADING)
    inline: list[str] = []
    spilled: list[str] = []
    removed, added, lines = [], inline, diff.split("\n")
    for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""]):
        if line.startswith("+++ ") and previous.startswith("--- "):
            added = inline if line[4:] == skill_file else spilled
        elif line.startswith("+") and line[1:] not in frame:
            added.append(line[1:])
        elif line.startswith("-") and not (line.startswith("--- ") and following.startswith("+++ ")):
            removed.append(line[1:])
    return inline, spilled, removed


def _trace(store: Store, use: Use, lines: Sequence[str], verdict: Verdict) -> None:
    """Check that each line is a lesson's own, and that the lesson came from this skill's use."""
    offer = additions.offer(store, use, verdict.skill)
    offered = {each.lesson.num for each in offer.additions}
    held = {lesson.num: reason for lesson, reason in offer.held}
    foreign = verdict.checks["lines_are_accepted_lessons"] = []
    groundless = verdict.checks["grounded_in_evidence"] = [] if lines else ["it adds no lesson"]
    for line in lines:
        short = rule_line.owner(line)
        lesson = skill_evidence.by_short_uid(store, short) if short else None
        if lesson is None or line not in (
            additions.line_for(lesson),
            additions.line_for(lesson, steps=False),
        ):
            foreign.append(f"no accepted lesson says {_quoted(line)}")
        elif lesson.num in offered:
            offered.remove(lesson.num)
            held[lesson.num] = "it is added twice"
        elif lesson.num in held:
            foreign.append(f"{lesson.id}: {held[lesson.num]}")
        else:
            groundless.append(f"{lesson.id} did not come from a use of {use.name} in this period")


def _quoted(line: str) -> str:
    return repr(excerpt(line, 80, 0))
