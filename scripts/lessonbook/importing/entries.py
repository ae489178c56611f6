"""Markdown entries with named fields: those of a `.learnings/` file, and the rows of a table."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lessonbook.importing import outline
from lessonbook.importing.outline import Line, Section
from lessonbook.importing.rows import Item, Problem, Row, field_name, plain_name, split_field
from lessonbook.text.excerpt import excerpt

_HEADER_FIELDS = frozenset(
    (
        "created",
        "priority",
        "status",
        "area",
        "pattern",
        "tags",
        "recurrence",
        "first_seen",
        "last_seen",
        "promoted_to",
    )
)
_FIELD_SECTIONS = frozenset(
    ("metadata", "meta", "recurrence", "resolution", "元数据", "元信息", "メタデータ")
)
_SUMMARY_NAMES = frozenset(("summary", "requested_capability", "摘要", "总结", "概要", "概述", "要約"))
_OTHER_SECTIONS = """
    details error context suggested_action suggested_fix user_context complexity_estimate
    suggested_implementation problem issue symptom symptoms cause root_cause fix solution rule lesson mistake
    what_happened what_went_wrong why prevention takeaway correction impact how_to_apply action pattern
    trigger learning insight situation evidence result date count
    详情 错误 上下文 背景 问题 原因 根因 现象 解决 解决方案 教训 规则 修复 正确做法 建议
"""
_LONGEST_FIELD = 200
LONGEST_POINT = 600
_PART_NAMES = _FIELD_SECTIONS | _SUMMARY_NAMES | frozenset(_OTHER_SECTIONS.split())

_TEXT_COLUMNS = ("correct", "fix", "summary", "wrong")
_SHORT_COLUMNS = ("id", "created", "pattern", "status", "type", "area", "priority", "tags", "recurrence")
_CORRECTIONS = ["ID", "Date", "Pattern-Key", "What I Got Wrong", "Correct Answer", "Status"]


def is_part(label: str) -> bool:
    """Whether `label` names a part of one entry, such as "Root cause", and not an entry."""
    return plain_name(label) in _PART_NAMES or field_name(label) in _HEADER_FIELDS


def has_summary(section: Section) -> bool:
    """Whether `section` is laid out as an entry, whatever its heading is."""
    return any(plain_name(child.title) in _SUMMARY_NAMES for child in section.children)


def read_entry(section: Section, entry_id: str, label: str) -> Row:
    """Read the known fields; every other line and section stays in the details under its own name."""
    fields: dict[str, object] = {"id": entry_id}
    rest = take_fields(section.body, fields, with_summary=True)
    parts = [outline.joined(rest)]
    for child in section.children:
        name = plain_name(child.title)
        lines = child.lines()
        text = outline.joined(take_fields(lines, fields) if name in _FIELD_SECTIONS else lines)
        rest += [] if name in _FIELD_SECTIONS else [Line(0, ""), *lines]
        if name in _SUMMARY_NAMES and "summary" not in fields and text:
            fields["summary"], _, text = text.partition("\n\n")
            parts.append(text)
        elif text:
            parts.append(text if name == "details" else f"{child.title.rstrip(':：')}:\n{text}")
    fields["details"] = "\n\n".join(part for part in parts if part)
    _use_label(fields, label, rest)
    return Row(section.line, fields)


def take_fields(lines: list[Line], fields: dict[str, object], *, with_summary: bool = False) -> list[Line]:
    """Move the lines that are known fields into `fields`, and return the others."""
    rest = []
    for line in lines:
        # People also put several on one line: `**Priority**: high | **Status**: pending`.
        pairs = map(split_field, [""] if line.fenced else re.split(r" [|·] (?=\*\*)", line.text))
        taken = [pair and _take(fields, *pair, with_summary) for pair in pairs]
        if not all(taken):
            rest.append(line)
    return rest


def _take(fields: dict[str, object], label: str, value: str, with_summary: bool) -> bool:
    name = field_name(label)
    if with_summary and plain_name(label) in _SUMMARY_NAMES and value:
        return fields.setdefault("summary", value) == value
    if name not in _HEADER_FIELDS or plain_name(label) == "key":
        return False
    if len(value) > _LONGEST_FIELD or (plain_name(label) == "pattern" and " " in value):
        return False  # prose under a field's name
    value = value.strip("` ")
    if name == "recurrence":
        count = re.match(r"\d{1,9}\b(?!-)", value)
        if count:
            fields[name] = max(int(count[0]), int(str(fields.get(name, 0))))
        return bool(count and count[0] == value)
    if name == "last_seen":
        fields[name] = max(value, str(fields.get(name, "")))
    elif name == "pattern" and fields.get(name, value) != value:
        return False  # a second key stays in the details, where a search finds it
    elif name == "status" or name not in fields:
        fields[name] = value
    return fields[name] == value or name == "last_seen"


def point(lines: list[Line]) -> str:
    """What a text comes to: its "Rule" or "Lesson" line, or else its first paragraph."""
    prose = [line.text for line in lines if not line.fenced and line.text[:1] != "#"]
    pairs = [
        (field_name(pair[0]), pair[1] or following.strip())
        for text, following in zip(prose, [*prose[1:], ""])
        if (pair := split_field(text))
    ]
    for wanted in ("summary", "correct", "fix"):
        for name, value in pairs:
            if name == wanted and value:
                return value
    first = outline.joined([Line(0, text) for text in prose]).partition("\n\n")[0]
    if re.match(r"(?:[-*+] +)?\*\*", first) and split_field(first) and pairs[0][1]:
        return pairs[0][1]
    marker = outline.BULLET.match(first)
    return first[marker.end() :].partition("\n")[0] if marker else " ".join(first.split())


def _use_label(fields: dict[str, object], label: str, lines: list[Line]) -> None:
    """A label is a category or a command's name, or else all the summary there is."""
    details = str(fields["details"])
    if plain_name(label) == "correction" or re.search(r"(?im)^\W*(?:category|类别)\W+correction\b", details):
        fields["type"] = "COR"
    if "summary" not in fields:
        if " " in label or not label.isascii() or not point(lines):
            fields["summary"] = label
            return
        fields["summary"] = excerpt(point(lines), LONGEST_POINT, 0)
    if " " in label or "," in label:
        fields["details"] = f"{label}\n\n{details}".strip()
    elif label:
        fields["tags"] = f"{fields.get('tags', '')}, {label}"


def is_row(line: Line) -> bool:
    """Whether `line` belongs to a table."""
    return not line.fenced and line.text.lstrip().startswith("|")


def read_table(lines: list[Line]) -> Iterator[Item]:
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
