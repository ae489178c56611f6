"""How much a managed block may hold, and which rules make room when it is full."""

from __future__ import annotations

from dataclasses import dataclass

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.files import rule_line
from lessonbook.files.block import Block
from lessonbook.lesson import Lesson
from lessonbook.promotion import placement
from lessonbook.recall import outcomes
from lessonbook.store import lessons, rules
from lessonbook.store.connection import Store

RULES = 25
CHARACTERS = 4_000
# A newcomer must be clearly more useful, or two near-equal lessons would keep changing places.
MARGIN = 1.25
_VERDICT_WORTH = 3  # a person's word counts as much as the occurrences that earn a rule


@dataclass(frozen=True)
class Budget:
    """The most that one file's block holds, teammates' lines included."""

    rules: int = RULES
    characters: int = CHARACTERS

    def holds(self, lines: list[str]) -> bool:
        tagged = sum(bool(rule_line.owner(line)) for line in lines)
        return tagged <= self.rules and sum(len(line) + 1 for line in lines) <= self.characters

    def __str__(self) -> str:
        return f"{self.rules} rules or {self.characters:,} characters"


def load(store: Store) -> Budget:
    settings = config.for_project(store.workspace.project)
    values = {"rule_budget": RULES, "rule_budget_characters": CHARACTERS}
    for name in values:
        values[name] = settings.get(name, values[name])
        if type(values[name]) is not int or values[name] < 1:
            raise LessonbookError(
                f'"{name}" in {config.path()} is {values[name]!r}; use a whole number from 1'
            )
    return Budget(*values.values())


def usefulness(store: Store, lesson: Lesson) -> int:
    """What the world has said for and against a lesson. Time and being shown count for nothing."""
    record = outcomes.record(store, lesson)
    if record.unhelpful:
        return 0
    return lesson.recurrence + record.followed + _VERDICT_WORTH * (lesson.standing + record.helpful)


def make_room(
    store: Store, block: Block, name: str, newcomer: Lesson, automatic: bool
) -> list[Lesson] | None:
    """The rules that must leave for a block that has just gained `newcomer` to fit; None if it cannot.

    Only automatic rules that nobody has reworded ever leave, the least useful and then the oldest first.
    """
    budget, lines = load(store), block.lines()
    leaving: list[Lesson] = []
    if budget.holds(lines):
        return leaving
    bar = usefulness(store, newcomer) / MARGIN if automatic else float("inf")
    for worth, lesson, line in sorted(_movable(store, block, name), key=lambda each: each[0]):
        if worth <= bar and lesson.num != newcomer.num:
            leaving.append(lesson)
            lines.remove(line)
            if budget.holds(lines):
                return leaving
    return None


def _movable(store: Store, block: Block, name: str) -> list[tuple[int, Lesson, str]]:
    placed = {rule.lesson: rule for rule in rules.placed(store) if rule.automatic and rule.path == name}
    found = ((lesson, placement.line_of(block, lesson)) for lesson in lessons.by_nums(store, list(placed)))
    return [
        (usefulness(store, lesson), lesson, line)
        for lesson, line in found
        if line and not placement.is_reworded(placed[lesson.num], line)
    ]
