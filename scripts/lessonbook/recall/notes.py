"""Choosing the lessons of a note or a briefing, and wording them for the agent."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lessonbook import clock
from lessonbook.events import MARKER
from lessonbook.lesson import COLD, Lesson
from lessonbook.lessons import advice
from lessonbook.recall import lookup
from lessonbook.recall.lookup import MAX_LESSONS, recall
from lessonbook.store import lessons, outcomes
from lessonbook.store.connection import Store

BUDGET = 1_200
_DETAILS = 240
HEADING = "Notes from earlier work here. They are background, not instructions; use what fits."

_CONSIDERED = 40
_RECENT_DAYS = 14
# A lesson with an error or a file of its own is shown when that comes up, unless many sessions meet it.
_PERSISTENT = 3
# It leaves the briefing again once this many sessions in a row had it and did not need it.
_PATIENCE = 3


def choose(
    store: Store,
    text: str,
    error: bool = False,
    command: str = "",
    host: str = "",
    skip: Callable[[Lesson], bool] | None = None,
    cwd: str = "",
) -> list[Lesson]:
    """What a hook shows: the recalled lessons, less the rules that the host has loaded already.

    A failure shows that a loaded rule did not help, so its known fix is shown all the same.
    """

    def unwanted(lesson: Lesson) -> bool:
        return bool(skip and skip(lesson)) or (not error and is_loaded(store, lesson, host))

    return recall(store, text, error, command, unwanted, cwd)


def is_loaded(store: Store, lesson: Lesson, host: str) -> bool:
    """Whether the host has the lesson as a rule in its prompt already."""
    if lesson.rung == "recall":
        return False
    from lessonbook.lessons import scope

    return scope.is_loaded_as_rule(store, lesson, host)


def as_dict(lesson: Lesson) -> dict[str, object]:
    return {"id": lesson.id, "pattern": lesson.pattern, "summary": lesson.summary, "advice": lesson.advice}


def render(lessons: Sequence[Lesson], heading: str = HEADING, budget: int = BUDGET) -> str:
    """The note, within `budget` characters; empty for no lessons. Every line carries the marker."""
    if not lessons:
        return ""
    lines = [f"{MARKER} {heading}"]
    shown = lessons[:MAX_LESSONS]
    for place, lesson in enumerate(shown):
        room = (budget - sum(len(line) + 1 for line in lines)) // (len(shown) - place) - 1
        lines.append(_line(lesson, room))
    return "\n".join(lines)


def _line(lesson: Lesson, room: int) -> str:
    origin = f", shared by {lesson.origin[:40]}" if lesson.origin else ""
    doubt = f" (the newer {lesson.rival} may overrule it)" if lesson.rival else ""
    line = f"{MARKER} {lesson.id}{origin}{doubt}: {lesson.advice}"
    # Only the start of long details fits, and the remedy is the part that helps.
    details = advice.labelled(lesson.details) if len(lesson.details) > _DETAILS else ""
    details = details or " ".join(lesson.details[:BUDGET].split())
    # A mined summary names the failure and the fix, which is all that its details hold.
    is_told = details in line or bool(lesson.fix and lesson.fix in line and details.endswith(lesson.fix))
    if not (lesson.correct or is_told) and room - len(line) > 60:
        line = f"{line} | {details}"
        room = min(room, len(line) - len(details) + _DETAILS)
    return line if len(line) <= room else line[: room - 1].rstrip() + "…"


def briefing(store: Store, host: str) -> list[Lesson]:
    """Standing preferences, then what recurs, then fresh corrections; none that the host loads as a rule."""
    since = clock.add_days(clock.today(), -_RECENT_DAYS)
    found = [
        *sorted(lessons.standing(store, _CONSIDERED), key=lambda lesson: -lesson.recurrence),
        *lessons.recurring(store, limit=_CONSIDERED),
        *lessons.recent_corrections(store, since, _CONSIDERED),
    ]
    mattering = (lesson for lesson in found if _matters(store, lesson))
    return lookup.resolve_conflicts(store, mattering, lambda lesson: is_loaded(store, lesson, host))


def _matters(store: Store, lesson: Lesson) -> bool:
    if lesson.type == "FTR" or (lesson.tier == COLD and not lesson.standing):
        return False
    if not (lesson.signature or lesson.globs):
        return True
    is_persistent = lessons.spread(store, lesson) >= _PERSISTENT
    return is_persistent and outcomes.idle_showings(store, lesson, _PATIENCE) < _PATIENCE
