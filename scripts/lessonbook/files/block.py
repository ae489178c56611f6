"""The managed block, the one part of a user's Markdown file that we edit, and the rule lines in it.

Teammates commit to one block from separate stores, and each may have an LRN-20260301-001. The start of
the lesson's random uid tells whose line it is.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from lessonbook.errors import LessonbookError
from lessonbook.files.change import Document, ending
from lessonbook.text import markdown

SHORT_UID = 8
_CODE_SPAN = r"(?<![`\\])(`+)(?!`)(.+?)(?<!`)\1(?!`)"
_TAG = r"\(([^\s(),]+), ([0-9A-Za-z]{8})\)"
# Persian spelling and joined emoji need these two; every other format character only hides or reorders text.
_JOINERS = "\u200c\u200d"

BEGIN = "<!-- learnings:begin -->"
END = "<!-- learnings:end -->"
# Some hosts strip the markers, and the rules would then read as part of the section above them.
# The label also tells a block that we added, which goes when it empties, from markers a person placed.
LABEL = "Rules learned in earlier sessions [lessonbook]:"


def short_uid(uid: str) -> str:
    return uid.replace("-", "")[:SHORT_UID]


def rule_line(text: str, lesson_id: str, uid: str) -> str:
    return f"- {inert_text(text)} ({lesson_id}, {short_uid(uid)})"


def line_carries(line: str, uid: str) -> bool:
    """Tell whether this is that lesson's line, however a person has reworded the rest of it."""
    if f", {short_uid(uid)})" not in line:
        return False
    return line.endswith(f", {short_uid(uid)})") or line_owner(line) == short_uid(uid)


def line_owner(line: str) -> str:
    """Return the short uid in a line's tag, or "" for a line without one. The last tag counts."""
    tags = re.findall(_TAG, line)
    return str(tags[-1][1]) if tags else ""


def same_rule(line: str, other: str) -> bool:
    """Compare two lines, allowing for what a Markdown formatter does to bullets and spaces."""
    return line.lstrip("-*+ ").split() == other.lstrip("-*+ ").split()


def inert_text(text: str) -> str:
    """Return the text as one line that no Markdown reader or host takes for markup or an import."""
    text = " ".join(text.split())
    text = "".join(c for c in text if c in _JOINERS or unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    parts, at = [], 0
    for span in re.finditer(_CODE_SPAN, text):
        parts += [_prose(text[at : span.start()]), "`" + span[2].replace("`", "'") + "`"]
        at = span.end()
    parts.append(_prose(text[at:]))
    # Two spans that touch would read as one longer run of backticks.
    line = " ".join("".join(parts).replace("``", "` `").split())
    # Even inside a code span: tools that look for the markers rarely parse Markdown.
    line = line.replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    return "\\" + line if re.match(r"#+(?: |$)|>|~~~|\[[^\]]*\]:|[-+*](?: |$)", line) else line


def _prose(text: str) -> str:
    # A stray backtick would pair with one in the next rule and turn that rule's code into prose.
    text = text.replace("`", "'").replace("![", "!\\[")
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text)
    # Hosts expand @path into the file's content, except inside backticks. A backslash goes inside too,
    # where it cannot escape the opening backtick.
    return re.sub(r"((?:\\+|(?<![^\W_]))@\S*[^\s.,;:!?)])", r"`\1`", text)


class BrokenBlock(LessonbookError):
    """The markers do not make one pair, so nobody can tell which lines are managed."""


class Block:
    """A file's bytes, with operations on the lines between the markers. `name` is for messages."""

    __slots__ = ("_begin", "_document", "_end")

    def __init__(self, data: bytes, name: str) -> None:
        self._document = Document(data)
        self._begin, self._end = _locate(self._document.lines, name)

    def numbered(self) -> list[tuple[int, str]]:
        """Return each line in the block that says something, with its line number in the file."""
        inside = ((at + 1, self._document.lines[at].strip()) for at in range(self._begin + 1, self._end))
        return [(number, line) for number, line in inside if line and line != LABEL]

    def lines(self) -> list[str]:
        return [line for _, line in self.numbered()]

    def add(self, line: str) -> None:
        """Put one line at the end of the block, which is appended to the file if there is none."""
        if "\n" in line or "\r" in line or _marker(line) or markdown.fence(line):
            raise ValueError(f"not one plain line: {line!r}")
        if self._begin < 0:
            self._append_markers()
        lines = self._document.lines
        at = self._end
        while not lines[at - 1].strip():  # stay in the list when a formatter has padded the end marker
            at -= 1
        lines.insert(at, line + ending(lines[self._begin]))
        self._end += 1

    def replace(self, old: str, new: str) -> None:
        """Reword a line where it stands."""
        lines = self._document.lines
        for number, line in self.numbered():
            if line == old:
                lines[number - 1] = new + ending(lines[number - 1])

    def remove(self, unwanted: Callable[[str], bool]) -> list[str]:
        """Remove the lines that `unwanted` picks and return them. A block of ours goes with its last line."""
        found = [(number, line) for number, line in self.numbered() if unwanted(line)]
        for number, _ in reversed(found):
            del self._document.lines[number - 1]
            self._end -= 1
        if found and "".join(self._document.lines[self._begin + 1 : self._end]).strip() == LABEL:
            self._drop_markers()
        return [line for _, line in found]

    def encode(self) -> bytes:
        return self._document.encode()

    def _append_markers(self) -> None:
        lines, newline = self._document.lines, self._document.newline
        # A file without a last newline still has none afterwards, which is how removal knows to restore that.
        last = newline
        if lines and not ending(lines[-1]):
            lines[-1] += newline
            last = ""
        if lines:
            lines.append(ending(lines[-1]))  # after a lone CR, an LF would not make a line of its own
        self._begin, self._end = len(lines), len(lines) + 2
        lines += [BEGIN + newline, LABEL + newline, END + last]

    def _drop_markers(self) -> None:
        lines, start, stop = self._document.lines, self._begin, self._end + 1
        unfinished = not ending(lines[self._end])
        gap_follows = stop == len(lines) or not lines[stop].strip()
        if start and gap_follows and lines[start - 1] == ending(lines[start - 1]):
            start -= 1
        del lines[start:stop]
        if unfinished and lines:
            lines[-1] = lines[-1].rstrip("\r\n")
        self._begin = self._end = -1


def _locate(lines: list[str], name: str) -> tuple[int, int]:
    """Return the indexes of the two markers, each on a line of its own outside code, or else (-1, -1)."""
    prose = (line for line in markdown.scan(lines, front_matter=False) if line.kind != markdown.CODE)
    markers = [(line.number - 1, marker) for line in prose if (marker := _marker(line.text))]
    if not markers:
        return -1, -1
    for position, (at, marker) in enumerate(markers):
        if position >= 2 and marker == BEGIN:
            raise _broken(name, at, f"a second {BEGIN}", "Join the two blocks into one")
        if marker == END and position != 1:
            raise _broken(name, at, f"{END} without a {BEGIN} before it", "Add that line or remove this one")
        if marker == BEGIN and position == 1:
            raise _broken(name, at, f"{BEGIN} inside the block", "Remove one of the two")
    if len(markers) == 1:
        raise _broken(name, markers[0][0], f"{BEGIN} is never closed", f"Add {END} after the last rule")
    return markers[0][0], markers[1][0]


def _broken(name: str, at: int, problem: str, remedy: str) -> BrokenBlock:
    return BrokenBlock(f"{name}, line {at + 1}: {problem}. {remedy}, then try again.")


def _marker(line: str) -> str:
    if "learnings:" not in line or line.startswith(("    ", "\t")):
        return ""
    packed = "".join(line.split())
    return next((marker for marker in (BEGIN, END) if packed == marker.replace(" ", "")), "")
