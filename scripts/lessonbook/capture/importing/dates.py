"""Dates and times as people and programs write them."""

from __future__ import annotations

import re
from datetime import datetime
from functools import lru_cache

from lessonbook import clock

_FIRST_SECOND, _LAST_SECOND = 31_622_400, 253_370_000_000  # the years that `clock` can name
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ISO = re.compile(
    r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d))(?!\d)"
    r"(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?",
    re.ASCII,
)
_YEAR_LAST = re.compile(
    r"(\w{1,9}?)(?:st|nd|rd|th)?([-/., ]+)(\w{1,9}?)(?:st|nd|rd|th)?[-/., ]+(\d{4})\b", re.ASCII
)


@lru_cache(maxsize=4096)
def moment(text: str) -> tuple[float, str] | None:
    """Epoch seconds, and the day as its writer saw it. 01/02/2026 is ambiguous, and is not read."""
    if re.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?", text):
        seconds = float(text) / (1000 if float(text) > _LAST_SECOND else 1)
        return seconds, clock.day(seconds)
    match = _ISO.match(text) or _ISO.match(_year_first(text))
    if not match:
        return None
    parts = (match[1], match[2] or match[4], match[3] or match[5], *match.group(6, 7, 8))
    year, month, day, hour, minute, second = (int(part or 0) for part in parts)
    date = f"{year:04}-{month:02}-{day:02}"
    zone = re.sub(r"^([+-]\d\d)(?=\d)", r"\1:", "+00:00" if match[9] in ("Z", "UTC") else match[9] or "")
    try:
        seconds = datetime.fromisoformat(f"{date}T{hour:02}:{minute:02}:{second:02}{zone}").timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return (seconds, date) if _FIRST_SECOND < seconds < _LAST_SECOND else None


def _year_first(text: str) -> str:
    """Rewrite "1 Mar 2026", "March 1, 2026", 1.3.2026 or 25/3/2026; "" if the month is unclear."""
    match = _YEAR_LAST.match(text.lower())
    if not match:
        return ""
    first, separator, second, year = match.groups()
    for month, day in ((first, second), (second, first)):
        if month[:3] in _MONTHS:
            return f"{year}-{_MONTHS.index(month[:3]) + 1}-{day}"
    if not (first + second).isdigit():
        return ""
    if separator == "." or int(first) > 12 or int(first) == int(second):
        return f"{year}-{second}-{first}"
    return f"{year}-{first}-{second}" if int(second) > 12 else ""
