"""The time, and days in the user's time zone."""

from __future__ import annotations

import os
import time

from lessonbook.errors import LessonbookError

DAY = 86_400
# Build tools export 0, 1980 or 2000 for reproducible archives. Those mean "no date", and not the present.
_PLAUSIBLE = range(1_000_000_000, 7_258_118_400)  # from September 2001 until 2200


def now() -> float:
    """Seconds since the epoch. SOURCE_DATE_EPOCH fixes them, if it is plausible."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if fixed and not (fixed.isascii() and fixed.removeprefix("-").isdigit()):
        raise LessonbookError(f"SOURCE_DATE_EPOCH is {fixed!r}; set it to seconds since 1970, or unset it")
    return float(fixed) if fixed and int(fixed[:20]) in _PLAUSIBLE else time.time()


def day(at: float) -> str:
    """The local date of a moment, as YYYY-MM-DD."""
    return time.strftime("%Y-%m-%d", time.localtime(at))


def today() -> str:
    return day(now())


def start_of(date: str) -> float:
    """The first moment of a local date."""
    return time.mktime((int(date[:4]), int(date[5:7]), int(date[8:10]), 0, 0, 0, 0, 0, -1))


def add_days(date: str, days: int) -> str:
    # Counting from noon keeps a day of 23 or 25 hours from landing on its neighbour.
    return day(start_of(date) + days * DAY + DAY / 2)


def days_between(earlier: str, later: str) -> int:
    return round((start_of(later) - start_of(earlier)) / DAY)


def parse_day(text: str) -> str:
    """Turn YYYY-MM-DD or YYYYMMDD into YYYY-MM-DD, or refuse."""
    given = text.strip()
    digits = given.replace("-", "") if given[4:5] == given[7:8] == "-" else given
    if len(digits) == 8 and digits.isascii() and digits.isdigit() and "1971" <= digits[:4] < "9999":
        date = f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
        if add_days(date, 0) == date:
            return date
    raise LessonbookError(f"{text!r} is not a date; write it as YYYY-MM-DD or YYYYMMDD")


def iso(at: float) -> str:
    """A moment in ISO 8601, UTC, for programs."""
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(at))


def minute(at: float) -> str:
    """A moment in local time, for people."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
