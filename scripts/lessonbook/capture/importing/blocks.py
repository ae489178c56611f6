"""The `### ID (date)` blocks of an export, ours or self-improving-compound's, and of its older memory.md."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lessonbook.capture.importing.rows import field_name, plain_name

_HEADING = re.compile(r"#{2,3} (\S+) \(([^()]{0,40})\)(?: \[Pattern-Key: (.*)\])?\s*$")
_FIELD = re.compile(r"- \*\*([A-Za-z -]{1,40})\*\*: ?(.*)")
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
        "chunk_id",
    )
)


def starts_at(lines: Sequence[str], index: int) -> bool:
    """Whether a block starts at `lines[index]`: its heading, and then its first field."""
    if not _HEADING.match(lines[index]):
        return False
    following = next((line for line in lines[index + 1 : index + 3] if line.strip()), "")
    return following.startswith(("- **Type**:", "- **Summary**:"))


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
    found.update(_escaped(body) if any(line.startswith("- **Uid**: ") for line in body) else _unescaped(body))
    return found


def _escaped(body: list[str]) -> dict[str, str]:
    """Our own layout, in which each further line of a value is indented."""
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in body:
        match = _FIELD.match(line)
        if match:
            current = values[field_name(match[1])] = [match[2]]
        else:
            current.append(line.removeprefix("  "))
    return {name: "\n".join(parts) for name, parts in values.items()}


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
