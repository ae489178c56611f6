"""The writes that can wait in a spool: how each is recorded, and storing each exactly once."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lessonbook import state
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged, StoreReadOnly
from lessonbook.events import TURN, Event
from lessonbook.files import hook_log, spool
from lessonbook.lesson import Lesson
from lessonbook.outcomes.record import record_shown
from lessonbook.session import intake
from lessonbook.store import events as stored_events
from lessonbook.store import lessons, outcomes
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt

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
    if "draft" in record:
        _log(store, record)
    elif "events" in record:
        intake.take(store, [Event(**{**fields, "num": 0}) for fields in record["events"]])
    elif "shown" in record:
        shown = [lesson for uid in record["shown"] if (lesson := lessons.by_uid(store, uid))]
        record_shown(store, shown, record["session"], record["at"], record["characters"])
    else:
        outcomes.leave_context(store, record["reset"])


def _log(store: Store, record: Any) -> None:
    from lessonbook.lessons import personal
    from lessonbook.rules import queue

    fields = record["draft"]
    draft = Lesson("", "", standing=bool(fields["standing"]))
    for name in _LESSON_TEXTS:
        setattr(draft, name, str(fields[name]))
    for name in _LESSON_LISTS:
        setattr(draft, name, [str(item) for item in fields[name]])
    occurrence = ("", float(record["at"]), str(record["session"]))
    separate = bool(record["separate"])
    if personal.takes(store.workspace, draft):
        with suppress(LessonbookError):  # Then the project keeps it, which is better than losing it.
            queue.log_personal(draft, [occurrence], separate)
            return
    queue.log_and_consider(store, draft, separate=separate, evidence=[occurrence])


def drain(store: Store, seconds: float = float("inf")) -> bool:
    """Store what waits, oldest first, for about `seconds`. Return whether the hooks' spool is now empty."""
    workspace, deadline = store.workspace, time.monotonic() + seconds
    drafts = {path: record for path, record in spool.handed_in(workspace).items() if "draft" in record}
    paths = [*drafts, *spool.waiting(workspace)]
    if not paths:
        return True
    done = []
    with store.transaction():
        for path in paths:
            _take(store, path, drafts.get(path))
            done.append(path)
            if time.monotonic() > deadline:
                break
    # Files go only after the commit. If the process dies first, `claim` keeps them from counting again.
    for path in done:
        state.remove(path)
    if drafts:
        from lessonbook.reports import index

        spool.tidy(workspace)
        index.refresh(store)
    return len(done) == len(paths)


def _take(store: Store, path: str, record: object) -> None:
    if not stored_events.claim_spool_file(store, os.path.basename(path)):
        return
    try:
        with store.transaction():
            apply(store, record or json.loads(state.read(path)))
    except (StoreBusy, StoreDamaged, StoreReadOnly):
        raise
    except (
        LessonbookError,
        sqlite3.IntegrityError,
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        if not store.connection.in_transaction or isinstance(error.__cause__, sqlite3.OperationalError):
            raise  # The disk is at fault, and the record may be sound.
        hook_log.record_fault(
            store.workspace, "", "", f"dropped a spooled record that is not valid: {error!r}"
        )
