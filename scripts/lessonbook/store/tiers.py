"""Moving many lessons between tiers at once, and the counts that `status` reports."""

from __future__ import annotations

from lessonbook.store import lessons
from lessonbook.store.connection import Store


def unseen_since(store: Store, tier: str, day: str) -> list[tuple[str, str]]:
    """The ID and last-seen date of each lesson of a tier that was last seen on `day` or earlier."""
    sql = "SELECT id, last_seen FROM lessons WHERE tier = ? AND last_seen <= ? ORDER BY last_seen, num"
    return [(row[0], row[1]) for row in store.rows(sql, (tier, day))]


def move(store: Store, tier: str, new_tier: str, day: str) -> None:
    """Move the lessons that `unseen_since` lists."""
    where = "WHERE tier = ? AND last_seen <= ?"
    with store.transaction():
        for type, count in store.rows(
            f"SELECT type, count(*) FROM lessons {where} GROUP BY type", (tier, day)
        ):
            lessons.tally(store, type, tier, -count)
            lessons.tally(store, type, new_tier, count)
        store.execute(f"UPDATE lessons SET tier = ? {where}", (new_tier, tier, day))


def census(store: Store) -> list[tuple[str, str, int, bool, int]]:
    """Groups of lessons as (area, tier, recurrence, has a pattern key, how many)."""
    sql = "SELECT area, tier, recurrence, pattern <> '', count(*) FROM lessons GROUP BY 1, 2, 3, 4"
    return [(row[0], row[1], row[2], bool(row[3]), row[4]) for row in store.rows(sql)]
