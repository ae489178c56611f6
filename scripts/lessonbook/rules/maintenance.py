"""One round of upkeep for the lessons: ageing, the ladder, the approval queue and automatic promotion."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import asdict, dataclass, field

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError, StoreBusy
from lessonbook.files import writer
from lessonbook.guard import drafting, learned
from lessonbook.lesson import OPEN_STATUSES, Lesson
from lessonbook.lessons import edit, scope
from lessonbook.outcomes import record
from lessonbook.recall.lookup import recall
from lessonbook.rules import decisions, placement, planning, promote, queue
from lessonbook.rules.routing import Layout
from lessonbook.store import connection, lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.store.promotions import Item

HEARTBEAT_FILE = "heartbeat-state.md"
QUEUE_FILE = "promotion-queue.json"
STEP_DOWN = "step_down"
# A pause interrupts every session, so one slip among many that followed the lesson does not earn it.
FOLLOWED_FOR_EACH_SLIP = 4
_LAST_ACTIONS = 20
_LAST_CHANGE = "maintenance_changed_at"


@dataclass
class Step:
    """A move that a record calls for: STEP_DOWN, or the kind of item to queue. `error` is why it failed."""

    lesson: Lesson
    action: str
    reason: str
    error: str = ""

    def as_dict(self) -> dict[str, object]:
        failure = {"error": self.error} if self.error else {}
        return {"id": self.lesson.id, "action": self.action, "reason": self.reason, **failure}


@dataclass
class DueRule:
    """A lesson that waits to become a rule. `held` is why it was left waiting, and `failed` if by a fault."""

    lesson: Lesson
    target: str
    reason: str
    queued_at: float
    held: str = ""
    failed: bool = False
    plan: planning.Plan | None = None

    def as_dict(self) -> dict[str, object]:
        return {
            "id": self.lesson.id,
            "chunk_id": self.lesson.uid,
            "recurrence_count": self.lesson.recurrence,
            "summary": self.lesson.summary,
            "suggested_target": self.target,
            "reason": self.reason,
        }

    def as_item(self) -> dict[str, object]:
        return {**self.as_dict(), "status": promotions.PENDING, "queued_at": clock.iso(self.queued_at)}


@dataclass
class Report:
    applied: bool
    ageing: edit.Ageing
    steps: list[Step]
    due: list[DueRule]
    started_at: float = field(default_factory=clock.now)

    @property
    def promoted(self) -> list[planning.Plan]:
        return [each.plan for each in self.due if each.plan]

    @property
    def waiting(self) -> list[DueRule]:
        return [each for each in self.due if not each.plan]

    @property
    def failures(self) -> list[str]:
        failed = [f"{each.lesson.id}: {each.held}" for each in self.due if each.failed]
        return [f"{step.lesson.id}: {step.error}" for step in self.steps if step.error] + failed

    def actions(self) -> list[str]:
        """What was done, naming lessons by ID only."""
        cooled = (*self.ageing.stale_hot, *self.ageing.stale_warm)
        return [
            *(plan.change.summary for plan in self.promoted),
            *(f"{step.action} {step.lesson.id}: {step.reason}" for step in self.steps if not step.error),
            *(f"{move.action} {move.id} ({move.days_stale} days)" for move in cooled),
        ]

    def as_dict(self) -> dict[str, object]:
        return {
            "dry_run": not self.applied,
            **asdict(self.ageing),
            "promote_candidates": [each.as_dict() for each in self.due],
            "promotions_queued": [each.as_item() for each in self.waiting],
            "auto_promoted": [
                {
                    "id": plan.lesson.id,
                    "chunk_id": plan.lesson.uid,
                    "target": plan.target,
                    "appended": not plan.present,
                    "displaced": [lesson.id for lesson in plan.displaced],
                }
                for plan in self.promoted
            ],
            "held": [{"id": each.lesson.id, "reason": each.held} for each in self.due if each.held],
            "ladder": [step.as_dict() for step in self.steps],
            "insufficient_metadata": [],  # the store's constraints allow no lesson without its dates
        }


def run(store: Store, apply: bool, auto_promote: bool = False, target: str = "") -> Report:
    """Do the round, or without `apply` only report it. `target` is the one file for every new rule."""
    if target:
        Layout(store.workspace).resolve(target, persona=False)  # refuse before anything is changed
    if apply:
        writer.recover(store.workspace)
        refresh_guard_items(store)
    ageing, steps = edit.age(store, apply), _ladder_steps(store, apply)
    report = Report(apply, ageing, steps, _due_rules(store, apply, target))
    if apply:
        if auto_promote:
            _promote_all(store, report.due, target)
        decisions.withdraw_stale_edits(store)
        _write_views(store, report)
    return report


def refresh_guard_items(store: Store) -> None:
    """Collect the firings, and propose removing each routinely overridden pause."""
    learned.collect_firings(store)
    with store.transaction():
        # An edit can take from a lesson the words that its queued pause is drafted from.
        for item in promotions.waiting(store, promotions.PAUSE):
            if (lesson := lessons.get(store, item.lesson or 0)) and not drafting.drafts(lesson):
                promotions.mark(store, item, promotions.WITHDRAWN)
        due = {each.guard.id: each for each in learned.tally(store) if each.is_routinely_overridden}
        for item in promotions.waiting(store, promotions.GUARD_REMOVAL):
            if item.key not in due:
                promotions.mark(store, item, promotions.WITHDRAWN)
        for firings in due.values():
            _offer_removal(store, firings)


def _offer_removal(store: Store, firings: learned.Firings) -> None:
    guard, refused, overrides = firings
    reason = f"overridden in {overrides} of the {refused} sessions that it paused"
    draft = Item(
        promotions.GUARD_REMOVAL, guard.id, key=guard.id, patch_summary=guard.text, lesson=guard.lesson
    )
    item, _ = promotions.add(store, draft)
    # A person who kept the guard is asked again only on twice the evidence.
    reopens = not item.is_open and (item.status == promotions.WITHDRAWN or overrides >= 2 * item.evidence)
    if reopens or (item.is_open and item.reason != reason):
        item.status, item.reason, item.evidence = promotions.PENDING, reason, overrides
        promotions.update(store, item)


def _ladder_steps(store: Store, apply: bool) -> list[Step]:
    """The steps that are due, taken if `apply`. A file that cannot be changed fails only its own step."""
    steps = [step for lesson in rules.under_review(store) if (step := _due_step(store, lesson))]
    for step in steps if apply else ():
        try:
            _take(store, step)
        except StoreBusy:
            raise
        except LessonbookError as error:
            step.error = str(error)
    return steps


def _due_step(store: Store, lesson: Lesson) -> Step | None:
    """The step that the lesson's record calls for and that has not been taken or queued yet.

    Whether it should become a rule is for `queue.reason_to_promote` to say.
    """
    if reason := _reason_to_step_down(store, lesson):
        return Step(lesson, STEP_DOWN, reason)
    if lesson.rung in placement.GUARDED or not queue.may_be_promoted(store, lesson):
        return None
    outcome = record.record(store, lesson)
    step = _pause(store, lesson, outcome) or _trigger(store, lesson, outcome)
    if step and (item := promotions.of_lesson(store, lesson, step.action)):
        is_queued = item.is_open and item.reason == step.reason
        return None if is_queued or queue.in_cooldown(item, lesson.recurrence) else step
    return step


def _take(store: Store, step: Step) -> None:
    if step.action == STEP_DOWN:
        promote.step_down(store, step.lesson, step.reason)
        return
    with store.transaction():
        queue.offer(store, step.lesson, step.action, step.reason, step.lesson.recurrence)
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


def _pause(store: Store, lesson: Lesson, outcome: record.Record) -> Step | None:
    slips, lines = outcome.repeated_shown, rules.of_lesson(store, lesson)
    if lines and outcome.repeated_unshown:
        # Hooks do not show a rule that the host has loaded, yet the agent had it in front of it.
        since_placed = record.record(store, lesson, lines[0].placed_at).repeated_unshown
        slips += since_placed if since_placed and scope.is_loaded_as_rule(store, lesson) else 0
    if not slips or slips * FOLLOWED_FOR_EACH_SLIP < outcome.followed or not queue.can_be_guarded(lesson):
        return None
    return Step(lesson, promotions.PAUSE, f"repeated {queue.times(slips)} although shown")


def _trigger(store: Store, lesson: Lesson, outcome: record.Record) -> Step | None:
    missed = outcome.repeated_unshown and not outcome.repeated_shown
    if not missed or lesson.status not in OPEN_STATUSES or queue.reason_to_promote(store, lesson):
        return None
    if any(each.num == lesson.num for each in recall(store, rules.request_before_last_miss(store, lesson))):
        return None  # Its words are fine: no hook ran in that session.
    reason = f"repeated {queue.times(outcome.repeated_unshown)} without having been shown"
    return Step(lesson, promotions.TRIGGER, reason)


def _due_rules(store: Store, apply: bool, target: str) -> list[DueRule]:
    layout, found = Layout(store.workspace), []
    due = queue.refresh(store, apply)
    due = [lesson for lesson in due if not promote.note_if_written(store, lesson, dry_run=not apply)]
    items = {item.lesson: item for item in promotions.waiting(store, promotions.RULE)}
    with store.transaction() if apply else nullcontext():
        for lesson in due:
            item, name = items.get(lesson.num), target or layout.suggest(lesson)
            reason = item.reason if apply and item else queue.reason_to_promote(store, lesson)
            found.append(DueRule(lesson, name, reason, item.created_at if item else clock.now()))
            if apply and item and item.target != name:
                item.target = name
                promotions.update(store, item)
    return found


def _promote_all(store: Store, due: list[DueRule], target: str) -> None:
    """The most useful go first, so that none is placed only to be displaced in the same round."""
    full: dict[str, str] = {}
    for each in sorted(due, key=lambda each: -planning.usefulness(store, each.lesson)):
        if each.target in full:
            each.held = full[each.target]
            continue
        try:
            each.plan = promote.promote(store, each.lesson, planning.Request(to=target, automatic=True))
        except planning.NoRoom as held:
            each.held = full[each.target] = held.reason
        except planning.Held as held:
            each.held = held.reason
        except StoreBusy:
            raise
        except LessonbookError as error:
            each.held, each.failed = str(error), True


def _write_views(store: Store, report: Report) -> None:
    items = [each.as_item() for each in report.waiting]
    listing = {"generated_at": clock.iso(clock.now()), "count": len(items), "items": items}
    try:
        atomic.write_json(store.workspace.path(QUEUE_FILE), listing)
        atomic.write_text(store.workspace.path(HEARTBEAT_FILE), _heartbeat(store, report))
    except OSError as error:
        raise LessonbookError(
            f"the changes are saved, but {store.workspace.learning} cannot be written: {error.strerror}"
        ) from error


def _heartbeat(store: Store, report: Report) -> str:
    actions, started = report.actions(), clock.iso(report.started_at)
    if actions:
        connection.set_meta(store, _LAST_CHANGE, started)
    result = f"{len(actions)} action(s)" if actions else "HEARTBEAT_OK"
    lines = [
        "# Heartbeat state",
        "",
        f"last_heartbeat_started_at: {started}",
        f"last_reviewed_change_at: {connection.get_meta(store, _LAST_CHANGE) or 'never'}",
        f"last_heartbeat_result: {f'{len(report.failures)} failure(s)' if report.failures else result}",
        "",
        "## Last actions",
        "",
        *(f"- {action}" for action in actions[:_LAST_ACTIONS] or ["none"]),
    ]
    return "\n".join(lines) + "\n"
