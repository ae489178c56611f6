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
    r"^(?:use|prefer|avoid|keep|run|write|ask|put|make|indent|format|reply|answer|respond|commit|push"
    r"|deploy|add|check|update|name|store|include|follow|install|call|set|wrap|squash|rebase|sort|log|test)\b"
    r"|\b(?:always|never|must|should|do not|don't)\b|必须|禁止|不要|不得|务必|总是|一律|始终|使用|永远",
    re.IGNORECASE,
)
_TAG = re.compile(r"\s*\([^\s(),]+, [0-9A-Za-z]{8}\)$")
_LABEL = re.compile(r"^(?:important|critical|note|rule)\W+", re.IGNORECASE)
# A heading that confines its rules to one part of the work.
_PART = re.compile(
    r"\b(?:front-?end|back-?end|client|server|mobile|web|desktop|ios|android|windows|linux|macos|python|go|rust"
    r"|java|ruby|php|typescript|javascript|css|sql|yaml|markdown|makefiles?|shell|staging|production|local|ci"
    r"|legacy|old|new|before|after|when|if|for|in|step|option|mode|good|bad|wrong|right|examples?)\b"
    r"|[/`]|前端|后端",
    re.IGNORECASE,
)
_NEUTRAL = re.compile(r"\b(?:rules|conventions|guidelines|notes|reminders)\b|规则|规范|约定", re.IGNORECASE)
_TURNED_DOWN = re.compile(r"(?:\b(?:not|never|avoid|instead of|rather than|over)|n't) +(\S+)", re.IGNORECASE)
_REWORDED, _SAME_SUBSTANCE = 0.7, 0.9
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
    def is_order(self) -> bool:
        return bool(_RULE.search(self.text))

    @property
    def context(self) -> set[str]:
        return {*self.item.headings, self.item.lead} - {""}

    @property
    def place(self) -> str:
        return f"{self.page.name}:{self.item.line}"


def check(pages: list[Page], are_read_together: Callable[[Page, Page], bool]) -> list[Finding]:
    """Each later rule is reported at most once, against the first that it repeats or contradicts."""
    found: dict[str, Finding] = {}
    for first, second in _pairs([rule for page in pages for rule in _rules(page)]):
        if second.place in found:
            continue
        verdict = likeness.compare(first.text, second.text)
        if (
            verdict == likeness.SAME
            and are_read_together(first.page, second.page)
            and _overlap(first, second)
        ):
            found[second.place] = _repeated(first, second)
        elif verdict != likeness.SAME and _is_reworded(first, second):
            if are_read_together(first.page, second.page):
                message = f"“{second.text}” says in other words what {first.place} does"
                found[second.place] = Finding(REPEATED, second.page.name, second.item.line, message)
        elif verdict == likeness.CONFLICT and _is_on_one_point(first, second):
            message = f"“{second.text}” seems to contradict “{first.text}” at {first.place}"
            found[second.place] = Finding(CONFLICT, second.page.name, second.item.line, message)
    return list(found.values())


def _rules(page: Page) -> Iterator[_Rule]:
    for item in page.items:
        text = _LABEL.sub("", _TAG.sub("", item.text).replace("**", "").replace("__", "")).strip()
        is_whole = (
            not text.endswith((":", "：")) and not text.startswith(("|", "[")) and len(text) <= _LONGEST
        )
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
    ours, theirs = first.context - second.context, second.context - first.context
    if first.page is second.page and not (first.is_order and second.is_order):
        return not ours and not theirs  # a description belongs to what it describes
    # The line that introduces a list often holds its condition, or turns it into a list of don'ts.
    if any(
        rule.item.lead in own and not _is_neutral(rule.item.lead)
        for rule, own in ((first, ours), (second, theirs))
    ):
        return False
    return not (any(map(_PART.search, ours)) and any(map(_PART.search, theirs)))


def _is_neutral(lead: str) -> bool:
    return MARKER in lead or bool(_NEUTRAL.search(lead) and not _PART.search(lead))


def _is_on_one_point(first: _Rule, second: _Rule) -> bool:
    """Two orders, about as long as each other. A list of facts with different values is no conflict."""
    lengths = sorted(len(rule.terms) for rule in (first, second))
    return first.is_order and second.is_order and lengths[1] <= 2 * lengths[0] + 1 and _overlap(first, second)


def _is_reworded(first: _Rule, second: _Rule) -> bool:
    """Whether two orders have nearly all their words in common, and neither swaps or turns down another's."""
    shared = len(first.terms & second.terms) / len(first.terms | second.terms)
    if shared < _REWORDED or not _is_on_one_point(first, second):
        return False
    turned_down = [[word.lower() for word in _TURNED_DOWN.findall(rule.text)] for rule in (first, second)]
    own = (first.terms - second.terms, second.terms - first.terms)
    if turned_down[0] != turned_down[1] or any(term[0].isdigit() for term in own[0] | own[1]):
        return False
    # Two bans on one thing agree. One word swapped for another, though, is a different order.
    if turned_down[0] and max(map(len, own)) > 1:
        return likeness.overlap(first.text, second.text) >= _SAME_SUBSTANCE
    is_conflict = likeness.compare(first.text, second.text) == likeness.CONFLICT
    return not is_conflict and not likeness.differ_in_substance(first.text, second.text)


def _repeated(first: _Rule, second: _Rule) -> Finding:
    finding = Finding(REPEATED, second.page.name, second.item.line, f"“{second.text}” repeats {first.place}")
    item = second.item
    # Dropping a numbered step, or a line with others nested in it, would change its neighbours.
    is_plain = second.page.text.split("\n")[item.line - 1].lstrip()[:1] in "-*+" and item.is_bullet
    has_children = any(other.lead == item.text for other in second.page.items)
    is_covered = not any(map(_PART.search, first.context - second.context))
    is_tagged = any(rule_line.owner(rule.item.text) for rule in (first, second))
    if first.page is second.page and is_plain and is_covered and not has_children and not is_tagged:
        finding.edit = dict.fromkeys(range(item.line, item.last + 1))
    return finding
