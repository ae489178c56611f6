"""Spotting text that will mean nothing tomorrow."""

from __future__ import annotations

import re

# A word that must be present, the pattern to try when it is, and what to call a match.
_KINDS = (
    ("pid", r"\bpid\b[\s:=#]*\d+", "a process number"),
    ("session", r"\bsession[\s_-]?id\b[\s:=\"']*(?=[\w-]*\d)[a-z0-9][\w-]{7,}", "a session ID"),
    ("/tmp/", r"(?<![\w.~/-])/tmp/[\w.-]+", "a temporary path"),
    (
        "current",
        r"\bcurrent\s+(?:timestamp|time|pid|session|dir|path)\b(?![ -]?zone)",
        "a value of the moment",
    ),
    (":", r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d:\d\d", "a time to the second"),
)


def find(text: str) -> str:
    """Describe the first volatile thing in the text; empty when there is none."""
    folded = text.lower()
    for word, pattern, name in _KINDS:
        if word in folded and (match := re.search(pattern, folded)):
            return f"{name} ({match[0]})"
    return ""
