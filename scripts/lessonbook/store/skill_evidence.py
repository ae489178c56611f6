"""What the events, the review queue and the lessons say about sessions in which a skill was loaded."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from lessonbook.events import SKILL, TOOL, TURN, Event
from lessonbook.lesson import Lesson
from lessonbook.store import candidates, events, lessons
from lessonbook.store.connection import Store

_ALL = 2**62
_RECENT = "FROM events WHERE workspace = ? AND at >= ?"


@dataclass
class Session:
    """One session's events in order, and what was made of them. Numbers are those of events and lessons.

    remarks  The kind of candidate that each turn gave, unless a reviewer rejected it.
    waiting  The IDs of each event's candidates that nobody has reviewed.
    lessons  The lessons that each event led to or repeated.
    logged   The lessons that were logged during the session without an event, each with its time.
    """

    events: list[Event]
    remarks: dict[int, str] = field(default_factory=dict)
    waiting: dict[int, list[str]] = field(default_factory=dict)
    lessons: dict[int, set[int]] = field(default_factory=dict)
    logged: list[tuple[int, float]] = field(default_factory=list)


def sessions(store: Store, since: float) -> Iterator[Session]:
    """Each session that loaded a skill and was still going at `since`, from its start."""
    sql = (
        "SELECT session FROM events WHERE workspace = ? GROUP BY session"
        " HAVING max(kind = ?) AND max(at) >= ? ORDER BY min(at)"
    )
    for (name,) in store.rows(sql, (store.workspace.key, SKILL, since)):
        yield _session(store, name)


def totals(store: Store, since: float) -> dict[str, int]:
    counts = "sum(kind = ?), sum(failed), sum(kind = ?), sum(kind = ?), count(DISTINCT session)"
    (row,) = store.rows(f"SELECT {counts} {_RECENT}", (TOOL, SKILL, TURN, store.workspace.key, since))
    names = ("tool_events", "error_events", "skill_events", "turn_events", "session_events")
    return {name: int(count or 0) for name, count in zip(names, row)}


def tools(store: Store, since: float, limit: int) -> list[tuple[str, int, int]]:
    """The busiest tools, each with its calls and failures."""
    sql = f"SELECT tool, count(*), sum(failed) {_RECENT} AND kind = ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
    return store.tuples(sql, (store.workspace.key, since, TOOL, limit))


def naming_a_skill(store: Store) -> list[Lesson]:
    """The lessons whose area, key or tags may hold `skill:NAME`."""
    return lessons.select(
        store, "WHERE area LIKE 'skill:%' OR pattern LIKE 'skill:%' OR tags LIKE '%skill:%' ORDER BY num"
    )


def by_short_uid(store: Store, short: str) -> Lesson | None:
    return next(iter(lessons.by_uid_prefix(store, short, 1)), None)


def unplaced(store: Store, limit: int) -> list[Lesson]:
    """The lessons in force that are in no skill, those that came up most often and most recently first."""
    return lessons.select(
        store,
        "WHERE superseded_by = '' AND status NOT IN ('wont_fix', 'promoted_to_skill')"
        " AND type NOT IN ('DOC', 'FTR') ORDER BY recurrence DESC, num DESC LIMIT ?",
        (limit,),
    )


def _session(store: Store, name: str) -> Session:
    session = Session(sorted(events.before(store, name, _ALL, _ALL), key=lambda event: event.at))
    mined = store.rows(
        "SELECT events.num, candidates.id, candidates.kind, status, lesson FROM events"
        " JOIN candidate_evidence ON event_key = events.key JOIN candidates ON candidates.num = candidate"
        " WHERE events.session = ? AND status != ?",
        (name, candidates.REJECTED),
    )
    for num, candidate, kind, status, lesson in mined:
        session.remarks[num] = kind
        if status == candidates.PENDING:
            session.waiting.setdefault(num, []).append(candidate)
        elif lesson is not None:
            session.lessons.setdefault(num, set()).add(lesson)
    repeats = store.rows("SELECT event, lesson FROM attempts WHERE session = ? AND repeated", (name,))
    for num, lesson in repeats:
        session.lessons.setdefault(num, set()).add(lesson)
    session.logged = store.tuples(
        "SELECT lesson, at FROM occurrences WHERE session = ? AND session <> ''"
        " AND key NOT IN (SELECT key FROM events)"
        " AND key NOT IN (SELECT key FROM retired_event_keys)",
        (name,),
    )
    return session
