"""Tell a secret's value from what usually stands in its place: a reference, code, a plain word."""

from __future__ import annotations

import re

from lessonbook.text import wordlists

MARKER = "[REDACTED]"

LOWER = "abcdefghijklmnopqrstuvwxyz"
DIGITS = "0123456789"
IDENTIFIER = LOWER + LOWER.upper() + DIGITS + "_"
# The parts of an identifier: words, acronyms, and the short words that join them.
_SPELLED = (
    r"(?i:e2e|i18n|k8s)|[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|[A-Z][a-z]{2}|(?i:to|is|id|db|by|on|of|in|v\d)"
)


def is_placeholder(value: str) -> bool:
    """Whether `value` only stands for a secret: `$VAR`, `<token>`, `{{ x }}`, `***`, `null`, our marker."""
    low = value.lower()
    if low in wordlists.members("empty_values") or not low.replace("[redacted]", "").strip("*x.…•_-#?\\ "):
        return True
    if value.startswith(("${", "$(", "{{", "%(", "#{", "<%", "\\$", "op://", "env:", "$env:")):
        return True
    if value[0] == "$":
        name = value[1:]
        rest = name.lstrip(IDENTIFIER)
        if not rest or rest[0] in "-:/.[":
            head = name[: len(name) - len(rest)]
            return len(head) == 1 or head.isupper() or not has_digit(head)
    if value[0] + value[-1] in ("<>", "{}", "%%") or low in ("%s", "%v", "%q"):
        return True
    return low.startswith(("your_", "your-", "<your")) or low.endswith(("_here", "-here"))


def is_prose(value: str) -> bool:
    """Whether `value` is a word that carries a sentence on, as in "password: must be rotated"."""
    return value.lower() in wordlists.members("words_after_secret_names")


def is_path(value: str) -> bool:
    """Whether `value` says where a secret is kept. Base64 may start with a slash too, but is not tidy."""
    if value.startswith(("~/", "./", "../", "http://", "https://")) or value[1:3] == ":\\":
        return True
    first = value[1:].partition("/")[0]
    return value[0] == "/" and (first in ("Users", "Volumes") or (first.isalpha() and first.islower()))


def is_code(value: str) -> bool:
    """Whether an unquoted `value` is an expression: a call, an index or an attribute of something."""
    bare = value.lstrip("&*!(")
    rest = bare.lstrip(IDENTIFIER + ".:?")
    head = bare[: len(bare) - len(rest)]
    if not head or head[0] in DIGITS:
        return False
    if rest.startswith(("(", "[", "<", "->")):
        return not rest.startswith(MARKER) and ("." in head or not looks_random(head, 12))
    if rest not in ("", "!"):
        return False
    parts = head.replace("::", ".").replace("?.", ".").split(".")
    return len(parts) > 1 and all(part.isidentifier() and not looks_random(part, 6) for part in parts)


def is_slug(value: str) -> bool:
    """Whether `value` reads as words, like the second half of the pattern key `token:oauth2-expired`."""
    words = value.replace("_", "-").replace(".", "-").split("-")
    plain = [word for word in words if word.isalpha() and word.islower() and len(word) < 16]
    return len(words) > 1 and bool(plain) and all(_is_word(word) for word in words)


def _is_word(word: str) -> bool:
    letters = word.rstrip(DIGITS)
    if not letters:
        return len(word) <= 3
    return letters.isalpha() and letters.islower() and len(letters) < 16 and len(word) - len(letters) < 2


def has_digit(value: str) -> bool:
    """Whether `value` holds an ASCII digit."""
    return any(digit in value for digit in DIGITS)


def looks_random(value: str, shortest: int) -> bool:
    """Whether `value` is long enough, and mixed enough, to have been generated and not written."""
    if len(value) < shortest or " " in value:
        return False
    sample = value[:80]
    digits = sum(map(sample.count, DIGITS))
    if digits >= 3:
        return digits < len(sample) or len(sample) >= 16
    capitals = sum(map(str.isupper, sample))
    smalls = sum(map(str.islower, sample))
    return len(sample) >= 16 and min(capitals, smalls) * 4 > len(sample)


def looks_like_a_password(word: str) -> bool:
    """Whether a word with no name before it is letters and digits mixed as no identifier or hash is."""
    if not 8 <= len(word) <= 128 or not has_digit(word) or not word.lower().strip("0123456789abcdef-x.tz+"):
        return False
    if any(sign in word[1:] for sign in "!#^&*"):
        return not word.islower() and not word.isupper() and word[0].isalpha()
    if word.islower() or word.isupper():
        return word.isalnum() and len(re.findall(r"\d+", word)) >= 3
    unspelled = re.sub(_SPELLED, "", word)
    return sum(map(str.isalpha, unspelled)) >= 3 or bool(re.search(r"[A-Z][a-z]{0,2}\d[a-z]{2}", word))
