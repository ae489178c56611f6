"""Reading exports: `### ID (date)` blocks, JSONL, a JSON array, and the JSON form of our own."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from lessonbook.hosts.rows import parse_prefix
from lessonbook.importing.drafts import Item, Row, Skipped
from lessonbook.importing.labels import field_name, plain_name
from lessonbook.lesson import ESCAPED_MARK
from lessonbook.text import markdown, wordlists

_HEADING = re.compile(r"#{2,3} (\S+) \(([^()]{0,40})\)(?: \[Pattern-Key: (.*)\])?\s*$")
_FIELD = re.compile(r"- \*\*([A-Za-z -]{1,40})\*\*: ?(.*)")
_JSON_FIELDS = ("tags", "when", "globs", "wordings", "extra")
_TRAILING = frozenset(wordlists.groups("import_names")["trailing fields"])

MAX_LINE = 2_000_000
MAX_DEPTH = 32
COMMENTS = ("#", "//", "```")  # the last as in text copied from a chat

_WRAPPERS = ("lessons", "entries", "learnings", "items")
_TOO_LONG = f"the line has more than {MAX_LINE:,} characters; put each lesson on a line of its own"
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; a lesson is one flat object"
_GAP = re.compile(r"[\s,]*")


def starts_at(lines: Sequence[str], index: int) -> bool:
    """Whether a block starts at `lines[index]`: its heading, and then its first field."""
    if not _HEADING.match(lines[index]):
        return False
    following = next((line for line in lines[index + 1 : index + 3] if line.strip()), "")
    return following.startswith(("- **Uid**:", "- **Type**:", "- **Summary**:"))


def block_length(lines: Sequence[str], index: int) -> int:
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


def block_fields(lines: Sequence[str]) -> dict[str, object]:
    """The fields of the block that `lines` holds."""
    heading = _HEADING.match(lines[0])
    assert heading, "callers ask starts_at first"
    body = list(lines[1:])
    while body and body[-1].strip() in ("", "---"):
        body.pop()
    if body[-1:] == [ESCAPED_MARK] and body[0].startswith("- **Uid**: "):
        return block_fields([markdown.restored(line) for line in (lines[0], *body[:-1])])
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
            yield Skipped(number, _TOO_LONG)
            block = []
        elif block:
            block.append(line)
    yield from _finished(start, block)


def _finished(line: int, block: list[str]) -> Iterator[Item]:
    if block and not starts_at(block, 0):
        yield Skipped(line, "expected `### ID (date)` and then the lesson's fields")
    elif block and not any(text.startswith("- **Chunk-ID**: ") for text in block):
        yield Skipped(line, "the entry lacks its last field, Chunk-ID; the file may have been cut off")
    elif block:
        yield Row(line, block_fields(block))


def _escaped(body: list[str]) -> dict[str, object]:
    """Our own layout, in which each further line of a value is indented."""
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in body:
        if match := _FIELD.match(line):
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
        # An entry that was promoted twice has two of these lines, and the later one holds.
        while match[1] == "Promoted-To" and body and body[-1].startswith("- **Promoted-To**:"):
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


def is_one_object_a_line(head: list[str]) -> bool:
    """Whether the file that opens with these non-blank lines can be streamed: JSONL, or our export."""
    first, second = (line.strip() for line in [*head, "", ""][:2])
    if first == "[":
        return second.startswith('{"id": ') and '"token_count": ' in second
    if first.startswith("["):
        return first.endswith("]") and second.startswith("{")
    if not first.startswith("{") or first.endswith("},"):
        return True
    # An indented object, unless it is a line of JSONL that was cut off.
    return not (first.endswith(("{", "[")) or (first.endswith(",") and not second.startswith("{")))


def read_lines(lines: Iterable[str]) -> Iterator[Item]:
    """Yield an item for each line that holds an object."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            yield Skipped(number, _TOO_LONG)
            continue
        line = line.strip().rstrip(",")
        if line not in ("", "[", "]") and not line.startswith(COMMENTS):
            yield from _values(number, line)


def _values(number: int, line: str) -> Iterator[Item]:
    """Joining files that lack a last line end leaves several objects on one line."""
    while line:
        try:
            value, end = parse_prefix(line)
            line = line[end:].lstrip(" \t,")
            if line and not (isinstance(value, dict) and line[0] == "{"):
                raise json.JSONDecodeError("Extra data", line, end)
        except (ValueError, RecursionError) as error:
            yield Skipped(number, _explain(error))
            return
        yield from _items(number, value)


def read_document(text: str) -> Iterator[Item]:
    """Yield an item for each element of an array, or for each of several indented objects.

    They are read one by one, so that each has its line and a broken one costs only itself.
    """
    text = re.sub(rf"(?m)^(?:{'|'.join(COMMENTS)}).*", "", text)
    at, in_array = 0, False
    line, counted = 1, 0
    while True:
        gap = _GAP.match(text, at)
        at = gap.end() if gap else at
        line, counted = line + text.count("\n", counted, at), at
        if at == len(text):
            if in_array:
                yield Skipped(line, "the array has no closing ]; the file may have been cut off")
            return
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, at = parse_prefix(text, at)
        except (ValueError, RecursionError) as error:
            resume = _next_element(text, at)
            line_of_error = getattr(error, "lineno", line)
            yield Skipped(line_of_error, _explain(error) + ("" if resume else "; nothing after it was read"))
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
    wrapper = value if isinstance(value, dict) and "summary" not in value else {}
    elements = next((wrapper[key] for key in _WRAPPERS if isinstance(wrapper.get(key), list)), [value])
    if _too_deep(value, MAX_DEPTH):
        yield Skipped(line, _TOO_DEEP)
    else:
        yield from (_item(line, element) for element in elements)


def _too_deep(value: object, allowed: int) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    children = value.values() if isinstance(value, dict) else value
    return allowed == 0 or any(_too_deep(child, allowed - 1) for child in children)


def _item(line: int, value: object) -> Item:
    if not isinstance(value, dict):
        shown = json.dumps(value, ensure_ascii=False)
        kind = "a string" if shown[0] == '"' else "an array" if shown[0] == "[" else shown[:20]
        return Skipped(line, f'expected an object such as {{"summary": "..."}}, found {kind}')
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
        fields.update(block_fields(lines) if starts_at(lines, 0) else {"summary": content})
