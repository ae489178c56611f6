"""Stored text in a Markdown view, where it must stay text."""

from __future__ import annotations


def literal(text: str, limit: int) -> str:
    """Return the text as one code span, in which no reader makes HTML, a link or a table cell of it."""
    line = " ".join(text.split()).replace("`", "'").replace("|", "¦").replace("<", "‹")
    return f"`{line if len(line) <= limit else line[: limit - 1] + '…'}`" if line else ""
