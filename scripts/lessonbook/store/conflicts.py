"""Pairs of lessons that seem to contradict each other."""

from __future__ import annotations

from lessonbook.lesson import Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store

_OPEN = """SELECT newer, older FROM conflicts
           JOIN lessons AS new ON new.num = newer JOIN lessons AS old ON old.num = older
           WHERE NOT dismissed AND new.superseded_by = '' AND old.superseded_by = ''
           AND 'wont_fix' NOT IN (new.status, old.status)"""


def add(store: Store, first: int, second: int) -> None:
    store.execute(
        "INSERT OR IGNORE INTO conflicts VALUES (?, ?, 0)", (max(first, second), min(first, second))
    )


def replace(store: Store, num: int, others: list[int]) -> None:
    """Make these the open conflicts of a lesson that was reworded."""
    store.execute("DELETE FROM conflicts WHERE ? IN (newer, older) AND NOT dismissed", (num,))
    for other in others:
        add(store, num, other)


def dismiss(store: Store, first: int, second: int) -> None:
    """Both hold, so stop naming the pair."""
    store.execute(
        "INSERT OR REPLACE INTO conflicts VALUES (?, ?, 1)", (max(first, second), min(first, second))
    )


def opposing(store: Store, lesson: Lesson) -> list[Lesson]:
    """The lessons in force that contradict this one."""
    rows = store.rows(f"{_OPEN} AND (newer = ?1 OR older = ?1)", (lesson.num,))
    return lessons.by_nums(store, [num for row in rows for num in row if num != lesson.num])


def unsettled(store: Store, limit: int) -> list[tuple[Lesson, Lesson]]:
    """The latest open pairs, as (newer, older)."""
    pairs = [
        lessons.by_nums(store, tuple(row))
        for row in store.rows(f"{_OPEN} ORDER BY newer DESC LIMIT ?", (limit,))
    ]
    return [(newer, older) for newer, older in pairs]
