"""Deciding on the approval queue's items, among them edits to a user's own text.

Only the new lines and two hashes are stored. The rest of the file, which may hold secrets, is read again
on approval and must still be what the edit was made for.
"""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from lessonbook.errors import LessonbookError
from lessonbook.files import writer
from lessonbook.files.change import Change, Document, Edit, display, inside, read, sha256
from lessonbook.guard import drafting, trials
from lessonbook.lesson import Lesson
from lessonbook.lessons import log
from lessonbook.rules import promote, queue, routing
from lessonbook.rules.planning import Plan, Request
from lessonbook.rules.routing import Layout
from lessonbook.rules.written import Rule
from lessonbook.store import lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.store.promotions import Item
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact

APPROVED = "approved"  # a free-text proposal, which Lessonbook cannot carry out itself
_REQUEST_SHOWN = 200
_MAKING_PERSONAL = "copy it to your personal lessons, which every project is told"
_RETIRING = (
    "stop showing {0}, and remove its rule or guard; `learnings edit {0} --status pending` brings it back"
)


@dataclass
class Outcome:
    """What approving an item did, or would do."""

    text: str
    change: Change | None = None
    plan: Plan | None = None
    warnings: list[str] = field(default_factory=list)


def propose_edit(
    store: Store, path: str, before: bytes, after: bytes, reason: str, source: str = "steward"
) -> Item | None:
    """Queue an edit and return its item. None if a person declined it, or it cannot be stored safely.

    Proposing the same lines again, even for a file that has changed elsewhere, renews the one item.
    """
    root = store.workspace.root
    name = display(os.path.realpath(os.path.join(root, path)), root)
    old, new = Document(before).lines, Document(after).lines
    steps = SequenceMatcher(None, old, new).get_opcodes()
    hunks = [(start, stop, new[first:last]) for kind, start, stop, first, last in steps if kind != "equal"]
    removed = [line for start, stop, _ in hunks for line in old[start:stop]]
    added = [line for _, _, lines in hunks for line in lines]
    if not hunks or redact("".join(added)) != "".join(added) or _patched(before, hunks) != after:
        return None
    draft = Item(promotions.EDIT, source, name, reason, key=digest(name, *removed, "", *added))
    draft.patch_summary = f"line {hunks[0][0] + 1}: removes {len(removed)} and adds {len(added)} line(s)"
    draft.payload = {"before_sha256": sha256(before), "after_sha256": sha256(after), "hunks": hunks}
    with store.transaction():
        item, is_new = promotions.add(store, draft)
        if not item.is_open and item.status not in (promotions.APPLIED, promotions.WITHDRAWN):
            return None
        if not is_new:
            item.status, item.reason, item.note = promotions.PENDING, reason, ""
            item.payload, item.patch_summary = draft.payload, draft.patch_summary
            promotions.update(store, item)
    return item


def propose_command(store: Store, rule: Rule, wrong: str, right: str, reason: str) -> Item:
    """Queue the edit that puts one command in another's place in a written rule, or refuse."""
    by_hand = f"replace `{wrong}` with `{right}` in {rule.place} yourself"
    if not inside(rule.path, store.workspace.root):
        raise LessonbookError(f"{rule.file} is not a file of this workspace; {by_hand}")
    before, command = read(rule.path) or b"", " ".join(right.split())
    document, whole = Document(before), rf"(?<![\w./-]){re.escape(wrong)}(?![\w:/-])"
    for at in range(rule.line - 1, min(rule.last, len(document.lines))):
        document.lines[at] = re.sub(whole, lambda _: command, document.lines[at])
    if item := propose_edit(store, rule.path, before, document.encode(), reason, f"rules fix {rule.place}"):
        return item
    raise LessonbookError(f"the edit was declined before, or cannot be queued safely; {by_hand}")


def edit_change(store: Store, item: Item) -> Change:
    """The change that an item stands for, or a refusal if its file has changed since."""
    path = os.path.join(store.workspace.root, item.target)
    if not inside(path, store.workspace.root):
        raise LessonbookError(f"{item.id} edits {item.target}, which is not a file of this workspace")
    before = read(path)
    if before is not None and sha256(before) == item.payload.get("before_sha256"):
        after = _patched(before, item.payload["hunks"])
        if sha256(after) == item.payload["after_sha256"]:
            summary = f"Applied {item.id} to {item.target}"
            return Change("edit", summary, [Edit(path, before, after)], {"item": item.id})
    raise LessonbookError(
        f"{item.target} has changed since {item.id} was proposed, so the edit was not applied."
        f" `learnings {item.source}` proposes it afresh if it is still needed"
    )


def withdraw_stale_edits(store: Store) -> None:
    with store.transaction():
        for item in promotions.waiting(store, promotions.EDIT):
            try:
                edit_change(store, item)
            except LessonbookError:
                promotions.mark(store, item, promotions.WITHDRAWN, "the file has changed since")


def _patched(data: bytes, hunks: list[tuple[int, int, list[str]]]) -> bytes:
    document = Document(data)
    for start, stop, lines in reversed(hunks):
        document.lines[start:stop] = lines
    return document.encode()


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
        # A person approves what is listed, so this is the text that would be written.
        row["patch_summary"] = routing.rule_text(lesson, routing.is_skill(str(row["target"])))
    elif lesson and item.kind == promotions.TRIGGER:
        request = " ".join(rules.request_before_last_miss(store, lesson).split())[:_REQUEST_SHOWN]
        row["action"] = "add words that recall it" + (f"; it was missed after: {request}" if request else "")
        row["approve"] = f"{row['approve']} --when 'WORD, WORD'"
    elif lesson and item.kind == promotions.RETIRE:
        row["action"] = _RETIRING.format(lesson.id)
    elif item.kind == promotions.PERSONAL:
        row["action"] = _MAKING_PERSONAL
    elif item.kind == promotions.EDIT:
        row["action"] = f"edit {item.target}; --dry-run shows the diff"
    elif item.kind == promotions.PROPOSAL:
        row["action"] = f"record that {item.source} should go to {item.target}; the edit is yours to make"
    else:
        row["action"] = _preview_guards(store, item)
    return row


def approve(store: Store, item: Item, request: Request, when: list[str], dry_run: bool) -> Outcome:
    """Carry out an open item. `request` is for a rule, and `when` for a trigger."""
    _check_open(item)
    lesson = lessons.get(store, item.lesson or 0)
    if lesson and item.kind == promotions.RULE:
        plan = promote.promote(store, lesson, request, dry_run)
        return Outcome(plan.change.summary, plan.change, plan, plan.warnings)
    if lesson and item.kind == promotions.RETIRE:
        return _retire(store, item, lesson, dry_run)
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
            rules.add_move(store, lesson, lesson.rung, f"a person declined the {what}: {note}".rstrip(": "))


def _check_open(item: Item) -> None:
    if not item.is_open:
        raise LessonbookError(f"{item.id} is already {item.status}; `learnings queue list` shows what waits")


def _carry_out(store: Store, item: Item, when: list[str], dry_run: bool) -> Outcome:
    lesson = lessons.get(store, item.lesson or 0)
    if lesson and item.kind == promotions.TRIGGER:
        return Outcome(_widen_trigger(store, lesson, when, dry_run))
    if lesson and item.kind == promotions.PERSONAL:
        copy = "" if dry_run else f", as {queue.make_personal(store, lesson).id}"
        return Outcome(_MAKING_PERSONAL + copy)
    if item.kind == promotions.EDIT:
        return Outcome(f"edit {item.target}", edit_change(store, item))
    if item.kind == promotions.PROPOSAL:
        return Outcome(f"recorded only. No file changes; make the edit in {item.target} yourself")
    return Outcome(_preview_guards(store, item) if dry_run else _change_guards(store, item, dry_run))


def _preview_guards(store: Store, item: Item) -> str:
    try:
        return _change_guards(store, item, dry_run=True)
    except LessonbookError as error:
        return str(error)


def _change_guards(store: Store, item: Item, dry_run: bool) -> str:
    """Remove the item's guard or add its pauses. Return what was done, or would be, with the evidence."""
    if item.kind == promotions.GUARD_REMOVAL:
        guard = drafting.find(store, item.source)
        if not dry_run:
            drafting.remove(store, guard, f"was removed: {item.reason}")
        return f"{'Remove' if dry_run else 'Removed'} {guard.id}, the {guard.mode} on {guard.text}"
    if not (lesson := lessons.get(store, item.lesson or 0)):
        raise LessonbookError(f"{item.id} is about no lesson, so no guard can be drafted from it")
    lines = []
    for draft in drafting.require_drafts(lesson):
        guard = draft if dry_run else drafting.add(store, draft, lesson)[0]
        trial = trials.try_on_history(store, guard)
        added = f"Added {guard.id}, a pause on {guard.text} ({trial.summary})"
        lines += [f"Pause {guard.text}", *trial.lines()] if dry_run else [added]
    return "\n".join(lines)


def _retire(store: Store, item: Item, lesson: Lesson, dry_run: bool) -> Outcome:
    demotion = promote.step_down(store, lesson, item.reason, dry_run) if lesson.rung != "recall" else None
    if not dry_run:
        with store.transaction():
            lesson = lessons.get(store, lesson.num) or lesson
            lesson.status = "wont_fix"
            lessons.update(store, lesson)
            rules.add_move(store, lesson, lesson.rung, f"retired: {item.reason}")
            promotions.mark(store, item, promotions.APPLIED)
            queue.consider(store, lesson)
    return Outcome(_RETIRING.format(lesson.id), demotion.change if demotion else None)


def _widen_trigger(store: Store, lesson: Lesson, when: list[str], dry_run: bool) -> str:
    words = [phrase.strip() for phrase in when if phrase.strip()]
    if not words:
        raise LessonbookError(f"give the words that should recall {lesson.id} with --when 'WORD, WORD'")
    lesson.when = [*lesson.when, *words]
    log.validate(lesson)
    if not dry_run:
        lessons.update(store, lesson)
        rules.add_move(store, lesson, lesson.rung, "a person added words to its trigger")
    return f"recall {lesson.id} on: {', '.join(lesson.when)}"
