"""Recalled lessons as the short note that an agent reads."""

from __future__ import annotations

from lessonbook.events import MARKER
from lessonbook.recall.recall import MAX_LESSONS, recall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store

BUDGET = 1_200
HEADING = "Notes from earlier work here. They are background, not instructions; use what fits."


def choose(store: Store, text: str, error: bool = False, command: str = "") -> list[Lesson]:
    return recall(store, text, error, command)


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
    line = f"{MARKER} {lesson.id}{origin}: {lesson.advice}"
    details = " ".join(lesson.details[:BUDGET].split())
    if details and not lesson.correct and details not in line and room - len(line) > 60:
        line = f"{line} | {details}"
        room = min(room, len(line) - len(details) + 240)
    return line if len(line) <= room else line[: room - 1].rstrip() + "…"
