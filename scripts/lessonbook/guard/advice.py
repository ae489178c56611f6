"""The commands that a lesson's wording recommends, and those that it warns against."""

from __future__ import annotations

import re

_CODE = re.compile(r"`([^`\n]{1,300})`")
_AGAINST = (
    r"(?:\b(?:never|not|no|don['’]t|avoid|stop|instead\s+of|rather\s+than)"
    r"(?:\s+(?:ever|use|using|run|running|call|calling|do|plain|bare|with|a|the))*\s+"
    r"|(?:不要|别|禁止|不能|而不是|不是|避免)(?:再|直接|使用|用|运行|执行)*\s*)"
)
_WARNING = re.compile(_AGAINST + "$", re.IGNORECASE)
_BARE_WARNING = re.compile(_AGAINST + r"([a-z][\w.-]*(?: [\w=-]+){0,4})", re.IGNORECASE | re.ASCII)
_RECOMMENDATION = re.compile(
    r"(?:(?:^|[.;:,!]\s+|\b(?:always|instead|please),?\s+)(?:use|run|try|prefer)\s+"
    r"|(?:^|[，。；：]|请|改|应该)(?:使用|用|运行|执行)\s*)$",
    re.IGNORECASE,
)
# "Run `x` only after ..." says when, and does not offer `x` as the way out.
_CONDITION = re.compile(
    r"\s*(?:only|after|once|when|if|unless|from|in|inside|with|sparingly)\b", re.IGNORECASE
)
_BARE_RECOMMENDATION = re.compile(
    r"(?:^|[.;:,!]\s+|\b(?:always|instead|please),?\s+)(?:use|run|try|prefer)\s+"
    r"([a-z][\w./-]*(?: [\w./=-]+){0,8}?)(,? (?:instead|rather than|not)\b|[.!]?$|[.;] )",
    re.IGNORECASE | re.ASCII,
)
_HANDS_OFF = re.compile(
    r"\b(?:never|not|don['’]t|avoid)\s+(?:\w+[ -]){0,2}(?:edit|modify|chang|touch|overwrit)"
    r"|(?:不要|别|禁止)\S{0,4}(?:改|编辑)",
    re.IGNORECASE,
)


def recommended(text: str) -> list[str]:
    """The quoted commands after "use" or "run", as in "Use `pnpm install` instead"."""
    return [
        span[1]
        for span in _CODE.finditer(text)
        if _RECOMMENDATION.search(text, max(0, span.start() - 40), span.start())
        and not _CONDITION.match(text, span.end())
    ]


def recommended_in_prose(text: str) -> list[str]:
    """The unquoted words after such a cue, where a flag or an "instead" shows that they are a command."""
    return [
        found[1]
        for found in _BARE_RECOMMENDATION.finditer(text)
        if (" -" in found[1] or found[2].strip(".!; "))
        and not any(_CONDITION.fullmatch(word) for word in found[1].split())
    ]


def warned_against(text: str) -> list[str]:
    """The quoted commands after "never", "not" or "instead of"."""
    return [
        span[1]
        for span in _CODE.finditer(text)
        if _WARNING.search(text, max(0, span.start() - 60), span.start())
    ]


def warned_against_in_prose(text: str) -> list[str]:
    """The unquoted words after such a cue. They may be a command and whatever follows it, or no command."""
    return [found[1].rstrip(".") for found in _BARE_WARNING.finditer(text)]


def quoted(text: str) -> list[str]:
    return _CODE.findall(text)


def forbids_editing(text: str) -> bool:
    return bool(_HANDS_OFF.search(text))
