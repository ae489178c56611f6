"""What the dashboard says about outcomes: which lessons work, which are ignored, the cost and the trend."""

from __future__ import annotations

import time
from dataclasses import dataclass

from lessonbook import clock
from lessonbook.lesson import Lesson
from lessonbook.recall.outcomes import Record, record
from lessonbook.store import outcome_figures as stored
from lessonbook.store.connection import Store

CHARACTERS_PER_TOKEN = 4


@dataclass
class Cost:
    """The reminders that were put before the agent. Rules in instruction files are not among them."""

    reminders: int
    sessions: int
    characters: int

    @property
    def tokens(self) -> int:
        """An estimate, since each model counts in its own way."""
        return -(-self.characters // CHARACTERS_PER_TOKEN)


@dataclass
class Week:
    """The shell commands of the week from Monday `start`, and those that repeated a known mistake."""

    start: str
    commands: int = 0
    repeats: int = 0

    @property
    def rate(self) -> float | None:
        """Repeats for each 100 commands; None for a week without any."""
        return 100 * self.repeats / self.commands if self.commands else None


def working(store: Store, limit: int = 10) -> list[tuple[Lesson, Record]]:
    """Lessons that, once shown, were followed more often than not; the most followed first."""
    return [(lesson, record(store, lesson)) for lesson in stored.working(store, limit)]


def ignored(store: Store, limit: int = 10) -> list[tuple[Lesson, Record]]:
    """Lessons that, once shown, were repeated at least as often as followed; the most repeated first."""
    return [(lesson, record(store, lesson)) for lesson in stored.ignored(store, limit)]


def cost(store: Store, since: float = 0.0) -> Cost:
    return Cost(*stored.reminders(store, since))


def weeks(store: Store, limit: int = 26) -> list[Week]:
    """Up to `limit` consecutive weeks, oldest first, that end with the last in which a command ran."""
    days = [(day, count) for day, count in stored.commands_by_day(store) if day <= clock.today()]
    if not days:
        return []
    last = _monday(max(days)[0])
    starts = [clock.add_days(last, -7 * back) for back in reversed(range(limit))]
    found = {start: Week(start) for start in starts if start >= _monday(min(days)[0])}
    for day, count in days:
        if week := found.get(_monday(day)):
            week.commands += count
    for at in stored.repeat_times(store, clock.start_of(starts[0])):
        if week := found.get(_monday(clock.day(at))):
            week.repeats += 1
    return list(found.values())


def _monday(day: str) -> str:
    return clock.add_days(day, -time.localtime(clock.start_of(day) + clock.DAY / 2).tm_wday)
