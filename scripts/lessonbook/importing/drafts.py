"""The rows that every reader of a file yields, and turning one into a checked and redacted draft."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, Union

from lessonbook import clock, lesson
from lessonbook.errors import LessonbookError
from lessonbook.importing.labels import plain_name, remedy_rank
from lessonbook.lesson import COLD, HOT, RUNGS, WARM, Lesson, correct_answer, correction_details
from lessonbook.lessons import log
from lessonbook.store import lessons
from lessonbook.text import wordlists
from lessonbook.text.redact import redact

_FIRST_SECOND, _LAST_SECOND = 31_622_400, 253_370_000_000  # the years that `clock` can name
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ISO = re.compile(
    r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d))(?!\d)"
    r"(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?",
    re.ASCII,
)
_YEAR_LAST = re.compile(
    r"(\w{1,9}?)(?:st|nd|rd|th)?([-/., ]+)(\w{1,9}?)(?:st|nd|rd|th)?[-/., ]+(\d{4})\b", re.ASCII
)

_MOST_EXTRAS = 100
MAX_RECURRENCE = 10**9

_TYPES, _STATUSES = wordlists.table("import_names", "types"), wordlists.table("import_names", "statuses")
_CHOICES = {"tier": (HOT, WARM, COLD), "rung": RUNGS, "scope": ("project", "domain", "global")}
_TEXTS = (
    "summary", "details", "correct", "pattern", "area", "signature", "command", "fix", "promoted_to",
    "superseded_by", "origin",
)  # fmt: skip
LISTS = ("tags", "when", "globs", "wordings")
_DERIVED = ("content", "token_count", "storage", "topic", "num")

_ID = re.compile(r"[A-Za-z]{2,8}-[A-Za-z0-9-]{1,40}|[0-9a-f]{12}")
_UID = re.compile(r"[0-9a-f]{12,64}")
_DATES = ("created_at", "created", "updated_at", "first_seen", "last_seen")


class Row(NamedTuple):
    """One entry as it was written. `fields` has canonical names and values that are not yet checked.

    title   What identifies it while its text grows, if that is not the summary.
    pieces  The summaries under which the first release may have imported it, or parts of it.
    """

    line: int
    fields: dict[str, object]
    title: str = ""
    pieces: Iterable[str] = ()


class Skipped(NamedTuple):
    """Text that gave no row: it could not be read, or was left out on purpose, which is no error."""

    line: int
    reason: str
    on_purpose: bool = False


Item = Union[Row, Skipped]


@lru_cache(maxsize=4096)
def _parse_moment(text: str) -> tuple[float, str] | None:
    """Epoch seconds, and the day as its writer saw it. 01/02/2026 is ambiguous, and is not read."""
    if re.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?", text):
        seconds = float(text) / (1000 if float(text) > _LAST_SECOND else 1)
        return seconds, clock.day(seconds)
    match = _ISO.match(text) or _ISO.match(_year_first(text))
    if not match:
        return None
    parts = (match[1], match[2] or match[4], match[3] or match[5], *match.group(6, 7, 8))
    year, month, day, hour, minute, second = (int(part or 0) for part in parts)
    date = f"{year:04}-{month:02}-{day:02}"
    zone = re.sub(r"^([+-]\d\d)(?=\d)", r"\1:", "+00:00" if match[9] in ("Z", "UTC") else match[9] or "")
    try:
        seconds = datetime.fromisoformat(f"{date}T{hour:02}:{minute:02}:{second:02}{zone}").timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return (seconds, date) if _FIRST_SECOND < seconds < _LAST_SECOND else None


def _year_first(text: str) -> str:
    """Rewrite "1 Mar 2026", "March 1, 2026", 1.3.2026 or 25/3/2026; "" if the month is unclear."""
    match = _YEAR_LAST.match(text.lower())
    if not match:
        return ""
    first, separator, second, year = match.groups()
    for month, day in ((first, second), (second, first)):
        if month[:3] in _MONTHS:
            return f"{year}-{_MONTHS.index(month[:3]) + 1}-{day}"
    if not (first + second).isdigit():
        return ""
    if separator == "." or int(first) > 12 or int(first) == int(second):
        return f"{year}-{second}-{first}"
    return f"{year}-{first}-{second}" if int(second) > 12 else ""


def is_blank_form(row: dict[str, object]) -> bool:
    """Whether a row is a template's sample, still waiting to be filled in."""
    id, created = str(row.get("id", "")), str(row.get("created", ""))
    unfilled = "YYYY" in id + created or (id.endswith("-XXX") and bool(created))
    return unfilled and not _parse_moment(created[:100])


def build(row: dict[str, object], default_type: str) -> Lesson:
    """The draft for a row's fields, or a refusal. A value that fits no column is kept in `extra`."""
    fields = {name: value for name, value in row.items() if name not in _DERIVED and value != ""}
    draft = Lesson("", "")
    # A row of a store, or of its export, has every text in its place already.
    is_stored = "tier" in fields and bool(_UID.fullmatch(str(fields.get("uid"))))
    if isinstance(extra := fields.get("extra"), dict):
        draft.extra = {name: _shown(value) for name, value in extra.items()}
        del fields["extra"]
    for name in filter(fields.__contains__, _TEXTS):
        setattr(draft, name, _text(name, fields.pop(name)))
    for name in filter(fields.__contains__, LISTS):
        setattr(draft, name, _items(name, fields.pop(name)))
    _take_identity(draft, fields)
    wrong = _text("mistake", fields.pop("wrong", "")).strip()
    if wrong and not (draft.summary or draft.correct):
        remedy = min(filter(remedy_rank, fields), key=remedy_rank, default="")
        draft.correct = _shown(fields.pop(remedy, ""))
    if draft.fix and not (draft.command or is_stored):  # a fix in words, and not the command that worked
        draft.correct, draft.fix = f"{draft.correct}\n{draft.fix}".strip(), ""
    is_correction = draft.correct and wrong and not draft.summary
    draft.type = _type(draft, fields) or ("COR" if is_correction else default_type)
    if is_stored:  # in anyone else's file, these two names mean something else
        draft.source = _text("source", fields.pop("source", ""))
        draft.workspace = redact(_text("workspace", fields.pop("workspace", "")))
    else:
        _place_correction(draft, wrong)
    _take_state(draft, fields)
    _take_dates(draft, fields)
    draft.extra.update((_label(name), _shown(value)) for name, value in fields.items())
    _check(draft, is_stored)
    return draft


def unread(row: dict[str, object], draft: Lesson) -> list[str]:
    """What to tell the user about each date or count of `row` that its draft keeps only as text."""
    wanted = {**dict.fromkeys(_DATES, "a date such as 2026-03-01"), "recurrence": "a whole number"}
    return [
        f"{_label(name)} is {_brief(row[name])} and not {what}; it is kept as text"
        for name, what in wanted.items()
        if name in row and _label(name) in draft.extra
    ]


def _label(name: str) -> str:
    return name.replace("_", "-").title()


def _check(draft: Lesson, is_stored: bool) -> None:
    if len(draft.extra) > _MOST_EXTRAS:
        raise LessonbookError(f"it has more than {_MOST_EXTRAS} fields of its own; put them in the details")
    if not draft.summary.strip():
        raise LessonbookError("it has no summary; say in one sentence what to do next time")
    # What a store once held comes back whole, even if an older tool let it grow past our limits.
    if not (is_stored and lessons.sanitize(draft).summary):
        log.validate(draft)


def _text(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if name == "details":
        return "\n".join(map(_shown, value)) if isinstance(value, list) else _shown(value)
    raise LessonbookError(f"the {name} must be text, and is {_brief(value)}")


def _items(name: str, value: object) -> list[str]:
    if isinstance(value, str):
        # Redacting first keeps a comma from cutting a secret off from its name.
        items = re.split("[,，、]", redact(value)) if name in ("tags", "when") else [value]
        return [item.strip(" `") for item in items]
    if isinstance(value, list) and all(isinstance(item, (str, int, float)) for item in value):
        return [str(item) for item in value]
    raise LessonbookError(f"{name} must be a list of texts, and is {_brief(value)}")


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _brief(value: object) -> str:
    return redact(json.dumps(value, ensure_ascii=False)[:4000])[:60]


def _take_identity(draft: Lesson, fields: dict[str, object]) -> None:
    given = _shown(fields.pop("id", "")).strip()
    if _ID.fullmatch(given) and "YYYY" not in given and redact(given) == given:
        draft.id = given
    elif given:
        draft.extra["Original-ID"] = given
    if not _ID.fullmatch(draft.superseded_by) or redact(draft.superseded_by) != draft.superseded_by:
        draft.superseded_by = ""
    if _UID.fullmatch(str(fields.get("uid"))):
        draft.uid = str(fields.pop("uid"))


def _type(draft: Lesson, fields: dict[str, object]) -> str:
    """The type that the row names, or else that its ID starts with; "" for neither."""
    given = _text("type", fields.pop("type", "")).strip()
    if given and plain_name(given) not in _TYPES:
        raise LessonbookError(f"the type is {_brief(given)}; use one of COR, LRN, ERR, FTR")
    return _TYPES.get(plain_name(given or draft.id.partition("-")[0]), "")


def _place_correction(draft: Lesson, wrong: str) -> None:
    """Lay out a mistake and its answer as `log-correction` does; in other types they are details."""
    if wrong and draft.summary:
        draft.details = f"What I got wrong: {wrong}\n{draft.details}"
    elif wrong and draft.type == "COR" and draft.correct:
        draft.summary = wrong
    elif wrong:  # Without its label, a mistake would read as an order.
        draft.summary = f"Mistake: {wrong}" + (f" — Fix: {draft.correct}" if draft.correct else "")
    if draft.type != "COR" or not draft.summary:
        if draft.correct and draft.summary:
            draft.details = f"{draft.details}\nFix: {draft.correct}"
        draft.summary, draft.correct = draft.summary or draft.correct, ""
    elif draft.correct and not correct_answer(draft.details):
        draft.details = f"{correction_details(draft.summary, draft.correct)}\n\n{draft.details}"
    else:
        draft.correct = draft.correct or correct_answer(draft.details)


def _take_state(draft: Lesson, fields: dict[str, object]) -> None:
    given = _shown(fields.pop("status", ""))
    # "✅ resolved (in v2)" is resolved, and the rest of it is kept.
    words = plain_name(given[:200]).split("_")
    starts = ("_".join(words[:length]) for length in (3, 2, 1))
    draft.status = next((_STATUSES[start] for start in starts if start in _STATUSES), "pending")
    if given and "_".join(words) != draft.status:
        draft.extra["Original-Status"] = given
    draft.tier = COLD if draft.status in lesson.SEALING_STATUSES else HOT
    for name, allowed in _CHOICES.items():
        if fields.get(name) in allowed:
            setattr(draft, name, fields.pop(name))
    if str(fields.get("standing")).lower() in ("true", "yes", "1", "false", "no", "0"):
        draft.standing = str(fields.pop("standing")).lower() in ("true", "yes", "1")
    count = re.fullmatch(r"([0-9]{1,10})(?:\.0)?", str(fields.get("recurrence")).strip())
    if count and int(count[1]) <= MAX_RECURRENCE:
        draft.recurrence = int(count[1])
        del fields["recurrence"]


def _take_dates(draft: Lesson, fields: dict[str, object]) -> None:
    found: dict[str, tuple[float, str]] = {}
    for name in filter(fields.__contains__, _DATES):
        if moment := _parse_moment(str(fields[name]).strip()[:100]):
            found[name] = moment
            del fields[name]
    nothing = (0.0, "")
    day_of_id = _parse_moment(draft.id.partition("-")[2])
    created = found.get("created_at") or found.get("created") or day_of_id or nothing
    first, last = found.get("first_seen", nothing), found.get("last_seen", nothing)
    # The heading of an export's block has the day on which the lesson was last seen.
    exact = "created_at" in found or not first[1] or first[1] == created[1]
    draft.created_at = (created[0] if exact else first[0]) or last[0]
    draft.updated_at = found.get("updated_at", nothing)[0]
    draft.first_seen = first[1] or created[1] or last[1]
    draft.last_seen = last[1] or max(draft.first_seen, created[1])
    draft.first_seen = min(draft.first_seen, draft.last_seen)
