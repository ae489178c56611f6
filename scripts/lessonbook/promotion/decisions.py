"""What a person needs to see to decide on an item of the queue, and what approving or dismissing it does."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field

from lessonbook.capture import log
from lessonbook.errors import LessonbookError
from lessonbook.files import writer
from lessonbook.files.change import Change
from lessonbook.guard import proposals
from lessonbook.lesson import Lesson
from lessonbook.promotion import edits, rules
from lessonbook.promotion.planning import Plan, Request
from lessonbook.promotion.routing import Layout
from lessonbook.store import lessons, moves, promotions
from lessonbook.store import rules as placed
from lessonbook.store.connection import Store
from lessonbook.store.promotions import Item

APPROVED = "approved"  # a free-text proposal, which Lessonbook cannot carry out itself
_REQUEST_SHOWN = 200


@dataclass
class Outcome:
    """What approving an item did, or would do."""

    text: str
    change: Change | None = None
    plan: Plan | None = None
    warnings: list[str] = field(default_factory=list)


def describe(store: Store, item: Item, layout: Layout) -> dict[str, object]:
    """The item with its lesson's ID, the `action` that approving takes, and the command for that."""
    lesson = lessons.get(store, item.lesson or 0)
    row = {**item.as_dict(), "lesson": lesson.id if lesson else None, "action": "", "approve": ""}
    if not item.is_open:
        return row
    row["approve"] = f"learnings queue approve {shlex.quote(item.id)}"
    if lesson and item.kind == promotions.RULE:
        row["target"] = layout.suggest(lesson)
        shared = f" (shared by {lesson.origin})" if lesson.origin else ""
        row["action"] = f"write it as a rule in {row['target'] or 'a file named with --to'}{shared}"
    elif lesson and item.kind == promotions.TRIGGER:
        request = " ".join(placed.request_before_last_miss(store, lesson).split())[:_REQUEST_SHOWN]
        row["action"] = "add words that recall it" + (f"; it was missed after: {request}" if request else "")
        row["approve"] = f"{row['approve']} --when 'WORD, WORD'"
    elif item.kind == promotions.EDIT:
        row["action"] = f"edit {item.target}; --dry-run shows the diff"
    elif item.kind == promotions.PROPOSAL:
        row["action"] = f"record that {item.source} should go to {item.target}; the edit is yours to make"
    else:
        row["action"] = proposals.describe(store, item)
    return row


def approve(store: Store, item: Item, request: Request, when: list[str], dry_run: bool) -> Outcome:
    """Carry out an open item. `request` is for a rule, and `when` for a trigger."""
    _check_open(item)
    lesson = lessons.get(store, item.lesson or 0)
    if lesson and item.kind == promotions.RULE:
        plan = rules.promote(store, lesson, request, dry_run)
        return Outcome(plan.change.summary, plan.change, plan, plan.warnings)
    if dry_run:
        return _carry_out(store, item, when, dry_run)
    with store.transaction():
        _check_open(promotions.by_id(store, item.id) or item)
        outcome = _carry_out(store, item, when, dry_run)
        promotions.mark(store, item, APPROVED if item.kind == promotions.PROPOSAL else promotions.APPLIED)
        if outcome.change:
            writer.apply(store.workspace, outcome.change)
    return outcome


def dismiss(store: Store, item: Item, note: str) -> None:
    if item.status == promotions.DISMISSED:
        return
    _check_open(item)
    with store.transaction():
        item.note = note
        promotions.mark(store, item, promotions.DISMISSED)
        if lesson := lessons.get(store, item.lesson or 0):
            what = item.kind.replace("_", " ")
            moves.add(store, lesson, lesson.rung, f"a person declined the {what}: {note}".rstrip(": "))


def _check_open(item: Item) -> None:
    if not item.is_open:
        raise LessonbookError(f"{item.id} is already {item.status}; `learnings queue list` shows what waits")


def _carry_out(store: Store, item: Item, when: list[str], dry_run: bool) -> Outcome:
    lesson = lessons.get(store, item.lesson or 0)
    if lesson and item.kind == promotions.TRIGGER:
        return Outcome(_widen_trigger(store, lesson, when, dry_run))
    if item.kind == promotions.EDIT:
        return Outcome(f"edit {item.target}", edits.change(store, item))
    if item.kind == promotions.PROPOSAL:
        return Outcome(f"recorded only. No file changes; make the edit in {item.target} yourself")
    return Outcome(proposals.describe(store, item) if dry_run else proposals.approve(store, item))


def _widen_trigger(store: Store, lesson: Lesson, when: list[str], dry_run: bool) -> str:
    words = [phrase.strip() for phrase in when if phrase.strip()]
    if not words:
        raise LessonbookError(f"give the words that should recall {lesson.id} with --when 'WORD, WORD'")
    lesson.when = [*lesson.when, *words]
    log.validate(lesson)
    if not dry_run:
        lessons.update(store, lesson)
        moves.add(store, lesson, lesson.rung, "a person added words to its trigger")
    return f"recall {lesson.id} on: {', '.join(lesson.when)}"
