"""Counts from several machines: their sum, and the file in which one machine states its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.share.lesson_file import MACHINE, UID
from lessonbook.store.share import Count

SUFFIX = ".tally"

_MOST = 10**9
_HEADER = (
    "# Written by one machine's `learnings share export`. A line is `UID forgotten`, or:\n"
    "# UID MACHINE SERIAL BROUGHT IMPORTED ADDED FIRST-SEEN LAST-SEEN\n"
)
_LINE = re.compile(
    rf"({UID}) (?:forgotten|({MACHINE}) (\d{{1,10}}) (\d{{1,10}}) (\d{{1,10}}) (-?\d{{1,10}}) (\S+) (\S+))",
    re.ASCII,
)


def total(lessons: Sequence[Sequence[Count]]) -> int:
    """How often a lesson came up, from the counts of it and of each of its twins.

    Machines that both had a lesson before sharing it had copies of one store, so what they brought is not
    added up. Neither is what twins took from a file, which is likely to be the same file.
    """
    imported = [max(count.imported for count in counts) for counts in lessons]
    brought = [max(count.brought for count in counts) for counts in lessons]
    added = sum(count.added for counts in lessons for count in counts)
    return min(max(sum(brought) - sum(imported) + max(imported) + added, 0), _MOST)


def render(counts: Iterable[Count], forgotten: Iterable[str]) -> str:
    lines = [*(" ".join(map(str, count)) for count in counts), *(f"{uid} forgotten" for uid in forgotten)]
    return _HEADER + "".join(f"{line}\n" for line in sorted(lines))


def parse_line(line: str) -> Count | str:
    """A count, or the uid of a forgotten lesson; or a refusal."""
    match = _LINE.fullmatch(" ".join(line.split()))
    if not match:
        raise LessonbookError("the line is neither a count nor a forgetting")
    if not match[2]:
        return match[1]
    serial, brought, imported, added = map(int, match.group(3, 4, 5, 6))
    first, last = (clock.parse_day(day[:20]) for day in match.group(7, 8))
    return Count(match[1], match[2], serial, brought, imported, added, first, last)
