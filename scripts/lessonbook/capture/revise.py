"""Changing stored lessons: editing one, folding one into another, and replacing one by a newer."""

from __future__ import annotations

from collections.abc import Mapping

from lessonbook.capture import duplicates, log
from lessonbook.errors import LessonbookError
from lessonbook.lesson import DOCUMENT, Lesson, correction_details
from lessonbook.promotion import lifecycle, queue, rules
from lessonbook.store import conflicts, lessons
from lessonbook.store.connection import Store


def edit(store: Store, reference: str, changes: Mapping[str, object]) -> Lesson:
    """Set the named fields of a lesson."""
    with store.transaction():
        lesson = lessons.find(store, reference)
        generated, advice = correction_details(lesson.summary, lesson.correct), lesson.advice
        for name, value in changes.items():
            setattr(lesson, name, value)
        if lesson.correct and "details" not in changes:
            fresh = correction_details(lesson.summary, lesson.correct)
            lesson.details = lesson.details.replace(generated, fresh, 1)
        if lesson.type != DOCUMENT:
            log.validate(lesson)
        lesson.first_seen = min(lesson.first_seen, lesson.last_seen)
        lifecycle.settle(lesson)
        lessons.update(store, lesson)
        if lesson.advice != advice and lesson.type != DOCUMENT:
            conflicts.replace(
                store, lesson.num, [other.num for other in duplicates.opposed_to(store, lesson)]
            )
        queue.consider(store, lesson)
    return lesson


def merge(store: Store, reference: str, into: str) -> tuple[Lesson, Lesson]:
    """Add one lesson's count and text to another. Return both: the first stays, superseded by the second."""
    with store.transaction():
        lesson, target = _pair(store, reference, into)
        if lesson.superseded_by != target.id:
            log.absorb(target, lesson)
            target.recurrence += lesson.recurrence - lessons.copy_occurrences(store, lesson, target)
            target.first_seen = min(target.first_seen, lesson.first_seen)
            target.last_seen = max(target.last_seen, lesson.last_seen)
            log.validate(target)
            lifecycle.settle(target)
            lessons.update(store, target)
            _retire(store, lesson, target)
    rules.step_down(store, lesson, f"merged into {target.id}")
    return lesson, target


def supersede(store: Store, reference: str, by: str) -> tuple[Lesson, Lesson]:
    """Keep a lesson for the record and never recall it again. Return it and its successor."""
    with store.transaction():
        lesson, successor = _pair(store, reference, by)
        _retire(store, lesson, successor)
    rules.step_down(store, lesson, f"superseded by {successor.id}")
    return lesson, successor


def keep_both(store: Store, reference: str, other: str) -> tuple[Lesson, Lesson]:
    """Record that two lessons do not contradict each other, and take back a supersession between them."""
    with store.transaction():
        first, second = lessons.find(store, reference), lessons.find(store, other)
        _refuse_self(first, second)
        conflicts.dismiss(store, first.num, second.num)
        for lesson, successor in ((first, second), (second, first)):
            if lesson.superseded_by == successor.id:
                lesson.superseded_by = ""
                lessons.update(store, lesson)
    return first, second


def _pair(store: Store, reference: str, successor_reference: str) -> tuple[Lesson, Lesson]:
    lesson, successor = lessons.find(store, reference), lessons.find(store, successor_reference)
    _refuse_self(lesson, successor)
    if DOCUMENT in (lesson.type, successor.type):
        raise LessonbookError("ingested text is not a lesson; `learnings forget ID` removes it")
    if successor.superseded_by:
        raise LessonbookError(f"{successor.id} was itself superseded; name {successor.superseded_by} instead")
    if lesson.superseded_by not in ("", successor.id):
        raise LessonbookError(f"{lesson.id} was already superseded by {lesson.superseded_by}")
    return lesson, successor


def _refuse_self(first: Lesson, second: Lesson) -> None:
    if first.num == second.num:
        raise LessonbookError(f"both IDs name {first.id}; give two different lessons")


def _retire(store: Store, lesson: Lesson, successor: Lesson) -> None:
    lesson.superseded_by = successor.id
    lessons.update(store, lesson)
    queue.consider(store, lesson)
    queue.consider(store, successor)
