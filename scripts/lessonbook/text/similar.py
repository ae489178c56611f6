"""The measures of how far two texts say the same, each on their terms.

They differ because a wrong answer costs something else in each place:

    weighted_overlap, loose_overlap   two lessons, where a rare word says more than a common one
    same_point, opposed               two remarks, which are merged into one candidate unseen
    Clause.is_like                    two clauses in any language, where no word list can weigh the terms
    pairs                             many long texts, such as skills

A prompt's hook imports this module, so the reading of roles and conflicts is apart, in `stance`.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lessonbook.text import commonness, tokens

# Starts a term that a remark speaks against.
AGAINST = "!"

# The share of the longer clause's terms that both must hold.
_CLOSE, _VERBATIM = 0.4, 0.8
# Two terms that share this many letters, with little left over in the shorter, are forms of one word.
_SHARED_START, _LEFT_OVER = 4, 2
_TERMS_COMPARED = 60
_CHARACTERS_READ = 200_000


def overlap(old: str, new: str) -> float:
    """The `weighted_overlap` of two texts."""
    return weighted_overlap(set(tokens.terms(old)), set(tokens.terms(new)))


def weight(terms: Iterable[str]) -> float:
    """How much the terms say together. No one term decides alone, and none counts for nothing."""
    # A set's order differs from run to run, and with it a plain sum's last digit, which decides ties.
    return math.fsum(max(min(commonness.weight(term), 0.7), 0.2) for term in terms)


def weighted_overlap(first: set[str], second: set[str]) -> float:
    """The share of the lighter set's weight that the other holds too."""
    shared = first & second
    if len(shared) < min(2, len(first), len(second)) or not shared:
        return 0.0
    return weight(shared) / min(weight(first), weight(second))


def loose_overlap(first: set[str], second: set[str]) -> float:
    """Like `weighted_overlap`, but "lint" meets "linter", and one distinctive word is enough."""
    shared = _with_a_form_in(first, second)
    if len(shared) < 2 and not any(commonness.weight(term) >= commonness.SUBJECT for term in shared):
        return 0.0
    return weight(shared) / min(weight(first), weight(second))


def loose_share(first: set[str], second: set[str]) -> float:
    """The share of the first set's terms that the second holds in some form."""
    return len(_with_a_form_in(first, second)) / max(len(first), 1)


def _with_a_form_in(first: set[str], second: set[str]) -> set[str]:
    starts: dict[str, list[str]] = {}
    for term in second:
        starts.setdefault(term[:_SHARED_START], []).append(term)
    return {
        term
        for term in first
        for other in starts.get(term[:_SHARED_START], ())
        if term[: (stem := min(len(term), len(other)) - _LEFT_OVER)] == other[:stem] or term == other
    }


def same_point(one: set[str], other: set[str]) -> bool:
    """Whether one remark only adds detail to the other, or the two differ by a word in many.

    A wrong merge hides a lesson, perhaps behind a rejected one, while a missed merge costs a second look.
    """
    shared, either = len(one & other), len(one | other)
    if opposed(one, other):
        return False
    if shared < 2:
        # One word is enough only between "use pnpm" and "use pnpm, not npm".
        return shared == 1 and either == 2 and sum(term.startswith(AGAINST) for term in one | other) == 1
    return shared / either >= (0.5 if one <= other or other <= one else 0.75)


def opposed(one: set[str], other: set[str]) -> bool:
    """Whether one remark wants something that the other speaks against."""
    only_one = {term.lstrip(AGAINST) for term in one - other}
    return any(term.lstrip(AGAINST) in only_one for term in other - one)


class Clause(NamedTuple):
    """`terms` holds all of its terms, `telling` those that are not routine, and `pairs` its neighbours.

    `subjects` has its only telling term, or the one of two that names a part of the work. By it, "add a
    changeset" is like "you forgot the changeset".
    """

    text: str
    terms: frozenset[str]
    telling: frozenset[str]
    pairs: frozenset[str]
    subjects: frozenset[str]

    @property
    def keys(self) -> frozenset[str]:
        """What a clause that is like this one shares with it."""
        return self.pairs | self.subjects

    def overlap(self, other: "Clause") -> float:
        """The share of the longer clause's terms that both hold; 0 without a pair in common."""
        if self.pairs.isdisjoint(other.pairs):
            return 0.0
        return len(self.terms & other.terms) / max(len(self.terms), len(other.terms))

    def is_close(self, other: "Clause") -> bool:
        return self.overlap(other) >= _CLOSE

    def is_like(self, other: "Clause") -> bool:
        """Whether the two are close, or one says nothing but a subject of the other."""
        is_terse = min(len(self.telling), len(other.telling)) == 1
        return self.is_close(other) or (is_terse and not self.subjects.isdisjoint(other.subjects))

    def is_verbatim(self, other: "Clause") -> bool:
        return self.overlap(other) >= _VERBATIM


def subject_terms(text: str) -> dict[str, float]:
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
        for term, weight in subject_terms(text).items():
            scores[term] = scores.get(term, 0.0) + math.sqrt(weight)
    written = spellings(" ".join(texts))
    ranked = sorted((term for term in scores if term in written), key=lambda term: -scores[term])
    return [*dict.fromkeys(written[term] for term in ranked if not term.isdigit())][:limit]


def spellings(text: str) -> dict[str, str]:
    """The word that each term came from, for showing to a person: "staging" and not "stag"."""
    written: dict[str, str] = {}
    for word in re.findall(r"[^\W_]+", text.lower()):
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
