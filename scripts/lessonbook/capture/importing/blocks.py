"""The `### ID (date)` blocks of an export, ours or self-improving-compound's, and of its older memory.md."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from lessonbook.capture.importing.rows import (
    LINE_TOO_LONG,
    MAX_LINE,
    Item,
    Problem,
    Row,
    field_name,
    plain_name,
)

_HEADING = re.compile(r"#{2,3} (\S+) \(([^()]{0,40})\)(?: \[Pattern-Key: (.*)\])?\s*$")
_FIELD = re.compile(r"- \*\*([A-Za-z -]{1,40})\*\*: ?(.*)")
_JSON_FIELDS = ("tags", "when", "globs", "wordings", "extra")
_TRAILING = frozenset(
    (
        "area",
        "first_seen",
        "last_seen",
        "recurrence",
        "status",
        "storage",
        "promoted_to",
        "token_count",
        "uid",
    )
)


def starts_at(lines: Sequence[str], index: int) -> bool:
    """Whether a block starts at `lines[index]`: its heading, and then its first field."""
    if not _HEADING.match(lines[index]):
        return False
    following = next((line for line in lines[index + 1 : index + 3] if line.strip()), "")
    return following.startswith(("- **Uid**:", "- **Type**:", "- **Summary**:"))


def length(lines: Sequence[str], index: int) -> int:
    """How many lines the block at `lines[index]` has.

    Older details are not escaped and may hold headings, so a heading ends a block only once the fields that
    follow the details have been seen. A block that lacks those ends at its first heading.
    """
    closed, first_heading = False, 0
    for at in range(index + 1, len(lines)):
        line = lines[at]
        if line.startswith("#"):
            if closed:
                return at - index
            if starts_at(lines, at):
                return (first_heading or at) - index
            first_heading = first_heading or at
        elif line.startswith(("- **Recurrence-Count**", "- **Last-Seen**")):
            closed = True
    return (len(lines) if closed else first_heading or len(lines)) - index


def fields(lines: Sequence[str]) -> dict[str, object]:
    """The fields of the block that `lines` holds."""
    heading = _HEADING.match(lines[0])
    assert heading, "callers ask starts_at first"
    body = list(lines[1:])
    while body and body[-1].strip() in ("", "---"):
        body.pop()
    found: dict[str, object] = {"id": heading[1], "created": heading[2], "pattern": heading[3] or ""}
    # Only our own layout has the uid first, where no text can imitate it.
    found.update(_escaped(body) if body and body[0].startswith("- **Uid**: ") else _unescaped(body))
    return found


def read_export(lines: Iterable[str]) -> Iterator[Item]:
    """Stream our own export, in which no line of a lesson's text starts in the first column."""
    start, block = 0, list[str]()
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            yield from _finished(start, block)
            start, block = number, [line] if line.startswith("### ") else []
        elif block and len(line) > MAX_LINE:
            yield Problem(number, LINE_TOO_LONG)
            block = []
        elif block:
            block.append(line)
    yield from _finished(start, block)


def _finished(line: int, block: list[str]) -> Iterator[Item]:
    if block and not starts_at(block, 0):
        yield Problem(line, "expected `### ID (date)` and then the lesson's fields")
    elif block and not any(text.startswith("- **Chunk-ID**: ") for text in block):
        yield Problem(line, "the entry lacks its last field, Chunk-ID; the file may have been cut off")
    elif block:
        yield Row(line, fields(block))


def _escaped(body: list[str]) -> dict[str, object]:
    """Our own layout, in which each further line of a value is indented."""
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in body:
        match = _FIELD.match(line)
        if match:
            current = values[field_name(match[1])] = [match[2]]
        else:
            current.append(line.removeprefix("  "))
    return {name: _value(name, "\n".join(parts)) for name, parts in values.items()}


def _value(name: str, text: str) -> object:
    try:
        return json.loads(text) if name in _JSON_FIELDS else text
    except (ValueError, RecursionError):
        return text


def _unescaped(body: list[str]) -> dict[str, str]:
    """The older layout. Details can imitate fields, so the last fields are read from the bottom up."""
    ends = [at for at, line in enumerate(body) if (m := _FIELD.match(line)) and field_name(m[1]) in _TRAILING]
    added_by_hand = body[ends[-1] + 1 :] if ends else []
    body = body[: len(body) - len(added_by_hand)]
    found: dict[str, str] = {}
    while body and (match := _FIELD.match(body[-1])) and field_name(match[1]) in _TRAILING - set(found):
        found[field_name(match[1])] = match[2]
        body.pop()
        if match[1] == "Area" and "first_seen" in found:
            break
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in body:
        match = _FIELD.match(line) if "details" not in values else None
        if match and plain_name(match[1]) in ("type", "summary", "details", "correct_answer"):
            current = values.setdefault(field_name(match[1]), [])
            line = match[2]
        current.append(line)
    values.setdefault("details", []).extend(added_by_hand)
    return {**found, **{name: "\n".join(parts) for name, parts in values.items()}}
