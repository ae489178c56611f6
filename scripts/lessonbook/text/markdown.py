"""The one Markdown scanner, the statements that it finds, and writing stored text so that it stays text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lessonbook.text.excerpt import one_line

# What a line is. FENCE opens or closes CODE, and OPEN_FENCE is one that nothing closes.
TEXT, FRONT_MATTER, COMMENT, FENCE, CODE, OPEN_FENCE = "text", "front", "comment", "fence", "code", "open"

_FENCE = r"[\s>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})"
_HEADING = r" {0,3}(#{1,6})(?:\s+(.*)|$)"
_BULLET = r"(\s*)(?:[-*+]|\d{1,3}[.)])\s+(\[[ xX]\]\s+)?"
_LIVE = r"<(?=[A-Za-z/!?])|!(?=\[)"
_RULER = r"[\s|:=*_-]*$"
_SENTENCE_ENDS = (*".!?:;。！？：；",)


class Line(NamedTuple):
    """A line, counted from 1, and its kind."""

    number: int
    text: str
    kind: str


class Item(NamedTuple):
    """One statement, from `line` to `last`, counted from 1.

    headings  The headings above it, outermost first.
    lead      The item that it is nested in, or the line that introduces its list with a colon or in bold.
    is_task   Whether it is an unticked box, and so has not happened.
    """

    line: int
    last: int
    text: str
    headings: tuple[str, ...]
    lead: str = ""
    is_bullet: bool = False
    is_task: bool = False


def split_front_matter(text: str) -> tuple[str | None, str]:
    """Return what stands between the opening `---` lines, or None if there are none, and the rest."""
    lines = text.split("\n") if text.startswith("---") else []
    length = _front_matter_length(lines)
    if not length:
        return None, text
    return "".join(f"{line}\n" for line in lines[1 : length - 1]), "\n".join(lines[length:])


def _front_matter_length(lines: Sequence[str]) -> int:
    if not lines or lines[0].rstrip() != "---":
        return 0
    return next((at + 1 for at in range(1, len(lines)) if lines[at].rstrip() == "---"), 0)


def fence(line: str) -> str:
    """Return the backticks or tildes with which this line opens a code fence, or ""."""
    found = re.match(_FENCE, line) if "```" in line or "~~~" in line else None
    return found[1] if found else ""


def heading(line: str) -> tuple[int, str] | None:
    """Return the level and the title of a `#` heading."""
    found = re.match(_HEADING, line) if "#" in line[:4] else None
    return (len(found[1]), (found[2] or "").strip()) if found else None


def scan(lines: Sequence[str], front_matter: bool = True) -> Iterator[Line]:
    """Say what each line is. A fence or comment that never ends hides nothing, as it may be a typo."""
    kinds = [FRONT_MATTER] * _front_matter_length(lines) if front_matter else []
    unclosed: list[str] = []  # Remembered so that many open fences are not each searched to the end.
    while (at := len(kinds)) < len(lines):
        marks = "-->" if lines[at].lstrip().startswith("<!--") else fence(lines[at])
        end = _end_of(lines, at, marks) if marks and not marks.startswith(tuple(unclosed)) else None
        if end is None:
            unclosed += [marks] if marks and marks not in unclosed else []
            kinds.append(TEXT if marks in ("", "-->") else OPEN_FENCE)
        elif marks == "-->":
            kinds += [COMMENT] * (end - at + 1)
        else:
            kinds += [FENCE, *[CODE] * (end - at - 1), FENCE]
    return map(Line, range(1, len(lines) + 1), lines, kinds)


def _end_of(lines: Sequence[str], start: int, marks: str) -> int | None:
    if marks == "-->":
        return next((at for at in range(start, len(lines)) if marks in lines[at]), None)
    for at in range(start + 1, len(lines)):
        bare = lines[at].strip(" \t\r\n>")
        if bare.startswith(marks) and not bare.strip(marks[0]):
            return at
    return None


def visible_lines(text: str) -> list[str]:
    """The lines, with front matter, fenced code and comments blanked so that the numbers still hold."""
    return [
        line.text if line.kind == TEXT else line.text.partition("-->")[2] if line.kind == COMMENT else ""
        for line in scan(text.split("\n"))
    ]


def headings(text: str) -> list[tuple[int, str]]:
    found = enumerate(map(heading, visible_lines(text)), 1)
    return [(number, each[1].strip(" #")) for number, each in found if each]


def items(text: str) -> list[Item]:
    found: list[Item] = []
    above: dict[int, str] = {}
    leads: dict[int, str] = {}
    for number, line in enumerate(visible_lines(text), 1):
        words = line.strip()
        if title := heading(line):
            above = {**{level: name for level, name in above.items() if level < title[0]}, title[0]: title[1]}
            leads = {}
        elif re.match(_RULER, line):
            continue
        elif bullet := re.match(_BULLET, line):
            depth, words = len(bullet[1].expandtabs(4)), line[bullet.end() :].strip()
            leads = {at: lead for at, lead in leads.items() if at < depth}
            lead, is_task = leads[max(leads)] if leads else "", (bullet[2] or "").startswith("[ ]")
            found.append(Item(number, number, words, (*above.values(),), lead, True, is_task))
            leads[depth] = words
        elif found and _continues(found[-1], number, line):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {words}", last=number)
        else:
            found.append(Item(number, number, words.lstrip("> "), (*above.values(),)))
            introduces = words.rstrip("*_").endswith((":", "：")) or words.startswith(("**", "__"))
            leads = {-1: words} if introduces else {}
    return found


def _continues(item: Item, number: int, line: str) -> bool:
    """Whether a line is the rest of a wrapped sentence. People also write one statement to a line."""
    if item.last != number - 1 or line.lstrip().startswith("|"):
        return False
    indented = item.is_bullet and line[0].isspace()
    return indented or (line.lstrip()[0].islower() and not item.text.endswith(_SENTENCE_ENDS))


def literal(text: str, limit: int) -> str:
    """Return the text as one code span, in which no reader makes HTML, a link or a table cell of it."""
    line = one_line(text, limit).replace("`", "'").replace("|", "¦").replace("<", "‹")
    return f"`{line}`" if line else ""


def readable(text: str, limit: int) -> str:
    """Return the text as prose with its code spans. A word that could be markup or a link becomes one too."""
    parts = one_line(text, limit).split("`")
    shown = (
        (f"`{part}`" if part.strip() else "") if place % 2 else re.sub(r"\S+", _quoted_if_markup, part)
        for place, part in enumerate(parts)
    )
    return "".join(shown).replace("``", "")


def _quoted_if_markup(word: re.Match[str]) -> str:
    return (
        f"`{word[0]}`" if re.search(r"[<>\[\]*_~\\&$@#|]|://|www\.|^[-+]+$|^\d+[.)]$", word[0]) else word[0]
    )


def inert(text: str) -> str:
    """Escape what would start a tag or an image. `restored` gives the text back exactly."""
    return re.sub(rf"(\\*)({_LIVE})", r"\1\1\\\2", text) if "<" in text or "![" in text else text


def restored(text: str) -> str:
    return re.sub(rf"(\\*)\1\\({_LIVE})", r"\1\2", text)
