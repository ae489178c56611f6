"""The small files that hooks keep outside the store, which may be locked, damaged or read-only.

They are in the user's own state folder, so nothing in them can have arrived with a clone.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from io import FileIO
from typing import Any, NamedTuple

from lessonbook import paths
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

_BINARY = getattr(os, "O_BINARY", 0)
NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)

# The folder that says what each unfinished `forget` must still erase.
FORGETTING = "forgetting"
# The guard's part of a session's state.
GUARD = "guard"

# Some hosts never report the end of a session, and some calls come without a session ID.
_KEPT_SECONDS = 60 * 86_400
_NAMELESS_SECONDS = 3_600


def path(workspace: "Workspace | None", *parts: str) -> str:
    """A path in a workspace's state, or with None in the state that belongs to no workspace."""
    return paths.state(workspace.project if workspace else "", *parts)


def write(file: str, text: str, flags: int = os.O_TRUNC) -> None:
    """Write in one call, so that parallel hooks never tear a line, and without waiting for the disk."""
    flags |= os.O_WRONLY | os.O_CREAT | _BINARY
    try:
        descriptor = os.open(file, flags, 0o600)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(file), 0o700, exist_ok=True)
        descriptor = os.open(file, flags, 0o600)
    try:
        os.write(descriptor, text.encode("utf-8", "replace"))
    finally:
        os.close(descriptor)


def read_bytes(file: str) -> bytes:
    """The file's content; empty if it cannot be read."""
    try:
        with open(file, "rb", buffering=0) as opened:
            return opened.read()
    except OSError:
        return b""


def read(file: str) -> str:
    return read_bytes(file).decode("utf-8", "replace")


def listing(folder: str) -> list[str]:
    """The paths in a folder, in order; none if it cannot be read."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def remove(file: str) -> None:
    """Remove a file if that can be done: a command in a sandbox sees this folder as read-only."""
    with contextlib.suppress(OSError):
        os.unlink(file)


class SessionState:
    """What hooks remember about one session: named marks, each a small file, so that none needs a lock.

    Each user of this class names its own `part`. A mark's text must have passed the redactor.
    `key` stands for the session's ID in file names.
    """

    def __init__(self, workspace: Workspace, id: str, part: str) -> None:
        self.workspace, self.id, self.key = workspace, id, digest(workspace.key, id)
        self._folder = path(workspace, "sessions", self.key, part)

    def mark(self, name: str, text: str = "") -> bool:
        """Set a mark unless it is set. Of several processes, exactly one gets True."""
        try:
            write(self._file(name), text, os.O_EXCL)
        except FileExistsError:
            if not os.path.isdir(self._folder):
                raise
            return False
        return True

    def set(self, name: str, text: str) -> None:
        write(self._file(name), text)

    def read(self, name: str) -> "str | None":
        """A mark's text, or None if it is not set."""
        file = self._file(name)
        return read(file) if os.path.isfile(file) else None

    def append(self, name: str, *lines: str) -> None:
        """Add lines to a mark that is a list."""
        write(self._file(name), "".join(f"{line}\n" for line in lines), os.O_APPEND)

    def lines(self, name: str) -> list[str]:
        """What was appended to a mark, oldest first."""
        return read(self._file(name)).split("\n")[:-1]

    def tail(self, name: str, size: int) -> str:
        """The last `size` bytes of a mark. Raises OSError if it is not set."""
        with open(self._file(name), "rb", buffering=0) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
            return file.read().decode("utf-8", "replace")

    def clear(self, name: str) -> None:
        remove(self._file(name))

    def is_empty(self) -> bool:
        return not listing(self._folder)

    def clear_all(self) -> int:
        """Remove this part's marks, and return how many there were."""
        files = listing(self._folder)
        for file in files:
            remove(file)
        return len(files)

    def _file(self, name: str) -> str:
        file = os.path.join(self._folder, name)
        if not self.id and _age(file) > _NAMELESS_SECONDS:
            remove(file)
        return file


def switch_off(session: str) -> None:
    """Note that nothing may be learned from a session. This is never pruned, as its transcript may stay."""
    write(path(None, "off", digest(session)), "")


def is_switched_off(session: str) -> bool:
    return os.path.exists(path(None, "off", digest(session)))


def prune_sessions(workspace: Workspace) -> None:
    """Remove the state of sessions that are too old to be resumed."""
    for session in listing(path(workspace, "sessions")):
        if _age(session) < _KEPT_SECONDS:
            continue
        parts = listing(session)
        files = [file for part in parts for file in listing(part)]
        if all(_age(file) > _KEPT_SECONDS for file in files):
            for file in (*files, session):  # The first release kept a session in one file.
                remove(file)
            with contextlib.suppress(OSError):
                for folder in (*parts, session):
                    os.rmdir(folder)


def _age(file: str) -> float:
    # The file system stamps files with the real time, whatever `clock` is told.
    try:
        return time.time() - os.lstat(file).st_mtime
    except OSError:
        return 0.0


class Log(NamedTuple):
    """JSON lines in FOLDER/NAME.jsonl, which is rotated at `size` bytes. About `kept` full files stay."""

    folder: str
    name: str
    size: int
    kept: int

    def append(self, record: object) -> None:
        """One write to a file in append mode is whole, so writers need no lock."""
        line = json.dumps(record, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
        os.makedirs(self.folder, 0o700, exist_ok=True)
        current = os.path.join(self.folder, f"{self.name}.jsonl")
        with _open_log(current) as file:
            if not self._needs_rotation(file):
                file.write(line)
                return
        self._rotate(current)  # only now, since Windows does not rename an open file
        with _open_log(current) as file:
            file.write(line)

    def files(self) -> list[str]:
        """The log's files, oldest first."""
        start = os.path.join(self.folder, self.name)
        return [file for file in listing(self.folder) if file.startswith(start) and file.endswith(".jsonl")]

    def records(self) -> Iterator[Any]:
        """Every record, oldest first. A line that a full disk cut short is passed over."""
        for file in self.files():
            for line in read(file).split("\n"):
                with contextlib.suppress(ValueError):
                    yield json.loads(line)

    def _needs_rotation(self, file: FileIO) -> bool:
        """Whether the file is full, or ends in a torn line that would spoil the next one."""
        size = file.seek(0, os.SEEK_END)
        if not size or size >= self.size:
            return bool(size)
        file.seek(size - 1)
        return file.read(1) != b"\n"

    def _rotate(self, current: str) -> None:
        # Each rotation has a name of its own and the limit counts bytes, so two at once lose nothing.
        rotated = os.path.join(self.folder, f"{self.name}-{time.time_ns():020d}-{os.getpid()}.jsonl")
        # Another writer may get there first, or on Windows have the file open.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.rename(current, rotated)
            total = 0
            for older in reversed(self.files()):
                if total >= self.size * self.kept:
                    os.unlink(older)
                else:
                    total += os.path.getsize(older)


def _open_log(file: str) -> FileIO:
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | NO_FOLLOW | _BINARY
    return open(os.open(file, flags, 0o600), "r+b", buffering=0)
