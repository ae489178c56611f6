"""The guard's items in the promotion queue: a pause to switch on, or a guard to remove."""

from __future__ import annotations

from lessonbook.errors import LessonbookError
from lessonbook.guard import drafting, manage, record, trial
from lessonbook.lesson import Lesson
from lessonbook.store import guards, lessons, promotions
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.store.promotions import Item

# A pause is routinely overridden when that happened in this many sessions, and in this share of its sessions.
OVERRIDES = 3
OVERRIDDEN_SHARE = 0.6


def describe(store: Store, item: Item) -> str:
    """What approving the item would do, and the evidence for it. It writes nothing."""
    try:
        if item.kind == promotions.GUARD_REMOVAL:
            guard = manage.find(store, item.source)
            return f"Remove {guard.id}, the {guard.mode} on {guard.rule}"
        guard = draft_for(store, _lesson(store, item))
    except LessonbookError as error:
        return str(error)
    return "\n".join([f"Pause {guard.rule}", *trial.run(store, guard).lines()])


def approve(store: Store, item: Item) -> str:
    """Do what the item proposes, and say what was done."""
    if item.kind == promotions.GUARD_REMOVAL:
        guard = manage.find(store, item.source)
        manage.remove(store, guard, f"was removed: {item.reason}")
        return f"Removed {guard.id}, the {guard.mode} on {guard.rule}"
    lesson = _lesson(store, item)
    guard, _ = manage.add(store, draft_for(store, lesson), lesson)
    return f"Added {guard.id}, a pause on {guard.rule} ({trial.run(store, guard).summary})"


def draft_for(store: Store, lesson: Lesson) -> Guard:
    """The guard drafted from a lesson, or a refusal that says how to write one."""
    if guard := drafting.draft(store, lesson):
        return guard
    raise LessonbookError(
        f"no guard can be drafted from {lesson.id}: it names no wrong command unlike the right one."
        f" Write one: learnings guard add --lesson {lesson.id} --command PATTERN --approve"
    )


def refresh(store: Store) -> list[Item]:
    """Collect the firings, propose removing each routinely overridden pause, and return those items."""
    record.collect(store)
    with store.transaction():
        due = {guard.id: (guard, counts) for guard, counts in overridden(store)}
        for item in promotions.waiting(store, promotions.GUARD_REMOVAL):
            if item.key not in due:
                promotions.mark(store, item, promotions.WITHDRAWN)
        for guard, (refused, overrides) in due.values():
            _offer_removal(
                store, guard, f"overridden in {overrides} of the {refused} sessions that it paused", overrides
            )
    return promotions.waiting(store, promotions.GUARD_REMOVAL)


def overridden(store: Store) -> list[tuple[Guard, tuple[int, int]]]:
    """The routinely overridden pauses, each with its numbers of paused and of overridden sessions."""
    tally = record.tally(store)
    pauses = (guard for guard in guards.everything(store) if guard.mode == guards.PAUSE)
    counted = (
        (guard, (tally[guard.num, guards.REFUSED], tally[guard.num, guards.OVERRIDDEN])) for guard in pauses
    )
    return [
        (guard, counts)
        for guard, counts in counted
        if counts[1] >= max(OVERRIDES, OVERRIDDEN_SHARE * counts[0])
    ]


def _offer_removal(store: Store, guard: Guard, reason: str, overrides: int) -> None:
    draft = Item(
        promotions.GUARD_REMOVAL, guard.id, key=guard.id, patch_summary=guard.rule, lesson=guard.lesson
    )
    item, _ = promotions.add(store, draft)
    # A person who kept the guard is asked again only on twice the evidence.
    reopens = not item.is_open and (item.status == promotions.WITHDRAWN or overrides >= 2 * item.evidence)
    if reopens or (item.is_open and item.reason != reason):
        item.status, item.reason, item.evidence = promotions.PENDING, reason, overrides
        promotions.update(store, item)


def _lesson(store: Store, item: Item) -> Lesson:
    if lesson := lessons.get(store, item.lesson or 0):
        return lesson
    raise LessonbookError(f"{item.id} is about no lesson, so no guard can be drafted from it")
