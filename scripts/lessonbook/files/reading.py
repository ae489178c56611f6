"""Read a file that a user named, or say plainly why it cannot be read."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode, problem

MEGABYTE = 1024 * 1024
DEFAULT_LIMIT = 64 * MEGABYTE


def read_bytes(path: str, limit: int = DEFAULT_LIMIT) -> bytes:
    """Return the bytes of the regular file at `path`, which may hold at most `limit` of them."""
    return b"".join(read_blocks(path, limit))


def read_blocks(path: str, limit: int) -> Iterator[bytes]:
    """Yield the same bytes as `read_bytes`, a megabyte at a time."""
    try:
        _check(path, os.stat(path), limit)
        with open(path, "rb") as file:
            while block := file.read(MEGABYTE):
                yield block
    except FileNotFoundError:
        cause = "is a link to a file that does not exist" if os.path.islink(path) else "does not exist"
        raise LessonbookError(f"{path} {cause}. Check the path.") from None
    except PermissionError:
        raise LessonbookError(
            f"{path} cannot be read: permission denied. Check its mode and owner."
        ) from None
    except OSError as error:
        raise LessonbookError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: str, limit: int = DEFAULT_LIMIT) -> str:
    """Return the text of the file at `path`, which must be UTF-8, UTF-16 or UTF-32."""
    data = read_bytes(path, limit)
    if cause := problem(data):
        raise LessonbookError(f"{path} cannot be read: {cause}.")
    return decode(data)


def without_path(error: LessonbookError, path: str) -> str:
    """The reason why `path` cannot be read, for a report that names the file beside it."""
    message = str(error)
    return f"it{message[len(path) :]}" if message.startswith(f"{path} ") else message


def _check(path: str, status: os.stat_result, limit: int) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise LessonbookError(f"{path} is a folder. Name a file in it.")
    if not stat.S_ISREG(status.st_mode):
        # Opening a pipe waits for a writer, and a device may never end.
        raise LessonbookError(
            f"{path} is a pipe, socket or device. Save its content to a file and name that."
        )
    if status.st_size > limit:
        raise LessonbookError(
            f"{path} is too large: {_size(status.st_size)}, over the limit of {_size(limit)}. Split it."
        )


def _size(count: int) -> str:
    return f"{count / MEGABYTE:,.0f} MB" if count >= 10 * MEGABYTE else f"{count:,} bytes"
