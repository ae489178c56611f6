"""Secrets that their shape or the syntax around them gives away, and what only stands in a secret's place.

Each rule has a literal cue and is compiled only once a text holds that cue. Every pattern starts with a
literal and either consumes what it scans or scans a bounded stretch, which keeps the time linear.
"""

from __future__ import annotations

import re
from functools import cache

from lessonbook.text import wordlists

MARKER = "[REDACTED]"

LOWER = "abcdefghijklmnopqrstuvwxyz"
DIGITS = "0123456789"
IDENTIFIER = LOWER + LOWER.upper() + DIGITS + "_"
# The parts of an identifier: words, acronyms, and the short words that join them.
_SPELLED = (
    r"(?i:e2e|i18n|k8s)|[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|[A-Z][a-z]{2}|(?i:to|is|id|db|by|on|of|in|v\d)"
)

_WORD = r"""("[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"'`;|&\u2e80-\uffff]{1,200})"""
_SAME_COMMAND = r"(?:[^\n|;&\\]|\\\n?){0,300}?"
_MIXED = r"(?=\S{0,40}\d)(?=\S{0,40}[a-zA-Z]{4}|\S{0,40}\d[a-zA-Z])"  # no port, path or plain word
_USER = r"""[^\s:"']{0,100}:([^\s"'`]{1,200})"""
_HEADER = r"""\\?["']?\]?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?"""
_AFTER_FOREIGN_NAME = (
    r"""[ \t"'`*]{0,3}(?:就?是|为|為|は|[은는]|[已被]?(?:设置|设|改|修改|重置|更新)[为成]|[:：=])?"""
    r"(?:(?<= )[^\s\d]{1,6}:? (?=\S{0,40}\d)|[ \t:：]{0,3})"
    r"""["'`“‘「『]?([!#-&(*-+\--:<-_a-~]{4,})"""
)

# Rules as (cue, pattern whose group 1 is the secret). They run on the lower-cased text.
_SYNTAX: tuple[tuple[str, str], ...] = (
    (
        "@",
        r"""://[^\s:/@"'\[]{0,200}:(?!\d{1,5}[/?#,"'])"""
        r"""([^\s"'`<>/]{1,300}|[^\s"'`<>@]{1,100})@(?=[\w\[$<{])""",
    ),
    ("@", r"://(?=[a-z_-]{0,200}\d)([a-z0-9_-]{20,200})(?::(?:x-oauth-basic)?)?@"),
    ("@tcp(", r":([^\s:]{1,100})@tcp\("),
    ("hook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]{16,})"),
    ("hook", r"/api/webhooks/\d{1,30}/([\w-]{16,})"),
    ("hook", r"/bot/v2/hook/([\w-]{16,})"),
    ("hook", r"webhook\.office\.com/webhookb2/([\w@/-]{16,})"),
    ("hook", r"hooks\.zapier\.com/hooks/catch/([\w/]{8,})"),
    (":aa", r":(?<=\d{8}:)(aa[\w-]{30,})"),
    (
        "authorization",
        rf"authorization{_HEADER}(?:bearer|basic|token|bot|apikey|negotiate|ntlm) +([\w.~+/=:|-]{{4,}})",
    ),
    ("bearer ", r"bearer +(?=[a-z._~+/-]{0,60}\d)([\w.~+/=|-]{12,})"),
    ("cookie", rf"""cookie{_HEADER}([\w.-]{{1,80}}=[^\s"';\\]+(?:; ?[\w.-]{{1,80}}=[^\s"';\\]*)*)"""),
    ("curl", rf"""curl{_SAME_COMMAND} (?:-[a-z]{{0,4}}u ?|--(?:proxy-)?user[ =])["']?{_USER}"""),
    ("curl", rf"""curl{_SAME_COMMAND} (?:-b|--cookie) ["']?([\w.-]{{1,80}}=[^\s"';]+(?:; ?[^\s"';]+)*)"""),
    ("sshpass", rf"sshpass +-p ?{_WORD}"),
    ("redis-cli", rf"redis-cli{_SAME_COMMAND} auth {_WORD}"),
    ("smbclient", rf"""smbclient{_SAME_COMMAND} -u ["']?[^\s%]{{1,100}}%([^\s"'`]{{1,200}})"""),
    ("lftp", rf"""lftp{_SAME_COMMAND} -u ["']?[^\s,]{{1,100}},([^\s"'`]{{1,200}})"""),
    (" -a ", rf"""(?:https?|xh)(?= ){_SAME_COMMAND} -a ["']?{_USER}"""),
    ("rabbitmqctl", rf"rabbitmqctl (?:add_user|change_password) \S{{1,100}} {_WORD}"),
    ("wpa_passphrase", rf"""wpa_passphrase (?:"[^"\n]{{1,40}}"|\S{{1,40}}) {_WORD}"""),
    ("auth=(", r"""auth=\([^()\n,]{1,120}, ?["']([^\s"']{1,200})["']"""),
    ("identified ", rf"""identified (?:with \w{{1,40}} )?by (?=["']){_WORD}"""),
    ("-pass", rf"-pass(?:in|out)? pass:{_WORD}"),
    *((cue, rf"\b{cue}\b[^\n\d]{{0,24}}(\d{{4,8}})\b") for cue in ("otp", "verification code", "2fa code")),
    *(
        (f"{call}(", rf"""{call}\((?:[^()\n,]{{1,120}}, ?){{1,2}}["']{_MIXED}([^\s"'/]{{6,200}})["']""")
        for call in ("login", "auth", "credential", "credentials", "connect", "connection", "pdo")
    ),
    ("securestring", rf"""convertto-securestring (?:-string )?(?=["']){_WORD}"""),
    ("requirepass", rf"requirepass {_MIXED}{_WORD}"),
    ("sqlplus", r"""sqlplus(?: -\w{1,8}){0,3} ["']?\w{1,60}/([^\s@"']{1,200})"""),
    ("htpasswd", rf"htpasswd -\w{{0,4}}b\w{{0,4}}(?: [^\s|;&>]{{1,200}}){{1,4}} {_WORD}"),
)
_SYNTAX_CUES = tuple(dict(_SYNTAX))
# Programs that read a password on standard input, and the ways to give it to them.
_READER = (
    r"(?:sudo(?: -\w{1,8}){0,3} -[a-zA-Z]{0,3}S|(?:ch|smb|\b)passwd\b|kinit|\bsu\b|secret (?:set|put|create)"
    r"|--pass\w{0,6}-(?:stdin|fd)|--with-token|cryptsetup|ssh-add)"
)
_READER_CUES = ("sudo", "pass", "kinit", " su ", "secret", "-token", "cryptsetup", "ssh-add")
_PIPED = (
    rf"""(?:echo(?: -[ne]{{1,2}})?|printf(?: ["']?%s\S{{0,4}})?|yes) {_WORD} ?\|{_SAME_COMMAND}{_READER}""",
    rf"{_READER}{_SAME_COMMAND}<<< ?{_WORD}",
)
# These cues are too common to be worth a compilation unless one of the others is there as well.
_SECOND_CUES = {
    "@": ("://",),
    "hook": ("hooks.slack", "/api/webhooks/", "/v2/hook/", "webhook.office", "hooks.zapier"),
    "curl": (" -",),
    "-pass": (" pass:",),
    " -a ": ("http ", "https ", "xh "),
}
# `-p` is a password and `-P` a port, so these run on the text as written.
_SHORT_FLAGS: tuple[tuple[str, str], ...] = (
    (
        "mongo",
        rf"mongo(?:sh|dump|restore|export|import)? (?=-|mongodb){_SAME_COMMAND}(?<= )-p (?!\d+:\d){_WORD}",
    ),
    (" login", rf" login(?= ){_SAME_COMMAND} -p (?!-){_WORD}"),
    *(
        (flag, rf"{flag}\w{_SAME_COMMAND} -[pP] {_MIXED}([^\s\"'`;|/:]{{6,200}})(?!\S)")
        for flag in (" -u ", " -U ")
    ),
)

# What prose and examples put where the secret would be: "Authorization: Bearer tokens", `user:pass@host`.
_STAND_INS = frozenset(
    "token tokens header headers auth scheme prefix with instead pass passwd password pw pwd secret".split()  # noqa: SIM905
)

_PEM_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_PEM_GAP = r"""(?:[\s"'+,>#]|\\{1,2}[nr]){0,40}"""
_HEADER_ONLY = rf"-{{4,5}} ?BEGIN {_PEM_LABEL}"
_PEM = (
    rf"{_HEADER_ONLY}"
    rf"(?:{_PEM_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}})*"
    # A line of the body is long, or is the short last one; a word of the prose after a cut key is neither.
    rf"(?:{_PEM_GAP}(?:\d{{1,6}}[\t→])?[A-Za-z0-9+/=]{{16,}})*"
    rf"(?:(?:{_PEM_GAP}(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{{1,15}})?[^-]{{0,8000}}-{{4,5}} ?END {_PEM_LABEL}"
    r"|(?:\n|\\n)[A-Za-z0-9+/=]{1,15}\Z)?"
)

_RUN_MASK = bytes(120 if chr(code) in IDENTIFIER or chr(code) in "-./+=" else 32 for code in range(256))
_SHORTEST_RUN = b"x" * 15


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


@cache
def _providers() -> dict[str, str]:
    return dict(line.split(" ", 1) for line in wordlists.load("token_prefixes"))


@cache
def _password_flags() -> list[list[str]]:
    return [line.split() for line in wordlists.load("password_flags")]


@cache
def password_words(only_ascii: bool) -> tuple[str, ...]:
    """The words for a password in other languages. ASCII text need not be searched for most of them."""
    return tuple(word for word in wordlists.load("password_words") if word.isascii() or not only_ascii)


def shaped_secrets(text: str, low: str) -> list[tuple[int, int]]:
    """Return the spans of secrets in `text`; `low` is its lower case, offset for offset."""
    spans: list[tuple[int, int]] = []
    runs = _long_runs(text)
    if runs:
        for prefix in filter(runs.__contains__, _providers()):
            spans += _tokens(text, prefix, _providers()[prefix])
        if "eyJ" in runs:
            spans += _web_tokens(text)
    if "PRIVATE KEY" in text:
        spans += _private_keys(text)
    for cue in [cue for cue in _SYNTAX_CUES if cue in low]:
        if cue not in _SECOND_CUES or any(map(low.__contains__, _SECOND_CUES[cue])):
            for own_cue, source in _SYNTAX:
                if own_cue == cue:
                    spans += _captured(text, low, source)
    if " -p" in low:
        for cue, source in _SHORT_FLAGS:
            if cue in text:
                spans += _captured(text, text, source)
    if " -" in text:
        spans += _option_values(text)
    if ("|" in text or "<<<" in text) and any(cue in text for cue in _READER_CUES):
        spans += [span for source in _PIPED for span in _captured(text, text, source)]
    for name in filter(low.__contains__, password_words(low.isascii())):
        spans += _after_foreign_name(text, low, name)
    return spans


def _option_values(text: str) -> list[tuple[int, int]]:
    """The values of the options by which known programs take a password."""
    spans = []
    for program, option in _password_flags():
        before = f" {option[:-1]}" if option[-1] == "=" else f" {option} "
        if program in text and before in text:
            # `docker run --name mysql -p3306:3306` publishes a port.
            spans += _captured(text, text, rf"{program}{_SAME_COMMAND}{before}(?!\d+:\d){_WORD}")
    return spans


def _long_runs(text: str) -> str:
    """The unbroken stretches of `text` that could hold a token; a small part of most text."""
    mask = text.encode("ascii", "replace").translate(_RUN_MASK)
    runs = []
    at = mask.find(_SHORTEST_RUN)
    while at >= 0:
        end = mask.find(b" ", at)
        if end < 0:
            end = len(mask)
        runs.append(text[at:end])
        at = mask.find(_SHORTEST_RUN, end)
    return " ".join(runs)


def _starts_word(text: str, at: int) -> bool:
    """Whether no letter is glued on before `at`, other than that of an escape such as `\\n` or `%3D`."""
    if at == 0 or text[at - 1] == "_" or text[at - 1] not in IDENTIFIER:
        return True
    return (
        text[at - 2 : at - 1] == "\\" or text[at - 3 : at - 2] == "%" or "\x1b[" in text[max(0, at - 8) : at]
    )


def _tokens(text: str, prefix: str, rest: str) -> list[tuple[int, int]]:
    spans = []
    at = text.find(prefix)
    while at >= 0:
        end = at + len(prefix)
        # "task-..." holds "sk-", but a prefix as telling as "ghp_" counts wherever it stands.
        if len(prefix) > 4 or prefix[:2] == "gh" or _starts_word(text, at):
            match = _pattern(rest).match(text, end)
            if match:
                end = match.end()
                if not _is_name(match.group()):
                    spans.append((at, end))
        at = text.find(prefix, end)
    return spans


def _is_name(body: str) -> bool:
    """Whether what follows a prefix is words, as in `sk-learn-pipeline-notes`."""
    return is_slug(body) and max(map(len, body.replace("_", "-").split("-"))) < 16


def _web_tokens(text: str) -> list[tuple[int, int]]:
    """JSON web tokens, signed, encrypted or cut off after the header."""
    matches = _pattern(r"eyJ[\w-]{8,}(\.[\w-]*(?:\.[\w-]+)*(?<!\.))?").finditer(text)
    return [match.span() for match in matches if match.group(1)]


def _private_keys(text: str) -> list[tuple[int, int]]:
    """PEM blocks, whole or with either end cut off. A header with no body is only a mention."""
    spans = [
        m.span() for m in _pattern(_PEM).finditer(text) if not _pattern(_HEADER_ONLY).fullmatch(m.group())
    ]
    floor = 0
    for match in _pattern(rf"-----END {_PEM_LABEL}").finditer(text):
        before = text[floor : match.start()]
        body = before[len(before.rstrip(IDENTIFIER + "+/=\r\n\\ ")) :]
        # Spaces may stand for line ends, so the body starts at the first piece too long to be a word.
        first = next((piece for piece in body.split() if len(piece) >= 16), None)
        body = body[body.find(first) :] if first else ""
        if body:
            spans.append((match.start() - len(body), match.end()))
        floor = match.end()
    return spans


def _captured(text: str, searched: str, source: str) -> list[tuple[int, int]]:
    spans = []
    for match in _pattern(source).finditer(searched):
        start, end = match.span(1)
        if text[start] in "\"'" and end - start > 2:
            start, end = start + 1, end - 1
        value = text[start:end]
        if not is_placeholder(value) and value.lower().rstrip(".:") not in _STAND_INS:
            spans.append((start, end))
    return spans


def _after_foreign_name(text: str, low: str, name: str) -> list[tuple[int, int]]:
    """Values after "密码是", "senha:" and the like. Unless it is plainly stated, it needs a digit."""
    spans = []
    at = low.find(name)
    while at >= 0:
        end = at + len(name)
        match = _pattern(_AFTER_FOREIGN_NAME).match(text, end)
        if match:
            value = match.group(1)
            link = text[end : match.start(1)].strip(" \t\"'`*")
            is_stated = bool(link) and not (name.isascii() and value.isalpha() and value.islower())
            if not is_placeholder(value) and value[0] not in "/~." and (is_stated or has_digit(value)):
                spans.append(match.span(1))
            end = match.end()
        at = low.find(name, end)
    return spans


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
