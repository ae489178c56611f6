"""The ways to lay new lines out in a skill, and the choice between them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from lessonbook.errors import LessonbookError
from lessonbook.files.block import Block
from lessonbook.files.change import Edit, inside, read
from lessonbook.promotion.skill_files import SPILL
from lessonbook.skills.additions import Addition
from lessonbook.skills.checks import HARD_CAP
from lessonbook.skills.document import Skill
from lessonbook.text.decode import decode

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
    """The first `count` layouts of these additions, which come with the best attested first."""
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
    return len(decode(data)[0])
