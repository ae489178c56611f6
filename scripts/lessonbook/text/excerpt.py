"""Cutting text to size: redacted excerpts, one-line forms for messages, and chunks of documents."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

GAP = "\n[...]\n"

# The redactor sees this much beyond each cut, so that a secret which spans the cut is still recognised
# without megabytes of output being scanned. It is longer than a 4096-bit private key.
_MARGIN = 4000

MAX_CHARACTERS = 12_000  # about 3,000 tokens

BOUNDARIES = {"chat": r"(?m)^(?=## )", "email": r"(?m)^---[ \t]*\n(?=\s*From:)", "document": ""}


def one_line(text: str, limit: int | None = None) -> str:
    """The words of a text with single spaces between them, cut with an ellipsis to at most `limit`."""
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    """`1 file`, or `1,200 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def excerpt(text: str, head: int, tail: int) -> str:
    """Return the text redacted and then cut to its first `head` and last `tail` characters."""
    if not text:
        return ""
    if len(text) <= head + tail + 2 * _MARGIN:
        start = end = redact(clean(text))
        if len(start) <= head + tail + len(GAP):
            return start
    else:
        start = redact(clean(text[: head + _MARGIN])) if head else ""
        end = redact(clean(text[-tail - _MARGIN :])) if tail else ""
    return GAP.join(filter(None, (start[:head], end[-tail:] if tail else "")))


def split_chunks(text: str, kind: str) -> list[str]:
    """A chat gives a piece for each `## ` turn, and email one for each message; paragraphs are packed."""
    sections = re.split(BOUNDARIES[kind], text) if BOUNDARIES[kind] else [text]
    return [piece.strip() for section in sections for piece in _fit(section) if piece.strip()]


def _fit(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_CHARACTERS:
        limit = start + MAX_CHARACTERS
        cuts = (text.rfind(gap, start + MAX_CHARACTERS // 4, limit) for gap in ("\n\n", "\n", " "))
        end = next((cut for cut in cuts if cut > 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]
