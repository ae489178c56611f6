"""Taking a change back, and taking text out of the journal for good."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace

from lessonbook import atomic
from lessonbook.errors import LessonbookError
from lessonbook.files import block, journal, writer
from lessonbook.files.block import Block, BrokenBlock, line_owner
from lessonbook.files.change import Change, Edit, display, read, sha256
from lessonbook.files.journal import Entry
from lessonbook.workspace import Workspace

_OPEN = (journal.APPLIED, journal.INTERRUPTED)
FOREIGN = "foreign"  # the kind of a change that another tool made
# What to do with a file that was edited after the change.
MERGE, REFUSE, OVERWRITE = "merge", "refuse", "overwrite"


class Refused(LessonbookError):
    """`reason` names the refusal in JSON."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def find(workspace: Workspace, change_id: str | None = None) -> Entry:
    """Return the named change, or else the newest one that still stands."""
    standing = [entry for entry in journal.history(workspace) if entry.state in _OPEN]
    if change_id is not None:
        for entry in standing:
            if change_id.lstrip("0") in (entry.id.lstrip("0"), entry.id.partition("-")[0].lstrip("0")):
                return entry
        raise LessonbookError(
            f"No change {change_id!r} stands in this workspace. See `learnings undo --list`."
        )
    for folder in journal.scan(workspace)[1]:
        newer = not standing or journal.number(folder) > journal.number(standing[0].folder)
        if newer and os.path.lexists(os.path.join(folder, "manifest.json")):
            raise LessonbookError(
                f"The manifest in {folder} is damaged or is not yours, so the last change is unknown. "
                "Name a change from `learnings undo --list`, or delete that folder."
            )
    if not standing:
        raise LessonbookError("Nothing to undo: no change to this workspace's files is on record.")
    return standing[0]


def plan(entry: Entry, banned: Callable[[str], bool] | None = None, if_edited: str = MERGE) -> Change:
    """Work out the opposite of a change, given what the files hold now.

    A file that nobody touched since goes back byte for byte. To MERGE with a later edit, only the change's
    own lines in the managed block go back. Block lines that `banned` picks are never brought back.
    """
    try:
        recorded, edits = journal.edits(entry), []
    except LessonbookError as error:
        raise Refused("backup-not-found", str(error)) from None
    for index, edit in enumerate(recorded):
        current = read(edit.path)
        if current in (edit.after, edit.before) or if_edited == OVERWRITE:
            restored = edit.before
        elif if_edited == MERGE:
            restored = _reverse_lines(edit, current, entry, index)
        else:
            raise Refused(
                "target-changed",
                f"{edit.path} was edited after change {entry.id}. --force restores it all the same;"
                " `learnings undo CHANGE` takes out lessons that Lessonbook added and keeps later edits",
            )
        if restored and banned and restored != current:
            restored = without(restored, banned)
        edits.append(Edit(edit.path, current, restored, edit.mode))
    return Change("undo", f"Undid: {entry.summary}", edits)


def restore(
    workspace: Workspace, entry: Entry, banned: Callable[[str], bool] | None = None, if_edited: str = MERGE
) -> tuple[Change, Entry | None]:
    """Take a change back, with the writer's lock held. Return the edits, and the backup if one is kept.

    One is kept of what the journal could not bring back: an overwritten edit, or another tool's change.
    """
    change = plan(entry, banned, if_edited)
    loses_edit = if_edited == OVERWRITE and any(
        sha256(edit.before) not in (file.before_sha256, file.after_sha256, None)
        for edit, file in zip(change.edits, entry.files)
    )
    keep = (loses_edit or entry.kind == FOREIGN) and any(edit.before != edit.after for edit in change.edits)
    written = writer.write(workspace, change, keep=keep, undoes=entry.id)
    return change, written if keep else None


def undo(workspace: Workspace, change_id: str, banned: Callable[[str], bool] | None = None) -> Change:
    with writer.exclusive(workspace):
        return restore(workspace, find(workspace, change_id), banned)[0]


def scrub(workspace: Workspace, strip: Callable[[bytes], bytes]) -> None:
    """Pass every backup through `strip`, and drop the changes that were about nothing but what it removes."""
    if not os.path.isdir(journal.directory(workspace)):
        return
    with writer.exclusive(workspace):
        for entry in journal.scan(workspace)[0] + journal.copies(workspace):
            atomic.sweep(entry.folder, float("inf"))
            try:
                old = journal.edits(entry)
            except LessonbookError:
                journal.discard(entry.folder)  # it can undo nothing, and may hold the text
                continue
            new = [
                replace(e, before=e.before and strip(e.before), after=e.after and strip(e.after)) for e in old
            ]
            if new != old and all((edit.before or b"") == (edit.after or b"") for edit in new):
                journal.discard(entry.folder)
            elif new != old:
                journal.store_copies(entry, new)


def without(data: bytes, unwanted: Callable[[str], bool]) -> bytes:
    """Return a file without some of its block lines. One with broken markers has no such lines."""
    try:
        block = Block(data, "")
    except BrokenBlock:
        return data
    block.remove(unwanted)
    return block.encode()


def _reverse_lines(edit: Edit, current: bytes | None, entry: Entry, index: int) -> bytes | None:
    name = display(edit.path, entry.root)
    old, new = Block(edit.before or b"", name).lines(), Block(edit.after or b"", name).lines()
    added = [line for line in new if line not in old]
    removed = [line for line in old if line not in new]
    old_rest, new_rest = (without(data or b"", bool).strip() for data in (edit.before, edit.after))
    if not (added or removed) or old_rest != new_rest:
        backup = entry.backup(index, "before")
        earlier = "" if edit.before is None else f" Its earlier content is in {backup}."
        raise LessonbookError(
            f"{name} was edited after change {entry.id}, and undoing that would lose the edit.{earlier} "
            "To undo an older change, name one from `learnings undo --list`."
        )
    block = Block(current or b"", name)
    owners = {line_owner(line) for line in added} - {""}
    for number, line in block.numbered():
        if line_owner(line) in owners and not _among(line, added + old):
            raise LessonbookError(
                f"{name}, line {number}: this rule was edited after change {entry.id}, and undoing that "
                "would lose the edit. Delete the line yourself, then run `learnings undo` again."
            )
    staying = {line_owner(line) for line in block.lines() if not _among(line, added)} - {""}
    for line in removed:
        if line_owner(line) not in staying and not _among(line, block.lines()):
            block.add(line)
    block.remove(lambda line: _among(line, added))
    return block.encode() or (None if current is None or edit.before is None else b"")


def _among(line: str, lines: list[str]) -> bool:
    return any(block.same_rule(line, other) for other in lines)
