"""The kinds of write that can wait in a spool: how each is written down, and how it reaches the store."""

from __future__ import annotations

from lessonbook.events import TURN, Event
from lessonbook.lesson import Lesson
from lessonbook.store import events as stored_events
from lessonbook.store import lessons
from lessonbook.text.excerpt import excerpt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from lessonbook.store.connection import Store

# All that a logging command can say of a lesson. Its rung, count and origin are never taken from a file.
_LESSON_TEXTS = (
    "type",
    "summary",
    "details",
    "correct",
    "pattern",
    "area",
    "scope",
    "signature",
    "command",
    "fix",
)
_LESSON_LISTS = ("when", "globs", "tags")


def of_events(events: list[Event]) -> dict[str, object]:
    for event in events:
        size = stored_events.TURN_SIZE if event.kind == TURN else stored_events.COMMAND_SIZE
        event.text = excerpt(event.text, *size)
        event.output = excerpt(event.output, *stored_events.OUTPUT_SIZE)
        for name in ("tool", "path", "cwd", "context"):
            setattr(event, name, excerpt(getattr(event, name), *stored_events.COMMAND_SIZE))
    return {"events": [{name: getattr(event, name) for name in Event.__slots__} for event in events]}


def of_showing(shown: Sequence[Lesson], session: str, at: float, characters: int) -> dict[str, object]:
    return {"shown": [lesson.uid for lesson in shown], "session": session, "at": at, "characters": characters}


def of_reset(session: str) -> dict[str, object]:
    return {"reset": session}


def of_draft(draft: Lesson, separate: bool, session: str, at: float) -> dict[str, object]:
    """The record of a lesson that `log.validate` has passed, and so redacted."""
    fields = {name: getattr(draft, name) for name in (*_LESSON_TEXTS, *_LESSON_LISTS, "standing")}
    return {"draft": fields, "separate": separate, "session": session, "at": at}


def apply(store: Store, record: Any) -> None:
    """Make the write that a record stands for. A misshapen one raises KeyError, TypeError or ValueError."""
    from lessonbook.recall import outcomes

    if "draft" in record:
        _log(store, record)
    elif "events" in record:
        from lessonbook.capture import intake

        intake.take(store, [Event(**{**fields, "num": 0}) for fields in record["events"]])
    elif "shown" in record:
        shown = [lesson for uid in record["shown"] if (lesson := lessons.by_uid(store, uid))]
        outcomes.record_shown(store, shown, record["session"], record["at"], record["characters"])
    else:
        outcomes.reset_shown(store, record["reset"])


def _log(store: Store, record: Any) -> None:
    from lessonbook.promotion import queue

    fields = record["draft"]
    draft = Lesson("", "", standing=bool(fields["standing"]))
    for name in _LESSON_TEXTS:
        setattr(draft, name, str(fields[name]))
    for name in _LESSON_LISTS:
        setattr(draft, name, [str(item) for item in fields[name]])
    occurrence = ("", float(record["at"]), str(record["session"]))
    queue.log_and_consider(store, draft, separate=bool(record["separate"]), evidence=[occurrence])
