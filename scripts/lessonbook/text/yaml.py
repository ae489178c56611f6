"""Reading one YAML document as people write them in front matter and settings.

Keys and dates stay strings, tags are ignored, and `? key` is refused. A repeated key keeps its last value.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Any

# `yes`, `no`, `on` and `off` stay words, as in YAML 1.2: hosts disagree about them.
_WORDS = {"null": None, "~": None, "true": True, "false": False}
_ESCAPES = dict(zip('0abt\tnvfre "/\\N_LP', '\0\a\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029'))
_BREAK = r"(?<![ \t])[ \t]*\n[ \t\n]*|\n[ \t\n]*"
_IN_DOUBLE = re.compile(rf"\\(x[0-9a-fA-F]{{2}}|u[0-9a-fA-F]{{4}}|U00[0-9a-fA-F]{{6}}|\n[ \t]*|.)|{_BREAK}")

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_START = r"""(?:[^\s\-?:,\[\]{}#&*!|>'"%@`]|[-?:](?=\S))"""
_IN_LINE = r"(?:[^\s:]|:(?=\S)|[ \t]+(?=[^\s#:]|:\S))*"
_FLOW_WORD = r"(?:[^\s:,\[\]{}]|:(?=[^\s,\[\]{}])|\s+(?=[^\s#:,\[\]{}]|:[^\s,\[\]{}]))*"

# To YAML a no-break or an ideographic space is text.
_pattern = partial(re.compile, flags=re.ASCII)
_GAP = _pattern(r"(?:[ \t\n]+|(?<!\S)#[^\n]*)*")
_KEY = _pattern(rf"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'|{_START}{_IN_LINE})[ \t]*:(?!\S)""")
_DASH = _pattern(r"-(?!\S)")
_PLAIN = _pattern(_START + _IN_LINE)
_CONTINUATION = _pattern(rf"[ \t]*\n((?:[ \t]*\n)*)( *)[ \t]*((?=[^\s#]){_IN_LINE})")
_FLOW_PLAIN = _pattern(_START + _FLOW_WORD)
_STRING = _pattern(f"(?s){_QUOTED}")
_HEADER = _pattern(r"([|>])([+-]?[1-9]?|[1-9][+-])(?:[ \t]+#[^\n]*|[ \t]*)(?:\n|\Z)")
_PROPERTY = _pattern(r"[&!][^\s,\[\]{}]*")
_ALIAS = _pattern(r"\*([^\s,\[\]{}]+)")
_MARK = _pattern(r"(?<![^\n])(?:---|\.\.\.)(?!\S)")
_DEEPEST = 60
_NEEDS_QUOTES = 'a value that holds ": " or ends with ":" needs quotes'


def _plain_value(text: str) -> object:
    if text.lower() in _WORDS and text in (text.lower(), text.upper(), text.title()):
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30})", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?[0-9]+\.[0-9]+", text) else text


def _quoted_text(quoted: str) -> str:
    """The text between single or double quotes. Raises ValueError for an unknown escape."""
    if quoted.startswith("'"):
        return re.sub(_BREAK, _folded, quoted[1:-1]).replace("''", "'")
    text = _IN_DOUBLE.sub(_unescaped, quoted[1:-1])
    # JSON writes a character beyond U+FFFF as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _block_text(text: str, start: int, parent: int, style: str, options: str) -> tuple[str, int]:
    """The value of a `|` or `>` block whose lines begin at `start`, and where they end."""
    indent = max(parent, 0) + int(options.strip("+-")) if options.strip("+-") else 0
    lines, end = [], start
    while end < len(text):
        stop = text.find("\n", end) + 1 or len(text)
        line = text[end:stop].rstrip("\n")
        if line.strip(" "):
            depth = len(line) - len(line.lstrip(" "))
            indent = indent or depth
            if depth <= parent or depth < indent:
                break
        lines.append(line[indent:] if indent else "")
        end = stop
    value = "".join(f"{line}\n" for line in lines)
    body = value.rstrip("\n")
    ending = value[len(body) :] if "+" in options else "\n" if body and "-" not in options else ""
    if style == ">":
        body = re.sub(r"(?am)^(\S.*)\n(\n*)(?=\S)", lambda found: found[1] + (found[2] or " "), body)
    return body + ending, end


def _folded(found: re.Match[str]) -> str:
    return "\n" * (found[0].count("\n") - 1) or " "


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    if code is None:
        return _folded(found)
    if code.startswith("\n"):
        return ""
    if len(code) > 1:
        return chr(int(code[1:], 16))
    if code not in _ESCAPES:
        raise ValueError(f'"\\{code}" is no escape; double the backslash or use single quotes')
    return _ESCAPES[code]


class BadYaml(ValueError):
    """The text is not YAML. `line` counts from 1."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(f"line {line}: {reason}")
        self.reason, self.line = reason, line


def load(text: str, literal: bool = False) -> tuple[Any, list[tuple[str, int]]]:
    """Return the document's value, and each top-level key with its line. Lines must end in LF.

    `literal` is for settings in which a guess could allow more than was meant: numbers and booleans stay
    text, and a repeated key, an anchor, an alias or a tag is refused.
    """
    reader = _Reader(text, literal)
    return reader.document(), reader.keys


class _Reader:
    def __init__(self, text: str, literal: bool) -> None:
        self._text, self._at, self._depth = text, 0, 0
        self._literal = literal
        self._anchors: dict[str, Any] = {}
        self.keys: list[tuple[str, int]] = []

    def document(self) -> Any:
        self._skip()
        self._take(_MARK)
        value = self._node(-1)
        self._skip()
        self._take(_MARK)
        if self._skip():
            raise self._bad("this does not belong to the value above; check its indentation and quotes")
        return value

    def _node(self, parent: int, after_key: bool = False) -> Any:
        """Read the value that is indented deeper than `parent`."""
        if not self._block_continues():
            return None
        column, fresh = self._column(), self._begins_line()
        dash = _DASH.match(self._text, self._at)
        if fresh and column < parent + (0 if dash and after_key else 1):
            return None
        if found := self._reference(_PROPERTY):
            return self._anchored(found[0], self._deeper(self._node, parent, after_key))
        if dash or _KEY.match(self._text, self._at):
            if after_key and not fresh:
                raise self._bad('a value that begins with "- " needs quotes' if dash else _NEEDS_QUOTES)
            return self._deeper(self._sequence if dash else self._mapping, column)
        if header := self._take(_HEADER):
            text, self._at = _block_text(self._text, self._at, parent, header[1], header[2])
            return text
        return self._plain(parent) if _PLAIN.match(self._text, self._at) else self._flow()

    def _mapping(self, column: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while True:
            if not (found := self._take(_KEY)):
                raise self._bad('expected "key: value"; indent a value that goes on over several lines')
            key = self._string(found[1]) if found[1][0] in "\"'" else found[1]
            if self._literal and key in values:
                raise self._bad(f"{key!r} appears twice")
            if self._depth == 1:
                self.keys.append((key, self._line()))
            values[key] = self._node(column, after_key=True)
            if found[1] == "<<" and not self._literal:
                sources = values.pop(key)
                for source in sources if isinstance(sources, list) else [sources]:
                    merged = {**source, **merged} if isinstance(source, dict) else merged
            if not self._has_sibling(column):
                return {**merged, **values}

    def _sequence(self, column: int) -> list[Any]:
        items = []
        while self._take(_DASH):
            items.append(self._node(column))
            if not self._has_sibling(column):
                break
        return items

    def _has_sibling(self, column: int) -> bool:
        if not self._block_continues():
            return False
        if not self._begins_line():
            raise self._bad("text follows a finished value; put quotes around the whole value")
        if self._column() > column:
            raise self._bad("this line is indented deeper than the entries beside it")
        return self._column() == column

    def _plain(self, parent: int) -> Any:
        first = self._take(_PLAIN)
        text = first[0] if first else ""
        while more := _CONTINUATION.match(self._text, self._at):
            if len(more[2]) <= parent or _MARK.match(self._text, more.start(3)) or not more[3]:
                break
            text += ("\n" * more[1].count("\n") or " ") + more[3]
            self._at = more.end()
        if self._text[self._at : self._at + 80].lstrip(" \t").startswith(":"):
            raise self._bad(_NEEDS_QUOTES)
        return self._scalar(text)

    def _flow(self) -> Any:
        first = self._skip()
        if found := self._reference(_PROPERTY):
            return self._anchored(found[0], self._deeper(self._flow))
        if first in ("[", "{"):
            return self._deeper(self._collection, first)
        if found := self._take(_STRING):
            return self._string(found[0])
        if found := self._reference(_ALIAS):
            if found[1] not in self._anchors:
                raise self._bad('a value that begins with "*" needs quotes')
            return self._anchors[found[1]]
        if found := self._take(_FLOW_PLAIN):
            return self._scalar(" ".join(line.strip(" \t") for line in found[0].split("\n")))
        if first in ('"', "'"):
            raise self._bad("this quote is never closed")
        raise self._bad(f'a value that begins with "{first}" needs quotes' if first else "a bracket is open")

    def _collection(self, opening: str) -> Any:
        closing, line = "]" if opening == "[" else "}", self._line()
        items: list[Any] = []
        values: dict[str, Any] = {}
        self._at += 1
        while self._skip() != closing:
            start = self._at
            item, value = self._flow(), None
            key = item if isinstance(item, str) else self._text[start : self._at]
            if paired := self._skip() == ":":
                self._at += 1
                value = None if self._skip() in (",", closing) else self._flow()
            items.append({key: value} if paired else item)
            values[key] = value
            if self._skip() == ",":
                self._at += 1
            elif self._skip() != closing:
                raise self._bad(f'expected "," or "{closing}" for the "{opening}" opened earlier', line)
        self._at += 1
        return items if opening == "[" else values

    def _scalar(self, text: str) -> object:
        return text if self._literal and text not in ("~", "null") else _plain_value(text)

    def _reference(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Take an anchor, a tag or an alias."""
        found = self._take(pattern)
        if found and self._literal:
            raise self._bad(f"`{found[0][:20]}` is not supported; write the value out, in quotes")
        return found

    def _string(self, quoted: str) -> str:
        try:
            return _quoted_text(quoted)
        except ValueError as error:
            raise self._bad(str(error)) from None

    def _anchored(self, name: str, value: Any) -> Any:
        if name.startswith("&"):
            self._anchors[name[1:]] = value
        return str(value) if name == "!!str" else value

    def _deeper(self, read: Any, *arguments: object) -> Any:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise self._bad(f"values are nested more than {_DEEPEST} deep")
        value = read(*arguments)
        self._depth -= 1
        return value

    def _block_continues(self) -> bool:
        if not self._skip() or _MARK.match(self._text, self._at):
            return False
        if self._begins_line() and "\t" in self._text[self._at - self._column() : self._at]:
            raise self._bad("a tab is used for indentation; use spaces")
        return True

    def _skip(self) -> str:
        """Move past blanks and comments, and return the next character."""
        self._take(_GAP)
        return self._text[self._at : self._at + 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _column(self) -> int:
        return self._at - self._text.rfind("\n", 0, self._at) - 1

    def _begins_line(self) -> bool:
        return not self._text[self._at - self._column() : self._at].strip(" \t")

    def _line(self) -> int:
        return self._text.count("\n", 0, min(self._at, len(self._text) - 1)) + 1

    def _bad(self, reason: str, line: int = 0) -> BadYaml:
        return BadYaml(reason, line or self._line())
