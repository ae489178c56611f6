"""JSONL, a JSON array, and the JSON form of an export."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from lessonbook.capture.importing import blocks
from lessonbook.capture.importing.rows import (
    LINE_TOO_LONG,
    MAX_LINE,
    Item,
    Problem,
    Row,
    field_name,
    plain_name,
)

MAX_DEPTH = 32
COMMENTS = ("#", "//", "```")  # the last as in text copied from a chat

_WRAPPERS = ("lessons", "entries", "learnings", "items")
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; a lesson is one flat object"
_GAP = re.compile(r"[\s,]*")
# Not strict: a tab or a line end typed inside a string is plain enough.
_decoder = json.JSONDecoder(strict=False)


def is_one_object_a_line(head: list[str]) -> bool:
    """Whether the file that opens with these non-blank lines can be streamed: JSONL, or our export."""
    first, second = (line.strip() for line in [*head, "", ""][:2])
    if first == "[":
        return second.startswith('{"id": ') and '"token_count": ' in second
    if first.startswith("["):
        return first.endswith("]") and second.startswith("{")
    return not (
        first.startswith("{") and first.endswith(("{", "[", ",")) and _opens_a_document(first, second)
    )


def _opens_a_document(first: str, second: str) -> bool:
    """Whether `first` is the start of an indented object, and not a line of JSONL that was cut off."""
    return not first.endswith("},") and (first.endswith(("[", "{")) or not second.startswith("{"))


def read_lines(lines: Iterable[str]) -> Iterator[Item]:
    """Yield an item for each line that holds an object."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            yield Problem(number, LINE_TOO_LONG)
            continue
        line = line.strip().rstrip(",")
        if line not in ("", "[", "]") and not line.startswith(COMMENTS):
            yield from _values(number, line)


def _values(number: int, line: str) -> Iterator[Item]:
    """Joining files that lack a last line end leaves several objects on one line."""
    while line:
        try:
            value, end = _decoder.raw_decode(line)
            line = line[end:].lstrip(" \t,")
            if line and not (isinstance(value, dict) and line[0] == "{"):
                raise json.JSONDecodeError("Extra data", line, end)
        except (ValueError, RecursionError) as error:
            yield Problem(number, _explain(error))
            return
        yield from _items(number, value)


def read_document(text: str) -> Iterator[Item]:
    """Yield an item for each element of an array, or for each of several indented objects."""
    text = re.sub(rf"(?m)^(?:{'|'.join(COMMENTS)}).*", "", text)
    start = len(text) - len(text.lstrip())
    in_array = text.startswith("[", start)
    return _sequence(text, start + in_array, in_array=in_array)


def _sequence(text: str, at: int, *, in_array: bool) -> Iterator[Item]:
    """Read values one by one, so that each has its line and a broken one costs only itself."""
    line, counted = 1, 0
    while True:
        gap = _GAP.match(text, at)
        at = gap.end() if gap else at
        line, counted = line + text.count("\n", counted, at), at
        if at == len(text):
            if in_array:
                yield Problem(line, "the array has no closing ]; the file may have been cut off")
            return
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, at = _decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            resume = _next_element(text, at)
            line_of_error = getattr(error, "lineno", line)
            yield Problem(line_of_error, _explain(error) + ("" if resume else "; nothing after it was read"))
            if not resume:
                return
            at = resume
        else:
            yield from _items(line, value)


def _next_element(text: str, at: int) -> int:
    """Where the next line opens an object at the same depth as the one at `at`, or 0."""
    indent = text[text.rfind("\n", 0, at) + 1 : at]
    found = -1 if indent.strip() else text.find(f"\n{indent}{{", at)
    return found + 1


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return "not valid JSON (a number is too long)"


def _items(line: int, value: object) -> Iterator[Item]:
    if _too_deep(value, MAX_DEPTH):
        yield Problem(line, _TOO_DEEP)
        return
    if isinstance(value, dict) and "summary" not in value:
        for wrapper in _WRAPPERS:
            if isinstance(value.get(wrapper), list):
                yield from (_item(line, element) for element in value[wrapper])
                return
    yield _item(line, value)


def _too_deep(value: object, allowed: int) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    children = value.values() if isinstance(value, dict) else value
    return allowed == 0 or any(
        _too_deep(child, allowed - 1) for child in children if not isinstance(child, str)
    )


def _item(line: int, value: object) -> Item:
    if not isinstance(value, dict):
        shown = json.dumps(value, ensure_ascii=False)
        kind = "a string" if shown[0] == '"' else "an array" if shown[0] == "[" else shown[:20]
        return Problem(line, f'expected an object such as {{"summary": "..."}}, found {kind}')
    fields: dict[str, object] = {}
    spare = []
    # A field's own name goes before its aliases; what an alias then holds is kept in the details.
    for label in sorted(value, key=lambda label: field_name(label) != plain_name(label)):
        content, name = value[label], field_name(label)
        if content is None or content == "":
            continue
        if name in fields and fields[name] != content:
            spare.append(f"{label}: {content}")
        fields.setdefault(name, content)
    if "summary" not in fields and "wrong" not in fields:
        _use_content(fields)
    if spare and isinstance(fields.get("details", ""), str):
        fields["details"] = "\n".join([str(fields.get("details", "")), *spare]).strip()
    return Row(line, fields)


def _use_content(fields: dict[str, object]) -> None:
    """An older export has only `content`, which is the entry rendered as a Markdown block."""
    content = fields.pop("content", None) or fields.pop("text", None)
    if isinstance(content, str):
        lines = content.strip().split("\n")
        fields.update(blocks.fields(lines) if blocks.starts_at(lines, 0) else {"summary": content})
