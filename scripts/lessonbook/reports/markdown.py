"""Stored text in a Markdown view, where it must stay text."""

from __future__ import annotations

from lessonbook.text.brief import one_line


def literal(text: str, limit: int) -> str:
    """Return the text as one code span, in which no reader makes HTML, a link or a table cell of it."""
    line = one_line(text, limit).replace("`", "'").replace("|", "¦").replace("<", "‹")
    return f"`{line}`" if line else ""
