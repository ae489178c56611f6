"""The guarded writer, which makes every change to a user's file.

Plan a `Change` from what `change.read` returned, show its diff, and pass it to `apply` once it is
approved. Either every file changes and the journal can undo it, or every file stays as it was.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from lessonbook.atomic import locked
from lessonbook.errors import LessonbookError
from lessonbook.files import disk, journal
from lessonbook.files.change import MAX_FILE_BYTES, Change, Edit, check_encoding, read
from lessonbook.files.journal import Entry
from lessonbook.workspace import Workspace

_ATTEMPTS = 3
_Result = TypeVar("_Result")


class FileChanged(LessonbookError):
    """A file no longer holds what the change was planned on. Planning it again may succeed."""


class VerificationFailed(LessonbookError):
    """The caller's check rejected the written files, and they were put back."""


def apply(
    workspace: Workspace,
    change: Change,
    *,
    verify: Callable[[Entry], str | None] | None = None,
    keep: bool = True,
) -> Entry | None:
    """Make the change and return its journal entry, or None if there was nothing to change.

    `verify` runs with the new files in place and returns what is wrong with them, or None. It must not
    call the writer. With `keep=False` no backup outlives the write, and the change cannot be undone.
    """
    if all(edit.before == edit.after for edit in change.edits):
        return None
    with exclusive(workspace):
        return write(workspace, change, verify=verify, keep=keep)


def retrying(plan_and_apply: Callable[[], _Result]) -> _Result:
    """Call it, and again if somebody saved one of its files in the meantime."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(FileChanged):
            return plan_and_apply()
    return plan_and_apply()


def recover(workspace: Workspace) -> None:
    """Put back whatever a killed process left half done. Every write does this first."""
    if any(entry.state == journal.PREPARED or not entry.keep for entry in journal.scan(workspace)[0]):
        with exclusive(workspace):
            pass


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """Hold the writer's lock, with the files and the journal recovered from any kill."""
    try:
        journal.create_directory(workspace)
        with locked(workspace.path("backups", "changes", "lock")):
            _recover_all(workspace)
            yield
    except OSError as error:
        where = error.filename2 or error.filename or workspace.root  # of a rename, the target
        raise LessonbookError(f"Cannot write {where}: {error.strerror}. Fix that, then try again.") from error


def write(
    workspace: Workspace,
    change: Change,
    *,
    verify: Callable[[Entry], str | None] | None = None,
    keep: bool = True,
    undoes: str | None = None,
) -> Entry:
    """`apply`, for a caller that is already inside `exclusive`."""
    edits = _checked(change.edits)
    for edit in () if undoes else edits:
        check_encoding(edit)
    entry = journal.prepare(workspace, replace(change, edits=edits), keep=keep, undoes=undoes)
    try:
        _put(edits)
        problem = verify(entry) if verify else None
        if problem:
            raise VerificationFailed(f"{problem.rstrip('.')}. The change was taken back.")
        entry.state = journal.APPLIED
        journal.save(entry)
    except BaseException as error:
        # A check may itself have touched the files (a formatter), and that goes back too.
        _roll_back(entry, edits, force=isinstance(error, VerificationFailed))
        raise
    _finish(workspace, entry)
    journal.prune(workspace)
    if workspace.on_rollback is not None:
        workspace.on_rollback.append(lambda: _revoke(workspace, entry, edits))
    return entry


def _revoke(workspace: Workspace, entry: Entry, edits: list[Edit]) -> None:
    """Take a finished change back, because the store's transaction that it was part of has failed."""
    try:
        _roll_back(entry, edits)
        _mark_undone(workspace, entry, journal.APPLIED)
    except (OSError, LessonbookError) as error:
        names = ", ".join(edit.path for edit in edits)
        raise LessonbookError(
            f"The store could not record the change to {names}, nor could all of it be taken back ({error})."
            " Free some space, then run the command again."
        ) from error


def _checked(edits: list[Edit]) -> list[Edit]:
    """Aim each edit at the file behind any links, which is what keeps the links, and refuse early."""
    real = [replace(edit, path=os.path.realpath(edit.path)) for edit in edits if edit.before != edit.after]
    files: dict[object, Edit] = {}
    for edit in real:
        status = os.stat(edit.path) if disk.is_hard_linked(edit.path) else None
        first = files.setdefault((status.st_dev, status.st_ino) if status else edit.path, edit)
        if first is not edit and (first.path == edit.path or first.after != edit.after):
            raise LessonbookError(f"{edit.path} is named twice in one change, perhaps through a link.")
        if len(edit.after or b"") > MAX_FILE_BYTES:
            raise LessonbookError(
                f"{edit.path} would pass {MAX_FILE_BYTES:,} bytes, the most that is edited."
            )
        _expect(edit.path, edit.before)
        disk.check_writable(edit.path)
    return list(files.values())


def _expect(path: str, data: bytes | None) -> None:
    if read(path) != data:
        raise FileChanged(
            f"{path} was changed by something else just now, and that edit was kept. Try again."
        )


def _put(edits: list[Edit]) -> None:
    # Everything is staged before anything moves, so a full disk stops the change before it shows.
    for edit in edits:
        if edit.after is not None:
            try:
                os.makedirs(os.path.dirname(edit.path), exist_ok=True)
                disk.stage(edit.path, edit.after, edit.mode)
            except OSError as error:
                raise OSError(error.errno, error.strerror, edit.path) from error
    for edit in edits:
        _expect(edit.path, edit.before)  # editors do not take our lock, so look again at the last moment
        disk.publish(edit.path, delete=edit.after is None)


def _roll_back(entry: Entry, edits: list[Edit], *, force: bool = False) -> None:
    """Return each file to what it was, unless somebody else has edited what we wrote."""
    stuck = False
    for edit, record in zip(edits, entry.files):
        staged = read(disk.staged_path(edit.path))
        unpublished = staged is not None and staged == edit.after
        disk.remove(disk.staged_path(edit.path))
        current = read(edit.path)
        in_place = disk.is_hard_linked(edit.path)
        if current == edit.before or (unpublished and not in_place):
            continue
        is_torn = in_place and disk.is_half_overwritten(current, edit.before, edit.after)
        if current == edit.after or force or is_torn:
            _put_back(edit, current, record.mode)
        else:
            stuck = True
    disk.remove_empty_folders([entry.resolve(folder) for folder in entry.created_folders])
    if stuck and entry.keep:
        entry.state = journal.INTERRUPTED
        journal.save(entry)
    else:
        journal.discard(entry.folder)


def _put_back(edit: Edit, current: bytes | None, mode: int | None) -> None:
    try:
        _put([Edit(edit.path, current, edit.before, mode)])
    except OSError:
        if current is None or edit.before is None:
            raise
        disk.remove(disk.staged_path(edit.path))
        disk.overwrite(edit.path, edit.before)  # The disk has no room for a second file.


def _mark_undone(workspace: Workspace, entry: Entry, state: str) -> None:
    """Set the state of the change that this one undoes, if there is one."""
    for undone in journal.scan(workspace)[0] if entry.undoes else ():
        if undone.id == entry.undoes:
            disk.remove_empty_folders([undone.resolve(folder) for folder in undone.created_folders])
            undone.state = state
            journal.save(undone)


def _finish(workspace: Workspace, entry: Entry) -> None:
    """Do what follows a change once it stands. Safe to repeat after a kill."""
    _mark_undone(workspace, entry, journal.UNDONE)
    if not entry.keep:
        journal.discard(entry.folder)


def _recover_all(workspace: Workspace) -> None:
    entries, unusable = journal.scan(workspace)
    for folder in unusable:
        if not os.path.lexists(os.path.join(folder, "manifest.json")):
            journal.discard(folder)  # killed while backing up, before any file was touched
    for entry in entries:
        if entry.state == journal.PREPARED:
            try:
                _roll_back(entry, journal.edits(entry))
            except LessonbookError:
                # One damaged entry must not block every later change; history shows it as interrupted.
                entry.state = journal.INTERRUPTED
                journal.save(entry)
        elif not entry.keep:
            _finish(workspace, entry)
