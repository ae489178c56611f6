"""The tables of `share`; schema/001/share.sql explains them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from lessonbook.lesson import Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store


class Synced(NamedTuple):
    """A lesson as the last sync left it."""

    uid: str
    seen: str = ""
    recurrence: int = 0
    first_seen: str = ""
    last_seen: str = ""
    twin: str = ""
    forgotten: bool = False


class Count(NamedTuple):
    """What one machine says of how often a lesson came up. Of two statements, the greater is the later.

    brought   The count that the machine had before it first shared the lesson.
    imported  How much of that it took from a file, which others may have imported too.
    added     What it has counted since; negative if a person lowered the count.
    """

    uid: str
    machine: str
    serial: int
    brought: int
    imported: int
    added: int
    first_seen: str
    last_seen: str


class Dispute(NamedTuple):
    candidate: int
    lesson: int
    other: int | None
    changes: dict[str, str]


def lesson(store: Store, uid: str) -> Lesson:
    """A lesson that this transaction has already met. `lessons.find` would also match IDs and prefixes."""
    (found,) = lessons.select(store, "WHERE uid = ?", (uid,))
    return found


def synced(store: Store) -> dict[str, Synced]:
    return {row[0]: Synced(*row) for row in store.stream("SELECT * FROM shared_lessons")}


def save_synced(store: Store, state: Synced) -> None:
    store.execute("INSERT OR REPLACE INTO shared_lessons VALUES (?, ?, ?, ?, ?, ?, ?)", state)


def counts(store: Store) -> list[Count]:
    return [Count(*row) for row in store.stream("SELECT * FROM shared_counts")]


def save_counts(store: Store, changed: Iterable[Count]) -> None:
    store.many("INSERT OR REPLACE INTO shared_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", changed)


def versions(store: Store, lesson: Lesson) -> list[dict[str, Any]]:
    data = store.value("SELECT versions FROM shared_versions WHERE lesson = ?", (lesson.num,))
    return list(json.loads(data)) if data else []


def save_versions(store: Store, lesson: Lesson, held: list[dict[str, Any]]) -> None:
    store.execute("INSERT OR REPLACE INTO shared_versions VALUES (?, ?)", (lesson.num, _packed(held)))


def places(store: Store) -> list[tuple[str, str, str, str]]:
    """The uid, workspace, scope and area of every lesson, leaving out ingested text."""
    sql = "SELECT uid, workspace, scope, area FROM lessons WHERE type <> 'DOC' ORDER BY num"
    return store.tuples(sql)


def mined_text(store: Store, lesson: Lesson) -> str:
    """Everything from transcripts that stands behind a lesson: its candidates and their evidence."""
    rows = store.rows(
        "SELECT summary, details, command, error, fix, evidence_text, excerpt, context FROM candidates"
        " LEFT JOIN candidate_evidence ON candidate = num"
        " WHERE lesson = ? AND num NOT IN (SELECT candidate FROM shared_disputes)",
        (lesson.num,),
    )
    return "\n".join(dict.fromkeys(text for row in rows for text in row if text))


def add_dispute(store: Store, dispute: Dispute) -> None:
    row = (*dispute[:3], _packed(dispute.changes))
    store.execute("INSERT OR IGNORE INTO shared_disputes VALUES (?, ?, ?, ?)", row)


def dispute_of(store: Store, candidate: int) -> Dispute | None:
    return next(iter(_disputes(store, "candidate = ?", candidate)), None)


def disputes_over(store: Store, lesson: Lesson) -> list[Dispute]:
    return _disputes(store, "lesson = ?", lesson.num)


def _disputes(store: Store, where: str, value: int) -> list[Dispute]:
    rows = store.rows(f"SELECT * FROM shared_disputes WHERE {where}", (value,))
    return [Dispute(row[0], row[1], row[2], json.loads(row[3])) for row in rows]


def _packed(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()
