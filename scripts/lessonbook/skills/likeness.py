"""Comparing texts by their telling words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from lessonbook.text import commonness, tokens

_TERMS_COMPARED = 60
_CHARACTERS_READ = 200_000


def telling(text: str) -> dict[str, float]:
    """The terms that say something about a text's subject, each with its weight."""
    weights = ((term, commonness.weight(term)) for term in dict.fromkeys(tokens.terms(text)))
    return {term: weight for term, weight in weights if weight > commonness.FILLER}


def pairs(texts: Sequence[str], least: float) -> dict[tuple[int, int], float]:
    """The positions of each two texts that are at least so alike, with their likeness from 0 to 1.

    Likeness is the cosine of their weightiest terms. A term that many of the texts hold counts for less.
    """
    counts = [Counter(tokens.terms(text[:_CHARACTERS_READ])) for text in texts]
    holders = Counter(term for count in counts for term in count)
    seen: dict[str, list[tuple[int, float]]] = {}
    found = {}
    for second, count in enumerate(counts):
        sums: dict[int, float] = {}
        for term, weight in _vector(count, holders, len(texts)).items():
            for first, other in seen.setdefault(term, []):
                sums[first] = sums.get(first, 0.0) + weight * other
            seen[term].append((second, weight))
        found.update({(first, second): min(total, 1.0) for first, total in sums.items() if total >= least})
    return found


def keywords(texts: Sequence[str], limit: int) -> list[str]:
    """The words, as they were written, that best say what several texts are about."""
    scores: dict[str, float] = {}
    for text in texts:
        for term, weight in telling(text).items():
            scores[term] = scores.get(term, 0.0) + math.sqrt(weight)
    written = spellings(" ".join(texts))
    ranked = sorted((term for term in scores if term in written), key=lambda term: -scores[term])
    return [*dict.fromkeys(written[term] for term in ranked if not term.isdigit())][:limit]


def spellings(text: str) -> dict[str, str]:
    """The word that each term came from, for showing to a person: "staging" and not "stag"."""
    written: dict[str, str] = {}
    for word in "".join(character if character.isalnum() else " " for character in text.lower()).split():
        for term in tokens.terms(word):
            written.setdefault(term, term if any(map(tokens.is_unspaced, word)) else word)
    return written


def _vector(count: Counter[str], holders: Counter[str], texts: int) -> dict[str, float]:
    # The constant keeps a shared term from counting for nothing among only two or three texts.
    weights = {
        term: commonness.weight(term) * (1 + math.log(times)) * math.log((texts + 20) / holders[term])
        for term, times in count.items()
    }
    best = sorted(weights, key=lambda term: (-weights[term], term))[:_TERMS_COMPARED]
    length = math.sqrt(sum(weights[term] ** 2 for term in best))
    return {term: weights[term] / length for term in best if weights[term]}
