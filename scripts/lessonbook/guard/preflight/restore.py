"""Restore: the dates and other values that a request leaves implicit. The request is never changed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, timedelta

from lessonbook import clock
from lessonbook.guard.preflight.tokens import without_quotations
from lessonbook.guard.settings import Settings

_DAYS = {
    0: "today 今天 今日 اليوم",
    1: "tomorrow 明天 明日 غدا",
    -1: "yesterday 昨天 昨日 امس البارحة",
    2: "day_after_tomorrow 后天 後天 بعد_غد",
    -2: "day_before_yesterday 前天 اول_امس",
    3: "大后天",
}
_PARTS_OF_DAY = {
    (0, "06:00-11:00"): "this_morning 今天上午 今早 هذا_الصباح",
    (0, "12:00-17:00"): "this_afternoon 今天下午",
    (0, "17:00-21:00"): "this_evening هذا_المساء",
    (0, "21:00-24:00"): "tonight 今晚 今天晚上 الليلة",
    (-1, "21:00-24:00"): "last_night 昨晚",
}
_PERIODS = {
    ("week", 0): "this_week 本周 这周 هذا_الاسبوع",
    ("week", 1): "next_week 下周 下个星期 下星期 الاسبوع_القادم الاسبوع_المقبل",
    ("week", -1): "last_week 上周 上个星期 上星期 الاسبوع_الماضي",
    ("month", 0): "this_month 本月 这个月 هذا_الشهر",
    ("month", 1): "next_month 下个月 下月 الشهر_القادم الشهر_المقبل",
    ("month", -1): "last_month 上个月 上月 الشهر_الماضي",
    ("year", 0): "this_year 今年 هذا_العام",
    ("year", 1): "next_year 明年 العام_القادم السنة_القادمة",
    ("year", -1): "last_year 去年 العام_الماضي السنة_الماضية",
}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_ARABIC_WEEKDAYS = "الاثنين الثلاثاء الاربعاء الخميس الجمعة السبت الاحد"
_COUNTS = {
    **dict(
        zip(["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], range(1, 11))
    ),
    **dict(zip("一二三四五六七八九十", range(1, 11))),
    **{"a": 1, "an": 1, "两": 2},
}
_SECONDS = {
    **dict.fromkeys(("minute", "分钟", "دقائق", "دقيقة"), 60),
    **dict.fromkeys(("hour", "小时", "ساعات", "ساعة"), 3_600),
    **dict.fromkeys(("day", "天", "ايام", "يوما"), clock.DAY),
    **dict.fromkeys(("week", "周", "星期", "اسابيع"), 7 * clock.DAY),
}

# "Some" has no entry: it seldom stands for a number.
_QUANTITIES = {
    "a couple of": "2", "a couple": "2", "a few": "3-4", "several": "3-7", "a handful of": "3-5",
    "a dozen": "12", "half a dozen": "6", "a bunch of": "5+", "many": "10+", "lots of": "10+",
    "tons of": "10+", "一两个": "1-2", "两三个": "2-3", "好几个": "3-7", "几个": "3-4",
    "若干": "3-7", "十几个": "11-19", "بضعة": "3-9", "بضع": "3-9", "عدة": "3-7",
}  # fmt: skip
# After these words a quantity is asked for or compared, and not given.
_NOT_AN_AMOUNT = ("how", "too", "as", "so", "quite", "有", "哪", "第", "这", "那")
# True of the request, but not worth a note of their own.
_SLIGHT = ("now", "right now", "现在", "الآن", "الان", "many", "lots of", "tons of", "a bunch of")
# Pronouns, and the signs that a request has itself named somebody or something.
_ANTECEDENTS = {
    ("he", "she", "him", "her", "his", "hers"): r"[a-z,] [A-Z][a-z]",
    ("it", "its", "they", "them", "their"): r"(?i)\b(?:the|an?|this|that|my|our) \w|\w\.\w",
}
# Each replacement is one character, so that offsets hold.
_FOLDED = {**dict.fromkeys(map(ord, "أإآ"), "ا"), 0x130: "i"}


def local_time(timezone: str) -> datetime:
    """Now, in the named zone or else in the system's."""
    if not timezone:
        return datetime.fromtimestamp(clock.now()).astimezone()
    from zoneinfo import ZoneInfo

    return datetime.fromtimestamp(clock.now(), ZoneInfo(timezone))


def date_phrase(words: str) -> str:
    """A pattern for a lower-case phrase as a whole word. Chinese has no spaces; Arabic joins "and"."""
    body = r"\s+".join(map(re.escape, words.split()))
    if "\u3400" <= words[0] <= "\u9fff":
        return body
    if "\u0621" <= words[0] <= "\u064a":
        return rf"(?<![^\Wوبل]){body}(?!\w)"
    return rf"(?<![a-z0-9_./-]){body}(?![a-z0-9_(/-]|\.[a-z])"


def find_dates(text: str, now: datetime) -> Iterator[tuple[int, int, str, str]]:
    """The start, end, kind and value of each relative date in lower-case text. They may overlap."""
    today = now.date()
    for days, names in _DAYS.items():
        yield from _each(text, names, "date", (today + timedelta(days)).isoformat())
    for (days, hours), names in _PARTS_OF_DAY.items():
        yield from _each(text, names, "datetime", f"{today + timedelta(days)} {hours} {now.tzname()}")
    for (unit, step), names in _PERIODS.items():
        yield from _each(text, names, "date", _period(today, unit, step))
    moment = now.isoformat(timespec="seconds")
    yield from _each(text, "right_now 此刻", "datetime", moment)
    # At the start of a clause "now" only means "next".
    yield from (
        each
        for each in _each(text, "now 现在 الان", "datetime", moment)
        if text[: each[0]].rstrip()[-1:].isalpha()
    )
    yield from _weekdays(text, today)
    yield from _distances(text, now)


def _each(text: str, names: str, kind: str, value: str) -> Iterator[tuple[int, int, str, str]]:
    for name in names.split():
        if all(word in text for word in name.split("_")):
            for found in re.finditer(date_phrase(name.replace("_", " ")), text):
                # "The last week of May" is not counted from today.
                if not (name.startswith(("last_", "next_")) and text.startswith(" of ", found.end())):
                    yield found.start(), found.end(), kind, value


def _period(today: date, unit: str, step: int) -> str:
    if unit == "week":
        monday = today + timedelta(7 * step - today.weekday())
        return f"{monday} to {monday + timedelta(6)}"
    year, month = divmod(today.year * 12 + today.month - 1 + step, 12)
    return f"{year}-{month + 1:02d}" if unit == "month" else str(today.year + step)


def _weekdays(text: str, today: date) -> Iterator[tuple[int, int, str, str]]:
    def nearest(weekday: int, direction: str) -> date:
        if direction in ("last", "الماضي", "الماضية"):
            return today - timedelta((today.weekday() - weekday - 1) % 7 + 1)
        ahead = (weekday - today.weekday()) % 7
        return today + timedelta(ahead or (0 if direction in ("this", "by", "until") else 7))

    def in_week(found: re.Match[str]) -> date:
        weekday = min("一二三四五六日天".index(found[2]), 6)
        return today + timedelta(7 * {"下": 1, "上": -1}.get(found[1], 0) + weekday - today.weekday())

    forms: list[tuple[bool, str, Callable[[re.Match[str]], date]]] = [
        (
            any(name in text for name in _WEEKDAYS.split()),
            rf"\b(next|last|this|by|until)\s+({_WEEKDAYS.replace(' ', '|')})\b(?! of )",
            lambda found: nearest(_WEEKDAYS.split().index(found[2]), found[1]),
        ),
        (
            any(char in text for char in "周期拜"),
            "([下上本这])个?(?:周|星期|礼拜)([一二三四五六日天])(?![起下些直定共])",
            in_week,
        ),
        (
            "ال" in text,
            rf"({_ARABIC_WEEKDAYS.replace(' ', '|')})\s+(القادمة?|المقبلة?|الماضية?)",
            lambda found: nearest(_ARABIC_WEEKDAYS.split().index(found[1]), found[2]),
        ),
    ]
    for possible, pattern, day in forms:
        for found in re.finditer(pattern, text) if possible else ():
            yield found.start(), found.end(), "date", day(found).isoformat()


def _distances(text: str, now: datetime) -> Iterator[tuple[int, int, str, str]]:
    if not any(unit in text for unit in _SECONDS):
        return
    amount = rf"(?<![0-9a-z.十百])(\d{{1,3}}|{'|'.join(_COUNTS)})\s*个?({'|'.join(_SECONDS)})s?"
    for found in re.finditer(rf"(\bin |بعد |قبل |منذ )?{amount}( ago\b| from now\b|[以之]?[前后])?", text):
        before, count, unit, after = found.groups("")
        if before or after:
            past = before in ("قبل ", "منذ ") or after.endswith(("ago", "前"))
            seconds = (_COUNTS.get(count) or int(count)) * _SECONDS[unit] * (-1 if past else 1)
            if _SECONDS[unit] >= clock.DAY:
                yield (
                    found.start(),
                    found.end(),
                    "date",
                    (now.date() + timedelta(seconds=seconds)).isoformat(),
                )
            else:
                moment = datetime.fromtimestamp(now.timestamp() + seconds, now.tzinfo)
                yield found.start(), found.end(), "datetime", moment.isoformat(timespec="minutes")


class Resolved:
    """A stretch of the request and its value.

    `kind` is date, datetime, pronoun, referent, default, quantity or normalize.
    """

    __slots__ = ("end", "kind", "start", "text", "value")

    def __init__(self, text: str, start: int, end: int, kind: str, value: str) -> None:
        self.text, self.start, self.end, self.kind, self.value = text, start, end, kind, value

    @property
    def is_slight(self) -> bool:
        return self.text.lower() in _SLIGHT

    def as_dict(self) -> dict[str, object]:
        return {"text": self.text, "kind": self.kind, "value": self.value, "span": [self.start, self.end]}


def resolve(text: str, settings: Settings) -> list[Resolved]:
    """What can be resolved outside code and quotations, in order, each wording once."""
    visible = without_quotations(text)
    # Vowel marks are dropped, so each character that is left remembers its place.
    places = [at for at, char in enumerate(visible) if not "\u064b" <= char <= "\u0652"]
    plain = _fold("".join(visible[at] for at in places))
    quantities = _phrases(plain, {**_QUANTITIES, **settings.quantities}, "quantity")
    found = [
        *_referents(plain, "".join(visible[at] for at in places), settings.referents),
        *_phrases(plain, settings.normalisations, "normalize"),
        *find_dates(plain, local_time(settings.timezone)),
        *(each for each in quantities if _word_before(plain, each[0]) not in _NOT_AN_AMOUNT),
    ]
    ends = [*places[1:], len(text)]
    spans = [(places[start], ends[end - 1], kind, value) for start, end, kind, value in found]
    spans += _defaults(visible, settings.defaults)
    resolved: dict[str, Resolved] = {}
    done = 0
    for start, end, kind, value in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            words = " ".join(text[start:end].split())
            resolved.setdefault(words.lower(), Resolved(words, start, end, kind, value))
            done = end
    return list(resolved.values())


def _fold(text: str) -> str:
    return text.translate(_FOLDED).lower()


def _phrases(plain: str, meanings: Mapping[str, str], kind: str) -> Iterator[tuple[int, int, str, str]]:
    for words, value in meanings.items():
        wanted = _fold(words).strip()
        if all(word in plain for word in wanted.split()):
            yield from (
                (found.start(), found.end(), kind, value) for found in re.finditer(date_phrase(wanted), plain)
            )


def _word_before(plain: str, at: int) -> str:
    last = (plain[max(0, at - 12) : at].split() or [""])[-1]
    return last if last.isascii() else last[-1]


def _referents(plain: str, written: str, referents: Mapping[str, str]) -> Iterator[tuple[int, int, str, str]]:
    """A configured pronoun counts only while the request has named nothing that it could stand for."""
    named = {words: re.search(cue, written) for words, cue in _ANTECEDENTS.items() if referents}
    for start, end, kind, value in _phrases(plain, referents, "referent"):
        group = next((words for words in named if plain[start:end] in words), None)
        if group is None:
            yield start, end, kind, value
        elif not (antecedent := named[group]) or antecedent.end() > start:
            yield start, end, "pronoun", value


def _defaults(visible: str, defaults: Mapping[str, str]) -> Iterator[tuple[int, int, str, str]]:
    for found in (
        re.finditer(r"<([\w -]{1,60})>|(?<![\w.])@([A-Z][A-Z0-9_]{0,60})\b", visible) if defaults else ()
    ):
        name = found[1] or found[2]
        if value := defaults.get(name) or defaults.get(name.lower()):
            yield found.start(), found.end(), "default", value
