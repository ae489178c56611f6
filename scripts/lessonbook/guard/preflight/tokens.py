"""Cut a request into words and phrases, each with the part that it plays. Quoted text stays opaque."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache

from lessonbook.guard.preflight import senses as s
from lessonbook.text import wordlists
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
# Arabic without vowel marks, and with the letters and digits that writers interchange made the same.
_PLAIN_ARABIC = {
    **dict.fromkeys((*range(0x64B, 0x653), 0x640, 0x670), ""),
    **dict.fromkeys(map(ord, "أإآ"), "ا"),
    ord("ى"): "ي",
    **{start + digit: str(digit) for start in (0x660, 0x6F0) for digit in range(10)},
}


class Token:
    """A word or a phrase. `verb` and `state` are its senses in those two uses, if it has any."""

    def __init__(self, text: str, start: int, end: int, role: str = s.WORD) -> None:
        self.text, self.start, self.end, self.role = text, start, end, role
        self.verb = self.state = ""

    @property
    def is_han(self) -> bool:
        return is_han(self.text)

    @property
    def key(self) -> str:
        """What two mentions of the same thing share."""
        if is_arabic(self.text):
            return _arabic_noun(self.text)
        text = self.text.lstrip('"#')
        return stem(text) if text.isalpha() else text


class Lexicon:
    """The phrases of the languages that a text uses, and of the user's own pairs."""

    def __init__(self, text: str, pairs: Sequence[Sequence[str]]) -> None:
        self.roles: dict[str, str] = {}
        self.verbs: dict[str, str] = {}
        self.states: dict[str, str] = {}
        self.opposites = s.opposites()
        self._learn("english")
        self.inflected = {stem(verb): sense for verb, sense in self.verbs.items()}
        for language, is_written_in in (("chinese", is_han), ("arabic", is_arabic)):
            if not text.isascii() and any(map(is_written_in, set(text))):
                self._learn(language)
        for pair in pairs:
            first, second = (self._sense(_phrase(side)) for side in pair)
            self.opposites |= {(first, second), (second, first)}
        self.known = {
            word for table in (self.roles, self.verbs, self.states) for key in table for word in key.split()
        }

    def _learn(self, language: str) -> None:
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
def _tables(language: str) -> list[dict[str, str]]:
    """A language's roles, verbs and states, each by phrase."""
    tables: dict[str, dict[str, str]] = {"role": {}, "verb": {}, "state": {}}
    for group, phrases in wordlists.groups(f"preflight_{language}").items():
        kind, _, meaning = group.partition(" ")
        tables[kind].update((_phrase(phrase), meaning or phrase) for phrase in phrases)
    return list(tables.values())


def is_han(text: str) -> bool:
    return "\u3400" <= text[:1] <= "\u9fff"


def is_arabic(word: str) -> bool:
    return "\u0621" <= word[:1] <= "\u064a"


def without_blocks(text: str) -> str:
    """The text with its code blocks, block quotes and tagged passages blanked, and all offsets kept."""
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
    spaced = text if text.isascii() else "".join(f" {char} " if is_han(char) else char for char in text)
    return " ".join(spaced.lower().translate(_PLAIN_ARABIC).split())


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
        elif word in s.CONTRACTIONS:
            pieces += [Token(part, start, end) for part in s.CONTRACTIONS[word].split()]
        elif word.endswith("'s") and word != "let's":
            pieces += [Token(word[:-2], start, end), Token("'s", start, end)]
        elif word[-1].isalnum() or len(word) > 1 or word in _PUNCTUATION or word in "=&":
            pieces.append(Token(word.translate(_PLAIN_ARABIC), start, end, _PUNCTUATION.get(word, s.WORD)))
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
            forms = [] if _arabic_verb(after, lexicon, after_not=True) else _imperatives(after)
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
        if is_arabic(piece.text):
            after_not = bool(result) and result[-1].text in ("لا", "ان")
            parts = _split_arabic(piece.text, lexicon, after_not)
            result += [Token(part, piece.start, piece.end) for part in parts]
        else:
            result.append(piece)
    return result


def _longest_phrase(pieces: list[Token], lexicon: Lexicon) -> tuple[Token, int]:
    first = pieces[0]
    for length in range(len(pieces) if first.text in lexicon.known else 1, 0, -1):
        phrase = " ".join(piece.text for piece in pieces[:length])
        has_noun = length < len(pieces) and pieces[length].text.isalpha()
        if has_noun and phrase.endswith(" that") and lexicon.roles.get(phrase) == s.RETRACTION:
            continue  # "cancel that flight"
        if phrase in lexicon.roles or phrase in lexicon.verbs or phrase in lexicon.states:
            token = Token(phrase, first.start, pieces[length - 1].end, lexicon.roles.get(phrase, s.WORD))
            token.verb, token.state = lexicon.verbs.get(phrase, ""), lexicon.states.get(phrase, "")
            return token, length
    if first.text.endswith("ed"):
        first.state = lexicon.inflected.get(stem(first.text), "")
    elif first.text.lstrip("$€£v")[:1].isdigit() or first.text in s.NUMBERS:
        first.role = s.NUMBER
    return first, 1


def _split_arabic(word: str, lexicon: Lexicon, after_not: bool) -> list[str]:
    """A word as its conjunction, its dictionary form and its object pronoun, as far as it has them."""
    if word in lexicon.known:
        return [word]
    if found := _arabic_verb(word, lexicon, after_not):
        return found
    if word[0] in "وف" and len(word) > 2:
        rest = word[1:]
        if found := [rest] if rest in lexicon.known else _arabic_verb(rest, lexicon, after_not=False):
            return ["و", *found]
        if rest.startswith("ال") and word[0] == "و":
            return ["و", rest]
    return [word]


def _arabic_noun(word: str) -> str:
    """A noun without its article and the preposition joined to it."""
    for prefix in ("بال", "لل", "ال", "ب", "ل"):
        if word.startswith(prefix) and len(word) - len(prefix) > 2:
            # What is left may itself start with one of these letters, and must lose it wherever it stands.
            return _arabic_noun(word[len(prefix) :])
    return word


def _imperatives(jussive: str) -> list[str]:
    """The forms that the verb of a prohibition may take in an order."""
    stem = jussive[1:]
    return ["ا" + stem, stem] if jussive.startswith("ت") and len(stem) > 1 else []


def _arabic_verb(word: str, lexicon: Lexicon, after_not: bool) -> list[str]:
    for suffix in ("", "ها", "هم", "ه"):  # the object pronouns
        if not word.endswith(suffix):
            continue
        base = word[: len(word) - len(suffix)]
        for form in (base, base.removesuffix("ي"), base.removesuffix("وا")):
            forms = [form, *(_imperatives(form) if after_not else ())]
            forms += [form[1:], form[3:] if form.startswith("بال") else ""] if form.startswith("ب") else []
            if verb := next((each for each in forms if each in lexicon.verbs), ""):
                return [verb, "ه"] if suffix else [verb]
    return []
