"""One round of upkeep for the lessons: ageing, the ladder, the approval queue and automatic promotion."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import asdict, dataclass, field

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError, StoreBusy
from lessonbook.files import writer
from lessonbook.lesson import Lesson
from lessonbook.lessons import edit
from lessonbook.rules import decisions, ladder, planning, promote, queue
from lessonbook.rules.routing import Layout
from lessonbook.store import connection, promotions
from lessonbook.store.connection import Store

HEARTBEAT_FILE = "heartbeat-state.md"
QUEUE_FILE = "promotion-queue.json"
_LAST_ACTIONS = 20
_LAST_CHANGE = "maintenance_changed_at"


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
        lesson = self.lesson
        return {
            "id": lesson.id,
            "chunk_id": lesson.uid,
            "recurrence_count": lesson.recurrence,
            "summary": lesson.summary,
            "suggested_target": self.target,
            "reason": self.reason,
        }

    def as_item(self) -> dict[str, object]:
        return {**self.as_dict(), "status": promotions.PENDING, "queued_at": clock.iso(self.queued_at)}


@dataclass
class Report:
    applied: bool
    ageing: edit.Ageing
    steps: list[ladder.Step]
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
        ladder.refresh_guard_items(store)
    ageing, steps = edit.age(store, apply), ladder.review(store, apply)
    report = Report(apply, ageing, steps, _due_rules(store, apply, target))
    if apply:
        if auto_promote:
            _promote_all(store, report.due, target)
        with store.transaction():
            for item in decisions.stale_edits(store):
                promotions.mark(store, item, promotions.WITHDRAWN, "the file has changed since")
        _write_views(store, report)
    return report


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
