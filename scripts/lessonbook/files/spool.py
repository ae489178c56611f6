"""Writes that the store could not take, kept as one file each until `drain` stores them.

Hooks spool to the user's state folder. A logging command in a sandbox cannot reach that, and hands its
lesson in through the working tree or /tmp. Others can put files there, so each is sealed with its own
inode number, which neither a clone nor an archive can choose.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from typing import Any

from lessonbook import atomic, state
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

FOLDER = ".lessonbook-spool"
_LARGEST = 4 * 2**20
_MOST_AT_ONCE = 200


def add(workspace: Workspace, record: dict[str, object]) -> None:
    """Spool a hook's record, whose text is already redacted."""
    atomic.write_bytes(state.path(workspace, "spool", _new_name()), json.dumps(record).encode(), 0o600)


def waiting(workspace: Workspace) -> list[str]:
    """The files of hooks' records, oldest first."""
    return [path for path in state.listing(state.path(workspace, "spool")) if path.endswith(".json")]


def hand_in(workspace: Workspace, record: dict[str, object]) -> str:
    """Leave a command's redacted record for the next hook. Return its path, or "" if nowhere is writable."""
    for folder in _drop_folders(workspace):
        path = os.path.join(folder, _new_name())
        try:
            os.makedirs(folder, 0o700, exist_ok=True)
            if not _is_ours(folder):
                continue
            if not os.path.lexists(ignore := os.path.join(folder, ".gitignore")):
                state.write(ignore, "*\n")
            with open(f"{path}.part", "x", encoding="ascii") as file:
                json.dump({**record, "seal": _seal(workspace, path, os.fstat(file.fileno()))}, file)
                file.flush()
                os.fsync(file.fileno())
            os.replace(f"{path}.part", path)
        except OSError:
            continue
        return path
    return ""


def handed_in(workspace: Workspace) -> dict[str, Any]:
    """The records that `hand_in` left, by path, oldest first. Any other file is passed over."""
    folders = [folder for folder in _drop_folders(workspace) if _is_ours(folder)]
    paths = [path for folder in folders for path in state.listing(folder) if path.endswith(".json")]
    return {path: record for path in paths[:_MOST_AT_ONCE] if (record := _unseal(workspace, path))}


def tidy(workspace: Workspace) -> None:
    """Remove the folders for handing in, once they are empty."""
    for folder in _drop_folders(workspace):
        ignore = os.path.join(folder, ".gitignore")
        if _is_ours(folder) and state.listing(folder) == [ignore]:
            with suppress(OSError):  # A command is handing something in just now.
                os.unlink(ignore)
                os.rmdir(folder)


def _drop_folders(workspace: Workspace) -> list[str]:
    # Not TMPDIR, which a sandbox sets differently for its commands and for hooks.
    folders = [os.path.join(workspace.root, FOLDER), f"/tmp/lessonbook-spool-{digest(workspace.project)}"]
    return folders[::-1] if workspace.is_outside else folders


def _is_ours(folder: str) -> bool:
    if not os.path.isdir(folder) or os.path.islink(folder):
        return False
    return not hasattr(os, "getuid") or os.stat(folder).st_uid == os.getuid()


def _unseal(workspace: Workspace, path: str) -> Any:
    """Return the record in a file that `hand_in` wrote, or None for any other file."""
    try:
        status = os.lstat(path)
        if os.path.islink(path) or not os.path.isfile(path) or status.st_size > _LARGEST:
            return None
        record = json.loads(state.read(path))
    except (OSError, ValueError, RecursionError):
        return None
    is_sealed = isinstance(record, dict) and record.get("seal") == _seal(workspace, path, status)
    return record if is_sealed else None


def _seal(workspace: Workspace, path: str, status: os.stat_result) -> str:
    return digest(workspace.project, os.path.basename(path), str(status.st_ino))


def _new_name() -> str:
    return f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
