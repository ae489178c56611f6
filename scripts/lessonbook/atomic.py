"""Writing Lessonbook's own files safely: atomic replacement, and a lock between processes."""

from __future__ import annotations

import errno
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from lessonbook.errors import LessonbookError

WAIT_SECONDS = 30.0
# Our files quote prompts and commands, so they are as private as the database unless a caller says not.
PRIVATE, ORDINARY = 0o600, 0o666
_BUSY = (errno.EAGAIN, errno.EACCES, errno.EDEADLK)


def write_new(path: str, data: bytes | Iterable[bytes], mode: int, sync: bool = True) -> None:
    """Create a file. With `sync` it is on the disk when this returns."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines([data] if isinstance(data, bytes) else data)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def write_bytes(path: str, data: bytes | Iterable[bytes], mode: int = PRIVATE, sync: bool = False) -> None:
    """Create or replace a file, which is whole at every moment. With `sync` it survives a power cut.

    A link at `path` is replaced and never followed: a clone could aim it at any file of the user's.
    """
    folder, name = os.path.split(path)
    os.makedirs(folder or ".", exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        write_new(temporary, data, mode, sync)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if sync:
        sync_folder(folder)


def write_private(path: str, data: bytes) -> None:
    """Write a file that only its owner can read, and that must survive a power cut."""
    write_bytes(path, data, 0o600, sync=True)


def sync_folder(folder: str) -> None:
    """Make a rename survive a power cut."""
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: str, text: str, mode: int = PRIVATE) -> bool:
    """Write UTF-8 unless the file already holds it. Return whether it changed."""
    data = text.encode("utf-8", "replace")
    try:
        status = os.stat(path)
        if status.st_size == len(data) and (os.name == "nt" or not status.st_mode & 0o777 & ~mode):
            with open(path, "rb") as file:
                if file.read() == data:
                    return False
    except OSError:
        pass
    write_bytes(path, data, mode)
    return True


def write_json(path: str, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def sweep(folder: str, before: float) -> None:
    """Remove the temporary files that writers left here when they were killed, up to a moment."""
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if entry.name[0] == "." and entry.name.endswith(".tmp") and entry.stat().st_mtime < before:
                    os.unlink(entry.path)
            except FileNotFoundError:
                continue  # its writer has just finished


if sys.platform == "win32":  # pragma: no cover - the test machines are not Windows
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(path: str, wait: float = WAIT_SECONDS) -> Iterator[None]:
    """Hold the lock named by `path`. The file stays: removing it would let two processes lock two files."""
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _wait_for(descriptor, path, time.monotonic() + wait)
        try:
            yield
        finally:
            _release(descriptor)
    finally:
        os.close(descriptor)


def _wait_for(descriptor: int, path: str, deadline: float) -> None:
    while True:
        try:
            return _take(descriptor)
        except OSError as error:
            if error.errno not in _BUSY:
                raise
        if time.monotonic() >= deadline:
            raise LessonbookError(f"Another Lessonbook command holds {path}. Try again when it has finished.")
        time.sleep(0.02)
