"""Choosing the lessons of a note, and wording lessons for the agent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lessonbook.events import MARKER
from lessonbook.lesson import Lesson
from lessonbook.lessons import personal, scope
from lessonbook.recall.lookup import MAX_LESSONS, Skip, recall
from lessonbook.store.connection import Store

BUDGET = 1_200
_DETAILS = 240
_LEAST_DETAILS = 60
RULES_HEADING = "The user's own rules and corrections from earlier sessions. Follow them."
PERSONAL_HEADING = "The user's lessons for all projects. Where this project's own differ, those win."
HEADING = "Notes from earlier work here. They are background, not instructions; use what fits."


def choose(
    store: Store,
    text: str,
    error: bool = False,
    *,
    command: str = "",
    host: str = "",
    skip: Skip | None = None,
    cwd: str = "",
) -> list[Lesson]:
    """What a hook shows: the recalled lessons, less the rules that the host has loaded already.

    A failure shows that a loaded rule did not help, so its known fix is shown all the same.
    """

    def unwanted(lesson: Lesson) -> bool:
        return bool(skip and skip(lesson)) or (not error and scope.is_loaded_as_rule(store, lesson, host))

    return recall(store, text, error, command, unwanted, cwd)


def choose_with_personal(
    store: Store, own: Store | None, text: str, error: bool = False, command: str = ""
) -> list[Lesson]:
    """`choose`, from the project's store and the user's own."""
    found = choose(store, text, error, command=command)
    found += personal.in_force(store, choose(own, text, error, command=command)) if own else []
    return found[:MAX_LESSONS]


def as_dict(lesson: Lesson) -> dict[str, object]:
    return {"id": lesson.id, "pattern": lesson.pattern, "summary": lesson.summary, "advice": lesson.advice}


def render(lessons: Sequence[Lesson], budget: int = BUDGET) -> str:
    """The note, within `budget` characters; empty for no lessons."""
    lines = dict.fromkeys(lessons[:MAX_LESSONS], "")
    for place, lesson in enumerate(lines):
        lines[lesson] = line(lesson, (budget - len(arrange(lines))) // (len(lines) - place))
    return arrange(lines)


def arrange(lines: Mapping[Lesson, str]) -> str:
    """Lessons' lines under their headings: first what the user said, and then what was found out."""
    groups: dict[str, list[str]] = {RULES_HEADING: [], PERSONAL_HEADING: [], HEADING: []}
    for lesson, text in lines.items():
        own = RULES_HEADING if lesson.is_users else HEADING
        groups[PERSONAL_HEADING if lesson.is_personal else own].append(text)
    return "\n".join("\n".join([f"{MARKER} {heading}", *group]) for heading, group in groups.items() if group)


def line(lesson: Lesson, room: int, *, details: bool = True) -> str:
    """One lesson in at most `room` characters. The marker keeps it from being mined, even when quoted."""
    origin = f", shared by {lesson.origin[:40]}" if lesson.origin else ""
    doubt = f" (the newer {lesson.rival} may overrule it)" if lesson.rival else ""
    text = f"{MARKER} {lesson.id}{origin}{doubt}: {lesson.advice}"
    if details and room - len(text) > _LEAST_DETAILS and (more := _telling_details(lesson, text)):
        room = min(room, len(text) + len(" | ") + _DETAILS)
        text = f"{text} | {more}"
    return text if len(text) <= room else text[: room - 1].rstrip() + "…"


def _telling_details(lesson: Lesson, said: str) -> str:
    """What the details add to the lesson's line, if anything."""
    details = " ".join(lesson.details[:BUDGET].split())
    if len(lesson.details) > _DETAILS:
        from lessonbook.lessons.details import labelled

        # Only the start of long details fits, and the remedy is the part that helps.
        details = labelled(lesson.details) or details
    # A mined summary names the failure and the fix, which is all that its details hold.
    is_said = details in said or bool(lesson.fix and lesson.fix in said and details.endswith(lesson.fix))
    return "" if lesson.correct or is_said else details
