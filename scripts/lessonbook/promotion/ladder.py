"""Moving lessons as far as their record demands. Only what happened moves one; silence never does.

Whether a lesson should become a rule is for `queue.grounds` to say. The other moves are here.
"""

from __future__ import annotations

from dataclasses import dataclass

from lessonbook.errors import LessonbookError, StoreBusy
from lessonbook.lesson import OPEN_STATUSES, Lesson
from lessonbook.promotion import placement, presence, queue, rules
from lessonbook.recall import outcomes
from lessonbook.store import moves, promotions
from lessonbook.store import rules as placed
from lessonbook.store.connection import Store

STEP_DOWN = "step_down"
# A pause interrupts every session, so one slip among many that followed the lesson does not earn it.
FOLLOWED_FOR_EACH_SLIP = 4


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
    steps = [step for lesson in placed.under_review(store) if (step := due(store, lesson))]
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
    if lesson.rung in placement.GUARDED or not queue.may_climb(store, lesson):
        return None
    step = _pause(store, lesson) or _trigger(store, lesson)
    item = step and promotions.of_lesson(store, lesson, step.action)
    if step and item and (queue.rests(item, step.evidence) or (item.is_open and item.reason == step.reason)):
        return None
    return step


def take(store: Store, step: Step) -> None:
    if step.action == STEP_DOWN:
        rules.step_down(store, step.lesson, step.reason)
        return
    with store.transaction():
        queue.offer(store, step.lesson, step.action, step.reason, step.evidence)
        moves.add(store, step.lesson, step.lesson.rung, f"queued for a {step.action}: {step.reason}")


def _reason_to_step_down(store: Store, lesson: Lesson) -> str:
    lines = placed.of_lesson(store, lesson)
    if not lines and lesson.rung not in placement.GUARDED:
        return ""
    if lesson.superseded_by:
        return f"superseded by {lesson.superseded_by}"
    # A block is a safety decision, which only `demote` or `guard remove` takes back.
    if lesson.rung == "block":
        return ""
    # A person who raised the lesson after it was marked has had the last word.
    history = moves.of_lesson(store, lesson) if lesson.rung == "pause" else []
    raised = max([rule.placed_at for rule in lines] + [move.at for move in history[-1:]], default=0.0)
    return "marked unhelpful" if outcomes.record(store, lesson, raised).unhelpful else ""


def _pause(store: Store, lesson: Lesson) -> Step | None:
    record = outcomes.record(store, lesson)
    slips, lines = record.repeated_shown, placed.of_lesson(store, lesson)
    if lines and record.repeated_unshown:
        # Hooks do not show a rule that the host has loaded, yet the agent had it in front of it.
        since_placed = outcomes.record(store, lesson, lines[0].placed_at).repeated_unshown
        slips += since_placed if since_placed and presence.loaded(store, lesson) else 0
    if not slips or slips * FOLLOWED_FOR_EACH_SLIP < record.followed or not queue.can_be_guarded(lesson):
        return None
    return Step(lesson, promotions.PAUSE, f"repeated {queue.times(slips)} although shown", lesson.recurrence)


def _trigger(store: Store, lesson: Lesson) -> Step | None:
    record = outcomes.record(store, lesson)
    missed = record.repeated_unshown and not record.repeated_shown
    if not missed or lesson.status not in OPEN_STATUSES or queue.grounds(store, lesson):
        return None
    reason = f"repeated {queue.times(record.repeated_unshown)} without having been shown"
    return Step(lesson, promotions.TRIGGER, reason, lesson.recurrence)
