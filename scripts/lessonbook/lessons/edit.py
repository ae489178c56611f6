"""Changing a stored lesson: its fields, its tier, and the text that a merge added to it.

The tier only weighs on ranking. Nothing is deleted, and no rule is taken down for being quiet.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.lesson import (
    COLD,
    DOCUMENT,
    HOT,
    OPEN_STATUSES,
    SEALING_STATUSES,
    WARM,
    Lesson,
    correction_details,
)
from lessonbook.lessons import duplicates, log
from lessonbook.store import lessons, rules
from lessonbook.store.connection import Store

WARM_AFTER_DAYS = 30
COLD_AFTER_DAYS = 90


@dataclass(frozen=True)
class Move:
    """One lesson's change of tier. `action` is, for example, HOT_TO_WARM."""

    id: str
    days_stale: int
    action: str


@dataclass(frozen=True)
class Ageing:
    stale_hot: list[Move]
    stale_warm: list[Move]


def age(store: Store, apply: bool) -> Ageing:
    """Find the lessons that are due to cool by one step, and with `apply` move them."""
    if not apply:
        return Ageing(_due(store, HOT, WARM, WARM_AFTER_DAYS), _due(store, WARM, COLD, COLD_AFTER_DAYS))
    with store.transaction():
        ageing = age(store, apply=False)
        lessons.move_to_tier(store, WARM, COLD, _cutoff(COLD_AFTER_DAYS))
        lessons.move_to_tier(store, HOT, WARM, _cutoff(WARM_AFTER_DAYS))
    return ageing


def update_tier(lesson: Lesson) -> None:
    """Set the tier that a lesson's edited status and date call for."""
    if lesson.status in SEALING_STATUSES:
        lesson.tier = COLD
    elif lesson.status in OPEN_STATUSES and lesson.last_seen > _cutoff(WARM_AFTER_DAYS):
        lesson.tier = HOT


def _cutoff(days: int) -> str:
    return clock.add_days(clock.today(), -days)


def _due(store: Store, tier: str, next_tier: str, days: int) -> list[Move]:
    today, action = clock.today(), f"{tier}_to_{next_tier}".upper()
    rows = lessons.unseen_since(store, tier, _cutoff(days))
    return [Move(id, clock.days_between(last_seen, today), action) for id, last_seen in rows]


def edit(store: Store, reference: str, changes: Mapping[str, object]) -> Lesson:
    """Set the named fields of a lesson."""
    with store.transaction():
        lesson = lessons.find(store, reference)
        generated, advice = correction_details(lesson.summary, lesson.correct), lesson.advice
        for name, value in changes.items():
            setattr(lesson, name, {**lesson.extra, **value} if isinstance(value, dict) else value)
        if lesson.correct and "details" not in changes:
            fresh = correction_details(lesson.summary, lesson.correct)
            lesson.details = lesson.details.replace(generated, fresh, 1)
        if lesson.type != DOCUMENT:
            log.validate(lesson)
        lesson.first_seen = min(lesson.first_seen, lesson.last_seen)
        update_tier(lesson)
        lessons.update(store, lesson)
        if lesson.advice != advice and lesson.type != DOCUMENT:
            lessons.replace_conflicts(
                store, lesson.num, [other.num for other in duplicates.opposed_to(store, lesson)]
            )
    return lesson


def was_merged(store: Store, lesson: Lesson, target: Lesson) -> bool:
    """Whether a superseded lesson is a copy of its successor. Of a merge elsewhere, only the words tell."""
    return (
        lessons.gist(lesson) == lessons.gist(target)
        or lesson.advice in target.wordings
        or any(move.reason == merged_into(target) for move in rules.moves_of(store, lesson))
    )


def take_out_merged_text(store: Store, lesson: Lesson) -> None:
    """Remove what a lesson added to the one that it was merged into, and to those merged on from there."""
    met = {lesson.id}
    name = lesson.superseded_by
    while name not in met and (target := lessons.by_id(store, name)):
        met.add(name)
        wordings = [text for text in target.wordings if text not in (lesson.advice, *lesson.wordings)]
        if wordings != target.wordings:
            paragraphs = f"\n\n{target.details}\n\n".replace(f"\n\n{lesson.details}\n\n", "\n\n")
            target.wordings, target.details = wordings, paragraphs.strip()
            lessons.update(store, target)
        name = target.superseded_by


def keep_both(store: Store, reference: str, other: str) -> tuple[Lesson, Lesson]:
    """Record that two lessons do not contradict each other, and take back a supersession between them."""
    with store.transaction():
        first, second = lessons.find(store, reference), lessons.find(store, other)
        refuse_self(first, second)
        lessons.dismiss_conflict(store, first.num, second.num)
        for lesson, successor in ((first, second), (second, first)):
            if lesson.superseded_by == successor.id:
                lesson.superseded_by = ""
                lessons.update(store, lesson)
    return first, second


def merged_into(target: Lesson) -> str:
    return f"merged into {target.id}"


def refuse_self(first: Lesson, second: Lesson) -> None:
    if first.num == second.num:
        raise LessonbookError(f"both IDs name {first.id}; give two different lessons")
