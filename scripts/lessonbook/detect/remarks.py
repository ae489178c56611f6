"""Tell when two remarks make the same point, in the same words or not."""

from __future__ import annotations

from lessonbook.detect import cues_english, speech
from lessonbook.text import language, wordlists
from lessonbook.text.tokens import terms as tokens

MAX_TERMS = 40
AGAINST = "!"

_TURNS_AGAINST = ("not", "never", "no", "stop", "quit", "avoid", "without", "than")


def terms(point: str) -> set[str]:
    """Return the telling words of a remark. Those that it speaks against start with AGAINST.

    So "use pnpm, not npm" and "don't use npm; we use pnpm" agree, and "use npm, not pnpm" does not.
    """
    found: dict[str, None] = {}
    for sentence, _ in speech.sentences(point):
        for wanted, unwanted in _chinese(sentence) if language.has_chinese(sentence) else _english(sentence):
            found.update(dict.fromkeys(tokens(wanted)))
            found.update(dict.fromkeys(AGAINST + term for term in tokens(unwanted)))
    return set(list(found)[:MAX_TERMS])


def same(one: set[str], other: set[str]) -> bool:
    """Whether one remark only adds detail to the other, or the two differ by a word in many.

    A wrong merge hides a lesson, perhaps behind a rejected one, while a missed merge costs a second look.
    """
    shared, either = len(one & other), len(one | other)
    if opposed(one, other):
        return False
    if shared < 2:
        # One word is enough only between "use pnpm" and "use pnpm, not npm".
        return shared == 1 and either == 2 and sum(term.startswith(AGAINST) for term in one | other) == 1
    return shared / either >= (0.5 if one <= other or other <= one else 0.75)


def opposed(one: set[str], other: set[str]) -> bool:
    """Whether one remark wants something that the other speaks against."""
    only_one = {term.lstrip(AGAINST) for term in one - other}
    return any(term.lstrip(AGAINST) in only_one for term in other - one)


def _english(sentence: str) -> list[tuple[str, str]]:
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


def _chinese(sentence: str) -> list[tuple[str, str]]:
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
