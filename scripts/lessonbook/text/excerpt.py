"""Bounded, redacted excerpts of outside text."""

from __future__ import annotations

from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

GAP = "\n[...]\n"

# The redactor sees this much beyond each cut, so that a secret which spans the cut is still recognised
# without megabytes of output being scanned. It is longer than a 4096-bit private key.
_MARGIN = 4000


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
