"""How much a term says about its subject, before any store is consulted.

A store's own word counts cannot tell this: among five lessons "file" is as rare as "rebase". The weight
is saved with each indexed term, so a change here needs a new `tokens.VERSION`.
"""

from __future__ import annotations

from functools import cache

from lessonbook.text import tokens, wordlists

FILLER, TOOL, COMMON, SUBJECT, RARE, IDENTIFIER = 0.1, 0.34, 0.35, 0.7, 1.0, 1.2

# A pair of Chinese characters with one of these in it is grammar, or the seam between two words.
_FUNCTION_CHARACTERS = "的了是在一个我你他她它们把被和或就都也还很这那吗呢吧啊么着帮再又没给让"

_TERSE = 10
_OCCASIONS = frozenset(("before", "when", "whenever", "while", "for"))


@cache
def _listed() -> tokens.Weights:
    groups = wordlists.groups("commonness")
    tiers = {"subject": SUBJECT, "common": COMMON, "tool": TOOL, "filler": FILLER}
    return tokens.Weights({weight: groups[name] for name, weight in tiers.items()})


def is_tool(weight: float) -> bool:
    """Whether a term of this weight is a tool's name. No other term weighs exactly that."""
    return weight == TOOL


def is_program(word: str, kinds: tuple[str, ...] = ("plain", "everyday")) -> bool:
    """Whether a word is in one of these groups of data/programs.txt.

    The tools above are another list: they include `react` and `linux`, which start no command, and only
    a new index can change them.
    """
    return any(word in wordlists.groups("programs")[kind] for kind in kinds)


def weight(term: str) -> float:
    """From 0 for a term that says nothing, to `IDENTIFIER` for a name such as `ERR_MODULE_NOT_FOUND`."""
    listed = _listed().get(term)
    if listed is not None:
        return listed
    if tokens.is_unspaced(term[0]):
        return _unspaced_weight(term)
    if term.isalpha():
        return RARE if len(term) > 2 else COMMON if len(term) == 2 else 0.0
    if not any(character.isalpha() for character in term):
        return COMMON if len(term) > 2 else 0.0
    if term.replace("-", "").isalpha() and term[0] != "-":
        return SUBJECT  # "read-only" is English, and its parts count beside it
    return IDENTIFIER if len(term) > 4 else SUBJECT


def occasions(summary: str) -> list[str]:
    """The actions on which a terse lesson applies: commit in "Run the linter before committing".

    A longer lesson narrows its occasion with further words, which a request must share too.
    """
    words = summary.lower().split()
    if len(words) > _TERSE:
        return []
    actions = [word for mark, word in zip(words, words[1:]) if mark in _OCCASIONS and "ing" in word[-4:]]
    return tokens.terms(" ".join(actions))


def _unspaced_weight(term: str) -> float:
    if len(term) == 1 or any("\u3040" <= character <= "\u309f" for character in term):
        return 0.0  # hiragana spells endings and particles
    if any(character in _FUNCTION_CHARACTERS for character in term):
        return FILLER
    # A borrowed word in katakana is long, so each of its pairs says less.
    return COMMON if "\u30a0" <= term[0] <= "\u30ff" else RARE
