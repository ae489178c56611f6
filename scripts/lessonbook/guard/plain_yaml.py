"""The part of YAML that configuration files use: nested mappings, lists and one-line scalars, all as text."""

from __future__ import annotations

import json
import re
from typing import Any

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_KEY = re.compile(rf"({_QUOTED}|[^\s\"'\[{{#].*?)\s*:(?:\s+|$)")
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s\[{{,:])(?:{_QUOTED})|[^#]|(?<=\S)#)*")
_FLOW_PIECE = re.compile(rf"\s*({_QUOTED}|[\[\]{{}},:]|(?:[^\[\]{{}},:]|:(?![\s,\]}}]))+)")


class _Line:
    def __init__(self, number: int, text: str) -> None:
        self.number, self.text = number, text.strip()
        self.indent = len(text) - len(text.lstrip(" "))

    @property
    def is_item(self) -> bool:
        return self.text == "-" or self.text.startswith("- ")

    def error(self, problem: str) -> ValueError:
        return ValueError(f"line {self.number}: {problem}")


def load(text: str) -> Any:
    """Parse a document. `yes` and `off` stay words. What is not understood raises ValueError."""
    lines = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = _Line(number, _BEFORE_COMMENT.findall(raw)[0])
        if line.text and raw[line.indent] == "\t":
            raise line.error("it is indented with a tab; use spaces")
        if line.text not in ("", "---", "..."):
            lines.append(line)
    lines.reverse()
    value = _block(lines) if lines else None
    if lines:
        raise lines[-1].error("its indentation fits nothing above it")
    return value


def _block(lines: list[_Line]) -> Any:
    """Take the mapping, list or scalar that starts at the last of `lines`."""
    first = lines[-1]
    if first.is_item:
        return _list(lines, first.indent)
    if _KEY.match(first.text):
        return _mapping(lines, first.indent)
    return _inline(lines.pop(), first.text, lines)


def _list(lines: list[_Line], indent: int) -> list[Any]:
    items = []
    while lines and lines[-1].indent == indent and lines[-1].is_item:
        line = lines.pop()
        if line.text != "-":
            lines.append(_Line(line.number, " " * (indent + 1) + line.text[1:]))
        items.append(_block(lines) if lines and lines[-1].indent > indent else None)
    return items


def _mapping(lines: list[_Line], indent: int) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    while lines and lines[-1].indent == indent and not lines[-1].is_item:
        line = lines.pop()
        found = _KEY.match(line.text)
        if not found:
            raise line.error("expected `name: value`")
        name = _unquoted(line, found[1])
        if name in fields:
            raise line.error(f"{name!r} appears twice")
        if rest := line.text[found.end() :]:
            fields[name] = _inline(line, rest, lines)
        elif lines and (lines[-1].indent > indent or (lines[-1].indent == indent and lines[-1].is_item)):
            fields[name] = _block(lines)
        else:
            fields[name] = None
    return fields


def _inline(line: _Line, text: str, lines: list[_Line]) -> Any:
    if text[0] not in "[{":
        return _scalar(line, text)
    pieces = _pieces(text)
    while lines and sum((piece in "[{") - (piece in "]}") for piece in pieces) > 0:
        pieces += _pieces(lines.pop().text)
    pieces.reverse()
    try:
        value = _flow(line, pieces)
    except IndexError:
        raise line.error("a bracket is not closed") from None
    if pieces:
        raise line.error("there is text after the closing bracket")
    return value


def _pieces(text: str) -> list[str]:
    return [piece.strip() for piece in _FLOW_PIECE.findall(text) if piece.strip()]


def _flow(line: _Line, pieces: list[str]) -> Any:
    opener = pieces.pop()
    if opener not in ("[", "{"):
        return _scalar(line, opener)
    closer, items, fields = "]" if opener == "[" else "}", [], {}
    while pieces[-1] != closer:
        if opener == "[":
            items.append(_flow(line, pieces))
        else:
            name = _unquoted(line, pieces.pop())
            if pieces.pop() != ":":
                raise line.error("expected `name: value`")
            fields[name] = _flow(line, pieces)
        if pieces[-1] != closer and pieces.pop() != ",":
            raise line.error("expected a comma")
    pieces.pop()
    return items if opener == "[" else fields


def _scalar(line: _Line, text: str) -> str | None:
    if text[0] in "&*!|>,]}":
        raise line.error(f"`{text[:20]}` is not supported; write the value out on one line, in quotes")
    return None if text in ("~", "null") else _unquoted(line, text)


def _unquoted(line: _Line, text: str) -> str:
    if text[0] not in "'\"":
        return text
    if not re.fullmatch(_QUOTED, text):
        raise line.error("a quote is not closed")
    if text[0] == "'":
        return text[1:-1].replace("''", "'")
    try:
        return str(json.loads(text, strict=False))
    except ValueError:
        raise line.error("it has an escape that is not supported") from None
