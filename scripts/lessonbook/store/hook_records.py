"""What only hooks ask of the store."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.store import lessons

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store

_CLAIM_DAYS = 90
_NEWEST = 500


def claim(store: Store, name: str) -> bool:
    """Note that a spool file is being stored. Return False if it was before."""
    now = clock.now()
    store.execute("DELETE FROM drained_files WHERE at < ?", (now - _CLAIM_DAYS * clock.DAY,))
    return bool(store.execute("INSERT OR IGNORE INTO drained_files VALUES (?, ?)", (name, now)).rowcount)


def newest_lesson(store: Store) -> int:
    """The highest lesson number so far."""
    return int(store.value("SELECT max(num) FROM lessons") or 0)


def recent_corrections(store: Store, since: str, limit: int) -> list[Lesson]:
    """Corrections among the newest lessons that were seen on or after a date, newest first."""
    return lessons.select(
        store,
        "WHERE num > ? AND type = 'COR' AND last_seen >= ? ORDER BY num DESC LIMIT ?",
        (newest_lesson(store) - _NEWEST, since, limit),
    )


def idle_showings(store: Store, lesson: Lesson, limit: int) -> int:
    """In how many sessions, up to `limit`, the lesson was shown since its situation last came up."""
    sql = (
        "SELECT count(*) FROM (SELECT DISTINCT session FROM showings WHERE lesson = ?1 AND at > max("
        " (SELECT coalesce(max(at), 0) FROM attempts WHERE lesson = ?1),"
        " (SELECT coalesce(max(at), 0) FROM occurrences WHERE lesson = ?1)) LIMIT ?2)"
    )
    return int(store.value(sql, (lesson.num, limit)))


def unseen_sessions(store: Store, since: float) -> dict[str, int]:
    """For each host, the number of sessions begun since then of which no event came through a hook."""
    # Every change rewrites the dashboard, which asks this. So it hops along the index from one session to
    # the next, where grouping would sort all events.
    rows = store.rows(
        "WITH RECURSIVE sessions (name) AS (SELECT min(session) FROM events UNION ALL"
        " SELECT (SELECT min(session) FROM events WHERE session > name) FROM sessions WHERE name IS NOT NULL)"
        " SELECT host, count(*) FROM sessions CROSS JOIN events"
        " ON num = (SELECT min(num) FROM events WHERE session = name)"
        " WHERE workspace = ? AND at >= ? AND NOT EXISTS (SELECT 1 FROM events AS other"
        " WHERE other.session = events.session"
        " AND (other.line = 0 OR other.num IN (SELECT event FROM paired_events)))"
        " GROUP BY host",
        (store.workspace.key, since),
    )
    return {row[0]: row[1] for row in rows}
