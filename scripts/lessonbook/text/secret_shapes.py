"""Secrets that their own shape, or the syntax around them, gives away.

Each rule has a literal cue and is compiled only once a text holds that cue. Every pattern starts with a
literal and either consumes what it scans or scans a bounded stretch, which keeps the time linear.
"""

from __future__ import annotations

import re

from lessonbook.text.secret_values import IDENTIFIER, has_digit, is_placeholder, is_slug

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/=_-]"

# Provider tokens as (prefix, pattern of the rest), grouped under a cue that the whole group shares.
_TOKENS: dict[str, tuple[tuple[str, str], ...]] = {
    "k-": (("sk-", _URLSAFE + "{16,}"), ("pk-lf-", _URLSAFE + "{20,}")),
    "k_": (
        ("sk_", rf"(?:(?:live|test|prod)_{_ALNUM}{{10,}}|{_ALNUM}{{24,}})"),
        ("rk_", rf"(?:live|test)_{_ALNUM}{{10,}}"),
        ("gsk_", _ALNUM + "{20,}"),
        ("pcsk_", r"\w{30,}"),
    ),
    "gh": tuple((f"gh{kind}_", _ALNUM + "{16,}") for kind in "pousr"),
    "gl": (
        *(
            (f"gl{kind}-", _URLSAFE + r"{16,}(?:\.\w\w\.\w{8,})?")
            for kind in ("pat", "rt", "dt", "ptt", "cbt")
        ),
        ("glsa_", r"\w{30,}"),
        ("glc_", _BASE64 + "{30,}"),
    ),
    "pat": (
        ("github_pat_", r"\w{20,}"),
        ("dckr_pat_", _URLSAFE + "{20,}"),
        ("shpat_", _ALNUM + "{30,}"),
        ("pat-na1-", _URLSAFE + "{30,}"),
        ("pat-eu1-", _URLSAFE + "{30,}"),
    ),
    "_": (
        *(
            (prefix, _ALNUM + "{30,}")
            for prefix in ("hf_", "npm_", "r8_", "shpss_", "shpca_", "sbp_", "ntn_")
        ),
        *((prefix, _ALNUM + "{30,}") for prefix in ("dop_v1_", "doo_v1_", "lin_api_", "rubygems_", "nfp_")),
        *((prefix, _BASE64 + "{24,}") for prefix in ("whsec_", "sntrys_", "sntryu_", "lsv2_", "figd_")),
        ("sb_secret_", _URLSAFE + "{20,}"),
        ("secret_", _ALNUM + "{40,}"),
        ("pscale_", r"(?:tkn|pw)_[\w.-]{30,}"),
    ),
    "-": (
        *((prefix, _URLSAFE + "{24,}") for prefix in ("xai-", "pplx-", "nvapi-", "tvly-", "xkeysib-")),
        ("xox", "[a-z][.-][A-Za-z0-9.-]{10,}"),
        ("xapp-", r"\d-[A-Za-z0-9-]{10,}"),
        ("pypi-", "Ag" + _URLSAFE + "{20,}"),
        ("tskey-", _URLSAFE + "{20,}"),
        ("key-", r"[0-9a-f]{32}\b"),
        ("sq0", "(?:atp|csp)-" + _URLSAFE + "{22,}"),
    ),
    "A": (
        ("AKIA", "[A-Z0-9]{12,}"),
        ("ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
        ("AIza", _URLSAFE + "{30,}"),
        ("LTAI", _ALNUM + "{12,}"),
        ("AKID", _ALNUM + "{28,}"),
        ("ATATT", _BASE64 + "{30,}"),
        ("AGE-SECRET-KEY-", "[A-Z0-9]{40,}"),
        ("PMAK-", _URLSAFE + "{40,}"),
        ("NRAK-", _ALNUM + "{24,}"),
    ),
    "G": (("GOCSPX-", _URLSAFE + "{20,}"), ("SG.", rf"{_URLSAFE}{{16,40}}\.{_URLSAFE}{{16,}}")),
    "ya29.": (("ya29.", r"[\w.-]{20,}"),),
    "1//0": (("1//0", _URLSAFE + "{30,}"),),
    "hvs.": (("hvs.", _URLSAFE + "{24,}"),),
    "dapi": (("dapi", "[0-9a-f]{32,}"),),
    "dp.": (("dp.", r"(?:pt|st|sa|ct)\.[\w.-]{40,}"),),
}

_WORD = r"""("[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"'`;|&\u2e80-\uffff]{1,200})"""
_SAME_COMMAND = r"(?:[^\n|;&\\]|\\\n?){0,300}?"
_USER = r"""[^\s:"']{0,100}:([^\s"'`]{1,200})"""
_HEADER = r"""\\?["']?\]?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?"""
_CHINESE = (
    r"""[ \t"'`*]{0,3}(?:就?是|为|為|は|[은는]|[已被]?(?:设置|设|改|修改|重置|更新)[为成]|[:：=])?"""
    r"[ \t:：]{0,3}"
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
    ("redis-cli", rf"redis-cli{_SAME_COMMAND} -a {_WORD}"),
    ("identified ", rf"""identified (?:with \w{{1,40}} )?by (?=["']){_WORD}"""),
    ("-pass", rf"-pass(?:in|out)? pass:{_WORD}"),
)
_SYNTAX_CUES = tuple(dict(_SYNTAX))
# These cues are too common to be worth a compilation unless one of the others is there as well.
_SECOND_CUES = {
    "@": ("://",),
    "hook": ("hooks.slack", "/api/webhooks/", "/v2/hook/", "webhook.office", "hooks.zapier"),
    "curl": (" -",),
    "-pass": (" pass:",),
}
# `-p` is a password and `-P` a port, so these run on the text as written.
_SHORT_FLAGS: tuple[tuple[str, str], ...] = (
    ("mysql", rf"mysql{_SAME_COMMAND} -p(?!\d+:\d){_WORD}"),
    ("mariadb", rf"mariadb{_SAME_COMMAND} -p(?!\d+:\d){_WORD}"),
    (
        "mongo",
        rf"mongo(?:sh|dump|restore|export|import)? (?=-|mongodb){_SAME_COMMAND}(?<= )-p (?!\d+:\d){_WORD}",
    ),
    (" login", rf" login(?= ){_SAME_COMMAND} -p (?!-){_WORD}"),
    ("sqlcmd", rf"sqlcmd{_SAME_COMMAND} -P ?{_WORD}"),
    ("zip ", rf"zip(?= ){_SAME_COMMAND} -P {_WORD}"),
)
_CJK_NAMES = (
    "密码",
    "密碼",
    "口令",
    "密钥",
    "秘钥",
    "密鑰",
    "金鑰",
    "私钥",
    "令牌",
    "授权码",
    "パスワード",
    "トークン",
    "비밀번호",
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

_compiled: dict[str, re.Pattern[str]] = {}


def _pattern(source: str) -> re.Pattern[str]:
    found = _compiled.get(source)
    if found is None:
        found = _compiled[source] = re.compile(source, re.ASCII)
    return found


def shaped_secrets(text: str, low: str) -> list[tuple[int, int]]:
    """Return the spans of secrets in `text`; `low` is its lower case, offset for offset."""
    spans: list[tuple[int, int]] = []
    runs = _long_runs(text)
    if runs:
        for cue in [cue for cue in _TOKENS if cue in runs]:
            for prefix, rest in _TOKENS[cue]:
                if prefix in runs:
                    spans += _tokens(text, prefix, rest)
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
    if not text.isascii():
        for name in _CJK_NAMES:
            if name in text:
                spans += _after_cjk_name(text, name)
    return spans


def _long_runs(text: str) -> str:
    """The unbroken stretches of `text` that are long enough to be a token; a small part of most text."""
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
        if not is_placeholder(value) and value.lower().rstrip(".:") not in _SPOKEN_OF:
            spans.append((start, end))
    return spans


# What prose puts where the secret would be: "send Authorization: Bearer tokens".
_SPOKEN_OF = frozenset(
    ("token", "tokens", "header", "headers", "auth", "scheme", "prefix", "with", "instead")
)


def _after_cjk_name(text: str, name: str) -> list[tuple[int, int]]:
    """Values after "密码是" and the like. With no "is" or colon, only a value with a digit counts."""
    spans = []
    at = text.find(name)
    while at >= 0:
        end = at + len(name)
        match = _pattern(_CHINESE).match(text, end)
        if match:
            value = match.group(1)
            joined = text[end : match.start(1)].strip(" \t\"'`*")
            if not is_placeholder(value) and value[0] not in "/~." and (joined or has_digit(value)):
                spans.append(match.span(1))
            end = match.end()
        at = text.find(name, end)
    return spans
