"""Logging a lesson: a new entry, or one more occurrence of the entry that already says it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.lesson import MAX_DETAILS, MAX_LABEL, MAX_SUMMARY, TYPES, Lesson
from lessonbook.lessons import checks, duplicates, restating
from lessonbook.store import lessons
from lessonbook.store.connection import Store

_VOLATILE = {
    "a process number": r"\bpid\b[\s:=#]*\d+",
    "a session ID": r"\bsession[\s_-]?id\b[\s:=\"']*(?=[\w-]*\d)[a-z0-9][\w-]{7,}",
    "a temporary path": r"(?<![\w.~/-])/tmp/[\w.-]+",
    "a value of the moment": r"\bcurrent\s+(?:timestamp|time|pid|session|dir|path)\b(?![ -]?zone)",
    "a time to the second": r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d:\d\d",
}
_MAX_ITEMS = 200


def phrases(values: list[str]) -> list[str]:
    """Split comma-separated trigger words."""
    return [each for value in values for each in value.replace("，", ",").split(",") if each.strip()]


def find_volatile(text: str) -> str:
    """Describe the first volatile thing in the text; empty when there is none."""
    for name, pattern in _VOLATILE.items():
        if match := re.search(pattern, text.lower()):
            return f"{name} ({match[0]})"
    return ""


class Logged:
    """The entry that holds the lesson, whether it existed, and the entries to compare it with.

    `queued` is the reason why this very occurrence queued it as a rule, if it did.
    `offered` is the queue's item that would make it a personal lesson, if this occurrence opened one.
    `written_at` is the FILE:LINE at which the user's own files already say it, if a caller has looked.
    """

    def __init__(self, lesson: Lesson, merged: bool, similar: list[Lesson], conflicts: list[Lesson]) -> None:
        self.lesson, self.merged, self.similar, self.conflicts = lesson, merged, similar, conflicts
        self.queued = self.offered = self.written_at = ""

    @property
    def is_news(self) -> bool:
        """Whether the dashboard has something else to say now."""
        return self.merged or bool(self.queued or self.offered)

    def as_dict(self) -> dict[str, object]:
        return {
            "id": self.lesson.id,
            "merged": self.merged,
            "similar": [lesson.id for lesson in self.similar],
            "conflicts": [lesson.id for lesson in self.conflicts],
            "recurrence": self.lesson.recurrence,
            **({"offered_as_personal": self.offered} if self.offered else {}),
            **({"written_at": self.written_at} if self.written_at else {}),
        }


def log(
    store: Store,
    draft: Lesson,
    *,
    separate: bool = False,
    session: str = "",
    evidence: Sequence[tuple[str, float, str]] = (),
) -> Logged:
    """Store a draft, or count it towards its duplicate unless it must stay `separate`.

    `evidence` lists occurrences as (key, time, session); a key counts once for a lesson. Without it
    there is one occurrence, now, in `session`.
    """
    validate(draft)
    occurrences = sorted(evidence, key=lambda occurrence: occurrence[1]) or [("", clock.now(), session)]
    with store.transaction():
        same, similar, opposed = duplicates.relatives(store, draft)
        if same and not separate:
            lesson = same
            absorb(lesson, draft)
            lessons.update(store, lesson)
            for occurrence in occurrences:
                lessons.recur(store, lesson, *occurrence)
        else:
            lesson = _insert(store, draft, occurrences)
            similar = [same, *similar] if same else similar
        for other in opposed:
            lessons.add_conflict(store, lesson.num, other.num)
        if not evidence:
            restating.close_covered(store, lesson)
    return Logged(lesson, lesson is same, similar, opposed)


def _insert(store: Store, draft: Lesson, occurrences: list[tuple[str, float, str]]) -> Lesson:
    draft.recurrence = max(draft.recurrence, len({key for key, _, _ in occurrences}))
    draft.first_seen = draft.first_seen or clock.day(occurrences[0][1] or clock.now())
    draft.last_seen = draft.last_seen or clock.day(occurrences[-1][1] or clock.now())
    lessons.insert(store, draft)
    for occurrence in occurrences:
        lessons.add_occurrence(store, draft, *occurrence)
    return draft


def validate(draft: Lesson) -> None:
    """Redact a draft in place, and refuse one that is empty or past the limits."""
    if draft.type not in TYPES:
        raise LessonbookError(f"the type is {draft.type!r}; use one of {', '.join(TYPES)}")
    limits = {"summary": MAX_SUMMARY, "correct": MAX_SUMMARY, "details": MAX_DETAILS}
    for name, limit in {**limits, "pattern": MAX_LABEL, "area": MAX_LABEL}.items():
        if (length := len(getattr(draft, name))) > limit:
            raise LessonbookError(
                f"the {name} has {length:,} characters and the limit is {limit:,}; shorten it"
            )
    for name in ("when", "globs", "tags"):
        items = getattr(draft, name)
        if len(items) > _MAX_ITEMS or any(len(item) > MAX_LABEL for item in items):
            raise LessonbookError(f"{name} takes at most {_MAX_ITEMS} items of {MAX_LABEL} characters each")
    if not lessons.sanitize(draft).summary:
        raise LessonbookError("the summary is empty; say in one sentence what to do next time")


def absorb(lesson: Lesson, other: Lesson) -> None:
    """Add to a lesson whatever a duplicate says that it does not, so that merging loses no text."""
    if lessons.gist(other) != lessons.gist(lesson):
        lesson.wordings = list(dict.fromkeys([*lesson.wordings, other.advice, *other.wordings]))
    if not duplicates.says(f"{lesson.summary} {lesson.details}", other.details):
        lesson.details = f"{lesson.details}\n\n{other.details}".strip()
    for name in ("when", "globs", "tags"):
        setattr(lesson, name, [*getattr(lesson, name), *getattr(other, name)])
    if other.pattern and lesson.pattern and other.pattern.lower() != lesson.pattern.lower():
        lesson.tags.append(other.pattern)
    for name in ("pattern", "area", "scope", "signature", "command", "fix", "standing"):
        setattr(lesson, name, getattr(lesson, name) or getattr(other, name))
    restated = {name: value for name, value in other.extra.items() if name == checks.STATED}
    lesson.extra = {**other.extra, **lesson.extra, **restated}
