"""The lines that a skill could gain from accepted lessons, and the ways to lay them out in it."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from lessonbook.errors import LessonbookError
from lessonbook.files import block
from lessonbook.files.block import Block
from lessonbook.files.change import Edit, display, inside, read
from lessonbook.files.skill_file import HARD_CAP, Skill
from lessonbook.hosts import instructions, registry
from lessonbook.lesson import Lesson
from lessonbook.rules import queue, routing
from lessonbook.rules.routing import SPILL
from lessonbook.skills import evidence
from lessonbook.skills.evidence import Observation, Use
from lessonbook.store import lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.redact import redact

# "Use pnpm" is also in "never use pnpm".
_SHORTEST_QUOTE = 25

SOFT_CAP = 90_000
INLINE, SPILLOVER, TOO_LARGE = "inline", "reference-spillover", "skip-hard-cap"
NAMES = ("full", "brief", "best-attested-inline", "all-in-references")

_LINK = SPILL.replace(os.sep, "/")
POINTER = f"- Before you start, read the further lessons in [{_LINK}]({_LINK})."
SPILL_HEADING = "# Lessons learned with this skill"
# How much of a lesson is covered without its steps, and in a file that the agent must choose to open.
_BRIEF, _SPILLED = 0.75, 0.5
_CHARACTERS_PER_LESSON = 2_000


@dataclass
class Addition:
    """A lesson as a line: in full, and `brief` without the steps in its details."""

    lesson: Lesson
    line: str
    brief: str
    evidence: list[Observation]


@dataclass
class Offer:
    """What can be added, and the reason for each lesson that cannot."""

    additions: list[Addition] = field(default_factory=list)
    held: list[tuple[Lesson, str]] = field(default_factory=list)

    def held_as_list(self) -> list[dict[str, str]]:
        return [{"lesson": lesson.id, "reason": reason} for lesson, reason in self.held]


def offer(store: Store, use: Use, skill: Skill, automatic: bool = False) -> Offer:
    """Sort a skill's lessons. With `automatic` no person will read the diff, so more of them are held."""
    files = [skill.path, os.path.join(skill.folder, SPILL)]
    lines = Block(skill.data, skill.path).lines() + Block(read(files[1]) or b"", files[1]).lines()
    present = {block.line_owner(line) for line in lines}
    text = " ".join(skill.text.casefold().split())
    result = Offer()
    for lesson in evidence.lessons_of(store, use):
        said = words(lesson).casefold().rstrip(".")
        if block.short_uid(lesson.uid) in present or (len(said) >= _SHORTEST_QUOTE and said in text):
            reason = "it is in the skill already"
        else:
            reason = objection(store, lesson) or (_needs_a_person(store, lesson, files) if automatic else "")
        if reason:
            result.held.append((lesson, reason))
        else:
            brief = line_for(lesson) if routing.is_cut(words(lesson, False)) else line_for(lesson, False)
            result.additions.append(Addition(lesson, line_for(lesson), brief, use.lessons[lesson.num]))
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


def draft(skill: Skill, additions: Sequence[Addition], count: int = 1) -> list[Variant]:
    """The first `count` layouts of these additions, which come with the most evidence first."""
    full, brief = [each.line for each in additions], [each.brief for each in additions]
    layouts = (
        (full, len(full) if _fitting(skill, full) == len(full) else 0),
        (brief, len(brief) if _fitting(skill, brief) == len(brief) else 0),
        (full, _fitting(skill, full)),
        (full, 0),
    )
    found = []
    for name, (lines, inline) in zip(NAMES[:count], layouts):
        edits = lay_out(skill, lines[:inline], lines[inline:])
        size = _size(edits[0].after or b"")
        strategy = TOO_LARGE if size > HARD_CAP else INLINE if inline == len(lines) else SPILLOVER
        shares = [1.0 if line == whole else _BRIEF for line, whole in zip(lines, full)]
        covered = sum(shares[:inline]) + _SPILLED * sum(shares[inline:])
        found.append(Variant(name, edits, lines, strategy, covered, size - len(skill.text)))
    return found


def best(variants: Sequence[Variant]) -> Variant:
    """The one that covers most for its size; the earlier of equals. It is too large only if all are."""
    return max(variants, key=lambda variant: (variant.strategy != TOO_LARGE, variant.score))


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
    size = _size(_with(Block(skill.data, skill.path), lines))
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


def _size(data: bytes) -> int:
    return len(decode(data))
