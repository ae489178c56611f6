"""Keeping the store's picture of the rules in step with the files, also after an undo.

A change to rules lists its `Shift`s in the journal. That is how `undo` knows which lessons follow it,
and how a line is still known to be ours after a kill between the file's write and the store's.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass

from lessonbook import clock
from lessonbook.files import block, journal, undo, writer
from lessonbook.files.block import Block, line_carries
from lessonbook.files.change import Change, Document, inside, read
from lessonbook.lesson import STATUSES, Lesson
from lessonbook.lessons import edit
from lessonbook.rules import queue, routing
from lessonbook.store import lessons, promotions, rules, tombstones
from lessonbook.store.connection import Store
from lessonbook.workspace import personal

RECALL, RULE = "recall", "rule"
GUARDED = ("pause", "block")
PROMOTED = ("promoted", "promoted_to_skill")


@dataclass(frozen=True)
class Shift:
    """One lesson's line coming or going in one file, with the state before. It holds no text.

    `own_words` means that a person had worded the line; `automatic` that no person had placed it.
    """

    uid: str
    path: str
    status: str
    automatic: bool
    own_words: bool


def shift(store: Store, lesson: Lesson, path: str, line: str) -> Shift:
    """The lesson's state before a change to `path`, where its line is now `line`, or ""."""
    rule = rule_in(store, lesson, path)
    return Shift(lesson.uid, path, lesson.status, bool(rule and rule.automatic), is_reworded(rule, line))


def notes(shifts: list[Shift]) -> dict[str, object]:
    return {"rules": [asdict(each) for each in shifts]}


def shifts_of(entry: journal.Entry) -> list[Shift]:
    listed = entry.notes.get("rules") if isinstance(entry.notes, dict) else None
    try:
        return [Shift(**fields) for fields in listed] if isinstance(listed, list) else []
    except TypeError:
        return []


def rule_in(store: Store, lesson: Lesson, path: str) -> rules.PlacedLine | None:
    return next((rule for rule in rules.of_lesson(store, lesson) if rule.path == path), None)


def is_reworded(rule: rules.PlacedLine | None, line: str) -> bool:
    """Whether a line is there and says something other than what this store generated for it."""
    return bool(line) and not (rule and block.same_rule(rule.line, line))


def line_of(block: Block, lesson: Lesson) -> str:
    return next((line for line in block.lines() if line_carries(line, lesson.uid)), "")


def line_in_file(store: Store, lesson: Lesson, name: str) -> str:
    path = os.path.join(store.workspace.root, name)
    return line_in(read(path), name, lesson) if may_hold_rules(store.workspace.root, name) else ""


def may_hold_rules(root: str, name: str) -> bool:
    """Whether a recorded file is the workspace's. A skill's or the user's own may lie in a host's folder."""
    path = os.path.join(root, name)
    if root == personal().root:
        return True
    return inside(path, root) or (os.path.isabs(name) and routing.is_part_of_skill(os.path.realpath(path)))


def line_in(data: bytes | None, name: str, lesson: Lesson) -> str:
    """The lesson's line in a file's content. Broken markers are an error only if the line may be there."""
    mentioned = data and block.short_uid(lesson.uid) in Document(data).text
    return line_of(Block(data, name), lesson) if data and mentioned else ""


def files_of(store: Store, lesson: Lesson) -> list[str]:
    """The names of this workspace's files to which this store has written the lesson's line."""
    written = (each for entry in journal.history(store.workspace) for each in shifts_of(entry))
    names = [rule.path for rule in rules.of_lesson(store, lesson)]
    return list(dict.fromkeys(names + [each.path for each in written if each.uid == lesson.uid]))


def record(store: Store, lesson: Lesson, path: str, line: str, automatic: bool) -> None:
    """Note that the lesson has a line in `path`. An empty `line` stands for a person's own words."""
    rules.put(store, rules.PlacedLine(lesson.num, path, line, automatic, clock.now()))
    if item := promotions.of_lesson(store, lesson, promotions.RULE):
        item.target, item.note = path, ""
        promotions.mark(store, item, promotions.APPLIED)
    queue.withdraw(store, lesson, promotions.TRIGGER, "it became a rule")


def update_rung(
    store: Store, lesson: Lesson, reason: str, *, status: str = "pending", drops_guard: bool = False
) -> None:
    """Give the lesson the rung and status that its lines call for, and record the move.

    `status` is for a lesson that is no longer promoted. A guard's rung is kept unless `drops_guard`.
    """
    paths = [path for _, path in rules.everywhere(store, lesson)]
    if drops_guard or lesson.rung not in GUARDED:
        lesson.rung = RULE if paths else RECALL
    lesson.promoted_to = paths[-1] if paths else ""
    if paths:
        lesson.status = "promoted_to_skill" if all(map(routing.is_part_of_skill, paths)) else "promoted"
    elif lesson.status in PROMOTED:
        lesson.status = status
    edit.update_tier(lesson)
    lessons.update(store, lesson)
    rules.add_move(store, lesson, lesson.rung, reason)


def start_cooldown(store: Store, lesson: Lesson, reason: str) -> None:
    """Dismiss the lesson's rule item, so that the evidence it has now does not queue it again."""
    queue.dismiss(store, lesson, promotions.RULE, reason, lesson.recurrence)


@dataclass
class Reversal:
    entry: journal.Entry
    change: Change
    lessons: list[Lesson]


def take_back(store: Store, change_id: str | None, dry_run: bool) -> Reversal:
    """Undo the named change, or else the last one."""
    if dry_run:
        entry = undo.find(store.workspace, change_id)
        return Reversal(entry, undo.plan(entry, forgotten(store)), [])
    with store.transaction():
        writer.recover(store.workspace)
        entry = undo.find(store.workspace, change_id)
        change = undo.undo(store.workspace, entry.id, forgotten(store))
        return Reversal(entry, change, follow_undo(store, entry))


def follow_undo(store: Store, entry: journal.Entry) -> list[Lesson]:
    """Bring the store in line with a change that was just undone, and return the lessons that it held."""
    followed = {}
    for shift in shifts_of(entry):
        if lesson := lessons.by_uid(store, shift.uid):
            _follow(store, lesson, shift, f"undid change {entry.id}: {entry.summary}")
            followed[lesson.num] = lesson
    if item := promotions.by_id(store, str(entry.notes.get("item", ""))):
        promotions.mark(store, item, promotions.DISMISSED, "undone")
    return list(followed.values())


def forgotten(store: Store) -> Callable[[str], bool]:
    """A test for the lines of forgotten lessons, which no backup may bring back."""
    gone = {block.short_uid(uid) for uid in tombstones.uids(store)}
    return lambda line: block.line_owner(line) in gone


def _follow(store: Store, lesson: Lesson, shift: Shift, reason: str) -> None:
    """Make the store agree with what the file holds now."""
    undone = rule_in(store, lesson, shift.path)
    if line := line_in_file(store, lesson, shift.path):
        record(store, lesson, shift.path, "" if shift.own_words else line, shift.automatic)
        update_rung(store, lesson, reason)
        return
    rules.remove(store, lesson, shift.path)
    update_rung(store, lesson, reason, status=shift.status if shift.status in STATUSES else "pending")
    if rules.of_lesson(store, lesson):
        return
    item = promotions.of_lesson(store, lesson, promotions.RULE)
    if undone and undone.automatic:
        start_cooldown(store, lesson, reason)  # or the next unattended run would redo it
    elif item:
        promotions.mark(store, item, promotions.WITHDRAWN)
        queue.consider(store, lesson)
