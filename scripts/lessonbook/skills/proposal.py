"""A proposal, the diff that adds a skill's lessons to it, and checking one against the store and files.

Nothing that a proposal says of itself is believed. Its added lines are traced to lessons, the edit is made
again from those, and the two diffs must be the same.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.files import block, skill_file
from lessonbook.files.change import Change, Edit, display, sha256
from lessonbook.files.reading import read_text
from lessonbook.files.skill_file import HARD_CAP, Skill
from lessonbook.skills import additions, discovery, evidence
from lessonbook.skills.additions import Offer, Variant
from lessonbook.skills.discovery import Found
from lessonbook.skills.evidence import Use
from lessonbook.store import lessons, skill_evidence
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt

SCHEMA = "1"
SAFEGUARDS = {"dry_run": True, "requires_human_approval": True, "mutation_allowed": False}

DAYS = 30
_FLAG_CHECKS = ("dry_run", "approval_required", "mutation_blocked_by_default")


@dataclass
class Proposal:
    """`variant` is None when there is nothing to add."""

    use: Use
    skill: Skill
    days: int
    offer: Offer
    variant: Variant | None

    @property
    def edits(self) -> list[Edit]:
        return self.variant.edits if self.variant else []

    @property
    def content(self) -> bytes:
        """What the SKILL.md would hold."""
        return (self.edits[0].after or b"") if self.edits else self.skill.data

    def as_dict(self) -> dict[str, Any]:
        nothing = [{"kind": "no-change", "description": why_nothing(self.use, self.offer), "evidence": []}]
        return {
            "schema_version": SCHEMA,
            "skill_name": self.use.name,
            "target_path": self.skill.path,
            **SAFEGUARDS,
            "days": self.days,
            "expected_sha256": sha256(self.skill.data),
            "new_sha256": sha256(self.content),
            "evidence_summary": self.use.as_dict(),
            "grounding_event_count": self.use.evidence,
            "proposed_actions": actions(self.offer, self.variant) if self.variant else nothing,
            "held_back": self.offer.held_as_list(),
            "size_strategy": self.variant.strategy if self.variant else None,
            "diff": diff(self.skill, self.edits),
        }


def use_of(store: Store, found: Found, days: int) -> Use:
    """One skill's evidence. The others are needed too, since a load may have been of one of them."""
    others = [each for each in discovery.discover(store.workspace.root) if not each.is_at(found.path)]
    if not found.hosts:  # a copy that the user named stands in for the one that was loaded
        others = [each for each in others if each.name != found.name]
    return next(use for use in evidence.gather(store, [found, *others], days) if use.found is found)


def draft(store: Store, found: Found, days: int, only: Sequence[str] = (), count: int = 1) -> Proposal:
    """Propose all of a skill's lessons, or `only` those with these IDs, in the best of `count` layouts."""
    skill, use = found.readable(), use_of(store, found, days)
    if skill.problem:
        raise LessonbookError(f"{skill.path}:{skill.problem_line}: {skill.problem}. Fix that first")
    offer = additions.offer(store, use, skill)
    wanted = {lessons.find(store, reference).id for reference in only}
    if missing := sorted(wanted - {each.lesson.id for each in offer.additions}):
        reasons = {lesson.id: reason for lesson, reason in offer.held}
        reason = reasons.get(missing[0], f"it did not come from a use of the skill in the last {days} days")
        raise LessonbookError(f"{missing[0]} cannot be added to {use.name}: {reason}")
    offer.additions = [each for each in offer.additions if not wanted or each.lesson.id in wanted]
    variant = additions.best(additions.draft(skill, offer.additions, count)) if offer.additions else None
    if variant and variant.strategy == additions.TOO_LARGE:
        raise LessonbookError(
            f"{skill.path} would have over {HARD_CAP:,} characters. Move part of it to references/ first"
        )
    return Proposal(use, skill, days, offer, variant)


def actions(offer: Offer, variant: Variant) -> list[dict[str, object]]:
    return [
        {
            "kind": "add-lesson",
            "lesson": addition.lesson.id,
            "description": line,
            "evidence": [observation.citation() for observation in addition.evidence],
        }
        for addition, line in zip(offer.additions, variant.lines)
    ]


def why_nothing(use: Use, offer: Offer) -> str:
    if use.waiting:
        return f"Its candidates wait for `learnings review accept`: {', '.join(sorted(use.waiting))}"
    if offer.held:
        return "None of its lessons is both new to it and fit to add"
    if use.troubles:
        return f"No accepted lesson came of its troubles; log one with `--area skill:{use.name}`"
    return "It was used without trouble" if use.loads else "No load of it is on record in this period"


def diff(skill: Skill, edits: list[Edit]) -> str:
    return Change("", "", edits).diff(skill.folder)


def hashes(folder: str, edits: list[Edit]) -> dict[str, list[str | None]]:
    """Each changed file's hash before and after: what a verdict covers."""
    changed = (edit for edit in edits if edit.before != edit.after)
    return {display(edit.path, folder): [sha256(edit.before), sha256(edit.after)] for edit in changed}


def read_object(path: str, maker: str) -> dict[str, Any]:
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
            "schema_version": SCHEMA,
            "passed": not self.failures,
            "skill_name": self.name,
            "target_path": self.skill.path,
            "checks": {name: not faults for name, faults in self.checks.items()},
            "failures": self.failures,
            "files": {} if self.failures else hashes(self.skill.folder, self.edits),
        }


def verify(store: Store, path: str, name: str = "", days: int | None = None) -> Verification:
    """Judge the proposal in a file. Without `days`, its evidence is sought as far back as it was made on."""
    given = read_object(path, "skill propose --output FILE")
    target, text = given.get("target_path"), given.get("diff")
    if not (isinstance(target, str) and isinstance(text, str) and target and "\0" not in target):
        raise LessonbookError(f"{path} has no target_path and diff. Make it with `learnings skill propose`")
    found = discovery.at_path(store.workspace.root, target)
    skill = found.readable()
    use = use_of(store, found, _days(given) if days is None else days)
    inline, spilled, removed = _changed_lines(text, os.path.basename(skill.path))
    verdict = Verification(found.name, skill)
    for check, (key, value) in zip(_FLAG_CHECKS, SAFEGUARDS.items()):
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
        verdict.edits = additions.lay_out(skill, inline, spilled)
        differs = diff(skill, verdict.edits) != text
        verdict.checks["managed_block_only"] = [
            "it is not the diff that adding these lessons makes"
        ] * differs
        verdict.checks["valid_structure"] = [
            fault
            for edit in verdict.edits
            for fault in skill_file.faults(edit.before, edit.after or b"", edit.path)
        ]
    return verdict


def objection(path: str, edits: list[Edit]) -> str:
    """Why the verdict in a file does not cover these edits; "" if it does."""
    verdict = read_object(path, "skill verify --format json")
    if verdict.get("passed") is not True:
        return f"the verdict in {path} is not a pass"
    target = edits[0].path
    same_target = os.path.realpath(str(verdict.get("target_path")).replace("\0", "")) == os.path.realpath(
        target
    )
    if not same_target or verdict.get("files") != hashes(os.path.dirname(target), edits):
        return f"the verdict in {path} is about other content or other files"
    return ""


def _days(given: dict[str, Any]) -> int:
    days = given.get("days")
    return days if isinstance(days, int) and 0 < days <= 10**9 else DAYS


def _changed_lines(diff: str, skill_file: str) -> tuple[list[str], list[str], list[str]]:
    """The lessons' lines that a diff adds to the skill's file and to any other, and the lines it removes."""
    frame = ("", block.BEGIN, block.LABEL, block.END, additions.POINTER, additions.SPILL_HEADING)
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


def _trace(store: Store, use: Use, lines: Sequence[str], verdict: Verification) -> None:
    """Check that each line is a lesson's own, and that the lesson came from this skill's use."""
    offer = additions.offer(store, use, verdict.skill)
    offered = {each.lesson.num for each in offer.additions}
    held = {lesson.num: reason for lesson, reason in offer.held}
    foreign = verdict.checks["lines_are_accepted_lessons"] = []
    ungrounded = verdict.checks["grounded_in_evidence"] = [] if lines else ["it adds no lesson"]
    for line in lines:
        short = block.line_owner(line)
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
            ungrounded.append(f"{lesson.id} did not come from a use of {use.name} in this period")


def _quoted(line: str) -> str:
    return repr(excerpt(line, 80, 0))
