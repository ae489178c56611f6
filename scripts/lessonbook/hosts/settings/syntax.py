"""Where each value of a settings file stands in its text. It reads JSON and its looser relatives."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from lessonbook.errors import LessonbookError

_MAX_DEPTH = 100
_CLOSERS = {"{": "}", "[": "]"}
_DOUBLE = r'"(?:[^"\\\r\n]|\\[\s\S])*"'
_SINGLE = r"'(?:[^'\\\r\n]|\\[\s\S])*'"
_SLASHES = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_CONSTANTS = {"true": True, "false": False, "null": None}


class BadSettings(LessonbookError):
    """A settings file cannot be edited safely. The message is the reason, without the path."""


@dataclass(frozen=True)
class Dialect:
    """Patterns for a comment, a key and a plain value. A `loose` dialect allows a last comma."""

    comment: str
    key: str
    scalar: str
    loose: bool


JSONC = Dialect(_SLASHES, _DOUBLE, rf"{_DOUBLE}|true|false|null|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", False)
JSON5 = Dialect(
    _SLASHES,
    rf"{_DOUBLE}|{_SINGLE}|[\w$]+",
    rf"{_DOUBLE}|{_SINGLE}|true|false|null|[-+]?(?:Infinity|NaN|[\d.][\w.+-]*)",
    True,
)
_PLAIN = r"(?:[^\s,\[\]{}#:&*'\"]|:(?=[^\s,\]}]))(?:[^\s,\[\]{}:]|:(?=[^\s,\]}])| +(?=[^\s,\[\]{}#:]))*"
_FLOW_SCALAR = rf"{_DOUBLE}|'(?:[^']|'')*'|{_PLAIN}"
YAML_FLOW = Dialect(r"#[^\r\n]*", _FLOW_SCALAR, _FLOW_SCALAR, True)


@dataclass
class Node:
    """A value at `text[start:end]`. `kind` is its opening bracket, or "" for a plain value.

    In a container it also has a `key` (in an object), the `lead` where that key begins, and the position of
    the `comma` after it, or -1.
    """

    kind: str
    start: int
    end: int = 0
    scalar: object = None
    children: list[Node] = field(default_factory=list)
    key: str = ""
    lead: int = 0
    comma: int = -1

    def child(self, step: str | int) -> Node | None:
        """Return an element, or the member that a reader would use: the last of that name."""
        if isinstance(step, int):
            return self.children[step] if self.kind == "[" and step < len(self.children) else None
        named = [child for child in self.children if child.key == step] if self.kind == "{" else []
        return named[-1] if named else None

    def value(self) -> Any:
        if self.kind == "{":
            return {child.key: child.value() for child in self.children}
        return [child.value() for child in self.children] if self.kind else self.scalar


def parse(text: str, dialect: Dialect, start: int | None = None) -> Node:
    """Read a whole document, or with `start` just the value that begins there."""
    reader = _Reader(text, dialect, start or 0)
    node = reader.value(0)
    if start is None and reader.peek():
        raise reader.error("text after the end of the settings")
    return node


class _Reader:
    def __init__(self, text: str, dialect: Dialect, at: int) -> None:
        self._text, self._dialect, self._at = text, dialect, at
        self._trivia = re.compile(rf"(?:\s+|{dialect.comment})*")

    def peek(self) -> str:
        """Skip spaces and comments, and return the next character."""
        found = self._trivia.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return self._text[self._at : self._at + 1]

    def error(self, problem: str) -> BadSettings:
        line = len(re.findall(r"\r\n?|\n", self._text[: self._at])) + 1
        return BadSettings(f"line {line}: {problem if self.peek() else 'the file ends too early'}")

    def value(self, depth: int) -> Node:
        if depth > _MAX_DEPTH:
            raise self.error("the settings are nested too deeply")
        opener = self.peek()
        node = Node(opener if opener in _CLOSERS else "", self._at)
        if node.kind:
            self._children(node, depth)
        else:
            word = self._word(self._dialect.scalar, "a value")
            node.scalar = _CONSTANTS[word] if word in _CONSTANTS else self._unquoted(word)
        node.end = self._at
        return node

    def _children(self, node: Node, depth: int) -> None:
        self._at += 1
        while self.peek() != _CLOSERS[node.kind]:
            if node.children and node.children[-1].comma < 0:
                raise self.error(f"expected a comma or {_CLOSERS[node.kind]}")
            lead, key = self._at, ""
            if node.kind == "{":
                key = self._unquoted(self._word(self._dialect.key, "a name in quotes"))
                self._word(":", "a colon")
            child = self.value(depth + 1)
            child.lead, child.key = lead, key
            node.children.append(child)
            if self.peek() == ",":
                child.comma = self._at
                self._at += 1
        if node.children and node.children[-1].comma >= 0 and not self._dialect.loose:
            self._at = node.children[-1].comma
            raise self.error("a comma after the last entry")
        self._at += 1

    def _word(self, pattern: str, what: str) -> str:
        self.peek()
        found = re.compile(pattern).match(self._text, self._at)
        if not found:
            raise self.error(f"expected {what}")
        self._at = found.end()
        return found[0]

    def _unquoted(self, word: str) -> str:
        """Return a string's text. A number stays as it was written, since no edit depends on one."""
        if word[0] == '"':
            try:
                return str(json.loads(word))
            except ValueError:
                if not self._dialect.loose:
                    raise self.error("a string has a bad escape or a control character") from None
        return word[1:-1] if word[0] in "\"'" else word
