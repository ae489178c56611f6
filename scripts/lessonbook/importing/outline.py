"""Split Markdown into a tree of sections, seeing through code fences, comments and front matter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lessonbook.importing import exports

BULLET = re.compile(r"( {0,3})(?:[-*+•][ \t\xa0]+|\d{1,4}(?:[.)][ \t]+|、))(?:\[[ xX]\] +)?(?=\S)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t\xa0\u3000]+|(?=\[[A-Z]))(.*)")
_FENCE = re.compile(r"[ \t]*(?:[-*] +)?(`{3,}(?=[^`]*$)|~{3,})[ \t]*(.*)")
_KNOWN_ID = r"(?:LRN|ERR|FEAT|FTR|COR)-(?:\d|YYYY)[A-Za-z0-9-]{0,30}"
_ENTRY = re.compile(
    rf"[^\w\[]{{0,8}}(?:\[({_KNOWN_ID}|[A-Z]{{2,8}}-\d{{8}}-[A-Za-z0-9-]{{1,16}})\]|({_KNOWN_ID})\b)[*`]*(.*)"
)


class Line(NamedTuple):
    """A line of the file. `fenced` lines are code, fences included, and mean nothing as Markdown."""

    number: int
    text: str
    fenced: bool = False


@dataclass
class Section:
    """A heading with what is under it. `block` holds the lines of an export block, which is not parsed."""

    level: int
    title: str
    line: int
    body: list[Line] = field(default_factory=list)
    children: list[Section] = field(default_factory=list)
    block: list[str] = field(default_factory=list)

    def walk(self) -> Iterator[Section]:
        """This section and all below it, in the file's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def lines(self) -> list[Line]:
        """The body, and then each subsection with its heading."""
        found = list(self.body)
        for child in self.children:
            found += [Line(child.line, f"{'#' * child.level} {child.title}"), *child.lines()]
        return found


def entry_heading(title: str) -> tuple[str, str] | None:
    """The ID and the label of a heading such as `[LRN-20260301-001] correction`."""
    match = _ENTRY.match(title)
    return (match[1] or match[2], match[3].strip(" \t:：-–—|")) if match else None


def joined(lines: list[Line]) -> str:
    """The text of `lines` without the blank lines and rules around it."""
    kept = [at for at, line in enumerate(lines) if line.text.strip() and not is_rule(line)]
    return "\n".join(line.text.rstrip() for line in lines[kept[0] : kept[-1] + 1]) if kept else ""


def is_rule(line: Line) -> bool:
    """Whether `line` is a horizontal rule."""
    text = line.text.strip()
    return not line.fenced and len(text) >= 3 and text[0] in "-*_" and not text.strip(text[0] + " ")


def parse(text: str) -> Section:
    """Return the root of the outline. A heading with an entry's ID never lies inside another entry."""
    lines = text.split("\n")
    path = [Section(0, "", 0)]
    at = _after_front_matter(lines)
    while at < len(lines):
        line, used = lines[at], 1
        if line.startswith("##") and exports.starts_at(lines, at):
            used = exports.block_length(lines, at)
            _open(path, Section(6, "", at + 1, block=lines[at : at + used]))
            path.pop()
        elif heading := _HEADING.match(line):
            _open(path, Section(len(heading[1]), _without_closing_marks(heading[2]), at + 1))
        elif line.strip() and at + 1 < len(lines) and _underlines(lines[at + 1]):
            used = 2
            _open(path, Section(1, line.strip(), at + 1))
        elif fence := _FENCE.match(line):
            used = _fence_length(lines, at, fence[1], fence[2].strip().lower())
            path[-1].body += [Line(n + 1, lines[n], True) for n in range(at, at + used)]
        elif line.lstrip().startswith("<!--") and (commented := _comment_length(lines, at)):
            used = commented
        else:
            path[-1].body.append(Line(at + 1, line))
        at += used
    return path[0]


def _without_closing_marks(title: str) -> str:
    title = title.replace("\xa0", " ")
    bare = title.rstrip().rstrip("#")
    return bare.strip() if bare.endswith(" ") else title.strip()


def _underlines(line: str) -> bool:
    return line.startswith("===") and not line.strip("= ") and len(line.strip()) != 7  # 7: a merge conflict


def _open(path: list[Section], section: Section) -> None:
    if section.block or entry_heading(section.title):
        del path[next((at for at, above in enumerate(path) if entry_heading(above.title)), len(path)) :]
    while not section.block and path[-1].level >= section.level:
        path.pop()
    path[-1].children.append(section)
    path.append(section)


def _after_front_matter(lines: list[str]) -> int:
    if len(lines) > 2 and lines[0].strip() == "---" and re.match(r"[\w-]+:", lines[1]):
        return next((at + 1 for at, line in enumerate(lines[:100]) if at and line.strip() == "---"), 0)
    return 0


def _comment_length(lines: list[str], start: int) -> int:
    """The lines that a comment takes, or 0 if it never ends: a typo must not hide the rest of the file."""
    for at in range(start, len(lines)):
        if "-->" in lines[at]:
            return 0 if at == start and lines[at].rpartition("-->")[2].strip() else at - start + 1
        if at > start and "<!--" in lines[at]:
            break
    return 0


def _fence_length(lines: list[str], start: int, marks: str, language: str) -> int:
    """The lines that a fence takes. One that was left open ends before the next entry.

    A fence that holds an entry's heading is either a sample or open. It counts as open when that heading
    follows a rule, or when the next fence is plainly the start of another.
    """
    sample = language in ("markdown", "md")
    entry = nested = 0
    previous = ""
    for at in range(start + 1, len(lines)):
        line = lines[at]
        fence = _FENCE.match(line)
        if fence and fence[1].startswith(marks):
            opens = bool(fence[2].strip()) or previous.startswith("#")
            if entry and opens and not sample:
                return entry - start
            if sample and opens and entry:
                nested += 1
            elif not fence[2].strip():
                if not nested:
                    return at - start + 1
                nested -= 1
        elif (heading := _HEADING.match(line)) and (named := entry_heading(heading[2])):
            if not sample and previous == "---" and "YYYY" not in named[0]:
                return at - start
            entry = entry or at
            sample = sample or "YYYY" in named[0]
        previous = line.strip() or previous
    return (entry or len(lines)) - start
