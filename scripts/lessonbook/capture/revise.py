"""Changing stored lessons: editing one, folding one into another, and replacing one by a newer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from lessonbook.capture import duplicates, log
from lessonbook.errors import LessonbookError
from lessonbook.lesson import DOCUMENT, Lesson, correction_details
from lessonbook.promotion import lifecycle, placement, queue, rules
from lessonbook.store import conflicts, guards, lessons, moves
from lessonbook.store.connection import Store


@dataclass
class Retirement:
    """A lesson that gave way to another, the IDs of the guards that it had, and what became of its rule."""

    lesson: Lesson
    successor: Lesson
    guards: list[str]
    demotion: rules.Demotion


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
    return lesson


def merge(store: Store, reference: str, into: str, dry_run: bool = False) -> Retirement:
    """Add one lesson's count, text and guards to another. The first stays, superseded by the second."""
    if dry_run:
        return _preview(store, reference, into)
    with store.transaction():
        lesson, target = _pair(store, reference, into)
        held = _guards_of(store, lesson)
        if lesson.superseded_by != target.id:
            log.absorb(target, lesson)
            target.recurrence += lesson.recurrence - lessons.copy_occurrences(store, lesson, target)
            target.first_seen = min(target.first_seen, lesson.first_seen)
            target.last_seen = max(target.last_seen, lesson.last_seen)
            _take_guards(store, lesson, target)
            log.validate(target)
            lifecycle.settle(target)
            lessons.update(store, target)
            _retire(store, lesson, target)
            moves.add(store, lesson, placement.RECALL, _merged_into(target))
    return Retirement(lesson, target, held, rules.step_down(store, lesson, _merged_into(target)))


def supersede(store: Store, reference: str, by: str, dry_run: bool = False) -> Retirement:
    """Keep a lesson for the record and never recall it again."""
    if dry_run:
        return _preview(store, reference, by)
    with store.transaction():
        lesson, successor = _pair(store, reference, by)
        held = _guards_of(store, lesson)
        _retire(store, lesson, successor)
    return Retirement(
        lesson, successor, held, rules.step_down(store, lesson, f"superseded by {successor.id}")
    )


def was_merged(store: Store, lesson: Lesson, target: Lesson) -> bool:
    """Whether a superseded lesson is a copy of its successor. Of a merge elsewhere, only the words tell."""
    return (
        lessons.gist(lesson) == lessons.gist(target)
        or lesson.advice in target.wordings
        or any(move.reason == _merged_into(target) for move in moves.of_lesson(store, lesson))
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
        _refuse_self(first, second)
        conflicts.dismiss(store, first.num, second.num)
        for lesson, successor in ((first, second), (second, first)):
            if lesson.superseded_by == successor.id:
                lesson.superseded_by = ""
                lessons.update(store, lesson)
    return first, second


def _preview(store: Store, reference: str, successor_reference: str) -> Retirement:
    lesson, successor = _pair(store, reference, successor_reference)
    return Retirement(lesson, successor, _guards_of(store, lesson), rules.step_down(store, lesson, "", True))


def _merged_into(target: Lesson) -> str:
    return f"merged into {target.id}"


def _guards_of(store: Store, lesson: Lesson) -> list[str]:
    return [guard.id for guard in guards.everything(store) if guard.lesson == lesson.num]


def _take_guards(store: Store, lesson: Lesson, target: Lesson) -> None:
    """The two say the same, so what a person approved for one holds for the other."""
    if guards.modes_of(store, lesson.num):
        guards.hand_over(store, lesson.num, target.num)
        target.rung = max(guards.modes_of(store, target.num), key=guards.MODES.index)
        moves.add(store, target, target.rung, f"took over the guards of {lesson.id}")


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
