"""results.tsv: a row for each baseline, round and stop. It is written in 11 columns, and read in 9 too."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields

from lessonbook.files import atomic
from lessonbook.files.lock import locked
from lessonbook.files.reading import read_text
from lessonbook.skills.optimizer import marks
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

BASELINE, KEEP, REVERT, ERROR, MANUAL_REVIEW = "baseline", "keep", "revert", "error", "manual_review_needed"
MEASURED, UNMEASURED = "full_test", "dry_run"
NONE = "-"
ALL_ROUNDS = "all"  # the dimension of a revert by which the user rejected the whole run

_STATUSES = (BASELINE, KEEP, REVERT, ERROR, MANUAL_REVIEW, "skip")
# The layout has no column for these, so they close the note.
_DETAIL = re.compile(r" \[sha256=\w+ scores=((?:(?:\d+\.\d|-)/){7}(?:\d+\.\d|-)) spread=(\d+\.\d)\]$")


@dataclass
class Row:
    timestamp: str
    commit: str
    skill: str
    round: str
    old_score: str
    new_score: str
    status: str
    dimension: str
    note: str
    eval_mode: str
    rubric_mode: str = "full"

    @property
    def score(self) -> float | None:
        return number(self.new_score)

    @property
    def words(self) -> str:
        """The note without its closing detail."""
        return _DETAIL.sub("", self.note)

    @property
    def marks(self) -> list[Mark]:
        """Each dimension's score; none in a row that another tool wrote."""
        found = _DETAIL.search(self.note)
        scores = found[1].split("/") if found else []
        return [Mark(name, number(score)) for name, score in zip(marks.WEIGHTS, scores)]

    @property
    def spread(self) -> float:
        found = _DETAIL.search(self.note)
        return float(found[2]) if found else 0.0

    def line(self) -> str:
        return "\t".join(" ".join(clean(cell).split()) or NONE for cell in astuple(self))


COLUMNS = [column.name for column in fields(Row)]
_OLD_COLUMNS = [column for column in COLUMNS if column not in ("round", "rubric_mode")]


def is_round(row: Row) -> bool:
    return row.status in (KEEP, REVERT) and row.dimension != ALL_ROUNDS


def note(words: str, version: str, scored: Sequence[Mark], spread: float) -> str:
    scores = "/".join(NONE if mark.score is None else f"{mark.score:.1f}" for mark in scored)
    return f"{redact(words)[:400]} [sha256={version[:12]} scores={scores} spread={spread:.1f}]"


def number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def read(path: str) -> tuple[list[Row], list[tuple[int, str]]]:
    """Return the rows, and each line that is not one with its number."""
    rows, unread = [], []
    header = COLUMNS
    for at, line in enumerate(read_text(path)[0].split("\n"), 1):
        cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
        names = [cell.lower().replace(" ", "_") for cell in cells]
        if set(_OLD_COLUMNS) <= set(names):
            header = names
        elif row := _row(cells, header):
            rows.append(row)
        elif line.strip():
            unread.append((at, line))
    return rows, unread


def append(path: str, new: Sequence[Row]) -> None:
    """Add the rows unless they were the last to be added, which they are when a killed run resumes."""
    with locked(os.path.join(os.path.dirname(path), "results.lock")):
        rows, unread = read(path) if os.path.lexists(path) else ([], [])
        lines = [row.line() for row in new]
        if [row.line() for row in rows if row.skill == new[0].skill][-len(new) :] != lines:
            kept = [*(line for _, line in unread), *(row.line() for row in rows)]
            atomic.write_text(path, "\n".join(["\t".join(COLUMNS), *kept, *lines]) + "\n")


def _row(cells: list[str], header: list[str]) -> Row | None:
    # Each line is fitted by itself, since one tool may have appended to another's file.
    for layout in (header, COLUMNS, _OLD_COLUMNS):
        values = dict(zip(layout, cells))
        fits = len(cells) >= len(layout) and not any(cells[len(layout) :])
        if fits and values["status"].lower() in _STATUSES:
            row = Row(*(values.get(column) or NONE for column in COLUMNS))
            row.status = row.status.lower()
            return row if row.score is not None or row.status not in (BASELINE, KEEP) else None
    return None


def _unquoted(cell: str) -> str:
    """A cell as it was before a spreadsheet saved it."""
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
