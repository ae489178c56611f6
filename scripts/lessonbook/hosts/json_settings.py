"""Adding a value to a JSON-like settings file, and taking it out again without a trace.

Taking out mirrors adding, so the two cancel even when others edited the file in between. What the text alone
cannot tell afterwards, such as whether an empty `"hooks": {}` was there before, is kept in `notes`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Union

from lessonbook.errors import LessonbookError

_MAX_DEPTH = 100
_CLOSERS = {"{": "}", "[": "]"}
_DOUBLE = r'"(?:[^"\\\r\n]|\\[\s\S])*"'
_SINGLE = r"'(?:[^'\\\r\n]|\\[\s\S])*'"
_SLASHES = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_CONSTANTS = {"true": True, "false": False, "null": None}
_PLAIN = r"(?:[^\s,\[\]{}#:&*'\"]|:(?=[^\s,\]}]))(?:[^\s,\[\]{}:]|:(?=[^\s,\]}])| +(?=[^\s,\[\]{}#:]))*"
_FLOW_SCALAR = rf"{_DOUBLE}|'(?:[^']|'')*'|{_PLAIN}"

Notes = dict[str, str]
Path = Sequence[Union[str, int]]

BLANK_FILE = "blank file"  # in notes: the spaces that were all that the file held


class BadSettings(LessonbookError):
    """A settings file cannot be edited safely. The message is the reason, without the path."""


class Dialect(NamedTuple):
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
YAML_FLOW = Dialect(r"#[^\r\n]*", _FLOW_SCALAR, _FLOW_SCALAR, True)


class Node:
    """A value at `text[start:end]`. `kind` is its opening bracket, or "" for a plain value.

    In a container it also has a `key` (in an object), the `lead` where that key begins, and the position of
    the `comma` after it, or -1.
    """

    scalar: object = None
    key = ""
    end = lead = 0
    comma = -1

    def __init__(self, kind: str, start: int) -> None:
        self.kind, self.start = kind, start
        self.children: list[Node] = []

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


def newline_of(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


class Tree:
    """A document under edit. With `start`, it is the value that begins there in a larger text."""

    def __init__(self, text: str, dialect: Dialect, notes: Notes, start: int | None = None) -> None:
        self._dialect, self._notes, self._start = dialect, notes, start
        self._newline = newline_of(text)
        self._given = text
        self._text = text if text.strip() else "{}" + self._newline
        self._root = parse(self._text, dialect, start)
        if start is None and self._root.kind != "{":
            raise BadSettings("the settings must be an object in { }")

    @property
    def text(self) -> str:
        if self._text.strip() == "{}" and not self._given.strip():
            return self._given
        if self._text.strip() == "{}" and self._text != self._given:
            return self._notes.get(BLANK_FILE, self._text)
        return self._text

    def get(self, *path: str | int) -> Any:
        nodes = self._walk(path)
        return nodes[-1].value() if len(nodes) > len(path) else None

    def append(self, path: Path, item: object) -> None:
        """Add to the end of the list at `path`, making whatever is missing on the way."""
        nodes = self._walk(path)
        if len(nodes) > len(path) and nodes[-1].kind == "[":
            self._insert(path, nodes[-1], None, item)
        elif self.get(*path) is None:
            self.put(path, [item])
        else:
            raise BadSettings(f"{_dotted(path)} must be a list")

    def put(self, path: Path, value: object) -> None:
        """Set the value at `path`, making whatever is missing on the way."""
        nodes = self._walk(path)
        node, reached = nodes[-1], len(nodes) - 1
        if reached < len(path) and node.kind == "{":
            self._insert(path[:reached], node, str(path[reached]), _nested(path[reached + 1 :], value))
        elif reached == len(path) or node.value() is None:
            self._notes.setdefault(_dotted(path[:reached]), self._text[node.start : node.end])
            self._splice((node.start, node.end, self._render(None, _nested(path[reached:], value), None)))
        else:
            raise BadSettings(f"{_dotted(path[:reached])} must be an object")

    def take(self, path: Path) -> None:
        """Put back what stood at `path`, or remove it, along with each container that only it needed."""
        nodes = self._walk(path)
        if len(nodes) <= len(path):
            return
        node = nodes[-1]
        if _dotted(path) in self._notes:
            self._splice((node.start, node.end, self._notes.pop(_dotted(path))))
        elif not path:
            self._splice((node.start + 1, node.end - 1, ""))
        else:
            self._remove(nodes[-2], node)
            if self._is_blank(self._walk(path[:-1])[-1]):
                self.take(path[:-1])

    def _walk(self, path: Path) -> list[Node]:
        """Return the nodes from the root along `path`, as far as they exist."""
        nodes = [self._root]
        for step in path:
            child = nodes[-1].child(step)
            if child is None:
                break
            nodes.append(child)
        return nodes

    def _is_blank(self, node: Node) -> bool:
        return not self._text[node.start + 1 : node.end - 1].strip()

    def _insert(self, path: Path, parent: Node, key: str | None, value: object) -> None:
        if parent.children:
            return self._insert_after(parent.children[-1], key, value)
        outer = self._indent(parent.start)
        inner = outer + self._unit()
        own_line = self._newline + inner + self._render(key, value, inner)
        if not self._is_blank(parent):  # it holds only comments
            at = len(self._text[: parent.end - 1].rstrip())
            end = self._end_of_line(at)
            inline = " " + self._render(key, value, None)
            return self._splice((at, at, inline) if end < 0 else (end, end, own_line))
        if not self._given.strip():
            self._notes[BLANK_FILE] = self._given
        self._notes[_dotted(path)] = self._text[parent.start : parent.end]
        flow = self._dialect is YAML_FLOW
        inside = self._render(key, value, None) if flow else own_line + self._newline + outer
        return self._splice((parent.start + 1, parent.end - 1, inside))

    def _insert_after(self, last: Node, key: str | None, value: object) -> None:
        at, comma = (last.comma + 1, ",") if last.comma >= 0 else (last.end, "")
        separator = (at, at, "" if comma else ",")
        end = self._end_of_line(at)
        if end < 0 or not self._begins_line(last.lead):
            self._splice(separator, (at, at, " " + self._render(key, value, None) + comma))
        else:
            indent = self._indent(last.lead)
            line = self._newline + indent + self._render(key, value, indent) + comma
            self._splice(separator, (end, end, line))

    def _remove(self, parent: Node, node: Node) -> None:
        position = next(at for at, child in enumerate(parent.children) if child is node)
        start, end, cuts = node.lead, node.end, []
        if node.comma == end:
            end += 1
        elif node.comma >= 0 or position:
            comma = node.comma if node.comma >= 0 else parent.children[position - 1].comma
            cuts.append((comma, comma + 1, ""))
        if not self._begins_line(start):
            if self._text[start - 1] == " ":
                start -= 1
            elif node.comma >= 0 and self._text[end] == " ":
                end += 1
        elif self._text[end] in "\r\n":
            start -= len(self._indent(start))
            start -= 2 if self._text[start - 2 : start] == "\r\n" else 1
        self._splice(*sorted([*cuts, (start, end, "")]))

    def _splice(self, *changes: tuple[int, int, str]) -> None:
        """Replace spans that are given in order, and read the result again."""
        for start, end, new in reversed(changes):
            self._text = self._text[:start] + new + self._text[end:]
        if self._start is None or self._text[self._start : self._start + 1] in ("{", "["):
            self._root = parse(self._text, self._dialect, self._start)

    def _render(self, key: str | None, value: object, indent: str | None) -> str:
        """Write an entry on one line, or with `indent` on several."""
        text = json.dumps(value, indent=None if indent is None else self._unit())
        text = text if key is None else f"{json.dumps(key)}: {text}"
        if self._dialect is YAML_FLOW:
            return re.sub(r"\s*\n\s*", "", text).replace('"', "")
        return text.replace("\n", self._newline + (indent or ""))

    def _unit(self) -> str:
        first = self._root.children[:1]
        return (self._indent(first[0].lead) if first and self._begins_line(first[0].lead) else "") or "  "

    def _line_before(self, at: int) -> str:
        return self._text[max(self._text.rfind("\n", 0, at), self._text.rfind("\r", 0, at)) + 1 : at]

    def _begins_line(self, at: int) -> bool:
        return not self._line_before(at).strip()

    def _indent(self, at: int) -> str:
        line = self._line_before(at)
        return line[: len(line) - len(line.lstrip())]

    def _end_of_line(self, at: int) -> int:
        """Return where the line ends if only spaces and comments follow `at` on it, else -1."""
        found = re.compile(rf"(?:[ \t]+|{self._dialect.comment})*").match(self._text, at)
        end = found.end() if found else at
        return end if self._text[end : end + 1] in ("\r", "\n") else -1


def _dotted(path: Path) -> str:
    return ".".join(map(str, path))


def _nested(path: Path, value: object) -> object:
    for step in reversed(path):
        value = {step: value}
    return value
