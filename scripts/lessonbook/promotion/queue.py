"""When a lesson has earned a place in the queue for a rule. Nothing here reads or writes a user's file."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.lesson import DOCUMENT, OPEN_STATUSES
from lessonbook.store import lessons, promotions
from lessonbook.store.promotions import Item

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store

OCCURRENCES = 3
OCCASIONS = 2
# A closed matter comes back only after this long and on twice the evidence, which is what stops flapping.
REST_DAYS = 90


def consider(store: Store, lesson: Lesson) -> Item | None:
    """Queue the lesson as a rule if it has earned that. Return its open item, if it has one."""
    reason = grounds(store, lesson)
    return offer(store, lesson, promotions.RULE, reason, lesson.recurrence) if reason else None


def refresh(store: Store, apply: bool) -> list[Lesson]:
    """Return the lessons that wait to become rules, most frequent first. With `apply`, update the queue."""
    proven = {each.num: each for each in (*lessons.recurring(store, OCCURRENCES), *lessons.standing(store))}
    if not apply:
        queued = lessons.by_nums(
            store, [item.lesson or 0 for item in promotions.waiting(store, promotions.RULE)]
        )
        due = {each.num: each for each in proven.values() if _is_due(store, each)}
        due.update((each.num, each) for each in queued if _still_stands(store, each))
        return sorted(due.values(), key=lambda each: (-each.recurrence, each.num))
    with store.transaction():
        for lesson in proven.values():
            consider(store, lesson)
        for item in promotions.waiting(store, promotions.RULE):
            lesson_now = lessons.get(store, item.lesson or 0)
            if lesson_now and not _still_stands(store, lesson_now):
                promotions.mark(store, item, promotions.WITHDRAWN)
        return refresh(store, apply=False)


def may_climb(store: Store, lesson: Lesson) -> bool:
    """Whether the lesson is in force, and meant for this workspace."""
    elsewhere = lesson.scope == "project" and lesson.workspace != store.workspace.key
    return lesson.type != DOCUMENT and not lesson.superseded_by and not elsewhere


def may_become_rule(store: Store, lesson: Lesson) -> bool:
    return may_climb(store, lesson) and lesson.status in OPEN_STATUSES


def grounds(store: Store, lesson: Lesson) -> str:
    """Why the lesson should be a rule, going by how often it came up; "" if it should not."""
    if not may_become_rule(store, lesson):
        return ""
    if lesson.recurrence >= OCCURRENCES and (spread := lessons.spread(store, lesson)) >= OCCASIONS:
        return f"came up {lesson.recurrence} times, in {spread} sessions or days"
    return "a standing preference" if lesson.standing else ""


def offer(store: Store, lesson: Lesson, kind: str, reason: str, evidence: int) -> Item | None:
    """Open the lesson's item of this kind, or bring it up to date. Return None while a closed one rests."""
    item = promotions.of_lesson(store, lesson, kind)
    if item is None:
        draft = Item(kind, lesson.id, "", reason, patch_summary=lesson.advice, lesson=lesson.num)
        draft.evidence = evidence
        return promotions.add(store, draft)[0]
    if rests(item, evidence):
        return None
    if not item.is_open:
        item.status, item.note, item.payload = promotions.PENDING, "", {}
    elif (item.reason, item.patch_summary, item.evidence) == (reason, lesson.advice, evidence):
        return item
    item.reason, item.patch_summary, item.evidence = reason, lesson.advice, evidence
    promotions.update(store, item)
    return item


def rests(item: Item | None, evidence: int) -> bool:
    """Whether an item was decided too recently, or on too nearly the same evidence, to ask again."""
    if item is None or item.is_open or item.status == promotions.WITHDRAWN:
        return False
    rested = clock.now() - item.updated_at >= REST_DAYS * clock.DAY
    return not (rested and evidence >= max(2 * item.evidence, item.evidence + OCCASIONS))


def _is_due(store: Store, lesson: Lesson) -> bool:
    item = promotions.of_lesson(store, lesson, promotions.RULE)
    return bool(grounds(store, lesson)) and not rests(item, lesson.recurrence)


def _still_stands(store: Store, lesson: Lesson) -> bool:
    return bool(grounds(store, lesson))
