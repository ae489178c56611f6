"""When each lesson was shown, what the agent then did, and the totals across all lessons.

A lesson's keywords are words of which a command line must hold one to follow or repeat it, so that an event
costs the same in a store of any size. The table `watches` has them in its column `sign`, and `stale_watches`
lists the lessons whose text has changed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Optional

from lessonbook.events import Event
from lessonbook.lesson import USER_FEEDBACK, Lesson
from lessonbook.store import events, lessons
from lessonbook.store.connection import Store, marks

# Not every fix can be seen, so time also ends a run of tries.
RETRY_SECONDS = 1800

_SHORT_BACKLOG = 100
_NEWEST = 4
_AT_ONCE = 50  # Each length is a statement to prepare, so there should be few and short ones.
_LONGEST_LINE = 2000
_BREAKS = {ord(char): " " for char in ";&|()=\"'`/\\"}

_RANKED = (
    "JOIN (SELECT lesson, total(shown AND NOT repeated OR fixed_at_once AND NOT shown) AS kept,"
    " total(shown AND repeated) AS broken,"
    " max(at) AS latest FROM attempts GROUP BY lesson) ON lesson = num WHERE superseded_by = ''"
)
_ADVICE = (
    "type IN ('COR', 'LRN', 'ERR') AND status <> 'wont_fix' AND superseded_by = ''"
    " AND (workspace = ?1 OR belongs(workspace, scope, area))"
)
# How often it came up, times its cost, halved after 30 days in which it did not come up. Following a lesson
# counts as coming up, or one that works would lose its place. Showing it counts for nothing.
# The costliest mistake is one that the user has to correct, and the cheapest one that a guard stops.
_WEIGHT = f"""(max(recurrence, 1) + coalesce(followed, 0))
    * CASE WHEN rung IN ('pause', 'block') THEN 0.5 WHEN standing THEN 4.0
        WHEN type = 'COR' OR instr(extra, '"{USER_FEEDBACK}"') THEN 3.0
        WHEN type = 'ERR' THEN 2.0 ELSE 1.0 END
    / (1 + (NOT standing) * max(?2 - max(coalesce(latest, 0),
        (coalesce(julianday(last_seen), 0) - julianday('1970-01-01')) * 86400), 0) / (30 * 86400.0))"""


def add_showing(
    store: Store, lesson: int, session: str, at: float, characters: int, after: "int | None", in_context: bool
) -> None:
    """Record a showing that came after event number `after`; None is the last event stored."""
    after = events.newest(store) if after is None else after
    store.execute(
        "INSERT INTO showings SELECT num, ?, ?, ?, ?, ?, ? FROM lessons WHERE num = ?",
        (store.workspace.key, session, at, after, characters, in_context, lesson),
    )
    # One that was spooled, or that only the transcript knows, arrives after attempts that it preceded.
    store.execute(
        "UPDATE attempts SET shown = 1 WHERE session = ? AND lesson = ? AND at > ?", (session, lesson, at)
    )


def uids_in_context(store: Store, session: str) -> set[str]:
    sql = "SELECT uid FROM showings JOIN lessons ON num = lesson WHERE session = ? AND in_context"
    return set(store.column(sql, (session,)))


def leave_context(store: Store, session: str) -> None:
    """Let every lesson be shown again, as after compaction. The record keeps the earlier showings."""
    store.execute("UPDATE showings SET in_context = 0 WHERE session = ? AND in_context", (session,))


def was_shown(store: Store, lesson: int, session: str) -> bool:
    return bool(store.row("SELECT 1 FROM showings WHERE session = ? AND lesson = ?", (session, lesson)))


def was_shown_before(store: Store, lesson: int, event: Event) -> bool:
    sql = "SELECT 1 FROM showings WHERE session = ? AND lesson = ? AND (at, after_event) < (?, ?)"
    return bool(store.row(sql, (event.session, lesson, event.at, event.num)))


def add_attempt(store: Store, lesson: int, event: Event, repeated: bool, shown: bool) -> bool:
    """Record an attempt. Return False if this event was already one."""
    row = (lesson, event.num, store.workspace.key, event.session, event.at, repeated, shown, bool(event.tool))
    return store.execute(f"INSERT OR IGNORE INTO attempts VALUES ({marks(row)}, 0, NULL)", row).rowcount == 1


def has_attempt(store: Store, lesson: int, session: str) -> bool:
    return bool(store.row("SELECT 1 FROM attempts WHERE session = ? AND lesson = ?", (session, lesson)))


def is_retry(store: Store, lesson: int, event: Event, shown: bool) -> bool:
    """Whether the session made this repeat in the last half hour, and has not got it right since."""
    sql = (
        "SELECT 1 FROM attempts WHERE session = ? AND lesson = ? AND repeated AND NOT mended AND shown = ?"
        " AND at > ?"
    )
    return bool(store.row(sql, (event.session, lesson, shown, event.at - RETRY_SECONDS)))


def mark_fixed(store: Store, lesson: int, session: str) -> None:
    sql = "UPDATE attempts SET mended = 1 WHERE session = ? AND lesson = ? AND repeated AND NOT mended"
    store.execute(sql, (session, lesson))


def awaiting_retry(store: Store, session: str) -> dict[int, Event]:
    """By lesson, the session's call that repeated its mistake and has not been tried again."""
    sql = (
        "SELECT lesson, event FROM attempts"
        " WHERE session = ? AND repeated AND command AND fixed_at_once IS NULL"
    )
    return {row[0]: call for row in store.rows(sql, (session,)) if (call := events.get(store, row[1]))}


def add_retry(store: Store, lesson: int, failure: Event, fixed: bool, credited: bool) -> None:
    """Record how the next try after a repeat went, and whether the lesson gets the credit."""
    sql = "UPDATE attempts SET mended = max(mended, ?), fixed_at_once = ? WHERE lesson = ? AND event = ?"
    store.execute(sql, (fixed, credited, lesson, failure.num))


def fixed_at_once(store: Store, lesson: int, since: float) -> int:
    sql = "SELECT count(*) FROM attempts WHERE lesson = ? AND at >= ? AND fixed_at_once"
    return int(store.value(sql, (lesson, since)))


def add_success(store: Store, lesson: int, call: Event) -> None:
    store.execute("INSERT OR REPLACE INTO successes VALUES (?, ?, ?)", (lesson, call.session, call.at))


def sessions_that_worked(store: Store, lesson: int) -> int:
    """In how many sessions the lesson's failing command has worked since the lesson last came up."""
    sql = (
        "SELECT count(*) FROM successes WHERE lesson = ?1"
        " AND at >= (SELECT coalesce(max(at), 0) FROM occurrences WHERE lesson = ?1)"
    )
    return int(store.value(sql, (lesson,)))


def tally(store: Store, lesson: int, since: float) -> tuple[int, int, int, int, int]:
    """Showings; then attempts: followed unshown, followed shown, repeated unshown, repeated shown."""
    sql = "SELECT 2 * repeated + shown, count(*) FROM attempts WHERE lesson = ? AND at >= ? GROUP BY 1"
    counts = dict(store.tuples(sql, (lesson, since)))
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


def first_met(store: Store, lesson: int) -> "float | None":
    """The time of a lesson's earliest evidence."""
    at: Optional[float] = store.value("SELECT min(at) FROM occurrences WHERE lesson = ?", (lesson,))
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


def working(store: Store, limit: int) -> list[Lesson]:
    """Lessons that, once shown, were followed or fixed their error at once, more often than not."""
    rest = f"{_RANKED} AND kept > broken ORDER BY kept DESC, latest DESC LIMIT ?"
    return lessons.select(store, rest, (limit,))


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
    return store.tuples(sql, (store.workspace.key,))


class Return(NamedTuple):
    """A mistake or a remark that came back: its first occurrence in each later session."""

    candidate: int  # 0 where only a lesson stands for it
    is_failure: bool
    session: str
    event: int
    at: float


def returns(store: Store, with_lessons: bool = True) -> list[Return]:
    """Everything that came back, oldest first. The dashboard and the backtest both count these.

    Candidates count before they are judged, or the weeks before a first review would look faultless.
    Without `with_lessons`, only they count.
    """
    rows = store.rows(
        "SELECT point, candidate, failure, session, event, at, min(at - (candidate > 0)) FROM ("
        " SELECT coalesce(lesson, -candidate) AS point, candidate, kind = 'failure_fix' AS failure, session,"
        "  event, at FROM candidate_evidence JOIN candidates ON num = candidate WHERE workspace = ?1"
        "  AND event AND status <> 'rejected' AND kind IN ('failure_fix', 'correction', 'preference')"
        " UNION ALL SELECT lesson, 0, command, session, event, at FROM attempts"
        "  WHERE workspace = ?1 AND repeated AND ?2"
        ") GROUP BY point, session ORDER BY 6, event",
        (store.workspace.key, with_lessons),
    )
    met: set[int] = set()
    found: dict[int, Return] = {}
    for point, candidate, is_failure, session, event, at, _ in rows:
        if point in met or not candidate:
            found.setdefault(event, Return(candidate, bool(is_failure), session, event, at))
        met.add(point)
    return list(found.values())


def followed_by(store: Store, event: Event) -> list[Lesson]:
    """The lessons that this call followed, having been shown them."""
    attempts = "SELECT lesson FROM attempts WHERE session = ? AND event = ? AND shown AND NOT repeated"
    return lessons.select(store, f"WHERE num IN ({attempts})", (event.session, event.num))


def weightiest(
    store: Store, belongs: Callable[[str, str, str], bool], now: float, limit: int
) -> tuple[dict[Lesson, float], int]:
    """The lessons in force that matter most, each with its weight, and how many more are in force.

    `belongs` judges another workspace's lesson by its workspace, scope and area.
    """
    store.connection.create_function("belongs", 3, belongs)
    values = (store.workspace.key, now, limit)
    rows = store.rows(
        f"SELECT num, {_WEIGHT} AS weight FROM lessons LEFT JOIN ("
        " SELECT lesson, total(NOT repeated) AS followed, max(at) AS latest FROM attempts GROUP BY lesson"
        f") ON lesson = num WHERE {_ADVICE} ORDER BY weight DESC, num DESC LIMIT ?3",
        values,
    )
    found = dict(zip(lessons.by_nums(store, [row[0] for row in rows]), (row[1] for row in rows)))
    if len(rows) < limit:
        return found, 0
    return found, store.value(f"SELECT count(*) FROM lessons WHERE {_ADVICE}", values[:1]) - limit


def possible_keywords(line: str) -> list[str]:
    """The words of a command line that may be keywords. They are found without parsing it."""
    return line[:_LONGEST_LINE].translate(_BREAKS).split()


def needing_keywords(store: Store, session: str, more: int) -> list[Lesson]:
    """The lessons whose keywords should be worked out now.

    The backlog of a large import would stall a hook. Of that, only the newest lessons, those shown in the
    session and `more` others are due.
    """
    sql = "SELECT lesson FROM stale_watches ORDER BY lesson DESC LIMIT ?"
    nums = store.column(sql, (_SHORT_BACKLOG + more + 1,))
    if len(nums) > _SHORT_BACKLOG + more:
        newest = lessons.newest(store) - _NEWEST
        sql = "SELECT lesson FROM showings JOIN stale_watches USING (lesson) WHERE session = ?"
        shown = store.column(sql, (session,))
        nums = list({*nums[:more], *shown, *(num for num in nums if num > newest)})
    return lessons.by_nums(store, nums)


def situation(store: Store, lesson: Lesson) -> str:
    """What `set_situation` stored, or "" if the lesson has changed since."""
    return store.value("SELECT forms FROM situations WHERE lesson = ?", (lesson.num,)) or ""


def set_situation(store: Store, lesson: Lesson, forms: str, keywords: Iterable[str]) -> None:
    store.execute("INSERT OR REPLACE INTO situations VALUES (?, ?)", (lesson.num, forms))
    store.execute("DELETE FROM watches WHERE lesson = ?", (lesson.num,))
    store.many("INSERT OR IGNORE INTO watches VALUES (?, ?)", [(word, lesson.num) for word in keywords])
    store.execute("DELETE FROM stale_watches WHERE lesson = ?", (lesson.num,))


def any_mined(store: Store) -> bool:
    return bool(store.row("SELECT 1 FROM lessons WHERE signature <> '' LIMIT 1"))


def keywords_among(store: Store, words: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for start in range(0, len(words), _AT_ONCE):
        some = words[start : start + _AT_ONCE]
        sql = (
            f"SELECT column1 FROM (VALUES {','.join(['(?)'] * len(some))})"
            " WHERE EXISTS (SELECT 1 FROM watches WHERE sign = column1)"
        )
        found.update(store.column(sql, some))
    return found


def with_keyword(store: Store, keyword: str, session: str, limit: int) -> list[Lesson]:
    """The newest lessons with this keyword, and those among the rest that the session was shown."""
    return lessons.select(
        store,
        "WHERE num IN (SELECT * FROM (SELECT lesson FROM watches WHERE sign = ? ORDER BY lesson DESC LIMIT ?)"
        " UNION SELECT lesson FROM showings CROSS JOIN watches USING (lesson)"
        " WHERE session = ? AND sign = ?)",
        (keyword, limit, session, keyword),
    )


def remark_of(store: Store, event_key: str) -> "tuple[str, int | None] | None":
    """If a turn was mined as a correction or preference: its point, and the lesson that this became."""
    rows = store.tuples(
        "SELECT summary, lesson FROM candidate_evidence JOIN candidates ON num = candidate"
        " WHERE event_key = ? AND kind IN ('correction', 'preference') ORDER BY lesson IS NULL LIMIT 1",
        (event_key,),
    )
    return rows[0] if rows else None
