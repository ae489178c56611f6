"""Whether a lesson bears on a text: the evidence of the words that they share, against chance.

A score of 1 is the line between showing and silence. It means the same in a store of any size, because
a word's weight comes from the language at large and the store can only lower it.
"""

from __future__ import annotations

import math

from lessonbook.lesson import Lesson
from lessonbook.lessons import matching
from lessonbook.store.connection import Store
from lessonbook.text import commonness, language, tokens

MAX_TEXT = 6_000

DISTINCTIVE = 0.3  # no lesson is looked up through a lighter term

# The evidence that a text needs, and how much more for each doubling of its length past _SHORT_TEXT words.
_BAR, _BAR_PER_DOUBLING = 0.7, 0.65
_ERROR_BAR, _ERROR_BAR_PER_DOUBLING = 2.3, 0.2
_SHORT_TEXT = 10
_QUESTION = 1.4
_TERSE = 5  # words, not counting those like "the"

# What a word counts for, by where it stands.
_DETAILS = 0.85
_KEY = 1.6
_CUE = 2.0  # a tool that the lesson speaks against, or the action on which it applies
_ASIDE = 0.5  # in pasted code, a path, or the command that failed
_PARTS = 0.3  # the further terms of one word
_STRAY = 0.5  # a word lighter than DISTINCTIVE

_COVERAGE = 0.8  # the gain for holding all of a lesson's summary
_PHRASE = 0.4  # the most for two words side by side
_RUN = 0.45  # for each further word of the longest shared run
_CROWD = 0.12  # the loss for each doubling of the lessons that hold a word
_FOREIGN = 0.5  # the most for a plain word of a language other than English
_HABIT = 0.1  # a word in this share of the user's own prompts counts half
_TRIGGER = 1.5  # the least score of a lesson whose `when` phrase is in the text

_ASKING = "what whats which who why does did is are explain summarise summarize".split()  # noqa: SIM905
_ASKING_UNSPACED = ("为什么", "解释", "是什么", "什么意思", "区别")


class Text:
    """A prompt or a failed command's output, ready to be compared with lessons."""

    def __init__(self, store: Store, text: str, error: bool) -> None:
        if len(text) > MAX_TEXT:  # In a long paste or log, the point is at one end or the other.
            text = f"{text[: MAX_TEXT // 2]}\n{text[-MAX_TEXT // 2 :]}"
        self.error = error
        self.words = tokens.words(text)
        # Each term speaks for one word, so that `package.json` is not three pieces of evidence.
        self.owners = {term: word for word in reversed(self.words) for term in word}
        is_foreign = not error and language.is_foreign(text)
        if is_foreign:
            self.words = [word for word in self.words if word[0] not in language.filler_terms()]
        self.query = matching.Query(store, (term for word in self.words for term in word))
        if is_foreign and not any(map(tokens.is_unspaced, text)):
            # The lists of everyday words are English. In another language any word may be one.
            for term, weight in self.query.weights.items():
                if term.isalpha() and term.upper() not in text:
                    self.query.weights[term] = min(weight, _FOREIGN if len(term) > 3 else commonness.FILLER)
        self.weights = {term: self._weight(term) for term in self.query.counts}
        if not error:
            for term, share in self.query.prompt_shares.items():
                self.weights[term] *= 1 / (1 + share / _HABIT)
        gist = set(tokens.words(_output(text) if error else _prose(text)))
        for term in self.weights.keys() - {term for word in gist for term in word}:
            self.weights[term] *= _ASIDE
        # A longer text shares more words with any lesson by chance.
        length = sum(0.4 if tokens.is_unspaced(word[0][0]) else 1 for word in gist)
        doublings = math.log2(max(length / _SHORT_TEXT, 1))
        if error:
            self.bar = _ERROR_BAR + _ERROR_BAR_PER_DOUBLING * doublings
        else:
            self.bar = (_BAR + _BAR_PER_DOUBLING * doublings) * (_QUESTION if _is_question(text) else 1)

    def _weight(self, term: str) -> float:
        """A term that many of this store's lessons hold points at none of them."""
        crowding = self.query.counts[term] / (1 + self.query.total / 300)
        return self.query.weights[term] * max(1 - _CROWD * math.log2(max(crowding, 1)), 0.5)

    def distinctive(self) -> list[str]:
        return [term for term, weight in self.query.weights.items() if weight >= DISTINCTIVE]


def _output(text: str) -> str:
    """An error without its command, which can fail in many ways and so says less."""
    commands = [line for line in text.split("\n") if line.startswith("$ ")]
    for line in commands:
        text = text.replace(line, "", 1)
        if program := line[2:].split()[:1]:
            text = text.replace(f"\n{program[0]}: ", "\n")
    return text


def _prose(text: str) -> str:
    """A request without its pasted code, and without the folders and parts of the paths that it names."""
    words = " ".join(text.split("```")[::2]).split()
    return " ".join(word for word in words if not ("/" in word and word.isascii() and "." in word))


def _is_question(text: str) -> bool:
    """Whether it asks to be told something. Lessons are about doing, so they less often apply."""
    opening = text[:20].lower().replace("'", " ").replace("\u2019", " ").split()[:1]
    return bool(opening and opening[0] in _ASKING) or any(word in text[:200] for word in _ASKING_UNSPACED)


def estimate(text: Text, match: matching.Match) -> float:
    """The score from terms alone, which is cheap enough for every match."""
    gains = _gains(text, match)
    coverage = len(match.in_head) / max(len(match.head), 3)
    evidence = sum(gain if gain >= DISTINCTIVE else gain * _STRAY for gain in gains) * (
        1 + _COVERAGE * coverage
    )
    if coverage < 0.5 and _is_chance(text, match):
        evidence /= 2
    score = evidence / text.bar
    if _is_tool_request(text, match):
        score = max(score, 1.0)
    return max(score, _TRIGGER + score / 2) if _is_triggered(text, match.row["when_words"]) else score


def _gains(text: Text, match: matching.Match) -> list[float]:
    """What each shared word is worth."""
    # An error is quoted in a lesson's details. The name in its key says in a word or two what it is about.
    shares = dict.fromkeys(match.in_body, 1.0 if text.error else _DETAILS)
    named = match.row["named"].split() if len(match.in_head) + len(match.in_body) > 1 else ()
    shares.update((term, _KEY if term in named else 1.0) for term in match.in_head)
    cues = f"{match.row['refused']} {'' if text.error else match.row['occasions']}".split()
    shares.update((term, _CUE) for term in cues if term in shares)
    by_word: dict[tuple[str, ...], list[float]] = {}
    word: tuple[str, ...] = ()
    previous = ""
    for term, share in shares.items():
        # Overlapping CJK pairs spell one longer word, and several tools' names say no more than one.
        if term[0] != previous[-1:] or not tokens.is_unspaced(term[0]):
            word = () if commonness.is_tool(text.query.weights[term]) else text.owners[term]
        previous = term
        by_word.setdefault(word, []).append(text.weights[term] * share)
    return [max(gains) + _PARTS * (sum(gains) - max(gains)) for gains in by_word.values()]


def _is_chance(text: Text, match: matching.Match) -> bool:
    """Whether a store of this size is expected to hold some lesson with these words anyway."""
    query = text.query
    shared = (term for term in (*match.in_head, *match.in_body) if query.weights[term] >= DISTINCTIVE)
    surprise = sum(math.log((query.total + 100) / query.counts[term]) for term in shared)
    return surprise < math.log(query.total + 1)


def _is_tool_request(text: Text, match: matching.Match) -> bool:
    """Whether a terse request names the tool that a lesson is about, where neither has much else to share.

    Either the summary has all of its words, as in "run pytest", or the summary is terse too and opens with
    that tool. Git does too many things for its name to say which one is meant.
    """
    tools = [term for term in match.in_head if commonness.is_tool(text.query.weights[term])]
    if text.error or not tools:
        return False
    terse = max(len(text.words), len(match.head)) <= _TERSE and text.bar == _BAR
    return len(match.in_head) >= len(text.query.terms) or (
        terse and tools[0] in match.head[:2] and tools[0] != "git"
    )


def _is_triggered(text: Text, when: str) -> bool:
    """Whether the text holds every word of one of the lesson's `when` phrases."""
    for phrase in when.split("\n") if when else ():
        words = tokens.words(phrase)
        if words and all(_is_held(text, word) for word in words):
            return True
    return False


def _is_held(text: Text, word: tuple[str, ...]) -> bool:
    return word[0] in text.owners or (len(word) > 2 and all(term in text.owners for term in word[1:]))


def phrasing(text: Text, lesson: Lesson) -> float:
    """What is added to the estimate for words that stand together in both texts."""
    written = f"{lesson.summary}\n{lesson.correct}\n{lesson.details[:1_500]}"
    theirs = [word[0] for word in tokens.words(written)]
    ours = [word[0] for word in text.words]
    pairs = set(zip(theirs, theirs[1:]))
    bonus = 0.0
    run = longest = 0
    for pair in zip(ours, ours[1:]):
        # "GitHub Actions" and "git commit" are names, and CJK pairs overlap anyway.
        if (
            pair not in pairs
            or commonness.is_tool(text.query.weights.get(pair[0], 0.0))
            or tokens.is_unspaced(pair[0][0])
        ):
            run = 0
            continue
        pairs.remove(pair)
        run += 1
        longest = max(longest, run)
        bonus += _PHRASE * min(text.weights.get(pair[0], 0.0) + text.weights.get(pair[1], 0.0), 1.0)
    return (bonus + _RUN * min(max(longest - 1, 0), 4)) / text.bar
