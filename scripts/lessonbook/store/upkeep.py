"""What only the recurring jobs ask of the store."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.events import NOTE, Event
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.store import events, lessons, runs
from lessonbook.store.connection import Store

# Freed pages are reused, so the file is rewritten only when it is mostly those.
_MOSTLY_FREE = 0.4


def newest_run(store: Store, job: str) -> int:
    sql = "SELECT max(num) FROM runs WHERE workspace = ? AND job = ?"
    return int(store.value(sql, (store.workspace.key, job)) or 0)


def recent_runs(store: Store, job: str, limit: int) -> list[runs.Run]:
    """A job's last runs, newest first."""
    sql = "SELECT job, started, finished, status, detail FROM runs WHERE workspace = ? AND job = ?"
    rows = store.rows(f"{sql} ORDER BY num DESC LIMIT ?", (store.workspace.key, job, limit))
    return [runs.Run(*row) for row in rows]


def newest_event(store: Store) -> int:
    return int(store.value("SELECT max(num) FROM events") or 0)


def times_after(store: Store, num: int) -> list[float]:
    """When the events that were stored after number `num` happened, to the quarter of an hour."""
    sql = "SELECT DISTINCT CAST(at / 900 AS INTEGER) * 900 FROM events WHERE num > ? AND workspace = ?"
    return [row[0] for row in store.rows(sql, (num, store.workspace.key))]


def events_between(store: Store, start: float, end: float) -> list[Event]:
    where = "workspace = ? AND at >= ? AND at < ? AND kind != ?"
    sql = f"SELECT {events.COLUMNS} FROM events WHERE {where} ORDER BY at, num"
    return [events.from_row(row) for row in store.stream(sql, (store.workspace.key, start, end, NOTE))]


def lessons_between(store: Store, start: float, end: float, limit: int) -> tuple[list[Lesson], int]:
    """The first lessons that were learned here on one day, and how many more there are.

    An imported one was first seen on another day.
    """
    where = (
        "WHERE workspace = ? AND created_at >= ? AND created_at < ? AND type != ? AND origin = ''"
        " AND first_seen = ?"
    )
    arguments = (store.workspace.key, start, end, DOCUMENT, clock.day(start))
    first = lessons.select(store, f"{where} ORDER BY num LIMIT ?", (*arguments, limit))
    if len(first) < limit:
        return first, 0
    return first, store.value(f"SELECT count(*) FROM lessons {where}", arguments) - limit


def lessons_starting(store: Store, short_uid: str) -> list[Lesson]:
    """The lessons that a rule's tag may stand for."""
    return lessons.select(store, "WHERE uid >= ? AND uid < ?", (short_uid, short_uid + "~"))


def release_space(store: Store) -> None:
    if store.value("PRAGMA freelist_count") > _MOSTLY_FREE * store.value("PRAGMA page_count"):
        store.execute("VACUUM")
