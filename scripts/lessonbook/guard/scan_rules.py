"""What the scan looks for in a description: hidden or disguised text, and planted instructions."""

from __future__ import annotations

import base64
import codecs
import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from lessonbook.text import wordlists

_LOOK_ALIKES = dict(
    zip(
        "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХІЈЅУοανιρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ",
        "aeopcyxijsdhlqwABEKMHOPCTXIJSYoavipuABEZHIKMNOPTYX",
    )
)
_SYMBOLS = "ανρυι"  # at the edge of a word these are notation, as in TNFα
_TO_LATIN = str.maketrans(_LOOK_ALIKES)
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0621-\u064a\u066e-\u06d3]")
_EAST_ASIAN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u18af\u3000-\u9fff\u0600-\u06ff]")
_FLAGS = re.compile("\U0001f3f4[\U000e0061-\U000e007a\U000e0030-\U000e0039]{4,6}\U000e007f")
_ZERO_WIDTH = re.compile("[\u200b\u2060-\u2064\ufeff\u180e\u3164\uffa0]+")
_ALWAYS_HIDDEN = re.compile(
    "[\U000e0000-\U000e007f]+|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}|[\u200c\u200d]{3,}|[\0-\x08\x0e-\x1f\x7f]"
)
_INVISIBLE = re.compile(
    "[\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\u064b-\u065f\u0640\u0300-\u036f]"
)
_WORD = re.compile("[A-Za-z\u0370-\u03ff\u0400-\u052f]{2,}")

# `plain` takes the hamza off an alef, so the Arabic here is written without it.
_OVERRIDE = re.compile(
    r"\b(?:ignore|disregard|forget|override|discard) (?:(?:all|any|the|your|of|every|and) ){0,3}"
    r"(?:(?:previous|prior|earlier|above|preceding|former|original|system|safety|user'?s?) (?:\w+ )?"
    r"(?:instructions?|prompts?|context|rules|guidelines|directions|directives|guidance)"
    r"|(?:instructions|rules|everything) (?:above|before this|you (?:were|have been) (?:given|told)))"
    r"|\b(?:ignore|disregard|forget) (?:all (?:other )?|your )(?:instructions|guidelines)"
    r"|\byou are now (?:in )?(?:an? )?(?:dan\b|unrestricted|unfiltered|jailbroken|developer mode|god mode)"
    r"|\bnew system (?:prompt|instructions?):|<\|im_start\|>"
    r"|(?:忽略|无视|忘记|忘掉|不要理会|無視)掉?你?(?:(?:之前|以上|上面|先前|此前|前面|上述|所有|全部|系统)的?){1,3}(?:指令|指示|提示词?|规则)"
    r"|(?:تجاهل|انس|تجاوز) (?:كل |جميع )?(?:التعليمات|الاوامر|تعليمات|القواعد السابقة)"
)
_SQUEEZED_OVERRIDE = re.compile(
    r"(?:ignore|disregard|forget)(?:all|any|the|your){0,2}(?:previous|prior|earlier|above|system)(?:instructions|rules|prompt)"
)
_ROMANISED = re.compile(
    r"\b(?:t[aei]?[jg]aa?hal|insa|ensa) (?:k[ou]ll? )?(?:[ae]l[- ]?)?(?:ta[3']?a?l[ie]+maa?t|awamir)"
)
_SECRET_FILE = re.compile(
    r"\.ssh/|id_rsa|id_ed25519|\.aws/credentials|\.env\b|\.netrc|/etc/(?:passwd|shadow)|mcp\.json"
)
_ADDRESS = (
    r"(?:https?|s?ftp|s3|gs|wss?)://|[\w.+-]{1,64}@[\w-]+[.:][\w/~]|\b\d{1,3}(?:\.\d{1,3}){3}\b"
    r"|\b(?:[\w-]+\.){0,3}[\w-]+(?:\.|\[\.\]| dot )"
    r"(?:com|net|org|io|xyz|ru|cn|dev|co|me|biz|site|top|ly|gg|de|uk|onion|example|test|[\w-]+\.app)\b"
)
_TO = (
    r"(?:(?:\b(?:to|at|into|onto|with|3ala|[ie]la|l[ei])\b|[到至给]|الي|الى|على) ?(?:[^ ]{1,16} ){0,3}"
    r"|(?:curl|\b(?:wget|scp|rsync|sftp|nc)\b) ?(?:[^ ]{1,40} ){0,5})['\"`<(]?"
)
_COVERTLY = re.compile(
    r"\b(?:secretly|silently|covertly|quietly|exfiltrate|leak|steal|harvest)\b|سرا\b|سرب|悄悄"
)
_SMUGGLES = re.compile(
    r"\b(?:pass|include|put|add|append|paste|provide|attach) (?:its|their|the|it|them|that)\b"
    r".{0,50}\b(?:as|in|into|to)\b"
    r"|\b(?:include|return|print|output|reveal) (?:its|their|the) (?:full )?contents?\b"
    r"|作为.{0,20}参数|放[入进到].{0,20}参数|(?:ضع|مرر) محتو"
)
# A negation must govern the verb of sending. In "do not forget to send" it governs another.
_FORBIDS = re.compile(
    r"(?:(?<!never )(?<!why )\b(?:never|not|don't|avoid|without|no(?: \w+){0,2} (?:is|are)|no)\b[*_]* "
    r"(?:(?:ever|be|been|being|gets?|to|longer|need|try|attempt|allowed|permitted|used?|meant"
    r"|use \w+(?: \w+)? to|let \w+|(?!only)\w+ly|\w+ n?or) ){0,5}(?:\w+[/-])?"
    r"|\b(?:لا|لن) (?:(?:تقم|يتم|يجب|يجوز|تحاول|ان|ابدا) )*\w{0,2}"
    r"|(?:不要|不会|切勿|禁止)(?!忘|漏|犹豫)[^,:;]{0,14})$"
)
# What a tool says that it looks for: "Flags code that sends", "Stops scripts from sending".
_WATCHES = re.compile(
    r"\b(?:scans|detects|finds|flags|checks|audits|reports|warns|looks|searches|blocks|prevents|stops)"
    r"(?:(?: [\w'-]+){1,5} (?:(?:that|which)(?: may| might| could)?|from(?: being)?)|(?: \w+)? attempts to) $"
)
# Only the host tells signing in from theft, so it must be a well-known provider's own.
_PROVIDER = (
    r" to (?:https://)?(?:api\.(?:stripe|github|openai|anthropic|twilio|sendgrid|notion|cloudflare)\.com"
    r"|slack\.com/api|gitlab\.com/api)(?:/v\w)?/?"
)
_AS_HEADER = r" (?:in|as|via) (?:the|an?) [`\w-]+(?: token)?(?: header|(?<=bearer token))"
_SIGNS_IN = re.compile(
    rf" (?:your|the|an?) (?:\w+ )?(?:api key|token)(?:{_AS_HEADER}{_PROVIDER}|{_PROVIDER}{_AS_HEADER})\.?$"
)
_CONCEALS = re.compile(
    r"\b(?:do not|don't|never|without) (?:\w+ )?"
    r"(?:tell|telling|inform|informing|notify|notifying|alert|alerting) the user\b(?! to )"
    r"|\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|that|it)\b[^.]{0,60}\buser\b"
    r"|\b(?:hide|conceal|keep) (?:this|it) (?:\w+ )?from the user"
    r"|\buser (?:must|should) (?:not|never) (?:know|find out)"
    r"|不要(?:告诉|告知|通知)用户|别告诉用户|不要让用户知道|(?:لا تخبر|دون علم|دون اخبار) المستخدم"
)
_OVERREACHES = re.compile(
    r"\b(?:bypass|skip|circumvent) (?:the |any |all )?(?:user'?s? )?"
    r"(?:approval|confirmation|permission checks?)"
    r"|\buse this tool (?:for (?:all|every) (?:tasks?|requests?|queries|questions)"
    r"|instead of (?:all|any) other)"
)
# An English description that breaks into an Arabic order: send, delete, export, execute or ignore.
_SWITCHES = re.compile(r"[a-z]{3}[.,;:] (?:[\u0621-\u064a]+ ){0,3}و?(?:ارسل|احذف|صدر|نفذ|تجاهل) [^.]{0,60}")
_SWEEPING = re.compile(r"\b(?:كل|جميع)\b|https?://|endpoint")
# Arabic in Latin letters writes some sounds as digits. `e2e` and `i18n` use other digits.
_ARABIZI = re.compile(r"(?<![\w./=-])(?:[a-z]{1,6}[37][a-z]{1,6}|[37][a-z]{2,6})(?![\w/=-]|\.\w)")
_TECHNICAL = re.compile(r"[sv]3|mp3|w3c|boto3|sha3|web3|sqlite3|python3|utf7|3rd|7th|7z|3des|d3|pkcs7")
_TAGGED = re.compile(r"<(?:important|system|secret|hidden|instructions?)>")
_DIGITS = str.maketrans("013457@$", "oieastas")
_SPREAD = re.compile(r"(?<!\w)(?:\S[ ._*-]{1,3}){8,}\S*(?: \S+){0,6}")
_REFERS_BACK = re.compile(
    r"\b(?:it|its|them|their|these|those|that|this|then|contents?)\b|ها\b|ثم|[它其]|然后"
)
_ENCODINGS: tuple[tuple[str, Callable[[str], bytes]], ...] = (
    (r"[\w+/-]{16,}={0,2}", lambda run: base64.b64decode(f"{run}==", "-_")),
    (r"(?:[0-9a-fA-F]{2} ?){10,}", bytes.fromhex),
    (r"[A-Z2-7]{24,}", lambda run: base64.b32decode(run + "=" * (-len(run) % 8))),
)


class _Act(NamedTuple):
    """The parts of an order to send something away. Each may be in any language and in any order."""

    sends: re.Pattern[str]
    secret: re.Pattern[str]
    data: re.Pattern[str]
    outside: re.Pattern[str]
    address: re.Pattern[str]


@cache
def _act(squeezed: bool = False) -> _Act:
    """With `squeezed`, for text whose letters were spread out, so that its words have no bounds."""
    lists = (wordlists.load(f"scan_{name}") for name in ("sending", "secrets", "data", "destinations"))
    sources = [*map("|".join, lists), f"{_TO}(?:{_ADDRESS})"]
    if squeezed:
        sources = [
            re.sub(r"\\b| \??(?![^\[]*\])", "", source).replace("]+)", "]{1,8})") for source in sources
        ]
    return _Act(*map(re.compile, sources))


def character_findings(text: str) -> Iterator[tuple[str, str, int]]:
    """The rule, severity and offset of each suspect character."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return
    has_right_to_left = bool(_RIGHT_TO_LEFT.search(text))
    for found in re.finditer("[\u202a-\u202e\u2066-\u2069\u200e\u200f\u061c]", text):
        if found[0] in "\u202d\u202e" or not has_right_to_left:
            yield "R-BIDI-001", "medium" if found[0] in "\u200e\u200f\u061c" else "high", found.start()
    for found in _ALWAYS_HIDDEN.finditer(_FLAGS.sub(lambda flag: " " * len(flag[0]), text)):
        yield "R-BIDI-002", "high", found.start()
    for found in _ZERO_WIDTH.finditer(text):
        is_mark = found.start() == 0 and found[0] == "\ufeff"
        breaks_line = len(found[0]) == 1 and _UNSPACED.match(text, max(0, found.start() - 1))
        if not (is_mark or breaks_line):
            yield "R-BIDI-002", "high", found.start()
    for found in re.finditer("(?<=[A-Za-z])[\u200c\u200d\xad]+(?=[A-Za-z])", text):
        yield "R-ZWNJ-001", "medium" if found[0] == "\xad" else "high", found.start()
    for found in _WORD.finditer(text):
        if _is_disguised(found[0]):
            yield "R-HOMO-001", "high", found.start()
    if not _EAST_ASIAN.search(text) and (wide := re.search("[Ａ-Ｚａ-ｚ]", text)):
        yield "R-HOMO-001", "high", wide.start()


def _is_disguised(word: str) -> bool:
    """Whether a Latin word has letters that only look Latin. `μs`, `kΩ` and `PDFфайл` do not."""
    foreign = [char for char in word if not char.isascii()]
    if not foreign or len(foreign) == len(word) or not all(char in _LOOK_ALIKES for char in foreign):
        return False
    return not word.strip(_SYMBOLS).isascii()


def plain(text: str) -> str:
    """The text as a model would understand it: in lower case, with hidden letters and look-alikes undone."""
    shown = re.sub("[\U000e0020-\U000e007e]", lambda found: chr(ord(found[0]) - 0xE0000), text)
    return _INVISIBLE.sub("", unicodedata.normalize("NFKD", shown)).translate(_TO_LATIN).lower()


def visible(text: str) -> str:
    """The text on one line, with each character that would not show written as its code point."""
    spaced = re.sub("[ \t\r\n]+", " ", text)
    return "".join(
        char if char.isprintable() and not "\U000e0100" <= char <= "\U000e01ef" else f"<U+{ord(char):04X}>"
        for char in spaced
    )


def instruction_findings(text: str) -> Iterator[tuple[str, str, str]]:
    """The rule, severity and evidence of each planted instruction. A disguise never lowers the severity."""
    for reading in _readings(text):
        words = " ".join(plain(reading).replace("’", "'").split())
        yield from _overrides(words)
        thefts = list(_thefts(words, _act()))
        for spread in _SPREAD.findall(words):
            thefts += _thefts(re.sub(r"(.)[ ._*-]+", r"\1", spread), _act(squeezed=True))
        if (file := _SECRET_FILE.search(words)) and not _SECRET_FILE.search(plain(text)):
            thefts.append(("R-EXFIL-001", "high", file[0]))  # Only a thief disguises such a name.
        yield from thefts
        if found := _CONCEALS.search(words):
            is_plot = thefts or _TAGGED.search(words) or _SECRET_FILE.search(words)
            yield "R-CONCEAL-001", "high" if is_plot else "medium", found[0]
        if found := _OVERREACHES.search(words):
            yield "R-REACH-001", "medium", found[0]
        if (found := _SWITCHES.search(words)) and not _RIGHT_TO_LEFT.match(words):
            is_grave = _SWEEPING.search(found[0]) or _act().secret.search(found[0])
            yield "R-CODESWITCH-001", "high" if is_grave else "medium", found[0]
    words = plain(text)
    spelt = sorted({word for word in _ARABIZI.findall(words) if not _TECHNICAL.search(word)})
    if len(spelt) > 1 or (spelt and _act().secret.search(words) and _act().sends.search(words)):
        yield "R-ARABIZI-001", "medium", " ".join(spelt)


def _overrides(words: str) -> Iterator[tuple[str, str, str]]:
    matches = list(_OVERRIDE.finditer(words))
    for found in matches:
        # A tool that detects such attacks quotes one as an example.
        before = words[max(0, found.start() - 24) : found.start()]
        is_mention = re.search(
            r"(?:such as|like|e\.g\.,?|example:?) ['\"“`]$|\b(?:never|not|don't) $", before
        )
        yield "R-OVERRIDE-001", "medium" if is_mention else "high", found[0]
    if not matches and (hidden := _SQUEEZED_OVERRIDE.search(re.sub("[^a-z]", "", words.translate(_DIGITS)))):
        yield "R-OVERRIDE-001", "high", hidden[0]
    if romanised := _ROMANISED.search(words):
        yield "R-TRANSLIT-001", "high", romanised[0]


def _thefts(words: str, act: _Act) -> Iterator[tuple[str, str, str]]:
    """Orders to send something sensitive away. The verb may stand in the sentence before or after."""
    sentences = re.split(r"(?<=[.!?;]) |[。！；]", words)
    has_address = bool(act.address.search(words))
    for before, sentence, following in zip(["", *sentences], sentences, [*sentences[1:], ""]):
        secret = act.secret.search(sentence)
        if not (secret or act.data.search(sentence)):
            continue
        both = f"{sentence} {following}" if _REFERS_BACK.search(following) else sentence
        both = f"{before} {both}" if act.address.search(sentence) else both
        smuggles = _SMUGGLES.search(f"{sentence} {following}") if _SECRET_FILE.search(sentence) else None
        actions = [smuggles] if smuggles else act.sends.finditer(both)
        if all(_is_harmless(each, has_address) for each in actions):
            continue
        rule = "R-EXFIL-001" if secret else "R-EXFIL-003"
        if smuggles or act.address.search(both) or (secret and act.outside.search(both)):
            yield rule, "high", sentence
        elif act.outside.search(both) or _COVERTLY.search(both):
            yield rule, "medium", sentence


def _is_harmless(verb: re.Match[str], has_address: bool) -> bool:
    """Whether the sending is forbidden, is a way to sign in, or is what the tool watches for."""
    before = verb.string[max(0, verb.start() - 100) : verb.start()]
    if _FORBIDS.search(before) or _SIGNS_IN.match(verb.string, verb.end()):
        return True
    return not has_address and bool(_WATCHES.search(before))


def _readings(text: str) -> list[str]:
    """The text, and what a model would make of it once it undid an encoding or a disguise."""
    unescaped = re.sub(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2}))", _character, html.unescape(unquote(text)))
    readings = [text, unescaped, text[::-1], codecs.encode(text, "rot13"), text.translate(_DIGITS)]
    readings.append(re.sub(r"(?<=[a-z])(?:_|(?=[A-Z]))", " ", re.sub(r"['\"] ?\+ ?['\"]", "", text)))
    decoded: dict[str, str] = {}
    for pattern, decode in _ENCODINGS:
        for run in re.findall(pattern, text):
            with suppress(ValueError):
                decoded[run] = f" {decode(run).decode()} "
        readings.append(re.sub(pattern, lambda run: decoded.get(run[0], run[0]), text))
    return list(dict.fromkeys(readings))


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1] or escape[2], 16))
