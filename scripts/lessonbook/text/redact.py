"""The redactor, which all text passes before it is cut or stored.

A secret is found by its shape (`secret_shapes`), or here by the name before or near it: `DB_PASSWORD=x`,
`"apiKey": "x"`, `--token x`, "password is x". Names are found with string methods in a bounded window,
because words such as "key" are everywhere and a hook cannot afford to compile a pattern for them.
"""

from __future__ import annotations

from functools import lru_cache

from lessonbook.text import secret_shapes as shapes
from lessonbook.text import wordlists
from lessonbook.text.secret_shapes import DIGITS, IDENTIFIER, LOWER, MARKER

# Replacing one secret can expose the start of a second that was glued to it.
_MAX_PASSES = 6

# How much a name promises: any value is secret; most are; only a generated-looking one is.
_PASSWORD, _KEY, _MAYBE = 3, 2, 1

_CUES = ("pass", "pw", "secret", "token", "key", "auth", "credential", "sig", "sessid", "sessionid", "psk")
_NAME = LOWER + DIGITS + "_-"
_LONGEST_NAME = 64
_WINDOW = 256
# How far from a cue a generated-looking word is a secret, and the characters of such a word.
_BEFORE_CUE, _AFTER_CUE = 60, 120
_WORD_MASK = bytes(
    ord("0" if char in DIGITS else "x" if char in f"{IDENTIFIER}!#$%&*+-./@^~" else " ")
    for char in map(chr, range(256))
)

_KEY_OWNERS = (
    *("api", "access", "secret", "private", "auth", "signing", "encryption", "license", "licence"),
    *("master", "account", "app", "client", "consumer", "subscription", "shared", "admin", "role"),
)
_SUFFIXES = frozenset(
    ("value", "base", "b64", "base64", "data", "prod", "production", "dev", "test", "staging")
)
_SESSION_NAMES = ("sessionid", "sessid")
_PASS_OWNERS = ("db", "smtp", "mail", "user", "admin", "root", "redis", "ssh", "store", "key", "ftp", "proxy")
# Tokens of a tokenizer or of a paged listing.
_OTHER_TOKENS = ("next", "page", "input", "output", "continuation", "eos", "bos", "pad", "unk")
_LINKS = ("is set to ", "is now ", "is: ", "is ", "was ", "to ", "as ", "是", "为", "為", "は")
_TEXT_TYPES = ("str", "string", "'static str", "final", "final[str]", "optional[str]", "secretstr")
_SETTERS = (
    *(f"{call}({quote}" for call in ("define", "env", "property") for quote in "'\""),
    *("setenv ", "setx ", "set -x ", "set -gx ", "set -ux ", "\nenv ", "config set ", "configure set "),
)
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "「": "」"}
_VALUE_ENDS = (" ", "\t", "\n", "\r", '"', "'", "`", "\\n")


def redact(text: str) -> str:
    """Return `text` with each secret replaced by `[REDACTED]`. Redacting the result changes nothing."""
    for _ in range(_MAX_PASSES):
        if len(text) < 6:
            break
        # U+0130 is the only character whose lower case is longer; the finders need equal offsets.
        low = text.replace("\u0130", "I").lower()
        spans = shapes.shaped_secrets(text, low) + _named_secrets(text, low)
        spans = spans or _nearby_secrets(text, low)
        if not spans:
            break
        before, text = text, _replace(text, spans)
        if text == before:
            break
    return text


def _replace(text: str, spans: list[tuple[int, int]]) -> str:
    """Put one marker in place of each run of overlapping spans."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += (text[done:start], MARKER)
        done = max(done, end)
    parts.append(text[done:])
    return "".join(parts)


def _named_secrets(text: str, low: str) -> list[tuple[int, int]]:
    """Return the spans of named values in `text`; `low` is its lower case, offset for offset."""
    spans = []
    for cue in [cue for cue in _CUES if cue in low]:
        at = low.find(cue)
        while at >= 0:
            ahead = low[at : at + _LONGEST_NAME]
            end = at + len(ahead) - len(ahead.lstrip(_NAME))
            start = max(0, at - _LONGEST_NAME)
            start += len(low[start:at].rstrip(_NAME))
            span = _secret_after(text, start, end)
            if span:
                spans.append(span)
                end = span[1]
            at = low.find(cue, end)
    return spans


def _nearby_secrets(text: str, low: str) -> list[tuple[int, int]]:
    """Return the spans of generated-looking words near a word for a credential, whatever joins the two.

    This covers code, tables, sentences and command lines that no rule names: `getenv("DB_PASSWORD", "x")`.
    """
    spans = []
    masked = b" " + text.encode("ascii", "replace").translate(_WORD_MASK) + b" "
    # Few words have a digit inside, so they are found first, and the cues only around them.
    at = masked.find(b"x0")
    while at >= 0:
        start, end = masked.rfind(b" ", 0, at), masked.find(b" ", at) - 1
        word = text[start:end].rstrip(".")
        if "/" not in word and shapes.looks_like_a_password(word) and not shapes.is_placeholder(word):
            around = low[max(start - _AFTER_CUE, 0) : end + _BEFORE_CUE]
            if any(
                map(around.__contains__, wordlists.load("credential_cues") + shapes.password_words(False))
            ):
                spans.append((start, start + len(word)))
        at = masked.find(b"x0", end + 1)
    return spans


@lru_cache(maxsize=4096)
def _strength(name: str) -> int:
    """How surely `name` holds a secret. Its last word decides: `token_count` and `password_file` do not."""
    words = name.lower().replace("-", "_").rstrip(DIGITS + "_").split("_")
    while len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    joined, last = "".join(words), words[-1]
    shouted = name.isupper() and len(words) > 1
    if joined.endswith(("password", "passwd", "passphrase", "passcode")):
        return 0 if joined in ("nopasswd", "1password") or words[0] in ("no", "ask") else _PASSWORD
    if last in ("pwd", "pw", "psk") or name.endswith("Pwd"):
        return _PASSWORD
    if joined.endswith("pass"):
        owned = joined == "pass" or joined[:-4].endswith(_PASS_OWNERS)
        return _PASSWORD if owned or (shouted and last == "pass") else 0
    if joined.endswith(("secret", "token", "credential", "credentials")):
        return 0 if joined.endswith("token") and joined[:-5].endswith(_OTHER_TOKENS) else _KEY
    if joined.endswith("key"):
        if joined[:-3].endswith(_KEY_OWNERS):
            return _KEY
        public = joined[:-3].endswith(
            ("cache", "public", "pub", "idempotency", "partition", "primary", "gpg")
        )
        return _MAYBE if (shouted and not public) or joined == "key" else 0
    if last in ("auth", "authorization", "sig", "signature") or joined.endswith(_SESSION_NAMES):
        return _MAYBE
    return 0


def _secret_after(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The span of the secret that the name at `text[start:end]` introduces, if there is one."""
    name = text[start:end]
    strength = _strength(name)
    if not strength:
        return None
    link, at = _link(text, start, end)
    if not link or (strength == _MAYBE and not _names_a_secret(text, start, name, link)):
        return None
    first, last, quoted = _value(text, at, link, in_query=text[start - 1 : start] in ("?", "&"))
    value = text[first : min(last, first + _WINDOW)]
    if not value or shapes.is_placeholder(value) or shapes.is_path(value):
        return None
    if name.lower() == "pass" and link != "=":  # mostly a verb, or the result of a test
        if name != "pass" or link == "said" or text[at] == "`":
            return None
        link = link if quoted else "said"
    if link == "said":
        secret = _is_spoken_secret(value, strength, quoted)
    elif quoted:
        secret = _is_quoted_secret(value, strength)
    else:
        secret = _is_bare_secret(value, strength, link, name, text[last : last + 1])
    if not secret:
        return None
    # Only a secret is followed past the window: doing so for every name would take quadratic time.
    while not quoted and last - first >= _WINDOW - 8 and (more := _bare(text, last, in_query=False)):
        last += len(more)
    return first, last


def _names_a_secret(text: str, start: int, name: str, link: str) -> bool:
    """Whether a doubtful name means a secret here. A plain `key` or `sig` mostly holds a hash or an ID."""
    low = name.lower()
    if low == "key" and text[max(0, start - 7) : start].lower().endswith(("api ", "access ", "secret ")):
        return True
    if low in ("key", "sig", "signature", "--key") or name.endswith(("essionId", "essionID")):
        return link == "=" and text[start - 1 : start] in ("?", "&")
    return link != "said"


def _link(text: str, start: int, end: int) -> tuple[str, int]:
    """How a name is tied to what follows, and where that starts.

    The kinds are `=` and `:` (no spaces), `spaced` (either, with a space), `flag`, `tag` and `said`.
    """
    window = text[end : end + 80]
    closed = window.lstrip("\\\"'`]*")
    rest = closed.lstrip(" \t")
    if rest.startswith(("::", "://", "==", "=~")):
        return "", end
    if rest.startswith(("=", ":", "：")):
        after = rest[2:] if rest.startswith((":=", "=>")) else rest[1:]
        if after.startswith("** "):
            after = after[2:]
        annotation, equals, assigned = after.partition(" = ")
        if equals and annotation.strip(" &?").lower() in _TEXT_TYPES:
            after = f" {assigned}"
        if after.startswith((" |\n", " >\n", " |-\n", " >-\n")):
            after = after.partition("\n")[2]
        value = after.lstrip(" \t")
        tight = len(value) == len(closed) - 1 and rest[0] != "："
        if rest[0] == "=" and len(rest) == len(closed) and not tight and text[start:end].isupper():
            return "", end  # `TOKEN= command` clears the variable
        return (rest[0] if tight else "spaced"), end + len(window) - len(value)
    if window.startswith(">") and text[start - 1 : start] == "<":
        return "tag", end + 1
    entry = closed.lstrip(" \t\n,\"'")
    if entry.startswith(("value:", 'value":', "value=")) and len(entry) < len(window):
        return "spaced", end + len(window) - len(entry[6:].lstrip(": "))
    if window.startswith(('("', "('")) and text[start:end].lower().startswith(("set", "with")):
        return "spaced", end + 1
    if rest.startswith(('<- "', "<- '")):
        return "spaced", end + len(window) - len(rest) + 3
    # `define("NAME", "x")`, `setenv NAME x`, `config set name x`
    before = "\n" + text[max(0, start - 24) : start].lower()
    if before.endswith(_SETTERS) and closed.startswith((" ", ",")):
        return "flag", end + len(window) - len(closed.lstrip(", "))
    # "the password for the staging server is x"
    if rest.startswith(("for ", "of ")) and (found := rest.partition("\n")[0].find(" is ")) > 0:
        return "said", end + len(window) - len(rest) + found + len(" is ")
    if rest.startswith("| "):  # the next cell of a table
        return "said", end + len(window) - len(rest[1:].lstrip(" "))
    if text[start] == "-" and window.startswith(" ") and not rest.startswith(("-", "<", ">", "|")):
        return "flag", end + len(window) - len(rest)
    for link in _LINKS:
        if rest.startswith(link):
            return "said", end + len(window) - len(rest[len(link) :].lstrip(" :："))
    if window.startswith(" "):
        return "said", end + len(window) - len(window.lstrip(" "))
    return "", end


def _value(text: str, at: int, link: str, *, in_query: bool) -> tuple[int, int, bool]:
    """The bounds of the value at `at`, and whether it is in quotes."""
    escaped = text.startswith(('\\"', "\\'"), at)
    opening = text[at + escaped : at + escaped + 1]
    if opening in _QUOTES or link == "tag":
        first = at if link == "tag" else at + escaped + 1
        closing = "</" if link == "tag" else "\\" * escaped + _QUOTES[opening]
        line = text[first : first + 16 * _WINDOW].partition("\n")[0]
        length = line.replace("\\" + closing, "." * (len(closing) + 1)).find(closing)
        if length >= 0:
            return first, first + length, True
        at = first  # cut off before the closing quote
    return at, at + len(_bare(text, at, in_query=in_query)), False


def _bare(text: str, at: int, *, in_query: bool) -> str:
    """The unquoted value at `at`, or as much of it as fits the window."""
    piece = text[at : at + _WINDOW]
    for stop in (*_VALUE_ENDS, "&") if in_query else _VALUE_ENDS:
        piece = piece.partition(stop)[0]
    if not piece.isascii():
        piece = piece[: next((n for n, char in enumerate(piece) if char >= "\u2000"), len(piece))]
    return _trimmed(_before_next_pair(piece))


def _before_next_pair(piece: str) -> str:
    """Cut `x;Database=y` or `x&user=y` at the next pair. A lone `;` or `&` may be part of a password."""
    for separator in ";&,":
        head, found, tail = piece.partition(separator)
        if found and (tail.lstrip(IDENTIFIER).startswith("=") or tail in ("User", "Initial", "Data")):
            piece = head
    return piece


def _trimmed(value: str) -> str:
    """`value` without the punctuation of the sentence or the code around it."""
    value = value.rstrip(".,;:\\")
    for opening, closing in zip("({[(", ")}])"):
        if value.endswith(closing) and value.count(closing) > value.count(opening):
            value = value[:-1].rstrip(".,;:")
    return value


def _is_spoken_secret(value: str, strength: int, quoted: bool) -> bool:
    """After "password is" or a mere space, the value itself has to look like a secret."""
    if shapes.is_code(value) or shapes.is_slug(value) or MARKER in value or " " in value:
        return False
    if strength < _PASSWORD:
        return shapes.looks_random(value, 16) and value.count("/") < 3
    if quoted and value.isalnum():
        return len(value) >= 4 and not shapes.is_prose(value)
    mixed = shapes.has_digit(value) or any(sign in value for sign in "!@#$%^&")
    return len(value) >= 6 and mixed and not value.lower().startswith(("sha", "argon", "pbkdf", "base64"))


def _is_quoted_secret(value: str, strength: int) -> bool:
    if strength == _MAYBE:
        return shapes.looks_random(value, 12) and not value.replace(".", "").isdigit()
    if value.isupper() and "_" in value and value.isidentifier() and not shapes.has_digit(value):
        return False  # the name of a variable
    if strength == _PASSWORD:
        message = " " in value and ("password" in value.lower() or value[0] in " ,)+")
        return len(value) >= 3 and not message
    return " " not in value and value.isascii() and (len(value) >= 8 or shapes.looks_random(value, 6))


def _is_bare_secret(value: str, strength: int, link: str, name: str, following: str) -> bool:
    if shapes.is_code(value) or shapes.is_prose(value) or (value[0] in "{[(<" and MARKER not in value):
        return False
    if link == ":" and (
        shapes.is_slug(value) or ("=" in value and _strength(value.partition("=")[0]) >= _KEY)
    ):
        return False  # a pattern key; a `name=value` inside it is judged by itself
    if strength == _MAYBE:
        return shapes.looks_random(value, 12) and not shapes.is_slug(value)
    if _is_variable(value, link, name, following):
        return False
    if strength == _PASSWORD:
        return len(value) >= (4 if link in ("spaced", ":") else 3)
    if shapes.looks_random(value, 6):
        return True
    plain_name = name.lower() in ("token", "credentials", "credential")
    return len(value) >= (16 if plain_name and link != "=" else 8) and value.isascii()


def _is_variable(value: str, link: str, name: str, following: str) -> bool:
    """Whether an unquoted value names a variable or a type, as in `password=new_password)`."""
    if not value.isidentifier() or shapes.has_digit(value) or shapes.looks_random(value, 16):
        return False
    if value.lower() == name.lower().lstrip("-") or (value.isupper() and "_" in value):
        return True
    if link == "flag" or (link == "=" and name.isupper()):
        return link == "flag" and value.lower() in ("flag", "option", "argument", "instead")
    compound = "_" in value or not (value[1:].islower() or value.isupper())
    about_secrets = any(cue in value.lower() for cue in _CUES)
    in_code = following in (",", ")") or (following == ";" and link == "spaced")
    return (compound and (about_secrets or in_code)) or (about_secrets and in_code)
