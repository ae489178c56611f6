"""Rules that say the same thing twice, or that contradict each other."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lessonbook.capture import likeness
from lessonbook.events import MARKER
from lessonbook.files import rule_line
from lessonbook.text import tokens
from lessonbook.text.prose import Item
from lessonbook.upkeep.steward.pages import Finding, Page

REPEATED, CONFLICT = "repeated_rule", "conflicting_rules"

_RULE = re.compile(
    r"^(?:use|prefer|avoid|keep|run|write|ask|put|make|indent|format|reply|answer|respond|commit|push|deploy)\b"
    r"|\b(?:always|never|must|should|do not|don't)\b|必须|禁止|不要|不得|务必|总是|一律|始终|使用|永远",
    re.IGNORECASE,
)
_TAG = re.compile(r"\s*\([^\s(),]+, [0-9A-Za-z]{8}\)$")
_LABEL = re.compile(r"^(?:important|critical|note|rule)\W+", re.IGNORECASE)
# A heading under which a rule holds for the whole workspace, and not for one part or step of it.
_GENERAL = re.compile(
    r"\b(?:rules?|conventions?|guidelines?|general|style|safety|security|preferences?|notes?|tools?|tooling"
    r"|workflow|important|reminders?|lessons?|misc\w*|other|more|git|testing|tests)\b|规则|规范|约定|注意|偏好",
    re.IGNORECASE,
)
_LONGEST = 240
_FEWEST_WORDS = 2
# A term that more rules than this hold says nothing about which of them to compare.
_COMMON = 40


@dataclass
class _Rule:
    page: Page
    item: Item
    text: str
    terms: frozenset[str]

    @property
    def place(self) -> str:
        return f"{self.page.name}:{self.item.line}"


def check(pages: list[Page], are_read_together: Callable[[Page, Page], bool]) -> list[Finding]:
    """Each later rule is reported at most once, against the first that it repeats or contradicts."""
    found: dict[str, Finding] = {}
    for first, second in _pairs([rule for page in pages for rule in _rules(page)]):
        if second.place in found or first.item.lead != second.item.lead:
            continue
        verdict = likeness.compare(first.text, second.text)
        if (
            verdict == likeness.SAME
            and are_read_together(first.page, second.page)
            and _overlap(first, second)
        ):
            found[second.place] = _repeated(first, second)
        elif verdict == likeness.CONFLICT and _is_on_one_point(first, second):
            message = f"“{second.text}” seems to contradict “{first.text}” at {first.place}"
            found[second.place] = Finding(CONFLICT, second.page.name, second.item.line, message)
    return list(found.values())


def _rules(page: Page) -> Iterator[_Rule]:
    for item in page.items:
        text = _LABEL.sub("", _TAG.sub("", item.text).replace("**", "").replace("__", "")).strip()
        is_whole = not text.endswith((":", "：")) and not text.startswith("|") and len(text) <= _LONGEST
        words = len(tokens.words(text)) if is_whole and MARKER not in text else 0
        if words >= _FEWEST_WORDS and (_RULE.search(text) or (item.is_bullet and words >= 2 * _FEWEST_WORDS)):
            yield _Rule(page, item, text, frozenset(tokens.terms(text)))


def _pairs(rules: list[_Rule]) -> Iterator[tuple[_Rule, _Rule]]:
    """The pairs that share enough words to be worth comparing, without trying them all."""
    holders: dict[str, list[int]] = {}
    first_with: dict[frozenset[str], int] = {}
    for at, rule in enumerate(rules):
        shared = Counter(other for term in rule.terms for other in holders.get(term, ())[:_COMMON])
        shared[first_with.setdefault(rule.terms, at)] = len(rule.terms)
        for other in sorted(shared):
            if other != at and 2 * shared[other] >= min(len(rule.terms), len(rules[other].terms)):
                yield rules[other], rule
        for term in rule.terms:
            holders.setdefault(term, []).append(at)


def _overlap(first: _Rule, second: _Rule) -> bool:
    """Whether both hold in the same situations. Under "Frontend" and under "Backend", they do not."""
    if first.page is not second.page or first.item.headings == second.item.headings:
        return True
    ours, theirs = first.item.headings, second.item.headings
    nested = ours == theirs[: len(ours)] or theirs == ours[: len(theirs)]
    is_ours = any(rule_line.owner(rule.item.text) for rule in (first, second))
    return nested or is_ours or any(_GENERAL.search(headings[-1]) for headings in (ours, theirs))


def _is_on_one_point(first: _Rule, second: _Rule) -> bool:
    """Two orders, about as long as each other. A list of facts with different values is no conflict."""
    lengths = sorted(len(rule.terms) for rule in (first, second))
    are_orders = all(_RULE.search(rule.text) for rule in (first, second))
    return are_orders and lengths[1] <= 2 * lengths[0] + 1 and _overlap(first, second)


def _repeated(first: _Rule, second: _Rule) -> Finding:
    finding = Finding(REPEATED, second.page.name, second.item.line, f"“{second.text}” repeats {first.place}")
    item = second.item
    # Dropping a numbered step, or a line with others nested in it, would change its neighbours.
    is_plain = second.page.text.split("\n")[item.line - 1].lstrip()[:1] in "-*+" and item.is_bullet
    has_children = any(other.lead == item.text for other in second.page.items)
    is_tagged = any(rule_line.owner(rule.item.text) for rule in (first, second))
    if first.page is second.page and is_plain and not has_children and not is_tagged:
        finding.edit = dict.fromkeys(range(item.line, item.last + 1))
    return finding
