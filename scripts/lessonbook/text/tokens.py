"""Turning text into search terms: whole identifiers and their parts, English stems, CJK n-grams.

The store's index is made of these terms, so a change here needs a new `VERSION`.
"""

from __future__ import annotations

from lessonbook.text import synonyms
from lessonbook.text.stem import stem

VERSION = 1
MAX_TERM = 64

# A term holds letters, digits, these marks and characters beyond ASCII, and nothing else.
MARKS = "._-:+#@"

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being both but by can cant
    could did didnt do does doesnt doing dont each for from had has have having he her here him his how i
    if im in into is isnt it its ive just let lets me more most my no nor not of off ok okay on once only
    or other our out over own please same she should so some such than thanks that thats the their them
    then there these they this those through to too under until up us very was we were what whats when
    where which while who why will with wont would you your
    """.split()  # noqa: SIM905
)

_SEPARATE = {code: " " for code in range(128) if not chr(code).isalnum() and chr(code) not in MARKS}
_SEPARATE[ord("'")] = ""
_SEPARATE_MARKS = str.maketrans(MARKS, " " * len(MARKS))

_known: dict[str, tuple[str, ...]] = {}
_KNOWN_LIMIT = 50_000


def terms(text: str) -> list[str]:
    """The terms of a query, in order, with repeats."""
    return [term for word in words(text) for term in word]


def index_terms(text: str) -> list[str]:
    """The terms of stored text: as `terms`, plus single CJK characters so that one can be found."""
    return [term for word in words(text, single_characters=True) for term in word]


def is_unspaced(character: str) -> bool:
    """Whether a character's script is cut into n-grams: Chinese, Japanese, Korean, Thai and the like."""
    return (
        "\u3040" <= character <= "\ud7af"
        or "\u0e00" <= character <= "\u0eff"
        or "\uf900" <= character <= "\ufaff"
        or "\U00020000" <= character <= "\U0003ffff"
    )


def words(text: str, single_characters: bool = False) -> list[tuple[str, ...]]:
    """The terms of each word that has any, the whole word before its parts. A CJK pair is a word."""
    if not text.isascii():
        text = _fold(text)
    found: list[tuple[str, ...]] = []
    for word in text.translate(_SEPARATE).split():
        known = _known.get(word)
        if known is None and is_unspaced(word[0]):
            found += [(word[start : start + 2],) for start in range(len(word) - 1)]
            if single_characters or len(word) == 1:
                found += [(character,) for character in word]
            continue
        if known is None:
            known = _word_terms(word)
            if len(_known) < _KNOWN_LIMIT:
                _known[word] = known
        if known:
            phrase = synonyms.PHRASES.get((found[-1][-1], known[0])) if found else None
            found.append((phrase, *found.pop(), *known) if phrase else known)
    return found


def _fold(text: str) -> str:
    """Drop accents and width, turn punctuation into spaces, and set unspaced runs apart."""
    import unicodedata

    pieces: list[str] = []
    in_run = False
    for character in unicodedata.normalize("NFKC", text.replace("\u2019", "'")):
        unspaced = character > "\u0dff" and is_unspaced(character) and character != "\u30fb"
        if unspaced != in_run:
            pieces.append(" ")
            in_run = unspaced
        if unspaced or character < "\x80":
            pieces.append(character)
        elif character.isalnum():
            pieces.append(unicodedata.normalize("NFD", character)[0] if character < "\u0400" else character)
        elif unicodedata.category(character) not in ("Mn", "Mc", "Cf"):
            pieces.append(" ")
    return "".join(pieces)


def _word_terms(word: str) -> tuple[str, ...]:
    """`node.js`, `--force`, `C++` and `getUser` each give themselves and their parts."""
    if len(word) > 4 * MAX_TERM:
        return ()
    word = word.rstrip(".:-_@").lstrip(":+#")
    parts = [piece for part in word.translate(_SEPARATE_MARKS).split() for piece in _humps(part)]
    if not parts:
        return ()
    found = [term for term in map(_part_term, parts) if term]
    whole = word.casefold()
    if whole in synonyms.WORDS:
        return (synonyms.WORDS[whole],)
    if len(parts) > 1 or whole != parts[0]:
        phrase = synonyms.PHRASES.get((found[0], found[1]), "") if len(found) == 2 else ""
        found[:0] = (_part_term(whole) if whole.isalpha() else whole, phrase)
    return tuple(dict.fromkeys(term[:MAX_TERM] for term in found if term))


def _part_term(part: str) -> str:
    if part in STOP_WORDS:
        return ""
    term = stem(part) if part.isascii() and part.isalpha() else part
    return synonyms.WORDS.get(term, term)


def _humps(part: str) -> list[str]:
    """Split camelCase, folding case."""
    if not part.isalpha() or part[1:].islower() or part[:-1].isupper() or part.lower() in synonyms.NAMES:
        return [part.casefold()]
    starts = [0] + [
        index
        for index in range(1, len(part))
        if part[index].isupper() and (part[index - 1].islower() or part[index + 1 : index + 2].islower())
    ]
    return [part[start:end].casefold() for start, end in zip(starts, [*starts[1:], len(part)])]
