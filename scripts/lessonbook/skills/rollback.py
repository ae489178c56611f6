"""Putting every file of a change back, byte for byte, from its manifest."""

from __future__ import annotations

import os
from collections.abc import Callable

from lessonbook.errors import LessonbookError
from lessonbook.files import journal, undo, writer
from lessonbook.files.change import Change, Edit, read
from lessonbook.files.journal import Entry
from lessonbook.workspace import Workspace, locate


class Refused(LessonbookError):
    """`reason` names the refusal in JSON."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def load(manifest: str) -> Entry:
    """The change in a manifest.json, or in the folder that holds one."""
    path = os.path.realpath(os.path.expanduser(manifest))
    path = os.path.join(path, "manifest.json") if os.path.isdir(path) else path
    if not os.path.isfile(path):
        raise Refused(
            "manifest-not-found", f"{path} does not exist. `learnings undo --list` shows the changes"
        )
    try:
        entry = journal.load(os.path.dirname(path))
        if entry.manifest != path or not entry.files or not isinstance(entry.notes, dict):
            raise ValueError("it is not a change's manifest.json")
    except journal.UNUSABLE as error:
        raise Refused(
            "manifest-not-readable", f"{path} is damaged, or is not a manifest of yours ({error})"
        ) from None
    return entry


def workspace_of(entry: Entry, learning_root: str | None = None) -> Workspace:
    """The workspace that made a change, wherever the command is run now."""
    changes = os.path.dirname(entry.folder)
    around = os.path.dirname(os.path.dirname(changes))
    is_journal = journal.directory(Workspace(entry.root, around)) == changes
    return locate(entry.root, around if is_journal else learning_root)


def backups(entry: Entry) -> list[Edit]:
    try:
        return journal.edits(entry)
    except LessonbookError as error:
        raise Refused("backup-not-found", str(error)) from None


def plan(entry: Entry, force: bool = False, banned: Callable[[str], bool] | None = None) -> Change:
    """The opposite of a change. Block lines that `banned` picks are never brought back."""
    edits = []
    for edit in backups(entry):
        current = read(edit.path)
        if current not in (edit.after, edit.before) and not force:
            raise Refused(
                "target-changed",
                f"{edit.path} was edited after change {entry.id}. --force restores it all the same;"
                f" `learnings undo {entry.id}` takes out added lessons and keeps later edits",
            )
        restored = undo.without(edit.before, banned) if edit.before and banned else edit.before
        edits.append(Edit(edit.path, current, restored, edit.mode))
    return Change("rollback", f"Rolled back: {entry.summary}", edits)


def roll_back(
    workspace: Workspace, entry: Entry, force: bool = False, banned: Callable[[str], bool] | None = None
) -> tuple[Change, Entry | None]:
    """Restore the files. Return what was done, and the backup of any later edit that `force` overwrote."""
    with writer.exclusive(workspace):
        change = plan(entry, force, banned)
        overwrites = any(
            now.before not in (then.before, then.after, None)
            for now, then in zip(change.edits, backups(entry))
        )
        written = writer.write(workspace, change, keep=overwrites, undoes=entry.id)
    return change, written if overwrites else None
