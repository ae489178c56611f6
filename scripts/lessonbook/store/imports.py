"""The record of what was imported, and reading another store's database.

A legacy database is self-improving-compound's. Its tables are never changed, except by `forget`.
"""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.lesson import COLD, DOCUMENT, HOT, STATUSES, TYPES, Lesson, correct_answer
from lessonbook.store import entities, lessons
from lessonbook.store.connection import FORMAT, Store, has_table, uri
from lessonbook.text.decode import clean, decode
from lessonbook.text.redact import redact

SQLITE_HEADER = b"SQLite format 3\0"

_TIERS = {name: tier for tier, name in lessons.TIER_NAMES.items()} | {"dropped": COLD}

# The fields after Details, last first. Reading upwards keeps Details from imitating them.
_TRAILING = ("Promoted-To", "Storage", "Status", "Recurrence-Count", "Last-Seen", "First-Seen", "Area")
_HEADING = r"### ([A-Z]{3}-\d{8}-\w+) \(([^)]*)\)(?: \[Pattern-Key: (.*)\])?"


@dataclass
class Imported:
    """A row of `imports`; the schema explains the fields."""

    version: str
    entry: str
    uid: str
    fingerprint: str
    recurrence: int
    stage: int
    at: float


def exist(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM imports LIMIT 1"))


def by_version(store: Store, version: str) -> Imported | None:
    row = store.row("SELECT * FROM imports WHERE version = ?", (version,))
    return Imported(*row) if row else None


def of_entry(store: Store, entry: str) -> list[Imported]:
    """The latest versions of an entry, newest first."""
    rows = store.rows("SELECT * FROM imports WHERE entry = ? ORDER BY at DESC LIMIT 3", (entry,))
    return [Imported(*row) for row in rows]


def save(store: Store, record: Imported) -> None:
    store.execute("INSERT OR REPLACE INTO imports VALUES (?, ?, ?, ?, ?, ?, ?)", tuple(vars(record).values()))


def delete(store: Store, entry: str) -> None:
    store.execute("DELETE FROM imports WHERE entry = ?", (entry,))


def connect(path: str) -> sqlite3.Connection:
    """Open another store's database. The file is never written."""
    # Without a log there is no writer, and `immutable` then leaves no -wal or -shm file behind.
    mode = "mode=ro" if os.path.exists(f"{os.path.realpath(path)}-wal") else "immutable=1"
    return sqlite3.connect(uri(path, mode), uri=True)


def read_database(path: str) -> Iterator[Lesson]:
    """The entries of a database, ours or self-improving-compound's."""
    try:
        with closing(connect(path)) as connection:
            yield from _entries(connection)
    except (sqlite3.Error, IndexError, ValueError) as error:
        raise LessonbookError(f"the database cannot be read to its end ({error})") from error


def _entries(connection: sqlite3.Connection) -> Iterator[Lesson]:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version and has_table(connection, "lessons") and has_table(connection, "id_counters"):
        if version > FORMAT:
            raise LessonbookError(f"it has format {version}, newer than this Lessonbook's {FORMAT}; upgrade")
        connection.row_factory = sqlite3.Row
        yield from map(lessons.from_row, connection.execute("SELECT * FROM lessons ORDER BY num"))
    elif is_legacy(connection):
        yield from _legacy_entries(connection)
    else:
        raise LessonbookError("it is a database of neither Lessonbook nor self-improving-compound")


def is_legacy(connection: sqlite3.Connection) -> bool:
    return has_table(connection, "mem_tree_chunks")


def _legacy_entries(connection: sqlite3.Connection) -> Iterator[Lesson]:
    """Every row of the chunk table as a draft, oldest first, with the chunk id as its uid."""
    columns = {row[1] for row in connection.execute("PRAGMA table_info(mem_tree_chunks)")}
    lifecycle = "lifecycle_status" if "lifecycle_status" in columns else "'admitted'"
    for row in connection.execute(
        f"""SELECT id, source_kind || ':' || source_id, CAST(tags_json AS BLOB), CAST(content AS BLOB),
            created_at_ms, timestamp_ms, {lifecycle} FROM mem_tree_chunks ORDER BY created_at_ms, rowid"""
    ):
        lesson = _parse(decode(row[3] or b""), _tags(row[2]), row[1])
        lesson.uid, lesson.tier = str(row[0]), _TIERS.get(row[6], HOT)
        lesson.id = lesson.id or lesson.uid[:12]
        lesson.created_at, lesson.updated_at = _seconds(row[4]), _seconds(row[5])
        lesson.first_seen = lesson.first_seen or clock.day(lesson.created_at)
        lesson.last_seen = lesson.last_seen or clock.day(lesson.updated_at)
        yield lesson


def adopt_legacy(store: Store) -> None:
    """Copy the entries and their hotness into our tables."""
    repeated = []
    for draft in _legacy_entries(store.connection):
        if lessons.by_id(store, draft.id):
            draft.extra["Original-ID"] = draft.id
            repeated.append(draft)
        else:
            lessons.insert(store, draft)
    # A repeated ID goes last, so that its replacement cannot take an ID that another entry owns.
    for draft in repeated:
        lessons.insert(store, draft)
    if has_table(store.connection, "mem_tree_entity_hotness"):
        sql = "SELECT entity_id, score, last_seen_ms FROM mem_tree_entity_hotness WHERE score > 0"
        for entity, score, seen in store.rows(sql):
            entities.set_hotness(store, entity, score, _seconds(seen))


def _seconds(milliseconds: Any) -> float:
    return milliseconds / 1000 if isinstance(milliseconds, int) and 0 < milliseconds < 2**47 else clock.now()


def _tags(data: bytes | None) -> list[str]:
    try:
        tags = json.loads(data or b"[]")
    except (ValueError, RecursionError):
        return []
    return [tag for tag in tags if isinstance(tag, str)] if isinstance(tags, list) else []


def _parse(content: str, tags: list[str], source: str) -> Lesson:
    named = {name: value for name, _, value in (tag.partition(":") for tag in tags)}
    first, _, rest = content.rstrip("\n").partition("\n")
    heading = re.fullmatch(_HEADING, first)
    if "entry-id" not in named and not heading:
        return Lesson(DOCUMENT, _opening(content) or "(empty)", content, tags=tags, source=source)
    id = named.get("entry-id") or (heading[1] if heading else "")
    lines = (rest if heading else content).split("\n")
    # With tags present, no area tag means that a last "Area" line belongs to Details.
    fields = _take_trailing(lines, with_area="area" in named or "entry-id" not in named)
    body = "\n".join(lines[1:] if lines and lines[0].startswith("- **Type**:") else lines)
    summary, _, details = body.removeprefix("- **Summary**: ").partition("\n- **Details**: ")
    status = named.get("status") or fields.get("Status", "")
    recurrence = fields.get("Recurrence-Count", "")
    return Lesson(
        next((name for name in (*tags[:1], id[:3]) if name in TYPES), "LRN"),
        clean(summary).strip() or _opening(details) or id or "(empty)",
        details,
        correct=correct_answer(details),
        id=id,
        pattern=named.get("pattern-key") or (heading[3] if heading else "") or "",
        area=named.get("area") or fields.get("Area", ""),
        status=status if status in STATUSES else "pending",
        recurrence=int(recurrence) if re.fullmatch(r"[0-9]{1,9}", recurrence) else 1,
        first_seen=_day(fields.get("First-Seen", "")),
        last_seen=_day(fields.get("Last-Seen", "")),
        promoted_to=fields.get("Promoted-To", ""),
        extra={"Original-Status": status} if status and status not in STATUSES else None,
    )


def _opening(text: str) -> str:
    # Redacting first keeps the cut from leaving half a secret.
    return redact(clean(text)).strip().partition("\n")[0][:200]


def _take_trailing(lines: list[str], with_area: bool) -> dict[str, str]:
    fields: dict[str, str] = {}
    for name in _TRAILING if with_area else _TRAILING[:-1]:
        # An entry that was promoted twice has two Promoted-To lines.
        repeats = name == "Promoted-To"
        while lines and lines[-1].startswith(f"- **{name}**:") and (repeats or name not in fields):
            fields.setdefault(name, lines.pop().partition("**:")[2].strip())
    return fields


def _day(text: str) -> str:
    try:
        return clock.parse_day(text)
    except LessonbookError:
        return ""
