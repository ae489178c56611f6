"""Finding the skills that are about a query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lessonbook.errors import LessonbookError
from lessonbook.skills import likeness
from lessonbook.skills.discovery import Found
from lessonbook.text import commonness, tokens

# How much a word of the query counts in each part of a skill.
_PARTS = {"name": 1.0, "description": 0.8, "body": 0.4}


@dataclass
class Match:
    """`score` runs from 0 to 1."""

    found: Found
    score: float
    reasons: list[str]

    def as_dict(self) -> dict[str, object]:
        return {**self.found.as_dict(), "score": round(self.score, 4), "reasons": self.reasons}


def rank(skills: Sequence[Found], query: str) -> list[Match]:
    """The skills that hold any of the query's words, best first."""
    return order([match for match in by_words(skills, query) if match.score])


def order(matches: Sequence[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-match.score, match.found.name))


def by_words(skills: Sequence[Found], query: str) -> list[Match]:
    """Score every readable skill by the share of the query that it holds. Rarer words are a larger share."""
    weights = {term: max(commonness.weight(term), commonness.FILLER) for term in tokens.terms(query)}
    if not weights:
        raise LessonbookError("The query has no word to look for. Say what the skill should be about")
    written = likeness.spellings(query)
    return [_match(found, weights, written) for found in skills if found.skill]


def _match(found: Found, weights: dict[str, float], written: dict[str, str]) -> Match:
    skill, left = found.readable(), dict(weights)
    match = Match(found, 0.0, [])
    for (part, share), text in zip(_PARTS.items(), (found.name, skill.description, skill.body)):
        held = set(tokens.index_terms(text))
        if terms := [term for term in left if term in held]:
            match.score += share * sum(left.pop(term) for term in terms) / sum(weights.values())
            words = dict.fromkeys(written.get(term, term) for term in terms)
            match.reasons.append(f"{part} has {', '.join(words)}")
    return match
