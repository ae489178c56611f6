"""When each lesson was shown, what the agent did when its situation came up, and what a person thought."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from lessonbook.events import Event
    from lessonbook.store.connection import Store

# Not every fix can be seen, so time also ends a run of tries.
_ONE_STUMBLE = 1800


def add_showing(
    store: Store, lesson: int, session: str, at: float, characters: int, after: int | None, in_context: bool
) -> None:
    """Record a showing that came after event number `after`; None is the last event stored."""
    if after is None:
        after = store.value("SELECT max(num) FROM events") or 0
    store.execute(
        "INSERT INTO showings SELECT num, ?, ?, ?, ?, ?, ? FROM lessons WHERE num = ?",
        (store.workspace.key, session, at, after, characters, in_context, lesson),
    )
    # One that was spooled, or that only the transcript knows, arrives after attempts that it preceded.
    store.execute(
        "UPDATE attempts SET shown = 1 WHERE session = ? AND lesson = ? AND at > ?", (session, lesson, at)
    )


def in_context(store: Store, session: str) -> set[int]:
    rows = store.rows("SELECT lesson FROM showings WHERE session = ? AND in_context", (session,))
    return {row[0] for row in rows}


def leave_context(store: Store, session: str) -> None:
    store.execute("UPDATE showings SET in_context = 0 WHERE session = ? AND in_context", (session,))


def was_shown(store: Store, lesson: int, session: str) -> bool:
    return bool(store.row("SELECT 1 FROM showings WHERE session = ? AND lesson = ?", (session, lesson)))


def was_shown_before(store: Store, lesson: int, event: Event) -> bool:
    sql = "SELECT 1 FROM showings WHERE session = ? AND lesson = ? AND (at, after_event) < (?, ?)"
    return bool(store.row(sql, (event.session, lesson, event.at, event.num)))


def add_attempt(store: Store, lesson: int, event: Event, repeated: bool, shown: bool) -> bool:
    """Record an attempt. Return False if this event was already one."""
    row = (lesson, event.num, store.workspace.key, event.session, event.at, repeated, shown, bool(event.tool))
    return (
        store.execute("INSERT OR IGNORE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)", row).rowcount == 1
    )


def has_attempt(store: Store, lesson: int, session: str) -> bool:
    return bool(store.row("SELECT 1 FROM attempts WHERE session = ? AND lesson = ?", (session, lesson)))


def is_unmended(store: Store, lesson: int, event: Event, shown: bool) -> bool:
    """Whether the session made this repeat in the last half hour, and has not got it right since."""
    sql = (
        "SELECT 1 FROM attempts WHERE session = ? AND lesson = ? AND repeated AND NOT mended AND shown = ?"
        " AND at > ?"
    )
    return bool(store.row(sql, (event.session, lesson, shown, event.at - _ONE_STUMBLE)))


def mend(store: Store, lesson: int, session: str) -> None:
    sql = "UPDATE attempts SET mended = 1 WHERE session = ? AND lesson = ? AND repeated AND NOT mended"
    store.execute(sql, (session, lesson))


def tally(store: Store, lesson: int, since: float) -> tuple[int, int, int, int, int]:
    """Showings; then attempts: followed unshown, followed shown, repeated unshown, repeated shown."""
    sql = "SELECT 2 * repeated + shown, count(*) FROM attempts WHERE lesson = ? AND at >= ? GROUP BY 1"
    counts = {row[0]: row[1] for row in store.rows(sql, (lesson, since))}
    shown = store.value("SELECT count(*) FROM showings WHERE lesson = ? AND at >= ?", (lesson, since))
    return shown, counts.get(0, 0), counts.get(1, 0), counts.get(2, 0), counts.get(3, 0)


def latest(store: Store, lesson: int) -> tuple[float, float, float]:
    """When the lesson was last shown, followed and repeated; 0 for never."""
    row = store.rows(
        "SELECT (SELECT max(at) FROM showings WHERE lesson = ?), max(at * (1 - repeated)), max(at * repeated)"
        " FROM attempts WHERE lesson = ?",
        (lesson, lesson),
    )[0]
    return row[0] or 0.0, row[1] or 0.0, row[2] or 0.0


def first_met(store: Store, lesson: int) -> float | None:
    """The time of a lesson's earliest evidence."""
    at: float | None = store.value("SELECT min(at) FROM occurrences WHERE lesson = ?", (lesson,))
    return at


def came_up_in(store: Store, lesson: int, session: str) -> bool:
    return bool(store.row("SELECT 1 FROM occurrences WHERE lesson = ? AND session = ?", (lesson, session)))


def session_start(store: Store, event: Event) -> float:
    sql = "SELECT at FROM events WHERE session = ? ORDER BY num LIMIT 1"
    return float(store.value(sql, (event.session,)) or event.at)


def add_feedback(store: Store, lesson: int, helpful: bool, at: float) -> None:
    store.execute("INSERT INTO feedback VALUES (NULL, ?, ?, ?)", (lesson, helpful, at))


def feedback(store: Store, lesson: int, since: float) -> list[bool]:
    """Whether each mark said helpful, oldest first."""
    sql = "SELECT helpful FROM feedback WHERE lesson = ? AND at >= ? ORDER BY num"
    return [bool(row[0]) for row in store.rows(sql, (lesson, since))]


def count_commands(store: Store, by_day: Mapping[str, int]) -> None:
    store.many(
        "INSERT INTO daily_commands VALUES (?, ?, ?)"
        " ON CONFLICT (workspace, day) DO UPDATE SET commands = commands + excluded.commands",
        [(store.workspace.key, day, count) for day, count in by_day.items()],
    )
