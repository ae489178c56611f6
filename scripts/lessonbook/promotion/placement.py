"""Keeping the store's picture of the rules in step with the files.

A change to rules lists its `Shift`s in the journal. That is how `undo` knows which lessons follow it,
and how a line is still known to be ours after a kill between the file's write and the store's.
"""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass

from lessonbook import clock
from lessonbook.files import journal, rule_line
from lessonbook.files.block import Block
from lessonbook.files.change import inside, read
from lessonbook.files.document import Document
from lessonbook.lesson import Lesson
from lessonbook.promotion import lifecycle, queue, skill_files
from lessonbook.store import lessons, moves, promotions, rules
from lessonbook.store.connection import Store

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


def rule_in(store: Store, lesson: Lesson, path: str) -> rules.Rule | None:
    return next((rule for rule in rules.of_lesson(store, lesson) if rule.path == path), None)


def is_reworded(rule: rules.Rule | None, line: str) -> bool:
    """Whether a line is there and says something other than what this store generated for it."""
    return bool(line) and not (rule and rule_line.same(rule.line, line))


def line_of(block: Block, lesson: Lesson) -> str:
    return next((line for line in block.lines() if rule_line.carries(line, lesson.uid)), "")


def line_in_file(store: Store, lesson: Lesson, name: str) -> str:
    path = os.path.join(store.workspace.root, name)
    return line_in(read(path), name, lesson) if may_hold_rules(store.workspace.root, name) else ""


def may_hold_rules(root: str, name: str) -> bool:
    """Whether a recorded file is the workspace's, or a skill's: those may lie in a host's own folder."""
    path = os.path.join(root, name)
    return inside(path, root) or (
        os.path.isabs(name) and skill_files.is_part_of_skill(os.path.realpath(path))
    )


def line_in(data: bytes | None, name: str, lesson: Lesson) -> str:
    """The lesson's line in a file's content. Broken markers are an error only if the line may be there."""
    mentioned = data and rule_line.short(lesson.uid) in Document(data).text
    return line_of(Block(data, name), lesson) if data and mentioned else ""


def files_of(store: Store, lesson: Lesson) -> list[str]:
    """The names of this workspace's files to which this store has written the lesson's line."""
    written = (each for entry in journal.history(store.workspace) for each in shifts_of(entry))
    names = [rule.path for rule in rules.of_lesson(store, lesson)]
    return list(dict.fromkeys(names + [each.path for each in written if each.uid == lesson.uid]))


def record(store: Store, lesson: Lesson, path: str, line: str, automatic: bool) -> None:
    """Note that the lesson has a line in `path`. An empty `line` stands for a person's own words."""
    rules.put(store, rules.Rule(lesson.num, path, line, automatic, clock.now()))
    for kind in (promotions.RULE, promotions.TRIGGER):
        item = promotions.of_lesson(store, lesson, kind)
        if item and kind == promotions.RULE:
            item.target, item.note = path, ""
            promotions.mark(store, item, promotions.APPLIED)
        elif item and item.is_open:
            promotions.mark(store, item, promotions.WITHDRAWN, "it became a rule")


def settle(
    store: Store, lesson: Lesson, reason: str, *, status: str = "pending", unguard: bool = False
) -> None:
    """Give the lesson the rung and status that its lines call for, and record the move.

    `status` is for a lesson that is no longer promoted. A guard's rung is kept unless `unguard`.
    """
    paths = [path for _, path in rules.everywhere(store, lesson)]
    if unguard or lesson.rung not in GUARDED:
        lesson.rung = RULE if paths else RECALL
    lesson.promoted_to = paths[-1] if paths else ""
    if paths:
        lesson.status = "promoted_to_skill" if all(map(skill_files.is_part_of_skill, paths)) else "promoted"
    elif lesson.status in PROMOTED:
        lesson.status = status
    lifecycle.settle(lesson)
    lessons.update(store, lesson)
    moves.add(store, lesson, lesson.rung, reason)


def rest(store: Store, lesson: Lesson, reason: str) -> None:
    """Close the lesson's claim to be a rule, so that the evidence it has now does not raise it again."""
    queue.dismiss(store, lesson, promotions.RULE, reason, lesson.recurrence)
