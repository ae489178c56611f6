"""The role of each word in a line of advice, for telling a duplicate from a contradiction."""

from __future__ import annotations

import re
from typing import NamedTuple

from lessonbook.text import language, tokens, wordlists

CORE = "core"  # the subject and the action
VALUE = "value"  # what is chosen: "use pnpm", "set it to Lax"
AGAINST = "against"  # what is turned down: "instead of npm"
REASON = "reason"  # what follows a don't in a sentence of its own
SCOPE = "scope"  # where or when it holds: "in production"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEGATIONS = wordlists.members("negations")
_ENGLISH = (_NEGATIONS | tokens.STOP_WORDS | _set("without instead")) - {"no"}
_PORTUGUESE = _set("o os do da dos das na em ao um uma com sempre")
_UNSPACED_NEGATIONS = "ない|ません|禁止|避け|않|마세요|말 ?것|금지|อย่า|ไม่"
_CHOOSERS = _set("use using prefer choose pick with to as is are be via through by")
_ALTERNATIVES = _set("use prefer instead")
_AUXILIARIES = _set("is are be must should shall do does will may can to")
_PLACES = _set("in on at under into inside")
_CONDITIONS = _set("for when whenever if while during unless from within once before after")
# After these, "in X" is the choice itself: "store times in UTC", but not "check it in Safari".
_PLACING = _set("""
    store stored write written keep kept save saved put place live lives go goes belong belongs host hosted
    reply answer respond report log format listen listens hold held schedule scheduled send
""")
_SILENT = _set("""
    always must shall should may need needs make sure enable enabled include included allow allowed fine
    safe instead every remember ensure
""")
_SETTINGS = _set("""
    production prod staging development dev ci windows macos linux android ios mobile desktop frontend
    backend internal external public private unit integration e2e
""")

# Phrases, and Chinese, are first put into the few English words above.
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


def foreign_negations(text: str) -> set[str]:
    """The words of other languages that make this text a don't."""
    words = set(language.plain_words(text))
    found = words & (wordlists.members("negating_words") - _ENGLISH) | set(
        re.findall(_UNSPACED_NEGATIONS, text)
    )
    # In Portuguese, "no" is "in the".
    return found - {"no"} if words & _PORTUGUESE or re.search("[ãõç]", text) else found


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
        if self.negated and _NEGATIONS.isdisjoint(words) and not _ALTERNATIVES.isdisjoint(words):
            # "Never use npm; use pnpm" says the same as "Use pnpm, not npm".
            self.words = [word if word.role == SCOPE else Word(word.term, AGAINST) for word in self.words]
            self.negated = False
        after_advice = any(word.role != SCOPE for word in self.words)
        for previous, word in zip(["", *words], words):
            if word in _NEGATIONS:
                self._negate(after_advice or (self._role == VALUE and previous not in _AUXILIARIES))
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
        elif word in _CONDITIONS:
            self._role, self._in_condition = SCOPE, word in ("if", "when", "whenever", "while", "unless")
            self.order |= {word} & {"before", "after"}
        elif word in _PLACES:
            self._role = VALUE if self._placing and not self._in_condition else SCOPE
        elif word in _CHOOSERS:
            self._role = self._role if self._role == AGAINST or self._in_condition else VALUE
        else:
            return word in _SILENT
        return True

    def _add(self, word: str) -> None:
        self._placing = self._placing or word in _PLACING
        role = SCOPE if word.strip(".") in _SETTINGS and self._role != AGAINST else self._role
        role = REASON if self._after_a_dont and self.negated and role != AGAINST else role
        for terms in tokens.words(word):
            # A compound counts by its parts, so that "force-push" meets "force pushes".
            compound = len(terms) > 2 and terms[0].replace("-", "").isalpha()
            self.words += [Word(term, role) for term in (terms[1:] if compound else terms[:1])]
