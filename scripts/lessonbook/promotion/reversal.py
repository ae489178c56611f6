"""Undoing a change to a user's files, with the lessons and the queue following."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from lessonbook.files import journal, rule_line, undo, writer
from lessonbook.files.change import Change
from lessonbook.lesson import STATUSES, Lesson
from lessonbook.promotion import placement, queue
from lessonbook.store import lessons, promotions, rules, tombstones
from lessonbook.store.connection import Store


@dataclass
class Reversal:
    entry: journal.Entry
    change: Change
    lessons: list[Lesson]


def preview(store: Store, change_id: str | None = None) -> Reversal:
    entry = undo.find(store.workspace, change_id)
    return Reversal(entry, undo.plan(entry, forgotten(store)), [])


def take_back(store: Store, change_id: str | None = None) -> Reversal:
    """Undo the named change, or else the last one."""
    with store.transaction():
        writer.recover(store.workspace)
        entry = undo.find(store.workspace, change_id)
        change = undo.undo(store.workspace, entry.id, forgotten(store))
        return Reversal(entry, change, follow(store, entry))


def follow(store: Store, entry: journal.Entry) -> list[Lesson]:
    """Bring the store in line with a change that was just undone, and return the lessons that it held."""
    followed = {}
    for shift in placement.shifts_of(entry):
        if lesson := lessons.by_uid(store, shift.uid):
            _follow(store, lesson, shift, f"undid change {entry.id}: {entry.summary}")
            followed[lesson.num] = lesson
    if item := promotions.by_id(store, str(entry.notes.get("item", ""))):
        promotions.mark(store, item, promotions.DISMISSED, "undone")
    return list(followed.values())


def forgotten(store: Store) -> Callable[[str], bool]:
    """A test for the lines of forgotten lessons, which no backup may bring back."""
    gone = {rule_line.short(uid) for uid in tombstones.uids(store)}
    return lambda line: rule_line.owner(line) in gone


def _follow(store: Store, lesson: Lesson, shift: placement.Shift, reason: str) -> None:
    """Make the store agree with what the file holds now."""
    undone = placement.rule_in(store, lesson, shift.path)
    if line := placement.line_in_file(store, lesson, shift.path):
        placement.record(store, lesson, shift.path, "" if shift.own_words else line, shift.automatic)
        placement.settle(store, lesson, reason)
        return
    rules.remove(store, lesson, shift.path)
    placement.settle(store, lesson, reason, status=shift.status if shift.status in STATUSES else "pending")
    if rules.of_lesson(store, lesson):
        return
    item = promotions.of_lesson(store, lesson, promotions.RULE)
    if undone and undone.automatic:
        placement.rest(store, lesson, reason)  # or the next unattended run would redo it
    elif item:
        promotions.mark(store, item, promotions.WITHDRAWN)
        queue.consider(store, lesson)
