"""Which language a text is in, of which we read English and Chinese, and its plain words and negations."""

from __future__ import annotations

from functools import cache

from lessonbook.text import tokens, wordlists

# English words that are common in other languages too.
_SHARED_WORDS = frozenset(("a", "as", "do", "me", "no", "in", "on", "so", "was", "i", "ok", "also", "an"))


def has_chinese(text: str) -> bool:
    """Whether the text holds a Han character. Japanese does too."""
    return not text.isascii() and any("\u4e00" <= character <= "\u9fff" for character in text)


def is_foreign(text: str) -> bool:
    """Whether the text shows that it is in a language other than English and Chinese."""
    if not text.isascii() and any(
        "\u3041" <= each <= "\u30fa" or "\uac00" <= each <= "\ud7af" for each in text
    ):
        return True  # Kana or Hangul.
    words, listed = plain_words(text), wordlists.members("foreign_words")
    foreign = sum(
        word in listed or (not word.isascii() and not has_chinese(word))
        for word in words
        if word[:1].isalpha()
    )
    english = sum(word in tokens.STOP_WORDS and word not in _SHARED_WORDS for word in words)
    return foreign > english and not has_chinese(text)


def plain_words(text: str) -> list[str]:
    """The words in lower case, without sentence punctuation and apostrophes.

    Unlike `tokens.bare_words` it keeps quotes and backticks, so that `du` is not taken for French.
    """
    return [word.strip(".,;:!?()¿¡«»“”…").replace("’", "").replace("'", "") for word in text.lower().split()]


@cache
def filler_terms() -> frozenset[str]:
    """The terms of other languages' words that say nothing of a subject. Some are English terms too."""
    words = (*wordlists.load("foreign_words"), *sorted(negations("remark")))
    return frozenset(tokens.terms(" ".join(words)))


@cache
def negations(use: str) -> frozenset[str]:
    """The words that negate in "advice", a "remark", a "foreign" text or a "label"; see negations.txt."""
    groups = wordlists.groups("negations")
    return frozenset(word for uses, words in groups.items() if use in uses.split() for word in words)
