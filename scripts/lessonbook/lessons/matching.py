"""Finding the lessons that share terms with a text, at a cost that does not grow with the store."""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Iterable

from lessonbook.lesson import Lesson
from lessonbook.store import index, lessons
from lessonbook.store.connection import Store
from lessonbook.text import tokens

MAX_TERMS = 1_000
_NEIGHBOURS, _POSTINGS = 6, 300

# The least that forms of one word share, and the most letters in which they differ.
_STEM, _ENDING = 5, 3

_TIER_WEIGHT = {"hot": 1.0, "warm": 0.92, "cold": 0.85}


class Query:
    """A text's distinct terms, and how many of the store's `total` lessons hold each known one.

    `weights` says how much each known term says in the language at large, and `prompt_shares` in
    what share of the user's recent prompts it stood.
    """

    def __init__(self, store: Store, terms: Iterable[str]) -> None:
        distinct = list(dict.fromkeys(terms))
        half = MAX_TERMS // 2
        # In a long paste, the request is at one end or the other.
        self.terms = distinct if len(distinct) <= MAX_TERMS else distinct[:half] + distinct[-half:]
        known = index.known(store, self.terms)
        self.counts: dict[str, int] = {row[0]: row[1] for row in known}
        self.weights: dict[str, float] = {row[0]: row[2] for row in known}
        self.prompt_shares: dict[str, float] = {row[0]: row[3] for row in known if row[3]}
        self.total = lessons.count(store)

    def rarity(self, term: str) -> float:
        """Inverse document frequency: above 0 even for a term that every lesson holds."""
        return math.log(1 + (self.total + 1) / (self.counts.get(term, 0) + 0.5))


def other_forms(store: Store, word: str) -> list[str]:
    """The indexed terms that differ from a long word only in their ending, in any language."""
    folded = "".join(tokens.fold(word).casefold().split())
    if len(folded) <= _STEM or not folded.isalpha() or tokens.is_unspaced(folded[0]):
        return []
    stem = folded[: max(_STEM, len(folded) - _ENDING)]
    longer = [term for term in index.completions(store, stem, 20) if len(term) <= len(folded) + _ENDING]
    shorter = [term for end in range(len(stem), len(folded)) for term in tokens.terms(folded[:end])]
    return list(dict.fromkeys([*longer, *(row[0] for row in index.known(store, shorter))]))


class Match:
    """A lesson's terms, and the query's terms that are among them."""

    def __init__(self, row: sqlite3.Row, query: Query) -> None:
        self.row = row
        self.num: int = row["num"]
        self.head: list[str] = row["head"].split()
        self.body: list[str] = row["body"].split()
        self.in_head = [term for term in self.head if term in query.counts]
        self.in_body = [term for term in self.body if term in query.counts]

    @property
    def rank_weight(self) -> float:
        return rank_weight(self.row["tier"], self.row["recurrence"])


def rank_weight(tier: str, recurrence: int) -> float:
    """What a lesson's own record adds to its rank, from 0.78 to 1: its tier, and how often it came up."""
    return _TIER_WEIGHT[tier] * (1 - 0.08 / max(recurrence, 1))


def find(
    store: Store, query: Query, limit: int, postings: int = 2_000, distinctive: Iterable[str] | None = None
) -> list[Match]:
    """About `limit` of the lessons that share the most with the query, through its `distinctive` terms.

    Only the rarest terms are looked up one by one, until `postings` rows are read. The commoner ones
    are looked up together, which the index answers without listing them.
    """
    known = sorted(query.counts if distinctive is None else distinctive, key=query.counts.__getitem__)
    shared: dict[int, float] = {}
    read = 0
    for term in known:
        postings -= query.counts[term] + 10
        if postings < 0 and (read or query.counts[term] > limit):
            break
        read += 1
        rarity = query.rarity(term)
        for num in index.holding(store, [term], query.counts[term]):
            shared[num] = shared.get(num, 0.0) + rarity
    nums = sorted(shared, key=lambda num: (shared[num], num), reverse=True)[:limit]
    if read < len(known):
        nums += _holding_together(store, known, read, limit)
    return [Match(row, query) for row in index.profiles(store, list(dict.fromkeys(nums)))]


def near(store: Store, text: str, in_summary: bool) -> list[Lesson]:
    """Return the few lessons that hold at least two of the text's terms."""
    query = Query(store, tokens.terms(text))
    if len(query.counts) < 2:
        return []
    matches = find(store, query, _NEIGHBOURS, _POSTINGS)
    close = [each for each in matches if len({*each.in_head, *([] if in_summary else each.in_body)}) >= 2]
    return lessons.by_nums(store, [match.num for match in close])


def _holding_together(store: Store, known: list[str], read: int, limit: int) -> list[int]:
    common = known[read:]
    found: list[int] = []
    for group in dict.fromkeys(tuple(terms) for terms in (known[:8], common[:3], common[:2], common[:1])):
        found += index.holding(store, group, limit - len(found))
        if len(found) >= limit:
            break
    return found
