"""Finding the few lessons that an event may bear on, at a cost that does not grow with the store.

A lesson's keywords are words of which a command line must hold one to follow or repeat it. The table
`watches` has them in its column `sign`, and `stale_watches` lists the lessons whose text has changed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lessonbook.lesson import Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store

_SHORT_BACKLOG = 100
_NEWEST = 4
_AT_ONCE = 50  # Each length is a statement to prepare, so there should be few and short ones.
_LONGEST_LINE = 2000
_BREAKS = {ord(char): " " for char in ";&|()=\"'`/\\"}


def words_of(line: str) -> list[str]:
    """The words of a command line that may be keywords. They are found without parsing it."""
    return line[:_LONGEST_LINE].translate(_BREAKS).split()


def stale(store: Store, session: str, more: int) -> list[Lesson]:
    """The lessons whose keywords should be worked out now.

    The backlog of a large import would stall a hook. Of that, only the newest lessons, those shown in the
    session and `more` others are due.
    """
    sql = "SELECT lesson FROM stale_watches ORDER BY lesson DESC LIMIT ?"
    nums = [row[0] for row in store.rows(sql, (_SHORT_BACKLOG + more + 1,))]
    if len(nums) > _SHORT_BACKLOG + more:
        newest = store.value("SELECT max(num) FROM lessons") - _NEWEST
        sql = "SELECT lesson FROM showings JOIN stale_watches USING (lesson) WHERE session = ?"
        shown = [row[0] for row in store.rows(sql, (session,))]
        nums = list({*nums[:more], *shown, *(num for num in nums if num > newest)})
    return lessons.by_nums(store, nums)


def put(store: Store, lesson: Lesson, keywords: Iterable[str]) -> None:
    store.execute("DELETE FROM watches WHERE lesson = ?", (lesson.num,))
    store.many("INSERT OR IGNORE INTO watches VALUES (?, ?)", [(word, lesson.num) for word in keywords])
    store.execute("DELETE FROM stale_watches WHERE lesson = ?", (lesson.num,))


def any_keyword(store: Store) -> bool:
    return bool(store.row("SELECT 1 FROM watches LIMIT 1"))


def any_lesson(store: Store) -> bool:
    return bool(store.row("SELECT 1 FROM lessons LIMIT 1"))


def any_mined(store: Store) -> bool:
    return bool(store.row("SELECT 1 FROM lessons WHERE signature <> '' LIMIT 1"))


def known_among(store: Store, words: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for start in range(0, len(words), _AT_ONCE):
        some = words[start : start + _AT_ONCE]
        sql = (
            f"SELECT column1 FROM (VALUES {','.join(['(?)'] * len(some))})"
            " WHERE EXISTS (SELECT 1 FROM watches WHERE sign = column1)"
        )
        found.update(row[0] for row in store.rows(sql, some))
    return found


def lessons_with(store: Store, keyword: str, session: str, limit: int) -> list[Lesson]:
    """The newest lessons with this keyword, and those among the rest that the session was shown."""
    return lessons.select(
        store,
        "WHERE num IN (SELECT * FROM (SELECT lesson FROM watches WHERE sign = ? ORDER BY lesson DESC LIMIT ?)"
        " UNION SELECT lesson FROM showings CROSS JOIN watches USING (lesson)"
        " WHERE session = ? AND sign = ?)",
        (keyword, limit, session, keyword),
    )


def remark(store: Store, event_key: str) -> tuple[str, int | None] | None:
    """If a turn was mined as a correction or preference: its point, and the lesson that this became."""
    row = store.row(
        "SELECT summary, lesson FROM candidate_evidence JOIN candidates ON num = candidate"
        " WHERE event_key = ? AND kind IN ('correction', 'preference') ORDER BY lesson IS NULL",
        (event_key,),
    )
    return (row[0], row[1]) if row else None
