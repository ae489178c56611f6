"""How far each transcript has been read."""

from __future__ import annotations

import json

from lessonbook.text.decode import clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.store.database import Store


def stamps(store: Store) -> dict[tuple[str, str], tuple[str, str]]:
    """Map each known (source, part) to its stamp when last read to the end, and its working folder."""
    rows = store.rows("SELECT source, part, stamp, cwd FROM transcript_cursors")
    return {(source, part): (stamp, cwd) for source, part, stamp, cwd in rows}


def position(store: Store, source: str, part: str) -> str:
    """Return where reading stopped, or "" for a transcript that was never read."""
    sql = "SELECT position FROM transcript_cursors WHERE source = ? AND part = ?"
    return str(store.value(sql, (clean(source), part)) or "")


def save(store: Store, source: str, part: str, *, cwd: str, stamp: str, position: str) -> None:
    """Move a cursor. Call it in the transaction that stores the events up to that position."""
    store.execute(
        "INSERT OR REPLACE INTO transcript_cursors (source, part, cwd, stamp, position) VALUES (?, ?, ?, ?, ?)",
        (clean(source), part, clean(cwd), stamp, position),
    )


def note_folder(store: Store, source: str, part: str, cwd: str) -> None:
    """Remember where a transcript that was not read belongs, so that it need not be opened again."""
    store.execute(
        "INSERT OR IGNORE INTO transcript_cursors (source, part, cwd, stamp, position) VALUES (?, ?, ?, '', '')",
        (clean(source), part, clean(cwd)),
    )


def erase(store: Store, text: str) -> None:
    """Drop the cursors that hold this text in a call or remark which they carry over."""
    if text:
        quoted = json.dumps(text)[1:-1]
        store.execute("DELETE FROM transcript_cursors WHERE instr(position, ?)", (quoted,))
