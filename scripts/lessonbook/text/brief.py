"""Fitting text into one line of a message. Outside text passes `excerpt` or `redact` first."""

from __future__ import annotations


def one_line(text: str, limit: int | None = None) -> str:
    """The words of a text with single spaces between them, cut with an ellipsis to at most `limit`."""
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    """`1 file`, or `1,200 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
