"""What memory-pipeline.py keeps beside the two queues: its cursors, and the state of its views."""

from __future__ import annotations

from typing import NamedTuple

from lessonbook import clock
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean


class Cursor(NamedTuple):
    """The last line of a session's file that the caller has dealt with."""

    session_file: str
    session_key: str = ""
    session_id: str = ""
    last_line: int = 0
    line_check: str = ""
    context_json: str = ""
    updated_at: float = 0.0

    def as_dict(self) -> dict[str, object]:
        """The cursor as cursor.json holds it."""
        return {
            "updated_at": clock.iso(self.updated_at),
            "session_key": self.session_key,
            "session_id": self.session_id,
            "session_file": self.session_file,
            "last_line": self.last_line,
            "last_context_json": self.context_json,
        }


_COLUMNS = ", ".join(Cursor._fields)


def cursors(store: Store) -> list[Cursor]:
    """Return this workspace's cursors, the one that was saved last at the end."""
    sql = f"SELECT {_COLUMNS} FROM pipeline_cursors WHERE workspace = ? ORDER BY rowid"
    return [Cursor(*row) for row in store.rows(sql, (store.workspace.key,))]


def save_cursor(store: Store, cursor: Cursor) -> None:
    values = [clean(value) if isinstance(value, str) else value for value in cursor]
    sql = f"INSERT OR REPLACE INTO pipeline_cursors ({_COLUMNS}, workspace) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    store.execute(sql, (*values, store.workspace.key))


def drop_cursor(store: Store, session_file: str) -> None:
    sql = "DELETE FROM pipeline_cursors WHERE workspace = ? AND session_file = ?"
    store.execute(sql, (store.workspace.key, clean(session_file)))


def revision(store: Store) -> int:
    """Return a number that changes whenever a candidate or a promotion does."""
    return int(store.value("SELECT revision FROM queue_revision"))


def is_another_workspaces(store: Store, candidate_id: str) -> bool:
    """Tell whether a workspace that shares this store already uses a candidate ID."""
    sql = "SELECT 1 FROM candidates WHERE id = ? AND workspace != ?"
    return bool(store.value(sql, (candidate_id, store.workspace.key)))


def backdate(store: Store, candidate: Candidate, updated_at: float) -> None:
    """Keep the time at which a candidate from an older file was last changed."""
    store.execute("UPDATE candidates SET updated_at = ? WHERE num = ?", (updated_at, candidate.num))
