"""Standard streams as UTF-8 bytes, so that the locale cannot change what is read or written."""

from __future__ import annotations

import json
import os
import sys
import time
from typing import TextIO

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import clean, decode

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


def warn(text: str) -> None:
    complain(f"warning: {text}")


def read_stdin(what: str) -> str:
    """All of standard input as text. It refuses to wait on a terminal."""
    if sys.stdin is None or sys.stdin.isatty():
        raise LessonbookError(f"no {what} was given; pass it as an argument or on standard input")
    data = sys.stdin.buffer.read(MAX_STDIN + 1)
    if len(data) > MAX_STDIN:
        raise LessonbookError(f"standard input is larger than {MAX_STDIN // 2**20} MB; split it")
    text, unreadable = decode(data)
    if unreadable:
        warn(f"standard input has {unreadable} byte(s) that are not UTF-8")
    return text


def argument(text: str) -> str:
    """A command-line argument as UTF-8 text, whatever the locale made of its bytes."""
    if text.isascii() or os.name == "nt":
        return text
    try:
        data = os.fsencode(text)
    except UnicodeError:
        return text
    try:
        return data.decode("utf-8")
    except UnicodeError:
        if not any("\udc80" <= character <= "\udcff" for character in text):
            return text
    decoded, unreadable = decode(data)
    if unreadable:
        warn(f"an argument has {unreadable} byte(s) that are not UTF-8")
    return decoded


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
