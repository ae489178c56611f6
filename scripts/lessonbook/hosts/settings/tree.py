"""Adding a value to a JSON-like file, and taking it out again without a trace.

Taking out mirrors adding, so the two cancel even when others edited the file in between. What the text alone
cannot tell afterwards, such as whether an empty `"hooks": {}` was there before, is kept in `notes`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, Union

from lessonbook.hosts.settings.syntax import YAML_FLOW, BadSettings, Dialect, Node, parse

Notes = dict[str, str]
Path = Sequence[Union[str, int]]

BLANK_FILE = "blank file"  # in notes: the spaces that were all that the file held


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
