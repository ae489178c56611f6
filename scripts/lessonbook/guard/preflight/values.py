"""The dates and other values that a request leaves implicit. The request is never changed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from typing import NamedTuple

from lessonbook import clock
from lessonbook.guard.preflight.tokens import is_arabic, is_han, without_quotations
from lessonbook.guard.settings import Settings
from lessonbook.text import wordlists

_WORDS = wordlists.groups("preflight_values")
_QUANTITIES = wordlists.table("preflight_values", "quantities")
_COUNTS = wordlists.table("preflight_values", "counts")
_SECONDS = wordlists.table("preflight_values", "seconds")
# Pronouns, and the signs that a request has itself named somebody or something.
_ANTECEDENTS = {
    ("he", "she", "him", "her", "his", "hers"): r"[a-z,] [A-Z][a-z]",
    ("it", "its", "they", "them", "their"): r"(?i)\b(?:the|an?|this|that|my|our) \w|\w\.\w",
}
# Each replacement is one character, so that offsets hold.
_FOLDED = {**dict.fromkeys(map(ord, "أإآ"), "ا"), 0x130: "i"}

# The start and end of some words, their kind and their value.
_Span = tuple[int, int, str, str]


class Resolved(NamedTuple):
    """`kind` is date, datetime, pronoun, referent, default, quantity or normalize."""

    text: str
    kind: str
    value: str
    span: list[int]

    @property
    def is_slight(self) -> bool:
        return self.text.lower() in _WORDS["slight"]


def resolve(text: str, settings: Settings) -> list[Resolved]:
    """What can be resolved outside code and quotations, in order, each wording once."""
    visible = without_quotations(text)
    # Vowel marks are dropped, so each character that is left remembers its place.
    places = [at for at, char in enumerate(visible) if not "\u064b" <= char <= "\u0652"]
    written = "".join(visible[at] for at in places)
    plain, now = _fold(written), _local_time(settings.timezone)
    quantities = _phrases(plain, {**_QUANTITIES, **settings.quantities}, "quantity")
    found = [
        *_referents(plain, written, settings.referents),
        *_phrases(plain, settings.normalisations, "normalize"),
        *_named_dates(plain, now),
        *_weekdays(plain, now.date()),
        *_distances(plain, now),
        *(each for each in quantities if _word_before(plain, each[0]) not in _WORDS["not an amount"]),
    ]
    ends = [*places[1:], len(text)]
    spans = [(places[start], ends[end - 1], kind, value) for start, end, kind, value in found]
    spans += _defaults(visible, settings.defaults)
    resolved: dict[str, Resolved] = {}
    done = 0
    for start, end, kind, value in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            words = " ".join(text[start:end].split())
            resolved.setdefault(words.lower(), Resolved(words, kind, value, [start, end]))
            done = end
    return list(resolved.values())


def _fold(text: str) -> str:
    return text.translate(_FOLDED).lower()


def _phrases(plain: str, meanings: Mapping[str, str], kind: str) -> Iterator[_Span]:
    for words, value in meanings.items():
        wanted = _fold(words).strip()
        if all(word in plain for word in wanted.split()):
            for found in re.finditer(_whole_words(wanted), plain):
                yield (*found.span(), kind, value)


def _whole_words(words: str) -> str:
    """A pattern for a lower-case phrase as a whole word. Chinese has no spaces; Arabic joins "and"."""
    body = r"\s+".join(map(re.escape, words.split()))
    if is_han(words):
        return body
    if is_arabic(words):
        return rf"(?<![^\Wوبل]){body}(?!\w)"
    return rf"(?<![a-z0-9_./-]){body}(?![a-z0-9_(/-]|\.[a-z])"


def _word_before(plain: str, at: int) -> str:
    last = (plain[max(0, at - 12) : at].split() or [""])[-1]
    return last if last.isascii() else last[-1]


def _referents(plain: str, written: str, referents: Mapping[str, str]) -> Iterator[_Span]:
    """A configured pronoun counts only while the request has named nothing that it could stand for."""
    named = {words: re.search(cue, written) for words, cue in _ANTECEDENTS.items() if referents}
    for start, end, kind, value in _phrases(plain, referents, "referent"):
        group = next((words for words in named if plain[start:end] in words), None)
        if group is None:
            yield start, end, kind, value
        elif not (antecedent := named[group]) or antecedent.end() > start:
            yield start, end, "pronoun", value


def _defaults(visible: str, defaults: Mapping[str, str]) -> Iterator[_Span]:
    for found in re.finditer(r"<([\w -]{1,60})>|(?<![\w.])@([A-Z][A-Z0-9_]{0,60})\b", visible):
        name = found[1] or found[2]
        if value := defaults.get(name) or defaults.get(name.lower()):
            yield found.start(), found.end(), "default", value


def _local_time(timezone: str) -> datetime:
    """Now, in the named zone or else in the system's."""
    if not timezone:
        return datetime.fromtimestamp(clock.now()).astimezone()
    from zoneinfo import ZoneInfo

    return datetime.fromtimestamp(clock.now(), ZoneInfo(timezone))


def _named_dates(plain: str, now: datetime) -> Iterator[_Span]:
    for group, names in wordlists.groups("preflight_dates").items():
        kind, value = _date_value(now, *group.split())
        for start, end, _, _ in _phrases(plain, dict.fromkeys(names, value), kind):
            # At the start of a clause "now" only means "next".
            if plain[start:end] in ("now", "现在", "الان") and not plain[:start].rstrip()[-1:].isalpha():
                continue
            # "The last week of May" is not counted from today.
            if not (plain.startswith(("last", "next"), start) and plain.startswith(" of ", end)):
                yield start, end, kind, value


def _date_value(now: datetime, unit: str, step: str, hours: str = "") -> tuple[str, str]:
    """The kind and the value of a group in data/preflight_dates.txt."""
    if unit == "moment":
        return "datetime", now.isoformat(timespec="seconds")
    if unit == "day":
        day = now.date() + timedelta(int(step))
        return ("datetime", f"{day} {hours} {now.tzname()}") if hours else ("date", str(day))
    if unit == "week":
        monday = now.date() + timedelta(7 * int(step) - now.weekday())
        return "date", f"{monday} to {monday + timedelta(6)}"
    year, month = divmod(now.year * 12 + now.month - 1 + int(step), 12)
    return "date", f"{year}-{month + 1:02d}" if unit == "month" else str(now.year + int(step))


def _weekdays(plain: str, today: date) -> Iterator[_Span]:
    for names, form in (
        (_WORDS["weekdays"], r"\b(?P<way>next|last|this|by|until)\s+(?P<day>{})\b(?! of )"),
        (_WORDS["arabic weekdays"], r"(?P<day>{})\s+(?P<way>القادمة?|المقبلة?|الماضية?)"),
    ):
        for found in re.finditer(form.format("|".join(names)), plain):
            ahead = (names.index(found["day"]) - today.weekday()) % 7
            if found["way"] in ("last", "الماضي", "الماضية"):
                ahead -= 7
            elif not ahead and found["way"] not in ("this", "by", "until"):
                ahead = 7
            yield (*found.span(), "date", str(today + timedelta(ahead)))
    # Chinese names a week, and then a day in it.
    for found in re.finditer("([下上本这])个?(?:周|星期|礼拜)([一二三四五六日天])(?![起下些直定共])", plain):
        day = 7 * {"下": 1, "上": -1}.get(found[1], 0) + min("一二三四五六日天".index(found[2]), 6)
        yield (*found.span(), "date", str(today + timedelta(day - today.weekday())))


def _distances(plain: str, now: datetime) -> Iterator[_Span]:
    amount = rf"(?<![0-9a-z.十百])(\d{{1,3}}|{'|'.join(_COUNTS)})\s*个?({'|'.join(_SECONDS)})s?"
    for found in re.finditer(rf"(\bin |بعد |قبل |منذ )?{amount}( ago\b| from now\b|[以之]?[前后])?", plain):
        before, count, unit, after = found.groups("")
        past = before in ("قبل ", "منذ ") or after.endswith(("ago", "前"))
        seconds = int(_COUNTS.get(count, count)) * int(_SECONDS[unit]) * (-1 if past else 1)
        if (before or after) and int(_SECONDS[unit]) >= clock.DAY:
            yield (*found.span(), "date", str(now.date() + timedelta(seconds=seconds)))
        elif before or after:
            moment = datetime.fromtimestamp(now.timestamp() + seconds, now.tzinfo)
            yield (*found.span(), "datetime", moment.isoformat(timespec="minutes"))
