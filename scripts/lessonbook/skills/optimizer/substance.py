"""Telling what a skill says about its subject from padding, repeats and strings of keywords.

The body is read from the top with a growing vocabulary, which starts as the name and the description. A
block counts when it shares telling words with that vocabulary. So filler at the end cannot vouch for
itself, and advice that would fit any skill earns nothing in this one.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from lessonbook.skills.document import Skill
from lessonbook.skills.optimizer import cues, outline
from lessonbook.skills.optimizer.outline import CODE, HEADING, NUMBERED, PARAGRAPH, TABLE, Block, Item
from lessonbook.text import commonness, tokens
from lessonbook.text.stem import stem

SPAN = re.compile(r"`([^`\n]+)`")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_HAN = re.compile(r"[\u4e00-\u9fff]")
_GLUE = (tokens.STOP_WORDS - {"if", "when", "then", "before", "after"}) | {"`"}
_KEYWORD_RUN = 16
_OPENING_LINES = 12
_LEAD_IN = 6  # words; a shorter line labels what follows, and is neither content nor padding


@dataclass
class Statement:
    """An item that counts, with the block and the nearest heading that it stands under."""

    line: int
    text: str
    number: str
    block: Block
    heading: str

    @property
    def is_code(self) -> bool:
        return self.block.kind == CODE


@dataclass
class Section:
    """A heading, with the statements that count before the next one of its level or above."""

    heading: Block
    statements: list[Statement] = field(default_factory=list)
    is_hollow: bool = True


@dataclass
class Substance:
    """A body, sorted into what counts and what does not. `terms` are the telling words of what counts."""

    blocks: list[Block]
    statements: list[Statement] = field(default_factory=list)
    headings: list[Section] = field(default_factory=list)
    padding: list[Item] = field(default_factory=list)
    repeats: list[Item] = field(default_factory=list)
    stuffed: list[Item] = field(default_factory=list)
    terms: set[str] = field(default_factory=set)

    @property
    def prose(self) -> list[Statement]:
        return [statement for statement in self.statements if not statement.is_code]


def read(skill: Skill) -> Substance:
    body = Substance(outline.read(skill).blocks)
    sorter = _Sorter(skill, body)
    above: list[Section] = []
    for block in body.blocks:
        if block.kind == HEADING:
            body.headings.append(Section(block))
            above = [*(each for each in above if each.heading.level < block.level), body.headings[-1]]
            sorter.meet(block)
            continue
        counted = sorter.take(block, above[-1].heading.text if above else "")
        is_exact = (block.kind in (CODE, TABLE) or "`" in block.text) and _telling(block.text) > 2
        for section in above:
            section.statements += counted
            section.is_hollow &= not (counted or is_exact)
    sorter.finish()
    return body


def length(text: str) -> int:
    """Words, with two Chinese characters to a word, so that both languages meet the same limits."""
    return len(_HAN.sub(" ", text).split()) + len(_HAN.findall(text)) // 2


def subject_terms(text: str) -> set[str]:
    """The words that could name a subject, everyday ones such as "branch" included."""
    generic = _generic()
    terms = (term for term in tokens.terms(cues.GENERIC_CHINESE.sub(" ", text)) if _root(term) not in generic)
    return {term for term in terms if commonness.weight(term) > commonness.FILLER}


def _root(term: str) -> str:
    """`--flag` and `example.txt` say no more than "flag" and "example" do."""
    return term if term.isalpha() else stem(term.lstrip("-").partition(".")[0])


def is_telling(term: str) -> bool:
    weight = commonness.weight(term)
    return weight >= commonness.SUBJECT or weight == commonness.TOOL


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def is_stuffed(text: str) -> bool:
    """Whether prose is a string of keywords: one word over and over, or cues with no sentence."""
    bare = re.sub(r"\]\([^)]*\)|\S+://\S+", " ", SPAN.sub(" ` ", text))
    for sentence in sentences(bare):
        terms = [word[0] for word in tokens.words(sentence)]
        if len(terms) >= 6 and len(set(terms)) <= len(terms) / 2:
            return True
        if len(terms) >= 4 and Counter(terms).most_common(1)[0][1] >= max(4, len(terms) / 4):
            return True
        if _is_word_list(sentence) or _is_looped(sentence):
            return True
    return False


def _is_looped(sentence: str) -> bool:
    """Whether most of a sentence is runs of words that it has already used."""
    words = re.findall(r"[a-z0-9]+|[\u4e00-\u9fff]", sentence.lower())
    runs = list(zip(words, words[1:], words[2:]))
    return len(runs) >= 8 and len(set(runs)) < 0.7 * len(runs)


def _is_word_list(sentence: str) -> bool:
    words = re.findall(r"[a-z][a-z'-]*|[\u4e00-\u9fff]+|`", sentence.lower())
    glue = sum(word in _GLUE or (len(word) > 4 and not word.isascii()) for word in words)
    stock = "".join("s" if word not in _GLUE and _is_stock(word) else "-" for word in words)
    if "s" * 6 in stock and not set(sentence) & set(",:;"):
        return True
    if len(words) < 8 or glue * 12 > len(words):
        return False
    return stock.count("s") >= 0.6 * len(words) or (len(words) >= _KEYWORD_RUN and not glue)


def _is_stock(word: str) -> bool:
    return not subject_terms(word) or any(cue.fullmatch(word) for cue in cues.ALL)


def _may_protect(text: str) -> bool:
    """A prohibition or a request for consent is never called padding, or deleting it would be a gain."""
    return bool(cues.LIMIT.search(text) or cues.CONSENT.search(text))


def _telling(text: str) -> int:
    return sum(map(is_telling, subject_terms(text)))


@cache
def _generic() -> frozenset[str]:
    return frozenset(term for word in cues.GENERIC.split() for term in tokens.terms(word)[:1])


class _Sorter:
    def __init__(self, skill: Skill, body: Substance) -> None:
        self._body = body
        self._name = subject_terms(f"{skill.name} {skill.name.replace('-', ' ')}")
        self._whole_name = re.compile(rf"(?<![\w-]){re.escape(skill.name)}(?![\w-])", re.IGNORECASE)
        self._described = subject_terms(skill.description) | self._name
        described = [sentence for sentence in sentences(skill.description) if not is_stuffed(sentence)]
        self._known: dict[str, float] = dict.fromkeys(self._name, 1.0)
        self._learn(" ".join(described), 1.0)
        self._said: set[frozenset[str]] = set()
        self._doubtful: list[tuple[list[Statement], int]] = []

    def meet(self, heading: Block) -> None:
        if heading is self._body.blocks[0]:
            self._learn(heading.text, 1.0)

    def take(self, block: Block, heading: str) -> list[Statement]:
        """Sort the items of a block, and return those that count."""
        items = [item for item in block.items if self._is_new(item, block, heading)]
        text = "\n".join(item.text for item in items)
        code = text if block.kind == CODE else " ".join(SPAN.findall(text))
        # However poor the description, the first commands show what the skill is about.
        if block.line < self._body.blocks[0].line + _OPENING_LINES and _telling(code) > 1:
            self._learn(code, 1.0)
        statements = [
            Statement(item.line, item.text, item.number, block, heading)
            for item in items
            if block.kind == CODE or item.number or subject_terms(item.text) - self._name or "`" in item.text
        ]
        if not self._belongs(text, code, block):
            if block.kind == NUMBERED and _telling(text) > 1:
                self._doubtful.append((statements, len(self._body.statements)))
            if (
                not code
                and block.kind != TABLE
                and length(text) >= _LEAD_IN
                and not text.endswith((":", "："))
            ):
                self._body.padding += [item for item in items if not _may_protect(item.text)]
            return []
        self._learn(text, 0.5)
        self._learn(code, 1.0)
        self._body.statements += statements
        self._body.terms |= set(filter(is_telling, subject_terms(text)))
        return statements

    def finish(self) -> None:
        """Steps may bring in a new topic. They count after all if the skill carries on below them."""
        body = self._body
        late = [
            each for steps, before in self._doubtful if len(body.statements) >= before + 3 for each in steps
        ]
        lines = {each.line for each in late}
        body.statements = sorted([*body.statements, *late], key=lambda each: each.line)
        body.padding = [item for item in body.padding if item.line not in lines]

    def _is_new(self, item: Item, block: Block, heading: str) -> bool:
        is_list_of_words = cues.KEYWORDS.fullmatch(heading) and "`" not in item.text
        if block.kind not in (CODE, TABLE) and (is_list_of_words or is_stuffed(item.text)):
            self._body.stuffed.append(item)
            return False
        words = frozenset(term for term in tokens.terms(item.text) if not term.isdigit())
        if words in self._said or self._echoes_description(item, block):
            # Commands and short labels recur in good skills, so those only go uncounted.
            if block.kind != CODE and length(item.text) >= _LEAD_IN:
                self._body.repeats.append(item)
            return False
        self._said.add(words)
        return True

    def _echoes_description(self, item: Item, block: Block) -> bool:
        """An introduction may say the description again. Further down that adds nothing."""
        if block.kind != PARAGRAPH or not self._body.statements:
            return False
        terms = subject_terms(item.text)
        return len(terms) >= 4 and terms <= self._described

    def _belongs(self, text: str, code: str, block: Block) -> bool:
        terms = subject_terms(text)
        if len(terms - self._name) < (1 if code else 2):
            return False  # stock advice with the skill's name put in
        unnamed = terms if code else subject_terms(self._whole_name.sub(" ", text))
        shared = sum(self._known.get(term, 0) for term in unnamed) + (0.5 if unnamed != terms else 0)
        # A long text meets the vocabulary by chance, and has to meet it more often.
        terms_per_match = 10 if block.kind == PARAGRAPH and not code and not _HAN.search(text) else 30
        needed = 1 + max(len(terms) // terms_per_match, not code and length(text) >= 20)
        return shared >= needed

    def _learn(self, text: str, worth: float) -> None:
        for term in subject_terms(text):
            value = worth if is_telling(term) else worth - 0.5
            self._known[term] = max(self._known.get(term, 0), value)
