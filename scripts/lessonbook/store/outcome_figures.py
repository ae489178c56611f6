"""The record across all lessons. No query here reads the events, so their number costs nothing."""

from __future__ import annotations

from lessonbook.lesson import Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store

_RANKED = (
    "JOIN (SELECT lesson, total(shown AND NOT repeated) AS kept, total(shown AND repeated) AS broken,"
    " max(at) AS latest FROM attempts GROUP BY lesson) ON lesson = num WHERE superseded_by = ''"
)


def working(store: Store, limit: int) -> list[Lesson]:
    """Lessons that, once shown, were followed more often than not."""
    return lessons.select(
        store, f"{_RANKED} AND kept > broken ORDER BY kept DESC, latest DESC LIMIT ?", (limit,)
    )


def ignored(store: Store, limit: int) -> list[Lesson]:
    """Lessons that, once shown, were repeated at least as often as followed."""
    rest = f"{_RANKED} AND broken > 0 AND broken >= kept ORDER BY broken DESC, latest DESC LIMIT ?"
    return lessons.select(store, rest, (limit,))


def reminders(store: Store, since: float) -> tuple[int, int, int]:
    """How many reminders were put before the agent, in how many sessions, and their characters."""
    row = store.rows(
        "SELECT count(*), count(DISTINCT session), total(characters) FROM showings"
        " WHERE workspace = ? AND at >= ? AND characters > 0",
        (store.workspace.key, since),
    )[0]
    return row[0], row[1], int(row[2])


def commands_by_day(store: Store) -> list[tuple[str, int]]:
    sql = "SELECT day, commands FROM daily_commands WHERE workspace = ?"
    return [(row[0], row[1]) for row in store.rows(sql, (store.workspace.key,))]


def repeat_times(store: Store, since: float) -> list[float]:
    """When a command repeated a lesson's mistake, or one that was mined from an earlier session.

    Without the second, the weeks before a person first reviews the queue would look faultless.
    """
    rows = store.rows(
        "SELECT min(at) FROM ("
        " SELECT event, at FROM attempts WHERE workspace = ? AND repeated AND command UNION ALL"
        " SELECT event, at FROM candidate_evidence JOIN ("
        "  SELECT candidate AS own, session AS first_session, min(at) FROM candidate_evidence GROUP BY 1"
        " ) ON own = candidate JOIN candidates ON num = candidate"
        " WHERE workspace = ? AND kind = 'failure_fix' AND status <> 'rejected' AND session <> first_session"
        ") WHERE at >= ? GROUP BY event",
        (store.workspace.key, store.workspace.key, since),
    )
    return [row[0] for row in rows]
