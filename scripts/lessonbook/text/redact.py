"""The one door for text: secrets are replaced before anything is cut or stored.

Secrets are found by their shape (`secret_shapes`) and by the name that stands before or near them
(`secret_names`). Both look for cheap literal cues first, so clean text compiles no regular expression.
"""

from __future__ import annotations

from lessonbook.text.secret_names import named_secrets, nearby_secrets
from lessonbook.text.secret_shapes import shaped_secrets
from lessonbook.text.secret_values import MARKER

# Replacing one secret can expose the start of a second that was glued to it.
_MAX_PASSES = 6


def redact(text: str) -> str:
    """Return `text` with each secret replaced by `[REDACTED]`. Redacting the result changes nothing."""
    for _ in range(_MAX_PASSES):
        if len(text) < 6:
            break
        # U+0130 is the only character whose lower case is longer; the finders need equal offsets.
        low = text.replace("\u0130", "I").lower()
        spans = shaped_secrets(text, low) + named_secrets(text, low)
        spans = spans or nearby_secrets(text, low)
        if not spans:
            break
        before, text = text, _replace(text, spans)
        if text == before:
            break
    return text


def _replace(text: str, spans: list[tuple[int, int]]) -> str:
    """Put one marker in place of each run of overlapping spans."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += (text[done:start], MARKER)
        done = max(done, end)
    parts.append(text[done:])
    return "".join(parts)
