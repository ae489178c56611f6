"""In which sessions each mistake was made, and which candidates and lessons stand for it."""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook.events import Event
from lessonbook.store import events
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store, marks
from lessonbook.text.digest import digest


def add(store: Store, family: str, event: Event) -> bool:
    """Note a mistake, and return whether it is the first of its family in the session."""
    row = (family, store.workspace.key, event.session, event.num)
    return store.execute("INSERT OR IGNORE INTO sightings VALUES (?, ?, ?, ?)", row).rowcount == 1


def of_family(store: Store, family: str) -> list[Event]:
    """Return the first occurrence in each session, oldest first."""
    sql = (
        f"SELECT {events.COLUMNS} FROM events"
        " WHERE num IN (SELECT event FROM sightings WHERE family = ? AND workspace = ?) ORDER BY at, num"
    )
    return [events.from_row(row) for row in store.rows(sql, (family, store.workspace.key))]


def candidate_key(mistake_key: str) -> str:
    return digest("fix", mistake_key)


def known(store: Store, family: str, mistake_keys: Sequence[str]) -> dict[str, int | None]:
    """Return the key and the lesson of each candidate that has this family or one of these keys."""
    keys = [candidate_key(key) for key in mistake_keys]
    rows = store.rows(
        f"SELECT key, lesson, num FROM candidates WHERE workspace = ? AND key IN ({marks(keys)}) UNION"
        " SELECT key, lesson, num FROM candidate_families CROSS JOIN candidates ON num = candidate"
        " WHERE workspace = ? AND family = ? ORDER BY num",
        (store.workspace.key, *keys, store.workspace.key, family),
    )
    return {row[0]: row[1] for row in rows}


def link(store: Store, family: str, candidate: Candidate) -> None:
    store.execute("INSERT OR IGNORE INTO candidate_families VALUES (?, ?)", (family, candidate.num))


def add_fix(store: Store, candidate: Candidate, draft: Candidate, key: str) -> bool:
    """Give a waiting candidate its first fix, and the key that goes with it. The draft is redacted."""
    sql = (
        "UPDATE candidates SET key = ?, summary = ?, command = ?, error = ?, fix = ?,"
        " confidence = max(confidence, ?), lasting = max(lasting, ?)"
        " WHERE num = ? AND fix = '' AND status = 'pending'"
    )
    values = (draft.summary, draft.command, draft.error, draft.fix, draft.confidence, draft.lasting)
    return store.execute(sql, (key, *values, candidate.num)).rowcount == 1
