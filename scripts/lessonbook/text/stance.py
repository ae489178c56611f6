"""What a line of advice asks for and turns down, and so whether two lines agree or conflict.

Only SAME leads to a merge, so it asks for the same words in the same order. SIMILAR and CONFLICT only name a
lesson for the agent to judge. The measures of shared terms that this builds on are in `similar`. This reads
every word of a text, where `advice` reads only what it says of commands and paths.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from lessonbook.text import commonness, language, similar, tokens, wordlists

SAME, SIMILAR, CONFLICT, DISTINCT = "same", "similar", "conflict", "distinct"

_ALIKE = 0.34
_ONE_SUBJECT = 0.55
_SAME_BUT_FOR_NOT = 0.65
# The least share of a text's terms that another must hold to restate it.
_COVERED = 0.85
_ARTICLES = frozenset(("a", "an", "the", "please", "always"))
_PUNCTUATION = ".,;:!?`'\"()"
_UNSPACED_PUNCTUATION = str.maketrans("", "", "，。；：！？、“”‘’（） ")
_WORDS = wordlists.sets("choices")
_QUANTITIES = frozenset(tokens.terms(" ".join(_WORDS["quantities"])))
_OPPOSITES = [set(tokens.terms(pair)) for pair in _WORDS["opposites"]]

CORE = "core"  # the subject and the action
VALUE = "value"  # what is chosen: "use pnpm", "set it to Lax"
AGAINST = "against"  # what is turned down: "instead of npm"
REASON = "reason"  # what follows a don't in a sentence of its own
SCOPE = "scope"  # where or when it holds: "in production"

_NEGATIONS = language.negations("advice")
_UNSPACED_NEGATIONS = "ない|ません|禁止|避け|않|마세요|말 ?것|금지|อย่า|ไม่"
# "Do not forget to X" is an order to X.
_FORGETTING = r"(?i)\b(?:olvid|oubli|verg[ei]ss|vergeet|esque[cç]|dimentic|zapom|забуд|забыв)|忘れ|잊지"

# Phrases, and Chinese, are first put into the few English words that mark a role.
_PHRASES = (
    (r"\b(there is|there are|theres|has|have) no\b", " "),  # a fact, and no order
    (r"\b(do not|dont|never) (forget|fail|neglect|hesitate)( to)?\b|(不要|别|不能)忘[了记]", " "),
    (r"\b(instead of|rather than|in place of|in favou?r of)\b|而不是|而非|代替|取代", " over "),
    (r"\b(leave|left|keep|kept|stay|stays)\b([\w ]{0,30}?) out\b", r" not \2 "),
    (r"\b(off limits|no longer|turn(ed)? off|switch(ed)? off)\b", " not "),
    (r"\b(turn|switch)(ed)? on\b", " "),
    (r"(测试|开发|预发)环境", " staging "),
    (r"生产环境|线上", " production "),
    (
        r"不要|不能|不得|不可以?|不准|不许|不应该?|不必|不再|不需要|无需|禁止|严禁|避免|请?勿|不(?=[用加写带])|别(?=[用再把])",
        " not ",
    ),
    (r"使用|采用|改用|优先|设置?[为成]|改[为成]|(?<![调作应信费复引启禁])用(?![户例途])", " use "),
    (r"可以|必须|应该|应当|需要|一定要?|务必|总是|始终|一律|统一|[请要的了]", " "),
    (r"しない|ない|ません", " not "),
)


class Word(NamedTuple):
    term: str
    role: str


class Stance(NamedTuple):
    """`words` are in order. `order` holds "before" or "after" when the advice says which."""

    words: list[Word]
    negated: bool
    order: frozenset[str]

    def terms(self, *roles: str) -> set[str]:
        return {word.term for word in self.words if not roles or word.role in roles}


def read(text: str) -> Stance:
    """Read the role of each word in a line of advice."""
    text = text[:600].casefold().replace("'", "").replace("\u2019", "")
    for pattern, replacement in _PHRASES:
        if pattern.startswith(r"\b") or not text.isascii():
            text = re.sub(pattern, replacement, text)
    reader = _Reader()
    for sentence in re.split(r"[;；。]|\. | - ", text):
        reader.sentence()
        for clause in re.split(r"[,，()]| but | and (?=not |never )", sentence):
            reader.clause(clause.split())
    return Stance(reader.words, reader.negated, frozenset(reader.order))


def _foreign_negations(text: str) -> set[str]:
    """The words of other languages that make this text a don't."""
    words = set(language.plain_words(text))
    found = words & language.negations("foreign") | set(re.findall(_UNSPACED_NEGATIONS, text))
    # In Portuguese, "no" is "in the".
    return found - {"no"} if words & _WORDS["portuguese"] or re.search("[ãõç]", text) else found


class _Reader:
    def __init__(self) -> None:
        self.words: list[Word] = []
        self.negated = False
        self.order: set[str] = set()
        self._role = CORE
        self._placing = False
        self._in_condition = self._after_a_dont = False

    def sentence(self) -> None:
        self._after_a_dont = self.negated

    def clause(self, words: list[str]) -> None:
        self._role, self._in_condition = CORE, False
        if self.negated and _NEGATIONS.isdisjoint(words) and not _WORDS["alternatives"].isdisjoint(words):
            # "Never use npm; use pnpm" says the same as "Use pnpm, not npm".
            self.words = [word if word.role == SCOPE else Word(word.term, AGAINST) for word in self.words]
            self.negated = False
        after_advice = any(word.role != SCOPE for word in self.words)
        for previous, word in zip(["", *words], words):
            if word in _NEGATIONS:
                self._negate(after_advice or (self._role == VALUE and previous not in _WORDS["auxiliaries"]))
            elif not self._marks_role(word):
                self._add(word)

    def _negate(self, after_advice: bool) -> None:
        """After advice a "not" turns one thing down, and otherwise it makes the whole a don't."""
        if self._in_condition:
            self.words.append(Word("not", SCOPE))
        elif after_advice:
            self._role = AGAINST
        else:
            self.negated = not self.negated

    def _marks_role(self, word: str) -> bool:
        if word == "over":
            self._role = AGAINST
        elif word in _WORDS["conditions"]:
            self._role, self._in_condition = SCOPE, word in ("if", "when", "whenever", "while", "unless")
            self.order |= {word} & {"before", "after"}
        elif word in _WORDS["places"]:
            self._role = VALUE if self._placing and not self._in_condition else SCOPE
        elif word in _WORDS["choosers"]:
            self._role = self._role if self._role == AGAINST or self._in_condition else VALUE
        else:
            return word in _WORDS["silent"]
        return True

    def _add(self, word: str) -> None:
        self._placing = self._placing or word in _WORDS["placing"]
        role = SCOPE if word.strip(".") in _WORDS["settings"] and self._role != AGAINST else self._role
        role = REASON if self._after_a_dont and self.negated and role != AGAINST else role
        for terms in tokens.words(word):
            # A compound counts by its parts, so that "force-push" meets "force pushes".
            compound = len(terms) > 2 and terms[0].replace("-", "").isalpha()
            self.words += [Word(term, role) for term in (terms[1:] if compound else terms[:1])]


def compare(old: str, new: str) -> str:
    if _plain(old) == _plain(new):
        return SAME
    if _is_foreign(old) or _is_foreign(new):
        return _compare_foreign(old, new)
    first, second = read(old), read(new)
    if _contradict(first, second):
        return CONFLICT
    wordings = ((set(tokens.terms(old)), set(tokens.terms(new))), (first.terms(), second.terms()))
    return SIMILAR if any(similar.loose_overlap(*each) >= _ALIKE for each in wordings) else DISTINCT


def _is_foreign(text: str) -> bool:
    """In a terse line, the "not" may be the only word that shows the language."""
    words = set(language.plain_words(text))
    is_english = not words.isdisjoint(_ARTICLES | _NEGATIONS)
    return language.is_foreign(text) or not (is_english or words.isdisjoint(language.negations("foreign")))


def _compare_foreign(old: str, new: str) -> str:
    """With no grammar to go by, a conflict is one text with a "not" added to nearly the same words."""
    ours, theirs = (set(tokens.terms(text)) - language.filler_terms() for text in (old, new))
    shares = (similar.loose_share(ours, theirs), similar.loose_share(theirs, ours))
    negations = (set() if re.search(_FORGETTING, each) else _foreign_negations(each) for each in (old, new))
    fewer, more = sorted(negations, key=len)
    if fewer <= {"no"} and more > fewer and min(shares) >= _SAME_BUT_FOR_NOT:
        return CONFLICT
    return SIMILAR if max(shares) >= _ALIKE else DISTINCT


def is_readable(text: str) -> bool:
    """Whether a "not" in this text would be noticed: it is Chinese, or plainly English."""
    words = [word for word in language.plain_words(" ".join(text.split("`")[::2])) if word.isalpha()]
    known = sum(
        all(commonness.weight(term) < commonness.RARE for term in tokens.terms(word)) for word in words
    )
    if language.is_foreign(text) or _foreign_negations(text) - {"no"}:
        return False
    return language.has_chinese(text) or known * 2 >= len(words)


def restates(sentence: str, text: str) -> bool:
    """Whether a sentence says what the text does: in the same words, or in nearly all with none swapped."""
    relation = compare(sentence, text)
    if relation != SIMILAR:
        return relation == SAME
    ours, theirs = set(tokens.terms(text)), set(tokens.terms(sentence))
    return len(ours & theirs) >= _COVERED * len(ours) and not differ_in_substance(sentence, text)


def differ_in_substance(old: str, new: str) -> bool:
    """Whether one text is the other with something swapped, as a port, a platform or a "not"."""
    first, second = read(old), read(new)
    ours, theirs = _own(first, second), _own(second, first)
    return (
        first.negated != second.negated
        or _is_substitution(first, second)
        or all(len(own) <= 2 and any(_is_rare(word.term) for word in own) for own in (ours, theirs))
        or all(any(word.role == SCOPE or _is_quantity(word.term) for word in own) for own in (ours, theirs))
    )


def _plain(text: str) -> list[str]:
    """The words without articles and sentence punctuation."""
    if any(map(tokens.is_unspaced, text)):
        return [text.translate(_UNSPACED_PUNCTUATION).strip(_PUNCTUATION).casefold()]
    words = tokens.folded_words(text.replace("\u2019", "'"))
    words = [word.strip(_PUNCTUATION) or word for word in words if word.strip("-–—")]
    return [word for word in words if word not in _ARTICLES]


def _own(one: Stance, other: Stance) -> list[Word]:
    theirs = other.terms()
    return [word for word in one.words if word.term not in theirs]


def _contradict(first: Stance, second: Stance) -> bool:
    ours, theirs = _own(first, second), _own(second, first)
    apart = all(any(w.role == SCOPE and not _is_quantity(w.term) for w in own) for own in (ours, theirs))
    if _turns_down(first, second) and _turns_down(second, first):
        return not (apart and _is_substitution(first, second))
    if apart or _condition_is_negated(first) != _condition_is_negated(second):
        return False
    alike = similar.weighted_overlap(first.terms(CORE, VALUE, SCOPE), second.terms(CORE, VALUE, SCOPE))
    if _turns_down(first, second) or _turns_down(second, first):
        return similar.weighted_overlap(first.terms(), second.terms()) >= _ONE_SUBJECT
    if first.negated != second.negated:
        forbidding, allowing = (first, second) if first.negated else (second, first)
        return alike >= _ONE_SUBJECT and _forbids(forbidding, allowing)
    if first.negated or not first.terms() & second.terms():
        return False  # two don'ts can both be obeyed
    if not ours and not theirs:
        return bool(first.order and second.order) and first.order != second.order and _in_step(first, second)
    return _choose_differently(first, second, ours, theirs)


def _condition_is_negated(advice: Stance) -> bool:
    return Word("not", SCOPE) in advice.words


def _turns_down(one: Stance, other: Stance) -> bool:
    """Whether `one` rejects what `other` recommends."""
    rejected = one.terms(AGAINST) - one.terms(CORE, VALUE, SCOPE) - other.terms(AGAINST)
    recommended = set() if other.negated else other.terms(CORE, VALUE, SCOPE)
    return not one.negated and similar.weight(rejected & recommended) > similar.weight(rejected) / 2


def _forbids(forbidding: Stance, allowing: Stance) -> bool:
    """ "Use pnpm" and "Do not use npm" agree, and so do "Do X, not Y" and "Never do Y"."""
    forbidden = forbidding.terms(CORE, VALUE) - allowing.terms(CORE, VALUE, SCOPE)
    kept = forbidding.terms(CORE, VALUE) - forbidden
    excused = "without" in {word.term for word in forbidding.words} - allowing.terms()
    return (
        similar.weight(kept) > similar.weight(forbidden)
        and not excused
        and not _is_substitution(forbidding, allowing)
    )


def _choose_differently(first: Stance, second: Stance, ours: list[Word], theirs: list[Word]) -> bool:
    """Whether both answer one question, each with another value."""
    sides = [[word for word in own if word.role != AGAINST] for own in (ours, theirs)]
    terms = [{word.term for word in side} for side in sides]
    opposites = {term for pair in _OPPOSITES if pair & terms[0] and pair & terms[1] for term in pair}
    values = [
        {term for term, role in side if role == VALUE or _is_quantity(term) or term in opposites}
        for side in sides
    ]
    if not all(values) or len(_gaps(first, second)) > 2 or len(_gaps(second, first)) > 2:
        return False
    shared = similar.weight(first.terms() & second.terms())
    rest = [similar.weight(own - chosen) for own, chosen in zip(terms, values)]
    if _is_substitution(first, second):
        # With two things swapped, one of them says where the other holds.
        return len(_gaps(first, second)) == 1 and (not any(rest) or all(map(_has_quantity, values)))
    if all(map(_has_quantity, values)) or opposites:
        return sum(rest) <= shared / 2
    # In a reworded sentence, a longer phrase is more often another name for the same thing.
    return sum(rest) <= min(shared / 2, 0.7) and max(map(len, values)) <= 1 + _in_step(first, second)


def _is_rare(term: str) -> bool:
    return commonness.weight(term) >= commonness.RARE


def _is_quantity(term: str) -> bool:
    return term in _QUANTITIES or term.lstrip("v")[:1].isdigit()


def _has_quantity(terms: set[str]) -> bool:
    return any(map(_is_quantity, terms))


def _gaps(one: Stance, other: Stance) -> list[int]:
    """Where the runs of words that only `one` has stand, counted in shared words."""
    theirs = other.terms()
    gaps: list[int] = []
    shared = 0
    for word in one.words:
        if word.term in theirs:
            shared += 1
        elif shared not in gaps and word.role != AGAINST:
            gaps.append(shared)
    return gaps


def _in_step(first: Stance, second: Stance) -> bool:
    shared = first.terms() & second.terms()
    ours, theirs = ([word.term for word in one.words if word.term in shared] for one in (first, second))
    return ours == theirs


def _is_substitution(first: Stance, second: Stance) -> bool:
    """Whether the two have one frame, with other words in the same places."""
    gaps = _gaps(first, second)
    return bool(gaps) and gaps == _gaps(second, first) and _in_step(first, second)
