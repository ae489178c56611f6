"""Which lessons mention each entity, and how hot it is.

Hotness gains 1 with each occurrence of a lesson that mentions the entity, and halves every 30 days.
"""

from __future__ import annotations

import math
from collections.abc import Container

from lessonbook import clock
from lessonbook.lesson import Lesson
from lessonbook.store.connection import Store

HALF_LIFE = 30 * clock.DAY
_NEVER = -1e9


def of_lesson(lesson: Lesson) -> dict[str, str]:
    """Map the ID of each entity of a lesson to its kind."""
    from lessonbook.text.entities import extract  # A hook that stores no lesson is spared its patterns.

    found = extract("\n".join((lesson.summary, lesson.details, f"`{lesson.command}` `{lesson.fix}`")))
    labels = [("pattern-key", lesson.pattern), ("area", lesson.area), *(("tag", tag) for tag in lesson.tags)]
    found.update({f"{kind}:{name.lower()}": kind for kind, name in labels if name})
    found.update({f"glob:{glob}": "glob" for glob in lesson.globs})
    return found


def link(store: Store, lesson: Lesson) -> None:
    """Make the stored mentions those of the lesson's present text."""
    found = of_lesson(lesson)
    unlink(store, lesson.num, keep=found)
    store.many("INSERT OR IGNORE INTO entities VALUES (?, ?, ?)", [(*item, _NEVER) for item in found.items()])
    store.many("INSERT OR IGNORE INTO mentions VALUES (?, ?)", [(entity, lesson.num) for entity in found])


def unlink(store: Store, num: int, keep: Container[str] = ()) -> None:
    """Drop a lesson's mentions, and the entities that nothing else mentions."""
    for entity in store.column("SELECT entity FROM mentions WHERE lesson = ?", (num,)):
        if entity not in keep:
            store.execute("DELETE FROM mentions WHERE entity = ? AND lesson = ?", (entity, num))
            if not store.value("SELECT 1 FROM mentions WHERE entity = ?", (entity,)):
                store.execute("DELETE FROM entities WHERE id = ?", (entity,))


def warm(store: Store, num: int, at: float, amount: float = 1.0) -> None:
    """Add to the hotness of each of a lesson's entities, as of the moment `at`."""
    gain = math.log2(amount) + at / HALF_LIFE
    sql = "SELECT id, heat FROM mentions JOIN entities ON id = entity WHERE lesson = ?"
    warmed = [
        (max(heat, gain) + math.log2(1 + 2 ** -min(abs(heat - gain), 100)), entity)
        for entity, heat in store.rows(sql, (num,))
    ]
    store.many("UPDATE entities SET heat = ? WHERE id = ?", warmed)


def set_hotness(store: Store, entity: str, score: float, at: float) -> None:
    store.execute("UPDATE entities SET heat = ? WHERE id = ?", (math.log2(score) + at / HALF_LIFE, entity))


def hottest(store: Store, limit: int, kind: str = "") -> list[tuple[str, float]]:
    """Entity IDs with their hotness today, hottest first."""
    where, parameters = ("WHERE kind = ?", (kind, limit)) if kind else ("", (limit,))
    rows = store.rows(f"SELECT id, heat FROM entities {where} ORDER BY heat DESC LIMIT ?", parameters)
    decay = clock.now() / HALF_LIFE
    return [(entity, 2 ** max(min(heat - decay, 100), -100)) for entity, heat in rows]


def of_kind(store: Store, kind: str, limit: int) -> list[str]:
    """The names of one kind's entities, hottest first."""
    sql = "SELECT substr(id, instr(id, ':') + 1) FROM entities WHERE kind = ? ORDER BY heat DESC LIMIT ?"
    return store.column(sql, (kind, limit))


def lessons_of(store: Store, entity: str, limit: int) -> list[int]:
    """The newest lessons that mention an entity."""
    sql = "SELECT lesson FROM mentions WHERE entity = ? ORDER BY lesson DESC LIMIT ?"
    return store.column(sql, (entity, limit))


def count_by_kind(store: Store) -> dict[str, int]:
    return dict(store.tuples("SELECT kind, count(*) FROM mentions JOIN entities ON id = entity GROUP BY 1"))
