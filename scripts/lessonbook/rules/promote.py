"""Promoting, demoting, merging and superseding lessons, which change files and the store together."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeVar

from lessonbook.errors import LessonbookError
from lessonbook.files import block, journal, undo, writer
from lessonbook.files.change import Change, Edit, read
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.lessons import edit, log, scope
from lessonbook.rules import placement, planning, queue, routing, written
from lessonbook.rules.planning import Plan, Request
from lessonbook.store import guards, lessons, promotions, rules
from lessonbook.store.connection import Store

_Result = TypeVar("_Result")


@dataclass
class Demotion:
    """A step down, from the rung `was` to `rung`. `files` lost the lesson's line."""

    lesson: Lesson
    was: str
    rung: str
    files: list[str]
    change: Change
    warnings: list[str]


@dataclass
class Retirement:
    """A lesson that gave way to another, the IDs of the guards that it had, and what became of its rule."""

    lesson: Lesson
    successor: Lesson
    guards: list[str]
    demotion: Demotion


def promote(store: Store, lesson: Lesson, request: Request | None = None, dry_run: bool = False) -> Plan:
    """Write the lesson's rule. If a host or the budget objects, keep the reason and raise `Held`."""
    asked = request or Request()
    if rule := _already_written(store, lesson, asked, dry_run):
        nothing = Change("promote", f"{rule.place} already says what {lesson.id} says", [])
        return Plan(lesson, rule.file, rule.text, nothing, True, True, [], written_at=rule.place)
    if dry_run:
        return planning.plan(store, lesson, asked)
    try:
        return _atomically(store, lesson, lambda fresh: _promote(store, fresh, asked))
    except planning.Held as held:
        _note_refusal(store, lesson, held)
        raise


def note_if_written(store: Store, lesson: Lesson, dry_run: bool = False) -> str:
    """The FILE:LINE at which the user's own files say this, if any. It then leaves the approval queue."""
    rule = _already_written(store, lesson, Request(), dry_run)
    return rule.place if rule else ""


def _already_written(store: Store, lesson: Lesson, request: Request, dry_run: bool) -> written.Rule | None:
    if request.force or rules.of_lesson(store, lesson) or scope.why_void(lesson.type, lesson.superseded_by):
        return None
    text = request.text or lesson.correct or lesson.summary
    found = written.Statements(store.workspace).saying(text, lesson.id)
    if found and request.to:
        # A file that was named is still worth the line if it reaches a host that the user's line does not.
        layout = routing.Layout(store.workspace)
        readers = set(layout.readers(layout.resolve(request.to, persona=False)[0])) & set(layout.audience)
        if not readers <= {host for rule in found for host in rule.hosts}:
            return None
    if found and not dry_run:
        with store.transaction():
            placement.start_cooldown(store, lesson, f"{found[0].place} already says this")
    return found[0] if found else None


def demote(store: Store, lesson: Lesson, reason: str, dry_run: bool, to_recall: bool = False) -> Demotion:
    """Take the lesson one rung down: a guard goes if it has one, and otherwise its rule. Or both go."""

    def act(lesson: Lesson) -> Demotion:
        drops_rule = to_recall or lesson.rung not in placement.GUARDED
        demotion = _plan_demotion(store, lesson, drops_rule)
        is_raised = lesson.rung != placement.RECALL or lesson.status in placement.PROMOTED or demotion.files
        if is_raised and not dry_run:
            _lower(store, lesson, reason, drops_rule)
            writer.apply(store.workspace, demotion.change)
        return demotion

    return act(lesson) if dry_run else _atomically(store, lesson, act)


def step_down(store: Store, lesson: Lesson, reason: str, dry_run: bool = False) -> Demotion:
    """Take a lesson that no longer holds all the way down to recall."""
    return demote(store, lesson, reason, dry_run, to_recall=True)


def erase(store: Store, lesson: Lesson) -> None:
    """Remove the lesson's line from the files of every workspace and from every backup, with no undo."""
    workspace = store.workspace
    journalled = [
        (entry, each.path)
        for entry in journal.scan(workspace)[0]
        for each in placement.shifts_of(entry)
        if each.uid == lesson.uid
    ]
    places = [(entry.root, name) for entry, name in journalled]
    for key, name in rules.everywhere(store, lesson):
        roots = [workspace.root, workspace.project] if key == workspace.key else [key]
        places += [(root or os.path.dirname(workspace.learning), name) for root in roots]
    paths = {os.path.realpath(os.path.join(*place)) for place in places if placement.may_hold_rules(*place)}
    edits = [found for path in sorted(paths) if (found := _without(store, lesson, path, path))]
    writer.apply(workspace, Change("forget", f"Forgot {lesson.id}", edits), keep=False)
    undo.scrub(workspace, lambda data: _strip(data, lesson))


def _atomically(store: Store, lesson: Lesson, act: Callable[[Lesson], _Result]) -> _Result:
    """Change files and store as one, planning afresh if somebody saved a file in the meantime."""

    def attempt() -> _Result:
        with store.transaction():
            writer.recover(store.workspace)
            if not (fresh := lessons.get(store, lesson.num)):
                raise LessonbookError(f"{lesson.id} was forgotten while this command ran")
            return act(fresh)

    return writer.retrying(attempt)


def _promote(store: Store, lesson: Lesson, request: Request) -> Plan:
    plan = planning.plan(store, lesson, request)
    known = placement.rule_in(store, lesson, plan.target)
    item = promotions.of_lesson(store, lesson, promotions.RULE)
    why = f": {item.reason}" if item and item.is_open else ""
    # A line that was there before this store knew of it may be a teammate's, so it never makes room.
    automatic = request.automatic and not plan.present
    placement.record(store, lesson, plan.target, "" if plan.own_words else plan.line, automatic)
    if not (plan.present and known and lesson.status in placement.PROMOTED):
        who = "automatically" if request.automatic else "by a person"
        placement.update_rung(store, lesson, f"promoted to {plan.target} {who}{why}")
    for other in plan.displaced:
        reason = f"the least useful automatic rule in {plan.target}, it made room for {lesson.id}"
        rules.remove(store, other, plan.target)
        placement.update_rung(store, other, reason)
        placement.start_cooldown(store, other, reason)
    # The file is written last, so that a failure there rolls all of the above back.
    writer.apply(store.workspace, plan.change)
    return plan


def _note_refusal(store: Store, lesson: Lesson, held: planning.Held) -> None:
    with store.transaction():
        item = promotions.of_lesson(store, lesson, promotions.RULE)
        if item and item.is_open and item.note != held.reason:
            promotions.mark(store, item, item.status, held.reason)
        rules.add_move(store, lesson, lesson.rung, f"not promoted: {held.reason}")


def _plan_demotion(store: Store, lesson: Lesson, drops_rule: bool) -> Demotion:
    root, own = store.workspace.root, [rule.path for rule in rules.of_lesson(store, lesson)]
    edits, shifts, warnings = [], [], []
    for name in placement.files_of(store, lesson) if drops_rule else ():
        line = placement.line_in_file(store, lesson, name)
        if line and (edit := _without(store, lesson, os.path.realpath(os.path.join(root, name)), name)):
            edits.append(edit)
            shifts.append(placement.shift(store, lesson, name, line))
        elif name in own:
            warnings.append(f"its line is not in {name} now; if another branch has it, demote it there too")
    if drops_rule and lesson.promoted_to and not rules.everywhere(store, lesson):
        warnings.append(f"Lessonbook did not write its text in {lesson.promoted_to}; remove that yourself")
    files = [each.path for each in shifts]
    staying = len(rules.everywhere(store, lesson)) - (len(own) if drops_rule else 0)
    change = Change("demote", f"Demoted {lesson.id} from {', '.join(files)}", edits, placement.notes(shifts))
    rung = placement.RULE if staying else placement.RECALL
    return Demotion(lesson, lesson.rung, rung, files, change, warnings)


def _lower(store: Store, lesson: Lesson, reason: str, drops_rule: bool) -> None:
    if drops_rule:
        for rule in rules.of_lesson(store, lesson):
            rules.remove(store, lesson, rule.path)
        placement.start_cooldown(store, lesson, reason)
    if lesson.rung in placement.GUARDED:
        queue.dismiss(store, lesson, promotions.PAUSE, reason, lesson.recurrence)
    placement.update_rung(store, lesson, reason, drops_guard=True)


def _without(store: Store, lesson: Lesson, path: str, name: str) -> Edit | None:
    """The edit that takes the lesson's line out of a file, if it is there. A file made for rules goes too."""
    before = read(path)
    if before is None or not placement.line_in(before, name, lesson):
        return None
    after = _strip(before, lesson)
    made_here = any(
        record.before_sha256 is None and entry.resolve(record.path) == path
        for entry in journal.scan(store.workspace)[0]
        for record in entry.files
    )
    return Edit(path, before, None if not after and (made_here or routing.is_skill(path)) else after)


def _strip(data: bytes, lesson: Lesson) -> bytes:
    rest = undo.without(data, lambda line: block.line_carries(line, lesson.uid))
    return b"" if routing.is_only_heading(rest, lesson) else rest


def merge(store: Store, reference: str, into: str, dry_run: bool = False) -> Retirement:
    """Add one lesson's count, text and guards to another. The first stays, superseded by the second."""
    with nullcontext() if dry_run else store.transaction():
        lesson, target, held = _pair(store, reference, into)
        reason = edit.merged_into(target)
        if not dry_run and lesson.superseded_by != target.id:
            _absorb(store, target, lesson)
            _retire(store, lesson, target)
            rules.add_move(store, lesson, placement.RECALL, reason)
    return Retirement(lesson, target, held, step_down(store, lesson, reason, dry_run))


def supersede(store: Store, reference: str, by: str, dry_run: bool = False) -> Retirement:
    """Keep a lesson for the record and never recall it again."""
    with nullcontext() if dry_run else store.transaction():
        lesson, successor, held = _pair(store, reference, by)
        if not dry_run:
            _retire(store, lesson, successor)
    demotion = step_down(store, lesson, f"superseded by {successor.id}", dry_run)
    return Retirement(lesson, successor, held, demotion)


def _absorb(store: Store, target: Lesson, lesson: Lesson) -> None:
    log.absorb(target, lesson)
    target.recurrence += lesson.recurrence - lessons.copy_occurrences(store, lesson, target)
    target.first_seen = min(target.first_seen, lesson.first_seen)
    target.last_seen = max(target.last_seen, lesson.last_seen)
    # The two say the same, so what a person approved for one holds for the other.
    if guards.modes_of(store, lesson.num):
        guards.hand_over(store, lesson.num, target.num)
        target.rung = max(guards.modes_of(store, target.num), key=guards.MODES.index)
        rules.add_move(store, target, target.rung, f"took over the guards of {lesson.id}")
    log.validate(target)
    edit.update_tier(target)
    lessons.update(store, target)


def _pair(store: Store, reference: str, successor_reference: str) -> tuple[Lesson, Lesson, list[str]]:
    """The two lessons and the IDs of the first one's guards, or a refusal."""
    lesson, successor = lessons.find(store, reference), lessons.find(store, successor_reference)
    edit.refuse_self(lesson, successor)
    if DOCUMENT in (lesson.type, successor.type):
        raise LessonbookError("ingested text is not a lesson; `learnings forget ID` removes it")
    if successor.superseded_by:
        raise LessonbookError(f"{successor.id} was itself superseded; name {successor.superseded_by} instead")
    if lesson.superseded_by not in ("", successor.id):
        raise LessonbookError(f"{lesson.id} was already superseded by {lesson.superseded_by}")
    return lesson, successor, [guard.id for guard in guards.everything(store) if guard.lesson == lesson.num]


def _retire(store: Store, lesson: Lesson, successor: Lesson) -> None:
    lesson.superseded_by = successor.id
    lessons.update(store, lesson)
    queue.consider(store, lesson)
    queue.consider(store, successor)
