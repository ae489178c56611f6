"""Standard streams as UTF-8 bytes, so that the locale cannot change what is read or written."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Sequence
from typing import TextIO

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import clean, decode, problem

MAX_STDIN = 64 * 1024 * 1024


def _write(stream: TextIO, text: str) -> None:
    stream.buffer.write(text.encode("utf-8", "replace"))
    stream.buffer.flush()


def write(text: str) -> None:
    """Write to standard output exactly this, for output that is streamed."""
    _write(sys.stdout, text)


def say(text: str) -> None:
    """Print a line. Control characters in stored text never reach the terminal."""
    write(clean(text) + "\n")


def say_json(value: object) -> None:
    write(json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def complain(text: str) -> None:
    _write(sys.stderr, clean(text) + "\n")


def labelled(label: str, *texts: object) -> None:
    """A line on standard error for each text."""
    for text in texts:
        complain(f"{label}: {text}")


def warn(*texts: object) -> None:
    labelled("warning", *texts)


def error(*texts: object) -> None:
    labelled("error", *texts)


def limited(items: Sequence[object], most: int, more: str = "and {:,} more") -> list[str]:
    """The first `most` items as lines, and then `more` with the number left out. 0 is no limit."""
    lines = [str(item) for item in items[: most or None]]
    return [*lines, more.format(len(items) - most)] if len(lines) < len(items) else lines


def read_stdin_bytes(what: str) -> bytes:
    """All of standard input. It refuses to wait on a terminal."""
    if sys.stdin is None or sys.stdin.isatty():
        raise LessonbookError(f"no {what} was given; pass it as an argument or on standard input")
    data = sys.stdin.buffer.read(MAX_STDIN + 1)
    if len(data) > MAX_STDIN:
        raise LessonbookError(f"standard input is larger than {MAX_STDIN // 2**20} MB; split it")
    return data


def read_stdin(what: str) -> str:
    """Standard input as text. It is often a program's output, so stray bytes get only a warning."""
    data = read_stdin_bytes(what)
    if cause := problem(data):
        warn(f"standard input: {cause}")
    return decode(data)


def argument(text: str) -> str:
    """A command-line argument without the surrogates that stand for bytes that the locale could not read."""
    data = text.encode("utf-8", "surrogateescape")
    if problem(data):
        warn("an argument has bytes that are not UTF-8")
    return data.decode("utf-8", "replace")


def words_or_stdin(words: list[str], what: str) -> str:
    """The text of a command that `parse_with_text` read. No words, or "-", mean standard input."""
    return read_stdin(what) if words in ([], ["-"]) else argument(" ".join(words))


class Progress:
    """One line that is rewritten on a terminal, and nothing anywhere else. Use it with `with`."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._active = sys.stderr.isatty()
        self._due = time.monotonic() + 0.25
        self._width = 0

    def __call__(self, done: int, total: int = 0) -> None:
        if self._active and time.monotonic() >= self._due:
            self._due = time.monotonic() + 0.1
            line = f"{self._label}: {done:,}" + (f" of {total:,}" if total else "")
            _write(sys.stderr, "\r" + line.ljust(self._width))
            self._width = len(line)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            _write(sys.stderr, "\r" + " " * self._width + "\r")
