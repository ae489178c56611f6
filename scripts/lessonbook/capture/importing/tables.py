"""Tables whose columns are a lesson's fields, as in corrections.md."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lessonbook.capture.importing.outline import Line
from lessonbook.capture.importing.rows import Item, Problem, Row, field_name, plain_name

_TEXT_COLUMNS = ("correct", "fix", "summary", "wrong")
_SHORT_COLUMNS = ("id", "created", "pattern", "status", "type", "area", "priority", "tags", "recurrence")
_CORRECTIONS = ["ID", "Date", "Pattern-Key", "What I Got Wrong", "Correct Answer", "Status"]


def is_row(line: Line) -> bool:
    """Whether `line` belongs to a table."""
    return not line.fenced and line.text.lstrip().startswith("|")


def read(lines: list[Line]) -> Iterator[Item]:
    """Yield an item for each row of the tables in `lines` that hold lessons."""
    rows = [line for line in lines if is_row(line)]
    header: list[str] = []
    for at, line in enumerate(rows):
        cells = _cells(line.text)
        if _is_divider(line):
            continue
        if at + 1 < len(rows) and _is_divider(rows[at + 1]):
            header = cells
        elif not header and re.fullmatch(r"COR-\d{8}-\w+", cells[0]):
            yield _row(line, _CORRECTIONS)
        elif any(field_name(label) in ("summary", "wrong") for label in header):
            yield _row(line, header)


def _is_divider(line: Line) -> bool:
    return "-" in line.text and not line.text.strip("|-: \t")


def _cells(text: str, *, strip: bool = True) -> list[str]:
    """Split at pipes that are neither escaped nor inside backticks."""
    cells = [""]
    for piece in re.findall(r"`[^`]*`|\\\||[^`\\|]+|.", text.strip().removeprefix("|")):
        if piece == "|":
            cells.append("")
        else:
            cells[-1] += piece.replace("\\|", "|")
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [cell.strip() for cell in cells] if strip else cells


def _row(line: Line, header: list[str]) -> Item:
    names = [field_name(label) for label in header]
    cells = _cells(line.text, strip=False)
    if len(cells) > len(names):
        # The older tool did not escape pipes. No text is lost if the surplus joins the last text column.
        at = max(index for index, name in enumerate(names) if name in _TEXT_COLUMNS)
        end = at + len(cells) - len(names) + 1
        cells[at:end] = ["|".join(cells[at:end])]
    fields: dict[str, object] = {}
    rest = []
    for label, name, cell in zip(header, names, cells):
        value = re.sub(r"<br ?/?>", "\n", cell).strip()
        if not value.strip("-—–.… "):
            continue
        if name in (*_TEXT_COLUMNS, *_SHORT_COLUMNS) and name not in fields:
            fields[name] = value
        elif plain_name(label):
            rest.append(f"{label}: {value}")
    if len(cells) < len(names) and not fields.keys() & _TEXT_COLUMNS:
        return Problem(line.number, f"the row has {len(cells)} of the table's {len(names)} cells and no text")
    return Row(line.number, {**fields, "details": "\n".join(rest)} if fields else {})
