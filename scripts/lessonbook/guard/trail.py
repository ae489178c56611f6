"""The trail: one redacted JSON line for each preflight and decision."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from io import FileIO

from lessonbook import clock
from lessonbook.guard import state
from lessonbook.workspace import Workspace

NAME = "trail.jsonl"
ROTATE_BYTES = 4 * 1024 * 1024
KEPT_ROTATIONS = 4
_LONGEST_TEXT = 300
_LONGEST_LIST = 20


def append(workspace: Workspace, record: str, session: str, **fields: object) -> None:
    """Add a receipt. One write to a file in append mode is whole, so writers need no lock."""
    receipt = {
        "record": record,
        "receipt_id": "rcpt_" + os.urandom(6).hex(),
        "created_at": clock.iso(clock.now()),
        **{name: _redacted(value) for name, value in {"session": session, **fields}.items()},
    }
    line = json.dumps(receipt, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
    path = os.path.join(state.make_folder(workspace), NAME)
    with _open(path) as file:
        if not _needs_rotation(file.fileno()):
            file.write(line)
            return
    _rotate(workspace, path)  # only now, since Windows does not rename an open file
    with _open(path) as file:
        file.write(line)


def files(workspace: Workspace) -> list[str]:
    """The trail's files, oldest first."""
    names = (
        name for name in state.names(workspace, "") if name.startswith("trail") and name.endswith(".jsonl")
    )
    return [state.folder(workspace, name) for name in sorted(names)]


def receipts(workspace: Workspace) -> Iterator[dict[str, object]]:
    """Every receipt, oldest first. A line that a full disk cut short is passed over."""
    for path in files(workspace):
        with open(path, "rb") as file:
            for line in file:
                try:
                    receipt = json.loads(line)
                except ValueError:
                    continue
                if isinstance(receipt, dict):
                    yield receipt


def _redacted(value: object) -> object:
    if isinstance(value, str):
        from lessonbook.text.excerpt import excerpt

        return excerpt(value, _LONGEST_TEXT, 0)
    if isinstance(value, (list, tuple)):
        return [_redacted(item) for item in value[:_LONGEST_LIST]]
    return value


def _open(path: str) -> FileIO:
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | state.NO_FOLLOW | getattr(os, "O_BINARY", 0)
    return open(os.open(path, flags, 0o600), "r+b", buffering=0)


def _needs_rotation(descriptor: int) -> bool:
    """Whether the file is full, or ends in a torn line that would spoil the next one."""
    size = os.fstat(descriptor).st_size
    if not size or size >= ROTATE_BYTES:
        return bool(size)
    os.lseek(descriptor, size - 1, os.SEEK_SET)
    return os.read(descriptor, 1) != b"\n"


def _rotate(workspace: Workspace, path: str) -> None:
    # Each rotation has a name of its own and the limit counts bytes, so two at once lose nothing.
    try:
        os.rename(path, state.folder(workspace, f"trail-{time.time_ns():020d}-{os.getpid()}.jsonl"))
        total = 0
        for older in reversed(files(workspace)):
            if total >= ROTATE_BYTES * KEPT_ROTATIONS:
                os.unlink(older)
            else:
                total += os.path.getsize(older)
    except (FileNotFoundError, PermissionError):
        pass  # another writer got there first, or on Windows has the file open
