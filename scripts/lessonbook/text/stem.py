"""A light English stemmer: the forms of a word meet, and different words mostly stay apart."""

from __future__ import annotations

_VOWELS = frozenset("aeiouy")
_IRREGULAR = {
    "ran": "run", "built": "build", "rebuilt": "rebuild", "broke": "break", "broken": "break",
    "wrote": "write", "written": "write", "sent": "send", "kept": "keep", "found": "find", "hung": "hang",
    "lost": "lose", "caught": "catch", "thrown": "throw", "threw": "throw", "forgot": "forget",
    "forgotten": "forget", "hidden": "hide", "frozen": "freeze", "indices": "index", "children": "child",
    "used": "use", "using": "use", "uses": "use", "aliases": "alias", "alias": "alias", "failure": "fail",
    "failures": "fail",
}  # fmt: skip

# Ending, its replacement, and the shortest stem that it may leave. The first that fits applies.
_DERIVED = (
    ("ification", "ify", 3), ("ization", "iz", 3), ("isation", "iz", 3), ("ation", "at", 3),
    ("ision", "is", 3), ("ssion", "ss", 4), ("tion", "t", 4), ("ment", "", 5), ("ness", "", 4),
    ("ically", "ic", 3), ("ly", "", 5), ("ency", "ent", 4), ("ence", "ent", 4), ("ise", "iz", 5),
)  # fmt: skip


def stem(word: str) -> str:
    """The stem of a lower-case ASCII word."""
    word = _IRREGULAR.get(word, word)
    if len(word) <= 3 or word == "alias":
        return word
    word = _without_inflection(word)
    for ending, replacement, shortest in _DERIVED:
        if word.endswith(ending) and len(word) - len(ending) >= shortest:
            word = word[: -len(ending)] + replacement
            break
    if len(word) > 3 and word[-1] == "e":
        word = word[:-1]
    if len(word) > 3 and word[-1] == "y":
        return word[:-1] + "i"
    if len(word) > 7 and word.endswith("at"):
        return word[:-2]
    if len(word) > 6 and word.endswith("is"):
        return word[:-1] + "z"
    if len(word) > 3 and word[-1] == word[-2] and word[-1] not in "aeiousz":
        return word[:-1]
    return word


def _without_inflection(word: str) -> str:
    if word.endswith(("ies", "ied")) and len(word) > 4:
        return word[:-3] + "y"
    if word[-1] == "s" and word[-2] not in "siu":
        word = word[:-1]
    for ending in ("ing", "ed"):
        base = word[: -len(ending)]
        if word.endswith(ending) and len(base) >= 3 and not _VOWELS.isdisjoint(base):
            return word if word.endswith("eed") else base
    return word
