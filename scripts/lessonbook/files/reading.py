"""Read a file that a user named, whatever its encoding, or say plainly why it cannot be read."""

from __future__ import annotations

import os
import stat

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode

MEGABYTE = 1024 * 1024
DEFAULT_LIMIT = 64 * MEGABYTE


def read_bytes(path: str, limit: int = DEFAULT_LIMIT) -> bytes:
    """Return the bytes of the regular file at `path`, which may hold at most `limit` of them."""
    try:
        _check(path, os.stat(path), limit)
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        problem = "is a link to a file that does not exist" if os.path.islink(path) else "does not exist"
        raise LessonbookError(f"{path} {problem}. Check the path.") from None
    except PermissionError:
        raise LessonbookError(
            f"{path} cannot be read: permission denied. Check its mode and owner."
        ) from None
    except OSError as error:
        raise LessonbookError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: str, limit: int = DEFAULT_LIMIT) -> tuple[str, str]:
    """Return the text of the file at `path`, and a warning (else "") if some bytes were unreadable."""
    text, unreadable = decode(read_bytes(path, limit))
    return text, unreadable_warning(path, unreadable)


def unreadable_warning(source: str, count: int) -> str:
    """The warning for `count` unreadable bytes in `source`; "" when there were none."""
    if not count:
        return ""
    amount = "1 byte was" if count == 1 else f"{count:,} bytes were"
    return f"{source}: {amount} unreadable as Unicode and had to be guessed. Save the text as UTF-8."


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
