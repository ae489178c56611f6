"""A proposal: the diff that adds a skill's accepted lessons to it, with the evidence for each line."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.files.change import Change, Edit, display, sha256
from lessonbook.files.reading import read_text
from lessonbook.skills import additions, discovery, evidence, variants
from lessonbook.skills.additions import Offer
from lessonbook.skills.checks import HARD_CAP
from lessonbook.skills.discovery import Found
from lessonbook.skills.document import Skill
from lessonbook.skills.evidence import Use
from lessonbook.skills.variants import Variant
from lessonbook.store import lessons
from lessonbook.store.connection import Store

SCHEMA = "1"
SAFEGUARDS = {"dry_run": True, "requires_human_approval": True, "mutation_allowed": False}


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
        raise LessonbookError(f"{skill.path}:{skill.problem_line}: {skill.problem}. Mend that first")
    offer = additions.offer(store, use, skill)
    wanted = {lessons.find(store, reference).id for reference in only}
    if missing := sorted(wanted - {each.lesson.id for each in offer.additions}):
        reasons = {lesson.id: reason for lesson, reason in offer.held}
        reason = reasons.get(missing[0], f"it did not come from a use of the skill in the last {days} days")
        raise LessonbookError(f"{missing[0]} cannot be added to {use.name}: {reason}")
    offer.additions = [each for each in offer.additions if not wanted or each.lesson.id in wanted]
    variant = variants.best(variants.draft(skill, offer.additions, count)) if offer.additions else None
    if variant and variant.strategy == variants.TOO_LARGE:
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
            "evidence": [sighting.citation() for sighting in addition.evidence],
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
    """Each changed file's hash before and after: what a verdict vouches for."""
    changed = (edit for edit in edits if edit.before != edit.after)
    return {display(edit.path, folder): [sha256(edit.before), sha256(edit.after)] for edit in changed}


def read_object(path: str, maker: str) -> dict[str, Any]:
    """The JSON object in a proposal's or a verdict's file. `maker` is the command that writes one."""
    text, warning = read_text(path)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"{path} is not JSON ({error}). Make it with `learnings {maker}`") from None
    if not isinstance(value, dict):
        raise LessonbookError(f"{path} holds no JSON object. Make it with `learnings {maker}`")
    if warning:
        raise LessonbookError(warning)
    return value
