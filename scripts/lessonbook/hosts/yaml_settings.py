"""Adding a word to a list in a YAML file, such as `plugins.enabled`, and taking it out again.

The standard library reads no YAML, so this follows indentation down one path and leaves the rest unread.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from lessonbook.hosts.json_settings import YAML_FLOW, BadSettings, Notes, Tree, newline_of

_NULLS = ("null", "Null", "NULL", "~")
_KEY = r"""[ ]*("[^"]*"|'[^']*'|[^\s"'#:](?:(?! #).)*?)[ \t]*:(?=\s|$)[ \t]*"""
_ITEM = r"""[ ]*-[ \t]+(["']?)(.*?)\1[ \t]*(?:[ \t]#.*)?[\r\n]*$"""
_MADE = "made "


def items(text: str, path: Sequence[str]) -> list[str]:
    place = _Place(text, path, {})
    if place.flow:
        found = place.flow.get(*place.rest)
        return [str(item) for item in found] if isinstance(found, list) else []
    return [] if place.rest else list(place.items().values())


def add(text: str, path: Sequence[str], word: str, notes: Notes) -> str:
    if word in items(text, path):
        return text
    place = _Place(text, path, notes)
    if place.flow:
        place.flow.append(place.rest, word)
        return place.flow.text
    lines, newline = place.lines, newline_of(text)
    at = place.body[-1] + 1 if place.body else place.keys[-1] + 1 if place.keys else len(lines)
    if place.body and bool(place.rest) == bool(re.match(_ITEM, lines[place.body[0]])):
        kind = "a mapping" if place.rest else "a list"
        raise BadSettings(f"line {place.body[0] + 1}: {place.name or 'the file'} must be {kind}")
    if place.value:  # a null, which the list takes the place of
        notes["was " + place.name] = place.value
        lines[place.keys[-1]] = re.sub(rf":[ \t]+{place.value}", ":", lines[place.keys[-1]], count=1)
    depth = _depth(lines[place.keys[-1]]) + 2 if place.keys else 0
    depth = _depth(lines[place.body[0]]) if place.body else depth
    new = [f"{' ' * (depth + 2 * level)}{key}:" for level, key in enumerate(place.rest)]
    new.append(f"{' ' * (depth + 2 * len(new))}- {word}")
    notes.update({_MADE + ".".join(path[: level + 1]): "" for level in range(len(place.keys), len(path))})
    if lines and not lines[at - 1].endswith(("\r", "\n")):
        return "".join(lines) + newline + newline.join(new)
    lines[at:at] = [line + newline for line in new]
    return "".join(lines)


def take(text: str, path: Sequence[str], word: str, notes: Notes) -> str:
    if word not in items(text, path):
        return text
    place = _Place(text, path, notes)
    if place.flow:
        place.flow.take([*place.rest, place.flow.get(*place.rest).index(word)])
        return place.flow.text
    lines = place.lines
    del lines[next(at for at, item in place.items().items() if item == word)]
    for level in range(len(path), 0, -1):
        above = _Place("".join(lines), path[:level], notes)
        if above.body:
            break
        if _MADE + above.name in notes:
            del lines[above.keys[-1]]
        elif was := notes.get("was " + above.name):
            lines[above.keys[-1]] = lines[above.keys[-1]].replace(":", f": {was}", 1)
    result = "".join(lines)
    return result if text.endswith(("\r", "\n")) else re.sub(r"(?:\r\n?|\n)\Z", "", result)


class _Place:
    """How far a path leads: the line of each key found, the `rest`, and the lines that the last key holds.

    `flow` is set where the path goes on inside brackets.
    """

    def __init__(self, text: str, path: Sequence[str], notes: Notes) -> None:
        self.lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
        self.body = _content(self.lines)
        self.keys: list[int] = []
        self.flow: Tree | None = None
        self.value = ""
        start = self._opening(self.body[0], 0) if self.body else -1
        while start < 0 and len(self.keys) < len(path) and not self.value:
            found = self._find(path[len(self.keys)])
            if found is None:
                break
            start = self._enter(*found)
        self.name, self.rest = ".".join(path[: len(self.keys)]), path[len(self.keys) :]
        if start >= 0:
            self.flow = Tree(text, YAML_FLOW, notes, start)
        elif self.value and self.value not in _NULLS:
            raise BadSettings(f"line {self.keys[-1] + 1}: {self.name} is not written as plain YAML")

    def items(self) -> dict[int, str]:
        return {at: found[2] for at in self.body if (found := re.match(_ITEM, self.lines[at]))}

    def _find(self, key: str) -> tuple[int, int] | None:
        """Return the line of the last such key in the body, and the column at which its value begins."""
        level = [at for at in self.body if _depth(self.lines[at]) == _depth(self.lines[self.body[0]])]
        keys = {at: found for at in level if (found := re.match(_KEY, self.lines[at]))}
        for at in level:
            if at not in keys and not self.lines[at].lstrip().startswith(("-", "]", "}")):
                raise BadSettings(f"line {at + 1}: expected a name and a colon")
        named = [(at, found.end()) for at, found in keys.items() if found[1].strip("\"'") == key]
        return named[-1] if named else None

    def _enter(self, at: int, column: int) -> int:
        """Step into the key on a line. Return where its bracket is, or -1."""
        depth, body = _depth(self.lines[at]), []
        for below in (number for number in self.body if number > at):
            line = self.lines[below]
            # The dashes of a list may stand as far left as its key.
            if _depth(line) < depth or (_depth(line) == depth and not re.match(_ITEM, line)):
                break
            body.append(below)
        self.keys.append(at)
        self.body = body
        self.value = re.sub(r"(?:^|\s)#.*", "", self.lines[at][column:]).strip()
        return self._opening(body[0], 0) if body and not self.value else self._opening(at, column)

    def _opening(self, at: int, column: int) -> int:
        rest = self.lines[at][column:]
        if not rest.lstrip().startswith(("{", "[")):
            return -1
        return sum(map(len, self.lines[:at])) + column + _depth(rest)


def _content(lines: list[str]) -> list[int]:
    """Return the numbers of the lines that are more than spaces, comments and the opening mark."""
    said = [at for at, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")]
    while said and re.match(r"%|---\s*(?:#|$)", lines[said[0]]):
        del said[0]
    for at in said:
        if re.match(r"(?:---|\.\.\.)(?:\s|$)", lines[at]):
            raise BadSettings(f"line {at + 1}: a mark that ends the document")
        if lines[at].startswith("\t"):
            raise BadSettings(f"line {at + 1}: YAML cannot be indented with a tab")
    return said


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
