"""Removing a forgotten lesson's text from every byte of a database."""

from __future__ import annotations

import json
import sqlite3
from contextlib import closing

from lessonbook.errors import LessonbookError
from lessonbook.lesson import Lesson
from lessonbook.store import backups, connection, index, legacy, lessons, tombstones, topics
from lessonbook.store.connection import Store

PLACEHOLDER = "[forgotten]"

# Shorter text could be an ordinary word that other rows hold by chance.
_SHORTEST_BYTES = 12
# Other lessons are the user's own to forget, and the derived tables are rewritten from them.
_NOT_SCRUBBED = ("lessons", "lesson_terms", "lesson_index", "term_counts", "topics", "mem_tree_", "sqlite_")
# Blanking what another lesson's guard matches would switch that guard off without a word.
_KEPT_COLUMNS = {("guards", "pattern"), ("guards", "exceptions"), ("guards", "programs")}
_LEGACY_REFERENCES = {
    "mem_tree_chunks": "id", "mem_tree_score": "chunk_id", "mem_tree_entity_index": "node_id",
    "mem_tree_buffers": "chunk_id",
}  # fmt: skip


def texts_of(lesson: Lesson) -> list[str]:
    """The strings that must not survive, longest first so that each is removed whole."""
    texts = {lesson.advice, lesson.summary, lesson.details, lesson.correct, *lesson.wordings}
    texts |= {" ".join(text.split()) for text in texts}
    texts |= {json.dumps(text, ensure_ascii=escape)[1:-1] for text in texts for escape in (True, False)}
    return sorted((text for text in texts if len(text.encode()) >= _SHORTEST_BYTES), key=len, reverse=True)


def erase(store: Store, lesson: Lesson) -> None:
    """Delete a lesson and blank its text in other rows. `compact` then clears the freed bytes."""
    with store.transaction():
        _blank_evidence(store, lesson)
        lessons.delete(store, lesson)
        store.execute("UPDATE lessons SET superseded_by = '' WHERE superseded_by = ?", (lesson.id,))
        store.execute("DELETE FROM jobs WHERE instr(payload, ?)", (lesson.uid,))
        topics.refresh(store, lesson.topic)
        _scrub(store, texts_of(lesson))
        _erase_legacy(store, lesson)
        if store.has_fts:
            # FTS5 records a deletion by writing the terms again; only a merge drops them.
            store.execute("INSERT INTO lesson_index (lesson_index) VALUES ('optimize')")


def _blank_evidence(store: Store, lesson: Lesson) -> None:
    """A reworded lesson's first words stand in the turns that it was mined from."""
    store.execute(
        "UPDATE events SET text = ?, context = '' WHERE kind = 'turn' AND num IN"
        " (SELECT event FROM candidate_evidence JOIN candidates ON candidates.num = candidate"
        " WHERE lesson = ?)",
        (PLACEHOLDER, lesson.num),
    )


def apply_tombstones(store: Store) -> int:
    """Erase every lesson that is listed as forgotten and still here. Return how many there were."""
    present = [lesson for uid in tombstones.uids(store) if (lesson := lessons.by_uid(store, uid))]
    for lesson in present:
        erase(store, lesson)
    connection.set_meta(store, tombstones.APPLIED, str(tombstones.size(store)))
    return len(present)


def compact(store: Store) -> bool:
    """Rewrite the file and empty its log. Return False if a reader kept the old log alive."""
    store.execute("VACUUM")
    return not store.value("PRAGMA wal_checkpoint(TRUNCATE)")


def erase_from_backups(store: Store, lesson: Lesson) -> list[str]:
    """Erase the lesson from each backup of the database. Return what went wrong, if anything."""
    problems = []
    for path in backups.paths(store.workspace):
        try:
            with closing(Store(sqlite3.connect(path, isolation_level=None), store.workspace)) as copy:
                _erase_from_copy(copy, lesson)
        except (sqlite3.Error, LessonbookError) as error:
            problems.append(f"the backup {path} may still hold its text ({error}); delete that file")
    return problems


def _erase_from_copy(copy: Store, lesson: Lesson) -> None:
    copy.execute("PRAGMA foreign_keys = ON")
    with copy.transaction():
        if "lessons" not in _tables(copy):
            _erase_legacy(copy, lesson)
        else:
            index.attach(copy, connection.all_meta(copy), write=True)
            if older := lessons.by_uid(copy, lesson.uid):
                erase(copy, older)
            _scrub(copy, texts_of(lesson))
    compact(copy)


def _tables(store: Store) -> dict[str, str]:
    return {row[0]: row[1] for row in store.rows("SELECT name, sql FROM sqlite_master WHERE type = 'table'")}


def _scrub(store: Store, texts: list[str]) -> None:
    """Blank the texts wherever they were quoted: candidates, events, queued promotions, logs of changes."""
    for table in _tables(store):
        if not table.startswith(_NOT_SCRUBBED):
            _scrub_table(store, table, texts)


def _scrub_table(store: Store, table: str, texts: list[str]) -> None:
    for column in store.rows(f'PRAGMA table_info("{table}")'):
        if column["type"] == "TEXT" and (table, column["name"]) not in _KEPT_COLUMNS:
            name = f'"{column["name"]}"'
            sql = f'UPDATE OR REPLACE "{table}" SET {name} = replace({name}, ?, ?) WHERE instr({name}, ?)'
            store.many(sql, [(text, PLACEHOLDER, text) for text in texts])


def _erase_legacy(store: Store, lesson: Lesson) -> None:
    if not legacy.is_legacy(store.connection):
        return
    tables = _tables(store)
    if not store.value("SELECT 1 FROM mem_tree_chunks WHERE id = ?", (lesson.uid,)):
        return
    if {"mem_tree_buffers", "mem_tree_summaries"} <= tables.keys():
        # A tree's summaries repeat the text of its buffer rows, which may be cut or unredacted.
        for (text,) in store.rows("SELECT content FROM mem_tree_buffers WHERE chunk_id = ?", (lesson.uid,)):
            sql = "UPDATE mem_tree_summaries SET content = replace(content, ?, ?)"
            store.execute(sql, (text, PLACEHOLDER))
    for table, column in _LEGACY_REFERENCES.items():
        if table in tables:
            store.execute(f"DELETE FROM {table} WHERE {column} = ?", (lesson.uid,))
    if {"mem_tree_entity_hotness", "mem_tree_entity_index"} <= tables.keys():
        store.execute(
            "DELETE FROM mem_tree_entity_hotness WHERE entity_id = ?"
            " AND entity_id NOT IN (SELECT entity_id FROM mem_tree_entity_index)",
            (f"pattern-key:{lesson.pattern.lower()}",),
        )
    for table, sql in tables.items():
        if table.startswith("mem_tree_") and sql.upper().startswith("CREATE VIRTUAL"):
            _erase_from_legacy_index(store, table, lesson.uid)


def _erase_from_legacy_index(store: Store, table: str, uid: str) -> None:
    if not index.fts_is_available(store):
        raise LessonbookError(f"{table} holds the text too, and changing it needs a Python with FTS5")
    if table.endswith("_fts2"):
        store.execute(f'DELETE FROM "{table}" WHERE chunk_id = ?', (uid,))
    store.execute(f'INSERT INTO "{table}" ("{table}") VALUES (\'rebuild\')')
