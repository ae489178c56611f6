"""Reading the statements of a Markdown file, and writing stored text into one so that it stays text."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lessonbook.text.excerpt import one_line

_FENCE = re.compile(r"\s*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*)|$)")
_BULLET = re.compile(r"(\s*)(?:[-*+]|\d{1,3}[.)])\s+(\[[ xX]\]\s+)?")
_RULER = re.compile(r"[\s|:=*_-]*$")
_SENTENCE_ENDS = (*".!?:;。！？：；",)


@dataclass
class Item:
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


def visible_lines(text: str) -> list[str]:
    """The lines, with front matter, fenced code and comments blanked so that the numbers still hold."""
    lines = text.split("\n")
    if lines[0].strip() == "---":
        end = next((at for at in range(1, len(lines)) if lines[at].strip() == "---"), -1)
        lines[: end + 1] = [""] * (end + 1)
    closing = ""
    for at, line in enumerate(lines):
        if closing:
            ends = closing in line if closing == "-->" else line.strip().startswith(closing)
            lines[at], closing = "", "" if ends else closing
        elif fence := _FENCE.match(line):
            lines[at], closing = "", fence[1]
        elif line.lstrip().startswith("<!--"):
            lines[at], closing = line.partition("-->")[2], "" if "-->" in line else "-->"
    return lines


def headings(text: str) -> list[tuple[int, str]]:
    found = (_HEADING.match(line) for line in visible_lines(text))
    return [(number, (match[2] or "").strip(" #")) for number, match in enumerate(found, 1) if match]


def items(text: str) -> list[Item]:
    found: list[Item] = []
    above: dict[int, str] = {}
    leads: dict[int, str] = {}
    for number, line in enumerate(visible_lines(text), 1):
        bullet, words = _BULLET.match(line), line.strip()
        if heading := _HEADING.match(line):
            level = len(heading[1])
            above = {**{at: title for at, title in above.items() if at < level}, level: heading[2] or ""}
            leads = {}
        elif _RULER.match(line):
            continue
        elif bullet:
            depth, words = len(bullet[1].expandtabs(4)), line[bullet.end() :].strip()
            leads = {at: lead for at, lead in leads.items() if at < depth}
            lead, is_task = leads[max(leads)] if leads else "", (bullet[2] or "").startswith("[ ]")
            found.append(Item(number, number, words, (*above.values(),), lead, True, is_task))
            leads[depth] = words
        elif found and _continues(found[-1], number, line):
            found[-1].text, found[-1].last = f"{found[-1].text} {words}", number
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
