"""How two wordings of advice relate: the same, alike, in conflict, or distinct."""

from __future__ import annotations

from lessonbook.text import tokens

SAME, SIMILAR, CONFLICT, DISTINCT = "same", "similar", "conflict", "distinct"


def overlap(old: str, new: str) -> float:
    first, second = set(tokens.terms(old)), set(tokens.terms(new))
    return len(first & second) / max(min(len(first), len(second)), 1)


def compare(old: str, new: str) -> str:
    return SIMILAR if overlap(old, new) > 0.5 else DISTINCT


def differ_in_values(old: str, new: str) -> bool:
    first, second = set(tokens.terms(old)), set(tokens.terms(new))
    return all(any(not term.isalpha() for term in only) for only in (first - second, second - first))
