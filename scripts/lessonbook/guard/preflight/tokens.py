"""Cut a request into words and phrases, each with the part that it plays. Quoted text stays opaque."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from types import ModuleType

from lessonbook.guard.preflight import arabic, english
from lessonbook.guard.preflight import senses as s
from lessonbook.text.tokens import stem

_LONGEST_PHRASE = 6
_BLOCKS = (
    r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|```.*?```|^[ \t]*>[^\n]*"
    r"|<([a-z][\w-]{0,40})[^<>\n]{0,80}>.{0,4000}?</\2>"
)
_QUOTE = (
    r"""`[^`\n]{1,400}`|"[^"]{1,600}"|“[^“”]{1,600}”|「[^「」]{1,600}」|«[^«»]{1,600}»|‘[^‘’\n]{1,200}’"""
)
_APOSTROPHES = r"(?<![a-zA-Z0-9])'(?:[^'\n]|'(?=[a-z])){1,200}'(?![a-zA-Z0-9])"
_WORD = r"[$€£#@~./]{0,4}\w(?:[\w\u064b-\u0652]|[-./@'’+](?=\w)|(?<=\d)[:,](?=\d))*%?"
_PIECE = f"(?P<quote>{_QUOTE}|{_APOSTROPHES})|(?P<item>(?m:^)[ \\t]*\\d{{1,2}}[.)、])|{_WORD}|[^ \\t\\r]"
_PUNCTUATION = {
    **dict.fromkeys(".!;\n。！；؛…", s.STOP),
    **dict.fromkeys(",，、،—–()（）-", s.COMMA),
    **dict.fromkeys(":：", s.COLON),
    **dict.fromkeys("?？؟", s.QUESTION),
}
_CONTRACTIONS = {
    "it's": ("it", "is"), "they're": ("they", "are"), "shouldn't": ("should", "not"),
    "mustn't": ("must", "not"), "isn't": ("is", "not"), "aren't": ("are", "not"),
    "doesn't": ("is", "not"),
}  # fmt: skip


class Token:
    """A word or a phrase. `verb` and `state` are its senses in those two uses, if it has any."""

    __slots__ = ("end", "role", "start", "state", "text", "verb")

    def __init__(self, text: str, start: int, end: int, role: str = s.WORD) -> None:
        self.text, self.start, self.end, self.role = text, start, end, role
        self.verb = self.state = ""

    @property
    def is_han(self) -> bool:
        return is_han(self.text)

    @property
    def key(self) -> str:
        """What two mentions of the same thing share."""
        if arabic.is_arabic(self.text):
            return arabic.noun(self.text)
        text = self.text.lstrip('"#')
        return stem(text) if text.isalpha() else text


class Lexicon:
    """The phrases of the languages that a text uses, and of the user's own pairs."""

    def __init__(self, text: str, pairs: Sequence[Sequence[str]]) -> None:
        self.roles: dict[str, str] = {}
        self.verbs: dict[str, str] = {}
        self.states: dict[str, str] = {}
        self.opposites = s.opposites()
        self._learn(english)
        self.inflected = {stem(verb): sense for verb, sense in self.verbs.items()}
        letters = "" if text.isascii() else set(text)
        if any(map(is_han, letters)):
            from lessonbook.guard.preflight import chinese

            self._learn(chinese)
        if any(map(arabic.is_arabic, letters)):
            self._learn(arabic)
        for pair in pairs:
            first, second = (self._sense(_phrase(side)) for side in pair)
            self.opposites |= {(first, second), (second, first)}
        self.known = {
            word for table in (self.roles, self.verbs, self.states) for key in table for word in key.split()
        }

    def _learn(self, language: ModuleType) -> None:
        for entries, table in zip((self.roles, self.verbs, self.states), _tables(language)):
            entries.update(table)

    def _sense(self, phrase: str) -> str:
        """The sense of one side of a configured pair, which may be used as a verb or as a state."""
        sense = self.verbs.get(phrase) or self.states.get(phrase) or phrase
        if not phrase.startswith(("do not ", "don't ")):  # the grammar already reads these as prohibitions
            self.verbs.setdefault(phrase, sense)
            self.states.setdefault(phrase, sense)
        return sense


@cache
def _tables(language: ModuleType) -> list[dict[str, str]]:
    """A language's roles, verbs and states, each by phrase."""
    return [
        {_phrase(phrase): meaning for meaning, phrases in table.items() for phrase in phrases.split(", ")}
        for table in (language.ROLES, language.VERBS, language.STATES)
    ]


def is_han(text: str) -> bool:
    return "\u3400" <= text[:1] <= "\u9fff"


def without_blocks(text: str) -> str:
    """The text with its code blocks, block quotes and tagged passages blanked, and all offsets kept."""
    if not any(cue in text for cue in ("```", "~~~", ">")):
        return text
    return re.sub(_BLOCKS, lambda found: "\n".ljust(len(found[0])), text)


def without_quotations(text: str) -> str:
    """The same, with inline code and quoted text blanked too."""
    return re.sub(f"{_QUOTE}|{_APOSTROPHES}", lambda found: " " * len(found[0]), without_blocks(text))


def read(text: str, lexicon: Lexicon, normalisations: Mapping[str, str]) -> list[Token]:
    pieces = _normalised(_pieces(without_blocks(text)), normalisations)
    _learn_forbidden_verbs(pieces, lexicon)
    pieces = _without_clitics(pieces, lexicon)
    tokens, at = [], 0
    while at < len(pieces):
        token, length = _longest_phrase(pieces[at : at + _LONGEST_PHRASE], lexicon)
        tokens.append(token)
        at += length
    return tokens


def _phrase(text: str) -> str:
    if text.isascii():
        return " ".join(text.lower().split())
    spaced = "".join(f" {char} " if is_han(char) else char for char in text)
    return " ".join(arabic.plain(spaced.lower()).split())


def _pieces(text: str) -> list[Token]:
    pieces = []
    # Each Chinese character is a piece. Naming their range in the pattern would take 4 ms to compile.
    shadow = text if text.isascii() else "".join("*" if is_han(char) else char for char in text)
    for found in re.finditer(_PIECE, shadow):
        start, end = found.span()
        word = text[start:end].lower().replace("’", "'")
        if found["quote"]:
            # The quotation mark keeps it from being any phrase of the lexicon.
            pieces.append(Token('"' + word[1:-1], start, end))
        elif found["item"]:
            pieces.append(Token("-", start, end, s.COMMA))
        elif word in _CONTRACTIONS:
            pieces += [Token(part, start, end) for part in _CONTRACTIONS[word]]
        elif word.endswith("'s") and word != "let's":
            pieces += [Token(word[:-2], start, end), Token("'s", start, end)]
        elif word[-1].isalnum() or len(word) > 1 or word in _PUNCTUATION or word in "=&":
            pieces.append(
                Token(
                    word if word.isascii() else arabic.plain(word), start, end, _PUNCTUATION.get(word, s.WORD)
                )
            )
    return [piece for piece in pieces if piece.text]


def _normalised(pieces: list[Token], normalisations: Mapping[str, str]) -> list[Token]:
    for old in sorted(normalisations, key=len, reverse=True):
        words, new = [piece.text for piece in _pieces(old)], _pieces(normalisations[old])
        at = 0
        while words and at < len(pieces):
            run = pieces[at : at + len(words)]
            if [piece.text for piece in run] == words:
                pieces[at : at + len(words)] = [Token(each.text, run[0].start, run[-1].end) for each in new]
                at += len(new)
            else:
                at += 1
    return pieces


def _learn_forbidden_verbs(pieces: list[Token], lexicon: Lexicon) -> None:
    """Whatever follows "don't" is a verb, which is how "do X, don't do X" is found for any X."""
    words = [piece.text for piece in pieces]
    for at, word in enumerate(words[:-1]):
        after = words[at + 1]
        if word in ("don't", "never") or words[max(0, at - 1) : at + 1] == ["do", "not"]:
            forms = [after]
        elif word in ("لا", "ولا"):
            forms = arabic.imperatives(after)
            known = arabic.split(after, (), lexicon.verbs, after_not=True) != [after]
            forms = [] if known else forms
        elif word in "别勿" or words[max(0, at - 1) : at + 1] == ["不", "要"]:
            is_known = after in lexicon.verbs or after in lexicon.roles
            forms = [] if is_known else [" ".join(words[at + 1 : at + 3])]
        else:
            continue
        for form in forms:
            if form not in lexicon.roles and form.replace(" ", "").isalpha():
                lexicon.verbs.setdefault(form, forms[0])
                lexicon.known.update(form.split())


def _without_clitics(pieces: list[Token], lexicon: Lexicon) -> list[Token]:
    result: list[Token] = []
    for piece in pieces:
        if arabic.is_arabic(piece.text):
            after_not = bool(result) and result[-1].text in ("لا", "ان")
            parts = arabic.split(piece.text, lexicon.known, lexicon.verbs, after_not)
            result += [Token(part, piece.start, piece.end) for part in parts]
        else:
            result.append(piece)
    return result


def _is_word(pieces: list[Token]) -> bool:
    return bool(pieces) and pieces[0].text.isalpha()


def _longest_phrase(pieces: list[Token], lexicon: Lexicon) -> tuple[Token, int]:
    first = pieces[0]
    for length in range(len(pieces) if first.text in lexicon.known else 1, 0, -1):
        phrase = " ".join(piece.text for piece in pieces[:length])
        if (
            phrase.endswith(" that")
            and lexicon.roles.get(phrase) == s.RETRACTION
            and _is_word(pieces[length:])
        ):
            continue  # "cancel that flight"
        if phrase in lexicon.roles or phrase in lexicon.verbs or phrase in lexicon.states:
            token = Token(phrase, first.start, pieces[length - 1].end, lexicon.roles.get(phrase, s.WORD))
            token.verb, token.state = lexicon.verbs.get(phrase, ""), lexicon.states.get(phrase, "")
            return token, length
    if first.text.endswith("ed"):
        first.state = lexicon.inflected.get(stem(first.text), "")
    elif first.text.lstrip("$€£v")[:1].isdigit() or first.text in english.NUMBERS:
        first.role = s.NUMBER
    return first, 1
