"""A proposal: the lines that a skill could gain from its accepted lessons, and how to lay them out in it."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.files import block
from lessonbook.files.block import Block
from lessonbook.files.change import Change, Edit, display, inside, read, sha256
from lessonbook.files.skill_file import HARD_CAP, Skill
from lessonbook.hosts import instructions, registry
from lessonbook.lesson import Lesson
from lessonbook.rules import queue, routing
from lessonbook.rules.routing import SPILL
from lessonbook.skills import discovery, evidence
from lessonbook.skills.discovery import Found
from lessonbook.skills.evidence import Use
from lessonbook.store import lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.redact import redact

SCHEMA = "1"
SAFEGUARDS = {"dry_run": True, "requires_human_approval": True, "mutation_allowed": False}

# "Use pnpm" is also in "never use pnpm".
_SHORTEST_QUOTE = 25

SOFT_CAP = 90_000
INLINE, SPILLOVER, TOO_LARGE = "inline", "reference-spillover", "skip-hard-cap"
LAYOUTS = ("full", "brief", "best-attested-inline", "all-in-references")

_LINK = SPILL.replace(os.sep, "/")
POINTER = f"- Before you start, read the further lessons in [{_LINK}]({_LINK})."
SPILL_HEADING = "# Lessons learned with this skill"
# How much of a lesson is covered without its steps, and in a file that the agent must choose to open.
_BRIEF, _SPILLED = 0.75, 0.5
_CHARACTERS_PER_LESSON = 2_000


@dataclass
class Variant:
    """One layout. `covered` counts lessons, and `growth` the characters that the SKILL.md gains."""

    name: str
    edits: list[Edit]
    lines: list[str]
    strategy: str
    covered: float
    growth: int

    @property
    def score(self) -> float:
        return round(self.covered - self.growth / _CHARACTERS_PER_LESSON, 4)

    def as_dict(self) -> dict[str, object]:
        score = None if self.strategy == TOO_LARGE else self.score
        sizes = {"size_strategy": self.strategy, "added_characters": self.growth}
        return {"name": self.name, "lessons_covered": self.covered, **sizes, "score": score}


@dataclass
class Proposal:
    """The lessons to add, most evidence first; those `held` back, with the reason; and the layouts tried."""

    use: Use
    skill: Skill
    lessons: list[Lesson] = field(default_factory=list)
    held: list[tuple[Lesson, str]] = field(default_factory=list)
    variants: list[Variant] = field(default_factory=list)
    days: int = 0

    @property
    def best(self) -> Variant:
        """The one that covers most for its size; the earlier of equals. It is too large only if all are."""
        return max(self.variants, key=lambda variant: (variant.strategy != TOO_LARGE, variant.score))

    @property
    def edits(self) -> list[Edit]:
        return self.best.edits if self.variants else []

    @property
    def content(self) -> bytes:
        """What the SKILL.md would hold."""
        return (self.edits[0].after or b"") if self.edits else self.skill.data

    def held_back(self) -> list[dict[str, str]]:
        return [{"lesson": lesson.id, "reason": reason} for lesson, reason in self.held]

    def actions(self) -> list[dict[str, object]]:
        if not self.variants:
            return [{"kind": "no-change", "description": self.why_nothing(), "evidence": []}]
        return [
            {
                "kind": "add-lesson",
                "lesson": lesson.id,
                "description": line,
                "evidence": [observation.citation() for observation in self.use.lessons[lesson.num]],
            }
            for lesson, line in zip(self.lessons, self.best.lines)
        ]

    def why_nothing(self) -> str:
        use = self.use
        if use.waiting:
            return f"Its candidates wait for `learnings review accept`: {', '.join(sorted(use.waiting))}"
        if self.held:
            return "None of its lessons is both new to it and fit to add"
        if use.troubles:
            return f"No accepted lesson came of its troubles; log one with `--area skill:{use.name}`"
        return "It was used without trouble" if use.loads else "No load of it is on record in this period"

    def as_dict(self) -> dict[str, Any]:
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
            "proposed_actions": self.actions(),
            "held_back": self.held_back(),
            "size_strategy": self.best.strategy if self.variants else None,
            "diff": diff(self.skill, self.edits),
        }


def diff(skill: Skill, edits: list[Edit]) -> str:
    return Change("", "", edits).diff(skill.folder)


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
    made = offer(store, use, skill)
    wanted = {lessons.find(store, reference).id for reference in only}
    if missing := sorted(wanted - {lesson.id for lesson in made.lessons}):
        reasons = {lesson.id: reason for lesson, reason in made.held}
        reason = reasons.get(missing[0], f"it did not come from a use of the skill in the last {days} days")
        raise LessonbookError(f"{missing[0]} cannot be added to {use.name}: {reason}")
    made.lessons = [lesson for lesson in made.lessons if not wanted or lesson.id in wanted]
    made.days, made.variants = days, variants(skill, made.lessons, count) if made.lessons else []
    if made.variants and made.best.strategy == TOO_LARGE:
        raise LessonbookError(
            f"{skill.path} would have over {HARD_CAP:,} characters. Move part of it to references/ first"
        )
    return made


def offer(store: Store, use: Use, skill: Skill, automatic: bool = False) -> Proposal:
    """Sort a skill's lessons. With `automatic` no person will read the diff, so more of them are held."""
    files = [skill.path, os.path.join(skill.folder, SPILL)]
    lines = Block(skill.data, skill.path).lines() + Block(read(files[1]) or b"", files[1]).lines()
    present = {block.line_owner(line) for line in lines}
    text = " ".join(skill.text.casefold().split())
    result = Proposal(use, skill)
    for lesson in evidence.lessons_of(store, use):
        said = words(lesson).casefold().rstrip(".")
        if block.short_uid(lesson.uid) in present or (len(said) >= _SHORTEST_QUOTE and said in text):
            reason = "it is in the skill already"
        else:
            reason = objection(store, lesson) or (_needs_a_person(store, lesson, files) if automatic else "")
        if reason:
            result.held.append((lesson, reason))
        else:
            result.lessons.append(lesson)
    return result


def line_for(lesson: Lesson, steps: bool = True) -> str:
    return block.rule_line(words(lesson, steps), lesson.id, lesson.uid)


def words(lesson: Lesson, steps: bool = True) -> str:
    """What the lesson says in a skill. What a tool printed is left out: it would become an instruction."""
    if lesson.command:
        lesson = copy.copy(lesson)
        lesson.summary, lesson.details = re.sub(r' fails with "[^"]*"', " fails", lesson.summary, count=1), ""
    return redact(routing.rule_text(lesson, in_skill=steps))


def objection(store: Store, lesson: Lesson) -> str:
    """Why a lesson belongs in no skill; "" if it may go into one."""
    if lesson.superseded_by:
        return f"it was superseded by {lesson.superseded_by}"
    if lesson.type == "FTR":
        return "it is a feature request"
    if not queue.may_be_promoted(store, lesson):
        return "it is ingested text, closed as wont_fix, marked unhelpful or another project's"
    text = words(lesson)
    if routing.is_cut(text):
        return f"it has over {routing.MAX_SKILL_RULE:,} characters; shorten it with `learnings edit`"
    if phrases := [phrase for host in registry.NAMES for phrase in instructions.scan(host, text)]:
        return f"a host's scanner reads {phrases[0]!r} as an injection; reword it with `learnings edit`"
    return ""


def _needs_a_person(store: Store, lesson: Lesson, files: list[str]) -> str:
    if lesson.origin:
        return f"it was shared by {lesson.origin}, so a person decides"
    if rivals := lessons.opposing(store, lesson):
        return f"it seems to contradict {rivals[0].id}, so a person decides"
    names = {display(os.path.realpath(path), store.workspace.root) for path in files}
    item = promotions.of_lesson(store, lesson, promotions.RULE)
    declined = item and item.status == promotions.DISMISSED and queue.in_cooldown(item, lesson.recurrence)
    if declined or any(rule.path in names for rule in rules.of_lesson(store, lesson)):
        return "a person took its line out or declined it; `learnings skill propose` offers it again"
    return ""


def variants(skill: Skill, added: Sequence[Lesson], count: int) -> list[Variant]:
    """The first `count` layouts of these lessons. A brief line leaves out the steps in a lesson's details."""
    full = [line_for(lesson) for lesson in added]
    brief = [line_for(lesson, steps=routing.is_cut(words(lesson, steps=False))) for lesson in added]
    layouts = (
        (full, len(full) if _fitting(skill, full) == len(full) else 0),
        (brief, len(brief) if _fitting(skill, brief) == len(brief) else 0),
        (full, _fitting(skill, full)),
        (full, 0),
    )
    found = []
    for name, (lines, inline) in zip(LAYOUTS[:count], layouts):
        edits = lay_out(skill, lines[:inline], lines[inline:])
        size = len(decode(edits[0].after or b""))
        strategy = TOO_LARGE if size > HARD_CAP else INLINE if inline == len(lines) else SPILLOVER
        shares = [1.0 if line == whole else _BRIEF for line, whole in zip(lines, full)]
        covered = sum(shares[:inline]) + _SPILLED * sum(shares[inline:])
        found.append(Variant(name, edits, lines, strategy, covered, size - len(skill.text)))
    return found


def lay_out(skill: Skill, inline: Sequence[str], spilled: Sequence[str]) -> list[Edit]:
    """The edits that add these lines to the managed blocks, the SKILL.md's first."""
    block = Block(skill.data, skill.path)
    is_linked = any(_LINK in line for line in block.lines())
    pointer = [POINTER] if spilled and not is_linked else []
    edits = [Edit(skill.path, skill.data, _with(block, [*inline, *pointer]))]
    if spilled:
        path = os.path.join(skill.folder, SPILL)
        if not inside(path, skill.folder):
            raise LessonbookError(f"{path} is a link to a place outside the skill, so nothing is put there")
        before = read(path)
        edits.append(Edit(path, before, _with(Block(before or f"{SPILL_HEADING}\n".encode(), path), spilled)))
    return edits


def _fitting(skill: Skill, lines: Sequence[str]) -> int:
    """How many of the lines, from the first, keep the skill within the soft cap."""
    size = len(decode(_with(Block(skill.data, skill.path), lines)))
    if size <= SOFT_CAP:
        return len(lines)
    count, size = len(lines), size + len(POINTER) + 1
    while count and size > SOFT_CAP:
        count -= 1
        size -= len(lines[count]) + 1
    return count


def _with(block: Block, lines: Sequence[str]) -> bytes:
    for line in lines:
        block.add(line)
    return block.encode()
