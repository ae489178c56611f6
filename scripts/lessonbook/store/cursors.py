"""How far each transcript has been read, by audits and by the callers of memory-pipeline.py."""

from __future__ import annotations

import os
from typing import NamedTuple

from lessonbook import clock
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean

Mark = tuple[str, str, bool]

_MARKS = "SELECT source, part, stamp, cwd, position != '' FROM transcript_cursors"


def marks(store: Store, source: str = "") -> dict[tuple[str, str], Mark]:
    """Map each known (source, part) to its last stamp, its working folder, and whether it was ever read."""
    rows = store.rows(f"{_MARKS} WHERE source = ?", (clean(source),)) if source else store.rows(_MARKS)
    return {(path, part): (stamp, cwd, bool(read)) for path, part, stamp, cwd, read in rows}


def position(store: Store, source: str, part: str) -> str:
    """Return where reading stopped, or "" for a transcript that was never read."""
    sql = "SELECT position FROM transcript_cursors WHERE source = ? AND part = ?"
    return str(store.value(sql, (clean(source), part)) or "")


def save(store: Store, source: str, part: str, *, cwd: str, stamp: str, position: str) -> None:
    """Move a cursor. Call it in the transaction that stores the events up to that position.

    With no position it only notes where a transcript belongs, so that it need not be opened again.
    """
    store.execute(
        "INSERT INTO transcript_cursors (source, part, cwd, stamp, position) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (source, part) DO UPDATE SET cwd = excluded.cwd, stamp = excluded.stamp,"
        " position = excluded.position WHERE excluded.position != '' OR position = ''",
        (clean(source), part, clean(cwd), stamp, position),
    )


def prune(store: Store) -> int:
    """Drop the cursors of transcripts that no longer exist, and return how many files that was."""
    paths = store.rows("SELECT DISTINCT source FROM transcript_cursors")
    gone = [(path,) for (path,) in paths if not os.path.exists(path)]
    with store.transaction():
        store.many("DELETE FROM transcript_cursors WHERE source = ?", gone)
    return len(gone)


class PipelineCursor(NamedTuple):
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


def of_pipeline(store: Store) -> list[PipelineCursor]:
    """Return this workspace's cursors, the one that was saved last at the end."""
    sql = "SELECT * FROM pipeline_cursors WHERE workspace = ? ORDER BY rowid"
    return [PipelineCursor(*row[1:]) for row in store.rows(sql, (store.workspace.key,))]


def save_for_pipeline(store: Store, cursor: PipelineCursor) -> None:
    row = (store.workspace.key, *(clean(value) if isinstance(value, str) else value for value in cursor))
    store.execute("INSERT OR REPLACE INTO pipeline_cursors VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def drop_for_pipeline(store: Store, session_file: str) -> None:
    sql = "DELETE FROM pipeline_cursors WHERE workspace = ? AND session_file = ?"
    store.execute(sql, (store.workspace.key, clean(session_file)))
