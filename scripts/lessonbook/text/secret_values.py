"""Tell a secret's value from what usually stands in its place: a reference, code, a plain word."""

from __future__ import annotations

MARKER = "[REDACTED]"

LOWER = "abcdefghijklmnopqrstuvwxyz"
DIGITS = "0123456789"
IDENTIFIER = LOWER + LOWER.upper() + DIGITS + "_"

_EMPTY_WORDS = (
    "true false null none nil undefined nan yes no on off str string bytes int bool boolean number any "
    "object text varchar optional required redacted hidden masked secretstr unknown never void todo "
    "include omit same-origin inherit read write bearer basic"
)
_PROSE_WORDS = (
    "a an the this that these it its is was are were be not and or if when then for from in of to with "
    "use used uses using must should can cannot could will may do does don't never always only see set get "
    "run ask check enter please your my our new old same empty blank missing invalid wrong incorrect "
    "expired expires expiry failed failure error denied rejected reset changed change stored store read "
    "rotate rotated rotation revoked refresh unset present absent found provided generated configured "
    "authentication permission permissions handling management validation unauthorized forbidden "
    "undefined disabled enabled keep make need needs prompt policy field value sudo at as by expected"
)
_EMPTY = frozenset(_EMPTY_WORDS.split())
_PROSE = frozenset(_PROSE_WORDS.split())


def is_placeholder(value: str) -> bool:
    """Whether `value` only stands for a secret: `$VAR`, `<token>`, `{{ x }}`, `***`, `null`, our marker."""
    low = value.lower()
    if low in _EMPTY or not low.replace("[redacted]", "").strip("*x.…•_-#?\\ "):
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
    return value.lower() in _PROSE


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
