"""Transcripts with one JSON row on each line, streamed in blocks of whole lines."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from typing import BinaryIO

from lessonbook.hosts import zstd
from lessonbook.hosts.rows import Row, ShapeError, embedded, scan
from lessonbook.hosts.source import MAX_ROW_BYTES, TOO_LONG, Batch, Reading, Source
from lessonbook.text.decode import plain
from lessonbook.text.digest import digest

BLOCK_BYTES = 2**20

# A block is parsed in pieces that stay in the processor's cache.
_PIECE_BYTES = 2**16
_CHECKED_BYTES = 1024


class Lines(Source):
    """A JSONL file. Its place is a byte offset, the line ends before it, and a hash of the bytes there."""

    def holds(self, place: Row) -> bool:
        with zstd.opened(self.path) as file:
            return bool(_check(file, place["offset"]) == place["check"])

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        offset, passed = (place["offset"], place["lines"]) if place else (0, 0)
        with zstd.opened(self.path) as file:
            for lines, end, last in _pieces(file, offset, min(_PIECE_BYTES, BLOCK_BYTES)):
                if lines is None:
                    passed += 1
                    reading.bad(passed, TOO_LONG)
                elif lines:
                    _feed(reading, lines, passed)
                    passed += len(lines) - (not lines[-1].endswith(b"\n"))
                    lines.clear()
                if last or end - offset >= BLOCK_BYTES:
                    offset = end
                    yield reading.batch({"offset": end, "lines": passed, "check": _check(file, end)}, last)


def head(path: str) -> Iterator[object]:
    """Yield a file's first rows, by which its format is told. None stands for a line that is not JSON."""
    with zstd.opened(path) as file:
        for lines, _, _ in _pieces(file, 0, 8192):
            for line in lines or ():
                if line.strip():
                    yield embedded(plain(line.decode("utf-8", "replace")))


def numbered(path: str) -> Iterator[tuple[int, bytes | None]]:
    """Yield each whole line as UTF-8 with its number, from 1. None stands for a line past the limit."""
    number = 0
    with zstd.opened(path) as file:
        for lines, _, _ in _pieces(file, 0, _PIECE_BYTES):
            for line in (None,) if lines is None else lines:
                number += 1
                yield number, line and line.removesuffix(b"\n")


def _feed(reading: Reading, lines: list[bytes], passed: int) -> None:
    """Hand over each line. This loop is much of an audit's time, so only odd lines take the careful way."""
    read = reading.reader.read
    for number, data in enumerate(lines, passed + 1):
        try:
            text = data.decode()
            row, end = scan(text, 0)
        except (ValueError, StopIteration, RecursionError):
            row = None
        if type(row) is dict and text[end:] in ("\n", "\r\n"):
            try:
                read(row, number)
            except ShapeError as error:
                reading.misshapen(number, error)
        else:
            reading.raw(data, number)


def _pieces(file: BinaryIO, offset: int, size: int) -> Iterator[tuple[list[bytes] | None, int, bool]]:
    """Yield (UTF-8 lines, the offset after them, whether that is the end). None is a line past the limit.

    Each line has its line end, except a final row that is complete without one.
    """
    encoding = _encoding(file)
    newline = "\n".encode(encoding)
    last = False
    while not last:
        length, rest = _measure(file, offset, size, newline)
        last = rest is not None
        if length > MAX_ROW_BYTES + size:
            offset += length
            yield None, offset, last
            continue
        file.seek(offset)
        lines = io.BytesIO(_as_utf8(file.read(length), encoding)).readlines()
        offset += length
        if rest and rest <= MAX_ROW_BYTES:
            unended = _as_utf8(file.read(rest), encoding)
            if not _half_written(unended):
                lines.append(unended)
                offset += rest
            del unended
        yield lines, offset, last


def _measure(file: BinaryIO, offset: int, size: int, newline: bytes) -> tuple[int, int | None]:
    """Return the length of the next run of whole lines and, if the file ends there, of what is left."""
    file.seek(offset)
    passed = 0
    while True:
        block = file.read(size)
        # A line that outran the first block makes a run of its own.
        end = _line_end(block, newline, first=passed > 0)
        if end and (passed or len(block) == size):
            return passed + end, None
        if len(block) < size:
            return end, passed + len(block) - end
        passed += size


def _line_end(block: bytes, newline: bytes, first: bool) -> int:
    """Return the offset after the block's first or last line end, or 0."""
    found = block.find(newline) if first else block.rfind(newline)
    # In UTF-16 the same bytes can also lie across two characters.
    while found > 0 and found % len(newline):
        found = block.find(newline, found + 1) if first else block.rfind(newline, 0, found + len(newline) - 1)
    return found + len(newline) if found >= 0 else 0


def _half_written(data: bytes) -> bool:
    text = plain(data.decode("utf-8", "replace")).lstrip()
    return not text or (text.startswith("{") and embedded(text) is None)


def _as_utf8(data: bytes, encoding: str) -> bytes:
    return data if encoding == "utf-8" else data.decode(encoding, "replace").encode()


def _encoding(file: BinaryIO) -> str:
    file.seek(0)
    start = file.read(4)
    encoding = json.detect_encoding(start).removesuffix("-sig")
    # Reading resumes in the middle of the file, where no mark says the byte order.
    return (
        f"{encoding}-{'le' if start[0] == 0xFF else 'be'}" if encoding in ("utf-16", "utf-32") else encoding
    )


def _check(file: BinaryIO, offset: int) -> str:
    """Hash the file's first bytes and those before an offset, which a rewrite moves or changes."""
    size = min(offset, _CHECKED_BYTES)
    file.seek(0)
    first = file.read(size)
    file.seek(offset - size)
    return digest(first.decode("latin-1"), file.read(size).decode("latin-1"))
