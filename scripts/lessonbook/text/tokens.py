"""Turning text into search terms: identifiers and their parts, English stems, synonyms and CJK pairs.

The store's index is made of these terms, so a change here needs a new `VERSION`.
"""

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

WORDS = {
    "db": "databas", "repo": "repositori", "dep": "dependent", "config": "configur", "env": "environ",
    "prod": "product", "pkg": "packag", "dir": "directori", "folder": "directori", "doc": "document",
    "mail": "email", "e-mail": "email", "k8s": "kubernet", "postgresql": "postgr", "psql": "postgr",
    "auth": "authentic", "msg": "messag", "img": "imag", "arg": "argument", "var": "variabl",
    "param": "parameter", "func": "funct", "applic": "app", "remov": "delet", "bump": "upgrad",
    "virtualenv": "venv", "osx": "maco", "mac": "maco", "colour": "color", "behaviour": "behavior",
    "licenc": "licens", "signin": "login", "e2e": "end-to-end", "util": "utiliti", "perf": "performanc",
    "prs": "pr", "ids": "id",
}  # fmt: skip

# Names whose capitals do not start new words.
NAMES = frozenset(
    ("github", "gitlab", "typescript", "javascript", "macos", "postgresql", "powershell", "ios")
)

# Two words that are also written as one, or by their initials.
PHRASES = {
    ("pul", "request"): "pr", ("merg", "request"): "pr", ("tim", "zon"): "timezon",
    ("typ", "check"): "typecheck", ("typ", "checker"): "typecheck", ("lock", "fil"): "lockfil",
    ("virtual", "environ"): "venv", ("web", "hook"): "webhook", ("rol", "back"): "rollback",
    ("continuous", "integr"): "ci", ("post", "mortem"): "postmortem", ("chang", "log"): "changelog",
    ("fil", "nam"): "filenam", ("front", "end"): "frontend", ("back", "end"): "backend",
}  # fmt: skip

VERSION = 1
MAX_TERM = 64

# A term holds letters, digits, these marks and characters beyond ASCII, and nothing else.
MARKS = "._-:+#@"
# What stands around a word. Candidates' keys hold words that were stripped of these.
EDGES = "\"'`‘’“”«»„()[]{}<>,;:.!?\\"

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
        text = fold(text)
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
            phrase = PHRASES.get((found[-1][-1], known[0])) if found else None
            found.append((phrase, *found.pop(), *known) if phrase else known)
    return found


def fold(text: str) -> str:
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
    if whole in WORDS:
        return (WORDS[whole],)
    if len(parts) > 1 or whole != parts[0]:
        phrase = PHRASES.get((found[0], found[1]), "") if len(found) == 2 else ""
        found[:0] = (_part_term(whole) if whole.isalpha() else whole, phrase)
    return tuple(dict.fromkeys(term[:MAX_TERM] for term in found if term))


def _part_term(part: str) -> str:
    if part in STOP_WORDS:
        return ""
    term = stem(part) if part.isascii() and part.isalpha() else part
    return WORDS.get(term, term)


def _humps(part: str) -> list[str]:
    """Split camelCase, folding case."""
    if not part.isalpha() or part[1:].islower() or part[:-1].isupper() or part.lower() in NAMES:
        return [part.casefold()]
    starts = [0] + [
        index
        for index in range(1, len(part))
        if part[index].isupper() and (part[index - 1].islower() or part[index + 1 : index + 2].islower())
    ]
    return [part[start:end].casefold() for start, end in zip(starts, [*starts[1:], len(part)])]


class Weights:
    """Weighted lists of lower-case words, looked up by term. A term in two lists has the lighter weight.

    Stemming a long list takes milliseconds, so a word is stemmed only when a term may have come from it.
    """

    def __init__(self, lists: dict[float, tuple[str, ...]]) -> None:
        self._weights: dict[str, float] = {}
        self._unread: dict[str, list[tuple[str, float]]] = {}
        for weight, listed in lists.items():
            for word in listed:
                self._unread.setdefault(word[:2], []).append((word, weight))
        # A term begins as its word does, but for irregular forms and synonyms: "ran", "folder".
        self._other_starts: dict[str, set[str]] = {}
        for word, term in (*_IRREGULAR.items(), *WORDS.items()):
            self._other_starts.setdefault(term[:2], set()).add(word[:2])

    def get(self, term: str) -> float | None:
        for start in (term[:2], *self._other_starts.pop(term[:2], ())):
            for word, weight in self._unread.pop(start, ()):
                for own in terms(word)[:1]:
                    self._weights[own] = min(weight, self._weights.get(own, weight))
        return self._weights.get(term)


def bare_words(text: str) -> list[str]:
    """The words as they are written, without the quotes, brackets and punctuation around them."""
    return [word.strip(EDGES) for word in text.split()]


def folded_words(text: str) -> list[str]:
    """The words in lower case, but for short flags: `git branch -d` is not `git branch -D`."""
    return [word if word[0] == "-" != word[1:2] else word.casefold() for word in text.split()]
