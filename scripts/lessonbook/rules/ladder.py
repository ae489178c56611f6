"""Moving lessons up and down the ladder by their record, and queueing the pauses that it calls for.

Whether a lesson should become a rule is for `queue.reason_to_promote` to say. The other moves are here.
"""

from __future__ import annotations

from dataclasses import dataclass

from lessonbook.errors import LessonbookError, StoreBusy
from lessonbook.guard import drafting, learned, trials
from lessonbook.lesson import OPEN_STATUSES, Lesson
from lessonbook.lessons.scope import is_loaded_as_rule
from lessonbook.outcomes import record
from lessonbook.recall.lookup import recall
from lessonbook.rules import placement, promote, queue
from lessonbook.store import guards, lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.store.promotions import Item

STEP_DOWN = "step_down"
# A pause interrupts every session, so one slip among many that followed the lesson does not earn it.
FOLLOWED_FOR_EACH_SLIP = 4

# A pause is routinely overridden when that happened in this many sessions, and in this share of its sessions.
OVERRIDES = 3
OVERRIDDEN_SHARE = 0.6


@dataclass
class Step:
    """A move that a record calls for: STEP_DOWN, or the kind of item to queue. `error` is why it failed."""

    lesson: Lesson
    action: str
    reason: str
    evidence: int = 0
    error: str = ""

    def as_dict(self) -> dict[str, object]:
        failure = {"error": self.error} if self.error else {}
        return {"id": self.lesson.id, "action": self.action, "reason": self.reason, **failure}


def review(store: Store, apply: bool) -> list[Step]:
    """The steps that are due, taken if `apply`. A file that cannot be changed fails only its own step."""
    steps = [step for lesson in rules.under_review(store) if (step := due(store, lesson))]
    for step in steps if apply else ():
        try:
            take(store, step)
        except StoreBusy:
            raise
        except LessonbookError as error:
            step.error = str(error)
    return steps


def due(store: Store, lesson: Lesson) -> Step | None:
    """The step that the lesson's record calls for and that has not been taken or queued yet."""
    if reason := _reason_to_step_down(store, lesson):
        return Step(lesson, STEP_DOWN, reason)
    if lesson.rung in placement.GUARDED or not queue.may_be_promoted(store, lesson):
        return None
    step = _pause(store, lesson) or _trigger(store, lesson)
    item = step and promotions.of_lesson(store, lesson, step.action)
    if (
        step
        and item
        and (queue.in_cooldown(item, step.evidence) or (item.is_open and item.reason == step.reason))
    ):
        return None
    return step


def take(store: Store, step: Step) -> None:
    if step.action == STEP_DOWN:
        promote.step_down(store, step.lesson, step.reason)
        return
    with store.transaction():
        queue.offer(store, step.lesson, step.action, step.reason, step.evidence)
        rules.add_move(store, step.lesson, step.lesson.rung, f"queued for a {step.action}: {step.reason}")


def _reason_to_step_down(store: Store, lesson: Lesson) -> str:
    lines = rules.of_lesson(store, lesson)
    if not lines and lesson.rung not in placement.GUARDED:
        return ""
    if lesson.superseded_by:
        return f"superseded by {lesson.superseded_by}"
    # A block is a safety decision, which only `demote` or `guard remove` takes back.
    if lesson.rung == "block":
        return ""
    # A person who raised the lesson after it was marked has had the last word.
    history = rules.moves_of(store, lesson) if lesson.rung == "pause" else []
    raised = max([rule.placed_at for rule in lines] + [move.at for move in history[-1:]], default=0.0)
    return "marked unhelpful" if record.record(store, lesson, raised).unhelpful else ""


def _pause(store: Store, lesson: Lesson) -> Step | None:
    outcome = record.record(store, lesson)
    slips, lines = outcome.repeated_shown, rules.of_lesson(store, lesson)
    if lines and outcome.repeated_unshown:
        # Hooks do not show a rule that the host has loaded, yet the agent had it in front of it.
        since_placed = record.record(store, lesson, lines[0].placed_at).repeated_unshown
        slips += since_placed if since_placed and is_loaded_as_rule(store, lesson) else 0
    if not slips or slips * FOLLOWED_FOR_EACH_SLIP < outcome.followed or not queue.can_be_guarded(lesson):
        return None
    return Step(lesson, promotions.PAUSE, f"repeated {queue.times(slips)} although shown", lesson.recurrence)


def _trigger(store: Store, lesson: Lesson) -> Step | None:
    outcome = record.record(store, lesson)
    missed = outcome.repeated_unshown and not outcome.repeated_shown
    if not missed or lesson.status not in OPEN_STATUSES or queue.reason_to_promote(store, lesson):
        return None
    if any(each.num == lesson.num for each in recall(store, rules.request_before_last_miss(store, lesson))):
        return None  # Its words are fine: no hook ran in that session.
    reason = f"repeated {queue.times(outcome.repeated_unshown)} without having been shown"
    return Step(lesson, promotions.TRIGGER, reason, lesson.recurrence)


def describe_guard_item(store: Store, item: Item) -> str:
    """What approving the item would do, and the evidence for it. It writes nothing."""
    try:
        if item.kind == promotions.GUARD_REMOVAL:
            guard = drafting.find(store, item.source)
            return f"Remove {guard.id}, the {guard.mode} on {guard.text}"
        drafts = drafts_for(_lesson(store, item))
    except LessonbookError as error:
        return str(error)
    return "\n".join(
        line
        for each in drafts
        for line in (f"Pause {each.text}", *trials.try_on_history(store, each).lines())
    )


def approve_guard_item(store: Store, item: Item) -> str:
    """Do what the item proposes, and say what was done."""
    if item.kind == promotions.GUARD_REMOVAL:
        guard = drafting.find(store, item.source)
        drafting.remove(store, guard, f"was removed: {item.reason}")
        return f"Removed {guard.id}, the {guard.mode} on {guard.text}"
    lesson = _lesson(store, item)
    with store.transaction():
        added = [drafting.add(store, each, lesson)[0] for each in drafts_for(lesson)]
    return "\n".join(
        f"Added {each.id}, a pause on {each.text} ({trials.try_on_history(store, each).summary})"
        for each in added
    )


def drafts_for(lesson: Lesson) -> list[Guard]:
    """The guards drafted from a lesson, or a refusal that says how to write one."""
    if drafts := drafting.drafts(lesson):
        return drafts
    raise LessonbookError(
        f"no guard can be drafted from {lesson.id}: its wording names no wrong command, step or file."
        f" Write one: learnings guard add --lesson {lesson.id} --command PATTERN --approve"
    )


def refresh_guard_items(store: Store) -> list[Item]:
    """Collect the firings, propose removing each routinely overridden pause, and return those items."""
    learned.collect_firings(store)
    with store.transaction():
        # An edit can take from a lesson the words that its queued pause is drafted from.
        for item in promotions.waiting(store, promotions.PAUSE):
            if (lesson := lessons.get(store, item.lesson or 0)) and not drafting.drafts(lesson):
                promotions.mark(store, item, promotions.WITHDRAWN)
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
    tally = learned.tally(store)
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
        promotions.GUARD_REMOVAL, guard.id, key=guard.id, patch_summary=guard.text, lesson=guard.lesson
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
