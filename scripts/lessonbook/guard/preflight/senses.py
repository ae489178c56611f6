"""The roles of words in a clause, and the classes of senses that data/preflight_senses.txt explains."""

from __future__ import annotations

from lessonbook.text import wordlists

# The parts that a word or phrase can play in a clause.
WORD = "word"
NUMBER = "number"
STOP, COMMA, COLON, QUESTION = "stop", "comma", "colon", "question"
AND, BUT, THEN, OR = "and", "but", "then", "or"
ALSO = "also"  # at the same time, as well
NOT, WITHOUT = "not", "without"
FILLER = "filler"  # politeness, and whatever else changes nothing
REQUEST = "request"  # makes a question an order: "could you"
ENSURE, MUST, BE = "ensure", "must", "be"
DEFINITE, INDEFINITE, PRONOUN = "definite", "indefinite", "pronoun"
FRONT = "front"  # puts the object before its verb
PLACE, SOURCE, GOAL, FOR = PREPOSITIONS = ("place", "source", "goal", "for")
AT_MOST, AT_LEAST = "at most", "at least"
CONDITION, TIMING, REASON = "condition", "timing", "reason"
QUOTING = "quoting"  # what follows are somebody else's words, or examples
RETRACTION, INTERJECTION = "retraction", "interjection"

_LISTS = wordlists.groups("preflight_senses")
COVERS, ROUND_TRIPS = _LISTS["covers"], _LISTS["round trips"]
REVERSIBLE, TRIALS, ONCE_ONLY = _LISTS["reversible"], _LISTS["trials"], _LISTS["once only"]
SETTERS, LIGHT, SETTINGS_ONLY = _LISTS["setters"], _LISTS["light"], _LISTS["settings only"]
NUMBERED, ASPECTS, DETERMINERS = _LISTS["numbered"], _LISTS["aspects"], _LISTS["determiners"]
NUMBERS = wordlists.table("preflight_senses", "numbers")
UNITS = wordlists.table("preflight_senses", "units")
CONTRACTIONS = wordlists.table("preflight_senses", "contractions")


def opposites() -> set[tuple[str, str]]:
    """Every ordered pair of senses that exclude each other."""
    pairs = set()
    for line in _LISTS["exclusive"]:
        sides = [side.split("/") for side in line.split()]
        pairs |= {(a, b) for one in sides for other in sides if one is not other for a in one for b in other}
    return pairs
