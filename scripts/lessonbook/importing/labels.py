"""What the labels and headings in people's notes stand for."""

from __future__ import annotations

import re
from functools import lru_cache
from unicodedata import normalize

from lessonbook.text import language, wordlists
from lessonbook.text.redact import redact

# A heading of up to this many words names a topic; a longer one makes a point.
_TOPIC_WORDS = 4
_ORDERS = frozenset(("do", "always"))
# Each block of a file is asked about several times.
_cached = lru_cache(maxsize=1024)
_WIDE, _WORD = re.compile(r"[\u3040-\u9fff]"), re.compile(r"[^\W\d_\u3040-\u9fff]\S*")

_NAMES = wordlists.groups("import_names")
HEADER_FIELDS, FIELD_SECTIONS = _NAMES["header fields"], _NAMES["field sections"]
SUMMARY_NAMES = _NAMES["summary names"]

_FIELD_NAMES = {
    alias: names[0] for names in map(str.split, wordlists.load("import_fields")) for alias in names
}
_REMEDIES = {name: rank for rank, name in enumerate(wordlists.load("import_remedies"), 1)}
# `**Name**: value`, `**Name:** value` or `Name: value`, after any bullet or emoji.
_LABELLED = re.compile(
    r"(?:[-*+] +)?[^\w\s*`\[(]{0,3} ?(\*\*|__)?[^\w\s*`]{0,3} ?([^\W\d][\w /&→'’()-]{0,39}?) ?"
    r"(?(1)(?:\1 ?[:：]|[:：] ?\1)|(?::(?!\S)|：|:(?=[^\x00-\x7f])))(.*)"
)
# `**Mistake 2 — the cache key:** value`
_TITLED = re.compile(r"(\*\*)(\w+)(?: \d+)? [—–] [^*]{1,120}:\*\*(.*)")


@_cached
def plain_name(label: str) -> str:
    """`Pattern-Key`, `patternKey` and `📌 pattern key:` all give `pattern_key`."""
    # A secret in a label would no longer be recognised once its case and punctuation are gone.
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", redact(normalize("NFKC", label)))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


@_cached
def field_name(label: str) -> str:
    """The name of the lesson's field that `label` stands for; an unknown label gives its plain name."""
    return _FIELD_NAMES.get(plain_name(label), plain_name(label))


@_cached
def split(text: str) -> tuple[str, str]:
    """The label and the value of a line such as `- **Status**: pending`. Without a label, "" and the line."""
    match = (":" in text or "：" in text) and (_LABELLED.match(text) or _TITLED.match(text))
    return (match[2], match[3].strip()) if match else ("", text)


@_cached
def _name(label: str) -> str:
    """The plain name without a remark or a number: "Rule 2 (CI)" is a rule."""
    return plain_name(label[:100].partition("(")[0]).rstrip("0123456789_")


def remedy_rank(label: str) -> int:
    """1 for the label that most surely says what to do, more for others, and 0 if it names no remedy."""
    return _REMEDIES.get(_name(label), 0)


def is_mistake(label: str) -> bool:
    return _name(label) in wordlists.members("import_mistakes")


@_cached
def is_part(label: str) -> bool:
    """Whether `label` names a part of one entry, such as "Root cause". "Do" and "Don't" head lists."""
    name = _name(label)
    known = name in wordlists.members("import_parts") or remedy_rank(label) or is_mistake(label)
    is_field = name in FIELD_SECTIONS + SUMMARY_NAMES or field_name(name) in HEADER_FIELDS
    return bool(known or is_field) and name not in ("do", "don_t", "dont", "do_not", "avoid", "never")


@_cached
def introduces(text: str) -> bool:
    """Whether a line only announces what follows: it ends with a colon, is all bold, or is just "DON'T"."""
    bold = re.fullmatch(r"[^\w*]{0,4}(\*\*|__)[^*]{1,200}(?<![.!。])\1", text)
    return bool(bold) or text.rstrip("*_ ").endswith((":", "：")) or (is_generic(text) and warns(text))


def points_ahead(text: str) -> bool:
    return bool(re.search(r"(?i)\b(things|these|following|below|patterns)\b|以下|如下", text))


def points_at_others(text: str) -> bool:
    return bool(re.search(r"(?i)\b(following|below|above|of these)\b|以下|如下|以上", text))


@_cached
def length(text: str) -> int:
    """The length of `text` in words. Two Chinese or Japanese characters count as one."""
    return len(_WORD.findall(text, 0, 400)) + len(_WIDE.findall(text, 0, 400)) // 2


def is_short(text: str) -> bool:
    return length(text) <= _TOPIC_WORDS


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", text.lower()))


@_cached
def warns(text: str) -> bool:
    """Whether `text` has a word or a sign that marks what follows as something to avoid."""
    cues = language.negations("label")
    in_word = not text.isascii() and any(cue in text for cue in cues if cue >= "\u2000")
    return in_word or not cues.isdisjoint(_words(text))


@_cached
def is_generic(text: str) -> bool:
    """Whether a heading says at most which way its lessons point: "Notes", or "Things to avoid"."""
    words = _words(re.sub(r"\([^()]*\d[^()]*\)", "", text[:200]))
    return not words - wordlists.members("import_fillers") - language.negations("label") - _ORDERS


def is_ban(lead: str) -> bool:
    """Whether a lead-in forbids its items. "Never mock the database" is a statement of its own."""
    return warns(lead) and (is_generic(lead) or points_ahead(lead))


def says_nothing(text: str) -> bool:
    """Whether a heading such as "Lessons learned" can be dropped without changing what is under it."""
    is_sign = not _words(text) and not text.isascii()
    return is_generic(text) and not (warns(text) or is_sign) and _ORDERS.isdisjoint(_words(text))


def adds_to(known: str, text: str) -> bool:
    """Whether `text` has a word or a warning that `known` lacks, fillers aside."""
    new = _words(text) - _words(known) - wordlists.members("import_fillers")
    return bool(new) or (warns(text) and not warns(known))


def is_upkeep(sentence: str) -> bool:
    """Whether a sentence says how to keep notes. One word that is not known could make it a prohibition."""
    return sentence.isascii() and not adds_to(" ".join(_NAMES["upkeep words"]), sentence)


def is_background(label: str) -> bool:
    """Whether a part tells how an entry came about. An outcome may say that the remedy failed."""
    return is_part(label) and _name(label) not in ("result", "impact")
