"""Restore: the values that a request leaves implicit. The request itself is never changed."""

from __future__ import annotations

import re

from lessonbook.guard.preflight import dates
from lessonbook.guard.preflight.tokens import without_quotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from lessonbook.guard.settings import Settings

# "Some" has no entry: it seldom stands for a number.
_QUANTITIES = {
    "a couple of": "2", "a couple": "2", "a few": "3-4", "several": "3-7", "a handful of": "3-5",
    "a dozen": "12", "half a dozen": "6", "a bunch of": "5+", "many": "10+", "lots of": "10+",
    "tons of": "10+", "一两个": "1-2", "两三个": "2-3", "好几个": "3-7", "几个": "3-4",
    "若干": "3-7", "十几个": "11-19", "بضعة": "3-9", "بضع": "3-9", "عدة": "3-7",
}  # fmt: skip
# After these words a quantity is asked for or compared, and not given.
_NOT_AN_AMOUNT = ("how", "too", "as", "so", "quite", "有", "哪", "第", "这", "那")
# True of the request, but not worth a note of their own.
_SLIGHT = ("now", "right now", "现在", "الآن", "الان", "many", "lots of", "tons of", "a bunch of")
# Pronouns, and the signs that a request has itself named somebody or something.
_ANTECEDENTS = {
    ("he", "she", "him", "her", "his", "hers"): r"[a-z,] [A-Z][a-z]",
    ("it", "its", "they", "them", "their"): r"(?i)\b(?:the|an?|this|that|my|our) \w|\w\.\w",
}
# Each replacement is one character, so that offsets hold.
_FOLDED = {**dict.fromkeys(map(ord, "أإآ"), "ا"), 0x130: "i"}


class Resolved:
    """A stretch of the request and its value.

    `kind` is date, datetime, pronoun, referent, default, quantity or normalize.
    """

    __slots__ = ("end", "kind", "start", "text", "value")

    def __init__(self, text: str, start: int, end: int, kind: str, value: str) -> None:
        self.text, self.start, self.end, self.kind, self.value = text, start, end, kind, value

    @property
    def is_slight(self) -> bool:
        return self.text.lower() in _SLIGHT

    def as_dict(self) -> dict[str, object]:
        return {"text": self.text, "kind": self.kind, "value": self.value, "span": [self.start, self.end]}


def resolve(text: str, settings: Settings) -> list[Resolved]:
    """What can be resolved outside code and quotations, in order, each wording once."""
    visible = without_quotations(text)
    # Vowel marks are dropped, so each character that is left remembers its place.
    places = [at for at, char in enumerate(visible) if not "\u064b" <= char <= "\u0652"]
    plain = _fold("".join(visible[at] for at in places))
    quantities = _phrases(plain, {**_QUANTITIES, **settings.quantities}, "quantity")
    found = [
        *_referents(plain, "".join(visible[at] for at in places), settings.referents),
        *_phrases(plain, settings.normalisations, "normalize"),
        *dates.find(plain, dates.local_time(settings.timezone)),
        *(each for each in quantities if _word_before(plain, each[0]) not in _NOT_AN_AMOUNT),
    ]
    ends = [*places[1:], len(text)]
    spans = [(places[start], ends[end - 1], kind, value) for start, end, kind, value in found]
    spans += _defaults(visible, settings.defaults)
    resolved: dict[str, Resolved] = {}
    done = 0
    for start, end, kind, value in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            words = " ".join(text[start:end].split())
            resolved.setdefault(words.lower(), Resolved(words, start, end, kind, value))
            done = end
    return list(resolved.values())


def _fold(text: str) -> str:
    return text.translate(_FOLDED).lower()


def _phrases(plain: str, meanings: Mapping[str, str], kind: str) -> Iterator[tuple[int, int, str, str]]:
    for words, value in meanings.items():
        wanted = _fold(words).strip()
        if all(word in plain for word in wanted.split()):
            yield from (
                (found.start(), found.end(), kind, value)
                for found in re.finditer(dates.phrase(wanted), plain)
            )


def _word_before(plain: str, at: int) -> str:
    last = (plain[max(0, at - 12) : at].split() or [""])[-1]
    return last if last.isascii() else last[-1]


def _referents(plain: str, written: str, referents: Mapping[str, str]) -> Iterator[tuple[int, int, str, str]]:
    """A configured pronoun counts only while the request has named nothing that it could stand for."""
    named = {words: re.search(cue, written) for words, cue in _ANTECEDENTS.items() if referents}
    for start, end, kind, value in _phrases(plain, referents, "referent"):
        group = next((words for words in named if plain[start:end] in words), None)
        if group is None:
            yield start, end, kind, value
        elif not (antecedent := named[group]) or antecedent.end() > start:
            yield start, end, "pronoun", value


def _defaults(visible: str, defaults: Mapping[str, str]) -> Iterator[tuple[int, int, str, str]]:
    for found in (
        re.finditer(r"<([\w -]{1,60})>|(?<![\w.])@([A-Z][A-Z0-9_]{0,60})\b", visible) if defaults else ()
    ):
        name = found[1] or found[2]
        if value := defaults.get(name) or defaults.get(name.lower()):
            yield found.start(), found.end(), "default", value
