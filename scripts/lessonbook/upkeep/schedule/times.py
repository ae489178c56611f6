"""The times of day at which a job is due, and the time zone in which they are meant."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lessonbook import clock
from lessonbook.errors import UsageError

_ZONE_FOLDERS = ("/usr/share/zoneinfo", "/var/db/timezone/zoneinfo", "/usr/lib/zoneinfo", "/etc/zoneinfo")


@dataclass(frozen=True)
class Times:
    """Each of `minutes` in each of `hours`, every day. `cron` says the same as a cron expression."""

    cron: str
    minutes: tuple[int, ...]
    hours: tuple[int, ...]

    def on(self, day: str) -> list[float]:
        """The moments of one local day. One in an hour that daylight saving skips falls an hour later."""
        date = (int(day[:4]), int(day[5:7]), int(day[8:]))
        return [
            time.mktime((*date, hour, minute, 0, 0, 0, -1)) for hour in self.hours for minute in self.minutes
        ]

    def last(self, at: float) -> float:
        """The latest moment up to `at`."""
        days = (clock.add_days(clock.day(at), -back) for back in (1, 0))
        return max(moment for day in days for moment in self.on(day) if moment <= at)

    def next(self, at: float) -> float:
        days = (clock.add_days(clock.day(at), ahead) for ahead in (0, 1))
        return min(moment for day in days for moment in self.on(day) if moment > at)

    def hourly(self, shifts: set[int]) -> Times:
        """Every hour, at the minutes that these times have on a clock which is `shifts` minutes behind."""
        minutes = {(minute - shift) % 60 for minute in self.minutes for shift in shifts}
        return parse(f"{','.join(map(str, sorted(minutes)))} * * * *")


def parse(text: str) -> Times:
    """Read `23:30`, `09:00,22:00` or a cron expression that holds for every day."""
    clocks = [re.fullmatch(r"\s*([0-9]{1,2}):([0-9]{2})\s*", part) for part in text.split(",")]
    pairs = [(int(found[1]), int(found[2])) for found in clocks if found]
    fields = text.split()
    if len(pairs) == len(clocks) and len({minute for _, minute in pairs}) == 1:
        fields = [str(pairs[0][1]), ",".join(str(hour) for hour, _ in sorted(set(pairs))), "*", "*", "*"]
    if fields[2:] == ["*"] * 3 and (minutes := _field(fields[0], 59)) and (hours := _field(fields[1], 23)):
        return Times(" ".join(fields), minutes, hours)
    raise UsageError(
        f"{text!r} is not a daily time; write 23:30, or 09:00,22:00 with one minute for all,"
        " or a cron expression such as '0 8-22/2 * * *'"
    )


def _field(text: str, highest: int) -> tuple[int, ...]:
    values: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"([0-9]{1,2})|(?:\*|([0-9]{1,2})-([0-9]{1,2}))(?:/([1-9][0-9]?))?", part)
        if not found:
            return ()
        first, last = int(found[1] or found[2] or 0), int(found[1] or found[3] or highest)
        if not first <= last <= highest:
            return ()
        values.update(range(first, last + 1, int(found[4] or 1)))
    return tuple(sorted(values))


def is_named_zone(zone: str) -> bool:
    """Whether this is a name such as Europe/Berlin, which schedulers know, and not a rule such as CST-8."""
    is_name = re.fullmatch(r"[A-Za-z][\w+-]*(/[\w+-]+)*", zone)
    return zone == "UTC" or bool(is_name and any(os.path.isfile(f"{at}/{zone}") for at in _ZONE_FOLDERS))


def user_zone() -> str:
    """The zone that TZ names; "" for the system's, which then follows the machine when it travels."""
    return os.environ.get("TZ", "").lstrip(":").rpartition("zoneinfo/")[2].replace("/etc/localtime", "")


@contextmanager
def in_zone(zone: str) -> Iterator[None]:
    """Make local time that of a zone, or with "" the system's."""
    before = os.environ.get("TZ", "")
    _set_zone(zone)
    try:
        yield
    finally:
        _set_zone(before)


def _set_zone(zone: str) -> None:
    os.environ.pop("TZ", None)
    if zone:
        os.environ["TZ"] = zone
    if hasattr(time, "tzset"):
        time.tzset()


def shifts(zone: str, other: str) -> set[int]:
    """By how many minutes `zone` is ahead of `other` in the course of the coming year."""
    moments = [clock.now() + day * clock.DAY for day in range(0, 366, 3)]
    offsets = []
    for each in (zone, other):
        with in_zone(each):
            offsets.append([time.localtime(moment).tm_gmtoff // 60 for moment in moments])
    return {ours - theirs for ours, theirs in zip(*offsets)}
