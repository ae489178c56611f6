"""Tell when a person says the same thing again, whatever its tone or language.

A turn is cut into clauses, and a clause is reduced to its terms. Two clauses say the same when they share
two neighbouring terms and a good part of the rest. Steering such as "commit and push" has no such pair.
A terse clause is also like another on the same one subject: "add a changeset", "you forgot the changeset".
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from lessonbook.detect import speech
from lessonbook.text import tokens, wordlists

# A longer turn describes a task. Only its closing words tend to say how the work is to be done.
_LONGEST_TURN = 16
_CLOSING = 2
_MOST_TERMS = 24
# The share of the longer clause's terms that both must hold.
_ALIKE = 0.4
_VERBATIM = 0.8
_AGAINST = "!"
_CACHED = 2048

_ROUTINE = wordlists.groups("routine_words")
_ROUTINE_WORDS = frozenset(_ROUTINE["english"] + _ROUTINE["other_spaced"])
_BREAK = re.compile(r"[,;:()!?.]+(?:\s+|$)|\.\.+|\s-+\s|\s(?:and|then|but|so|because)\s|[，、。；：！？]")
_UNSPACED_NEGATIONS = ("不要", "不用", "不许", "别再", "別再", "禁止", "ないで")


class Clause(NamedTuple):
    """`terms` holds all of its terms, `telling` those that are not routine, and `pairs` its neighbours.

    `subjects` has its only telling term, or the one of two that names a part of the work.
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
        return self.overlap(other) >= _ALIKE

    def is_like(self, other: "Clause") -> bool:
        """Whether the two are close, or one says nothing but a subject of the other."""
        is_terse = min(len(self.telling), len(other.telling)) == 1
        return self.is_close(other) or (is_terse and not self.subjects.isdisjoint(other.subjects))

    def is_verbatim(self, other: "Clause") -> bool:
        return self.overlap(other) >= _VERBATIM


# An audit compares each turn with many later ones.
@lru_cache(maxsize=_CACHED)
def clauses(text: str) -> tuple[Clause, ...]:
    """Return the clauses of a text that say more than routine steering."""
    parts = (part.strip() for line in speech.typed_lines(text) for part in _BREAK.split(line))
    return tuple(clause for clause in map(_clause, parts) if clause.pairs)


@lru_cache(maxsize=_CACHED)
def instructions(text: str, topic: str) -> tuple[Clause, ...]:
    """Return the clauses of a turn that may say how to work, unlike one that only names the `topic`."""
    found = clauses(text)
    if len(found) > _LONGEST_TURN:
        found = found[-_CLOSING:]
    found = tuple(each for each in found if each.text.split()[0].lower() not in _ROUTINE["describing"])
    named = set(tokens.terms(topic)) if found else set()
    return tuple(clause for clause in found if not clause.telling <= named)


def practice(terms: frozenset[str]) -> frozenset[str]:
    """Return the terms that are about how work is done: a branch, the changelog, a tool."""
    return frozenset(term for term in terms if _practice_words().get(term.lstrip(_AGAINST)))


@cache
def _practice_words() -> tokens.Weights:
    words = wordlists.groups("work_words")
    return tokens.Weights({1.0: (*words["english"], *tokens.terms(" ".join(words["chinese"])))})


def _clause(text: str) -> Clause:
    terms = _terms(text)[:_MOST_TERMS]
    pairs = {
        " ".join(sorted((one, other)))
        for (one, one_tells), (other, other_tells) in zip(terms, terms[1:])
        if one != other and (one_tells or other_tells)
    }
    telling = frozenset(term for term, tells in terms if tells)
    subjects = telling if len(telling) == 1 else practice(telling) if len(telling) == 2 else frozenset()
    return Clause(text, frozenset(term for term, _ in terms), telling, frozenset(pairs), subjects)


def _terms(text: str) -> list[tuple[str, bool]]:
    """Return each term, and whether it is more than routine. Terms after a negation start with _AGAINST."""
    text = text.lower().replace("’", "").replace("'", "").replace("dont forget", "").replace("not forget", "")
    if not text.isascii():
        for word in _UNSPACED_NEGATIONS:
            text = text.replace(word, " not ")
        for word in _ROUTINE["unspaced"]:
            text = text.replace(word, " ")
    found, mark = [], ""
    for word in (word.strip('"`*¿¡') for word in text.split()):
        if word in wordlists.members("negating_words"):
            mark = _AGAINST
        elif not (
            word in wordlists.members("foreign_words") or "://" in word or word.startswith(("[image", "/"))
        ):
            terms = [each[0] for each in tokens.words(word.rpartition("/")[2]) if not _says_nothing(each[0])]
            found += [(mark + term, _ROUTINE_WORDS.isdisjoint((word, term, term + "e"))) for term in terms]
    if mark and not (found and found[-1][0].startswith(mark)):
        return [(mark + term, tells) for term, tells in found]  # German and Japanese negate at the end.
    return found


def _says_nothing(term: str) -> bool:
    """Numbers differ from task to task, and hiragana spells endings and particles."""
    return len(term) < 2 or any(each.isdigit() or "\u3041" <= each <= "\u309f" for each in term)
