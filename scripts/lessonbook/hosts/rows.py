"""Values out of a host's JSON, in which any field may be missing or of another type."""

from __future__ import annotations

import json
import re
from datetime import datetime
from typing import Any

Row = dict[str, Any]

# Not strict: a raw tab or NUL inside a string is no reason to lose the row.
_DECODER = json.JSONDecoder(strict=False)
parse_prefix = _DECODER.raw_decode
# The same without its wrapper: it raises StopIteration where no value starts.
scan = _DECODER.scan_once  # type: ignore[attr-defined]

_YEAR_3000 = 32503680000


class ShapeError(Exception):
    """A row is valid JSON and part of the conversation, but not in the form that its host used to write."""


def string(value: object) -> str:
    """Return the value if it is a string, else ""."""
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Row:
    """Return the value if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    """Return the value if it is a list, else an empty one."""
    return value if isinstance(value, list) else []


def objects(value: object) -> list[Row]:
    """Return the objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def embedded(value: object) -> Any:
    """Return the JSON that a string starts with, whatever follows it, or None. Other values pass through."""
    if not isinstance(value, str):
        return value
    try:
        return parse_prefix(value.lstrip())[0]
    except (ValueError, RecursionError):
        return None


def json_values(text: str) -> list[object]:
    """Return the JSON values that make up the whole text, or raise ValueError."""
    values, end = [], 0
    while found := re.compile(r"\S").search(text, end):
        value, end = parse_prefix(text, found.start())
        values.append(value)
    return values


def text_of(content: object) -> str:
    """Return the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n\n".join(filter(None, (string(block.get("text")) for block in objects(content))))


def between(text: str, opening: str, closing: str) -> str:
    """Return the text from the first `opening` to the next `closing`."""
    return text.partition(opening)[2].partition(closing)[0].strip()


def exit_code(value: object) -> int | None:
    """Return an exit code given as a number, or as the digits that a string starts with."""
    if isinstance(value, str):
        word = "".join(value[:16].split()[:1]).rstrip(").")
        value = int(word) if word.removeprefix("-").isdecimal() else None
    return value if isinstance(value, int) and abs(value) < 2**63 else None


def epoch(stamp: object) -> float:
    """Return epoch seconds for an ISO time (local if it names no zone), seconds or milliseconds, or 0."""
    if isinstance(stamp, str):
        try:
            at = _iso(stamp.replace("Z", "+00:00")).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0.0
        return at if 0 < at < _YEAR_3000 else 0.0
    if not isinstance(stamp, (int, float)) or not 0 < stamp < _YEAR_3000 * 1000:
        return 0.0
    return float(stamp) if stamp < _YEAR_3000 else stamp / 1000


def _iso(stamp: str) -> datetime:
    try:
        return datetime.fromisoformat(stamp)
    except ValueError:
        # Before Python 3.11, a fraction must have three or six digits, and an offset its colon.
        whole, _, rest = stamp.partition(".")
        stamp = whole + rest.lstrip("0123456789")
        if stamp[-5:-4] in ("+", "-") and stamp[-4:].isdigit():
            stamp = f"{stamp[:-2]}:{stamp[-2:]}"
        return datetime.fromisoformat(stamp)
