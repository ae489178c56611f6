"""Read a file that a user named, whatever its encoding, or say plainly why it cannot be read."""

from __future__ import annotations

import codecs
import os
import stat
from collections.abc import Iterator

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode, wide_encoding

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


class Lines:
    """The lines of a file of any size, decoded as by `read_text`, in bounded memory.

    A line of more than `longest` characters may come cut, though never to that length or less, so that the
    caller can tell. `unreadable` counts the bytes that had to be guessed so far.
    """

    def __init__(self, path: str, limit: int, longest: int) -> None:
        self._path, self._limit, self._longest = path, limit, longest
        self.unreadable = 0

    def __iter__(self) -> Iterator[str]:
        held = b""
        for block in self._narrow_blocks():
            held += block
            # A last CR may be half of a CRLF, and waits for the next block.
            end = held.rfind(b"\n") + 1 or held.rstrip(b"\r").rfind(b"\r") + 1
            if end:
                yield from self._decoded(held[:end])[:-1]
            # Four bytes make at least one character.
            held = held[end : end + 4 * self._longest + 4]
        if held:
            yield from self._decoded(held)

    def _decoded(self, data: bytes) -> list[str]:
        text, unreadable = decode(data)
        self.unreadable += unreadable
        return text.split("\n")

    def _narrow_blocks(self) -> Iterator[bytes]:
        """The file's blocks, with UTF-16 and UTF-32 turned into UTF-8 so that a line feed is one byte."""
        blocks = read_blocks(self._path, self._limit)
        first = next(blocks, b"")
        encoding, skip = wide_encoding(first)
        if not encoding:
            yield first
            yield from blocks
            return
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        block = first[skip:]
        while block:
            following = next(blocks, b"")
            text = decoder.decode(block, final=not following)
            self.unreadable += text.count("\ufffd") * 2
            yield text.encode()
            block = following


def unreadable_warning(source: str, count: int) -> str:
    """The warning for `count` unreadable bytes in `source`; "" when there were none."""
    if not count:
        return ""
    amount = "1 byte was" if count == 1 else f"{count:,} bytes were"
    return f"{source}: {amount} unreadable as Unicode and had to be guessed. Save the text as UTF-8."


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
