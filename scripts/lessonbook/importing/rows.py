"""What every reader of a file yields."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Union

MAX_LINE = 2_000_000
LINE_TOO_LONG = f"the line has more than {MAX_LINE:,} characters; put each lesson on a line of its own"


@dataclass
class Row:
    """One entry as it was written. `fields` has canonical names and values that are not yet checked.

    title   What identifies it while its text grows, if that is not the summary.
    pieces  The summaries under which the first release may have imported it, or parts of it.
    """

    line: int
    fields: dict[str, object]
    title: str = ""
    pieces: Iterable[str] = ()


@dataclass
class Problem:
    """Something that should have been an entry and could not be read."""

    line: int
    reason: str


@dataclass
class Note:
    """Something left out on purpose. The user is told, and it is no error."""

    line: int
    text: str


Item = Union[Row, Problem, Note]
