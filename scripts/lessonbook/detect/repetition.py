"""Reduce what a person says to terms, by which `text.similar` tells that they have said it before.

There are two readings. `point_terms` is for a remark that its wording marks as one, and knows English and
Chinese grammar. `clauses` is for any turn in any language, and keeps neighbouring terms as pairs: steering
such as "commit and push" has none. Candidates' keys are hashes of these terms, so neither can change.
"""

import re
from functools import cache, lru_cache

from lessonbook.detect import cues_english, speech
from lessonbook.text import language, tokens, wordlists
from lessonbook.text.similar import AGAINST, Clause

# A longer turn describes a task. Only its closing words tend to say how the work is to be done.
_LONGEST_TURN = 16
_CLOSING = 2
_MOST_TERMS = 24
_MOST_POINT_TERMS = 40
_CACHED = 2048

_ROUTINE = wordlists.groups("routine_words")
_ROUTINE_WORDS = frozenset(_ROUTINE["english"] + _ROUTINE["other_spaced"])
_BREAK = re.compile(r"[,;:()!?.]+(?:\s+|$)|\.\.+|\s-+\s|\s(?:and|then|but|so|because)\s|[，、。；：！？]")
# Beside data/negations.txt: the words that negate once `cues_english.clauses` has spelled a clause out, and
# those that are found inside unspaced text.
_TURNS_AGAINST = ("not", "never", "no", "stop", "quit", "avoid", "without", "than")
_UNSPACED_NEGATIONS = ("不要", "不用", "不许", "别再", "別再", "禁止", "ないで")


def point_terms(point: str) -> set[str]:
    """Return the telling words of a remark. Those that it speaks against start with AGAINST.

    So "use pnpm, not npm" and "don't use npm; we use pnpm" agree, and "use npm, not pnpm" does not.
    """
    found: dict[str, None] = {}
    for sentence, _ in speech.sentences(point):
        sides = _chinese_sides if language.has_chinese(sentence) else _english_sides
        for wanted, unwanted in sides(sentence):
            found.update(dict.fromkeys(tokens.terms(wanted)))
            found.update(dict.fromkeys(AGAINST + term for term in tokens.terms(unwanted)))
    return set(list(found)[:_MOST_POINT_TERMS])


def _english_sides(sentence: str) -> list[tuple[str, str]]:
    parts, wording = [], wordlists.groups("grammar_english")["wording"]
    for clause in cues_english.clauses(sentence.replace("`", "").replace("nstead of", "nstead than")):
        sides: tuple[list[str], list[str]] = ([], [])
        against = False
        for word in clause:
            if word in _TURNS_AGAINST:
                against = word != "no" or "use" not in clause
            elif word == "forget" or (word == "use" and sides[1]):
                against = False
            elif word not in wording:
                sides[against].append(word)
        parts.append((" ".join(sides[0]), " ".join(sides[1])))
    return parts


def _chinese_sides(sentence: str) -> list[tuple[str, str]]:
    from lessonbook.detect import cues_chinese  # Most prompts never need it.

    parts, classes = [], wordlists.groups("grammar_chinese")
    for clause in cues_chinese.clauses(sentence, keep_spaces=True):
        for word in classes["against"]:
            clause = clause.replace(word, "\n")
        for word in classes["wording"]:
            clause = clause.replace(word, " ")
        wanted, _, unwanted = clause.partition("\n")
        parts.append((wanted, unwanted))
    return parts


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
    return frozenset(term for term in terms if _practice_words().get(term.lstrip(AGAINST)))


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
    """Return each term, and whether it is more than routine. Terms after a negation start with AGAINST."""
    text = text.lower().replace("’", "").replace("'", "").replace("dont forget", "").replace("not forget", "")
    if not text.isascii():
        for word in _UNSPACED_NEGATIONS:
            text = text.replace(word, " not ")
        for word in _ROUTINE["unspaced"]:
            text = text.replace(word, " ")
    found, mark = [], ""
    for word in (word.strip('"`*¿¡') for word in text.split()):
        if word in language.negations("remark"):
            mark = AGAINST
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
