"""Topic trees: an area is a root, a key's namespace a branch, and lessons are the leaves.

Each node keeps a summary of everything below it. A queued job rewrites it when a lesson changes.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lessonbook.lesson import Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store, marks
from lessonbook.text import tokens

_JOIN = " > "
_SAMPLE = 200
_QUOTED = 5
_KEYWORDS = 12
_UNDER = "(topic = ?1 OR (topic >= ?1 || ' > ' AND topic < ?1 || ' >!')) AND superseded_by = ''"


class Topic(NamedTuple):
    """A node: how many lessons lie under it, the terms that they share, and the chief ones as bullets."""

    id: str
    parent: str
    lessons: int
    terms: str
    summary: str

    @property
    def keywords(self) -> list[str]:
        return self.terms.split()


def members(store: Store, topic: str, limit: int) -> list[Lesson]:
    """The lessons under a node, the most recurrent and recent first."""
    order = "ORDER BY recurrence DESC, last_seen DESC, num DESC LIMIT ?2"
    return lessons.select(store, f"WHERE {_UNDER} {order}", (topic, limit))


def refresh(store: Store, topic: str) -> str:
    """Rewrite a node and its root from their lessons. Return the node's summary."""
    parent = topic.rpartition(_JOIN)[0] if topic.startswith("area:") else ""
    if parent:
        refresh(store, parent)
    sample = members(store, topic, _SAMPLE)
    if not sample:
        store.execute("DELETE FROM topics WHERE id = ?", (topic,))
        return ""
    shared = Counter(term for lesson in sample for term in dict.fromkeys(tokens.terms(lesson.advice)))
    keywords = " ".join(term for term, count in shared.most_common(_KEYWORDS) if count > 1)
    summary = "\n".join(f"- {lesson.advice[:200]}" for lesson in sample[:_QUOTED])
    total = store.value(f"SELECT count(*) FROM lessons WHERE {_UNDER}", (topic,))
    store.execute(
        "INSERT OR REPLACE INTO topics VALUES (?, ?, ?, ?, ?)", (topic, parent, total, keywords, summary)
    )
    return summary


def by_ids(store: Store, ids: Sequence[str]) -> dict[str, Topic]:
    rows = store.rows(f"SELECT * FROM topics WHERE id IN ({marks(ids)})", ids)
    return {row[0]: Topic(*row) for row in rows}


def overview(store: Store, limit: int) -> list[Topic]:
    """The largest roots, each followed by its largest branches."""
    sql = "SELECT * FROM topics WHERE parent = ? ORDER BY lessons DESC, id LIMIT ?"
    found: list[Topic] = []
    for root in store.rows(sql, ("", limit)):
        found += [Topic(*row) for row in (root, *store.rows(sql, (root[0], _QUOTED)))]
    return found[:limit]
