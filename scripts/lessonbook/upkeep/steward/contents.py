"""What should not be in a file at all: a secret, or a diary in the instructions of every session."""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from lessonbook.text import prose
from lessonbook.text.redact import redact
from lessonbook.upkeep.steward.pages import Finding, Page

SECRET, DAILY_FACTS = "secret", "daily_facts"

_DATE = r"(?:20\d\d[-/.]\d\d?[-/.]\d\d?|20\d\d年\d\d?月\d\d?日)"
_DATED_LINE = re.compile(rf"[\W_]*(?:on )?(?:{_DATE}|(?:today|yesterday)\b(?!'s)|今天|昨天)", re.IGNORECASE)
# A dated decision or rule is meant to last.
_LASTING = re.compile(
    r"\b(?:always|never|must|prefers?|decided|decision|from now on)\b|必须|禁止|决定|以后", re.I
)
_FEWEST_DATED = 3


def secrets(page: Page) -> list[Finding]:
    """The message never holds the line, since what looks harmless beside a secret may be part of it."""
    safe = redact(page.text)
    if safe == page.text:
        return []
    lines, kept = page.text.split("\n"), safe.split("\n")
    if len(lines) == len(kept):
        numbers = [at for at, pair in enumerate(zip(lines, kept), 1) if pair[0] != pair[1]]
    else:  # a key of several lines became one
        steps = SequenceMatcher(None, lines, kept).get_opcodes()
        numbers = [start + 1 for step, start, *_ in steps if step != "equal"]
    message = "this line seems to hold a secret; move it out of the file, and replace it if it was shared"
    return [Finding(SECRET, page.name, number, message) for number in numbers]


def daily_facts(page: Page) -> list[Finding]:
    dated = [
        item
        for item in page.items
        if not _LASTING.search(item.text)
        and (_DATED_LINE.match(item.text) or any(map(_DATED_LINE.match, item.headings)))
    ]
    if len(dated) < _FEWEST_DATED:
        return []
    headings = [number for number, title in prose.headings(page.text) if _DATED_LINE.match(title)]
    share = sum(len(item.text) for item in dated) / len(page.text)
    message = (
        f"{len(dated)} entries of a diary, down to line {dated[-1].last}, are {share:.0%} of a file that is"
        " loaded in every session; they belong in memory/YYYY-MM-DD.md"
    )
    return [Finding(DAILY_FACTS, page.name, min([dated[0].line, *headings]), message)]
