"""When a lesson has earned a place in the approval queue. Nothing here reads or writes a user's file."""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook import clock
from lessonbook.lesson import OPEN_STATUSES, Lesson
from lessonbook.lessons import log, personal, scope
from lessonbook.lessons.log import Logged
from lessonbook.store import lessons, outcomes, promotions, rules, share
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.store.promotions import Item
from lessonbook.workspace import personal as personal_workspace

OCCURRENCES = 3
OCCASIONS = 2
MISSES = 2  # repeats with the lesson unshown, after which a better trigger is no longer the remedy
SUCCESSES = 3  # sessions in which a lesson's failing command worked, after which the lesson is in doubt
# A closed item comes back only after this long and on twice the evidence, which is what stops flapping.
COOLDOWN_DAYS = 90


def consider(store: Store, lesson: Lesson) -> Item | None:
    """Queue the lesson as a rule or to be retired, as its record says, and withdraw what no longer holds."""
    worked = outcomes.sessions_that_worked(store, lesson.num)
    if worked >= SUCCESSES and scope.in_force(store.workspace, lesson):
        reason = f"its failing command has since worked in {worked} sessions"
        offer(store, lesson, promotions.RETIRE, reason, worked)
    else:
        withdraw(store, lesson, promotions.RETIRE)
    if not may_be_promoted(store, lesson):
        for kind in (promotions.TRIGGER, promotions.PAUSE, promotions.PERSONAL):
            withdraw(store, lesson, kind)
    if reason := reason_to_promote(store, lesson):
        withdraw(store, lesson, promotions.TRIGGER)
        return offer(store, lesson, promotions.RULE, reason, lesson.recurrence)
    withdraw(store, lesson, promotions.RULE)
    return None


def log_and_consider(
    store: Store,
    draft: Lesson,
    *,
    separate: bool = False,
    session: str = "",
    evidence: Sequence[tuple[str, float, str]] = (),
) -> Logged:
    """Log a lesson as `lessons.log.log` does, and queue it as a rule if this occurrence earns that."""
    with store.transaction():
        logged = log.log(store, draft, separate=separate, session=session, evidence=evidence)
        earlier = promotions.of_lesson(store, logged.lesson, promotions.RULE)
        item = consider(store, logged.lesson)
    logged.queued = item.reason if item and not (earlier and earlier.is_open) else ""
    if not logged.merged and personal.is_in_another_project(store.workspace, logged.lesson):
        with store.transaction():
            item = offer(store, logged.lesson, promotions.PERSONAL, "another project has learned the same", 2)
        logged.offered = item.id if item else ""
    return logged


def log_personal(
    draft: Lesson, evidence: Sequence[tuple[str, float, str]] = (), separate: bool = False
) -> Logged:
    """Log a lesson in the user's own store."""
    with open_store(personal_workspace(), write=True) as own:
        return log_and_consider(own, draft, separate=separate, evidence=evidence)


def make_personal(store: Store, lesson: Lesson, move: bool = False) -> Lesson:
    """Copy a lesson to the user's own store.

    With `move` the copy supersedes it, unless a rule, a guard or a team depends on the project's own.
    """
    copied = log_personal(personal.draft_of(lesson), [(f"copy:{lesson.uid}", clock.now(), "")]).lesson
    with store.transaction():
        withdraw(store, lesson, promotions.PERSONAL)
        is_needed_here = lesson.rung != "recall" or lesson.uid in share.synced(store)
        if move and not (is_needed_here or lesson.superseded_by):
            lesson.scope, lesson.superseded_by = scope.GLOBAL, copied.id
            lessons.update(store, lesson)
            consider(store, lesson)
    return copied


def refresh(store: Store, apply: bool) -> list[Lesson]:
    """Return the lessons that wait to become rules, most frequent first. With `apply`, update the queue."""
    queued = lessons.by_nums(store, [item.lesson for item in promotions.waiting(store) if item.lesson])
    earning = lessons.recurring(store, OCCURRENCES) + lessons.standing(store) + rules.under_review(store)
    distinct = {each.num: each for each in earning + queued}
    ranked = sorted(distinct.values(), key=lambda each: (-each.recurrence, each.num))
    if not apply:
        return [lesson for lesson in ranked if _is_due(store, lesson)]
    with store.transaction():
        current = lessons.by_nums(store, [lesson.num for lesson in ranked])
        return [lesson for lesson in current if consider(store, lesson)]


def may_be_promoted(store: Store, lesson: Lesson) -> bool:
    """Whether the lesson is in force here and not marked unhelpful."""
    is_unhelpful = outcomes.feedback(store, lesson.num, 0.0)[-1:] == [False]
    return scope.in_force(store.workspace, lesson) and not is_unhelpful


def reason_to_promote(store: Store, lesson: Lesson) -> str:
    """Why the lesson should become a rule; "" if it should not."""
    if lesson.status not in OPEN_STATUSES or not may_be_promoted(store, lesson):
        return ""
    if (retiring := promotions.of_lesson(store, lesson, promotions.RETIRE)) and retiring.is_open:
        return ""
    unshown, shown = outcomes.tally(store, lesson.num, 0.0)[-2:]
    if unshown >= MISSES:
        return f"repeated {times(unshown)} without having been shown"
    if shown and not can_be_guarded(lesson):
        return f"repeated {times(shown)} although shown, and it names no command to pause"
    if lesson.recurrence >= OCCURRENCES and (spread := lessons.spread(store, lesson)) >= OCCASIONS:
        return f"came up {times(lesson.recurrence)}, in {spread} sessions or days"
    return "a standing preference" if lesson.standing else ""


def can_be_guarded(lesson: Lesson) -> bool:
    from lessonbook.guard import drafting  # Hooks come here only for a lesson that was ignored.

    return bool(drafting.drafts(lesson))


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def offer(store: Store, lesson: Lesson, kind: str, reason: str, evidence: int) -> Item | None:
    """Open the lesson's item of this kind, or bring it up to date. None during a cooldown."""
    item = promotions.of_lesson(store, lesson, kind)
    if item is None:
        return promotions.add(store, _draft(lesson, kind, reason, evidence))[0]
    if in_cooldown(item, evidence):
        return None
    if not item.is_open:
        item.status, item.note, item.created_at = promotions.PENDING, "", clock.now()
    elif (item.reason, item.patch_summary, item.evidence) == (reason, lesson.advice, evidence):
        return item
    item.reason, item.patch_summary, item.evidence = reason, lesson.advice, evidence
    promotions.update(store, item)
    return item


def withdraw(store: Store, lesson: Lesson, kind: str, note: str = "") -> None:
    item = promotions.of_lesson(store, lesson, kind)
    if item and item.is_open:
        promotions.mark(store, item, promotions.WITHDRAWN, note)


def dismiss(store: Store, lesson: Lesson, kind: str, note: str, evidence: int) -> None:
    """Close the lesson's item of this kind, made if need be, so that this `evidence` does not reopen it."""
    item = promotions.add(store, _draft(lesson, kind, note, evidence))[0]
    item.evidence = max(item.evidence, evidence)
    promotions.mark(store, item, promotions.DISMISSED, note)


def in_cooldown(item: Item | None, evidence: int) -> bool:
    """Whether an item was decided too recently, or on too nearly the same evidence, to ask again."""
    if item is None or item.is_open or item.status == promotions.WITHDRAWN:
        return False
    rested = clock.now() - item.updated_at >= COOLDOWN_DAYS * clock.DAY
    return not (rested and evidence >= max(2 * item.evidence, item.evidence + OCCASIONS))


def _draft(lesson: Lesson, kind: str, reason: str, evidence: int) -> Item:
    return Item(
        kind, lesson.id, "", reason, patch_summary=lesson.advice, lesson=lesson.num, evidence=evidence
    )


def _is_due(store: Store, lesson: Lesson) -> bool:
    item = promotions.of_lesson(store, lesson, promotions.RULE)
    return bool(reason_to_promote(store, lesson)) and not in_cooldown(item, lesson.recurrence)
