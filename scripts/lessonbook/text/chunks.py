"""Cutting long text into pieces at the boundaries that its kind has."""

from __future__ import annotations

import re
from collections.abc import Iterator

MAX_CHARACTERS = 12_000  # about 3,000 tokens

BOUNDARIES = {"chat": r"(?m)^(?=## )", "email": r"(?m)^---[ \t]*\n(?=\s*From:)", "document": ""}


def split(text: str, kind: str) -> list[str]:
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
