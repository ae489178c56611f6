"""Removing forgotten text from every byte of a database."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from lessonbook import state
from lessonbook.errors import LessonbookError, StoreDamaged, StoreReadOnly
from lessonbook.lesson import Lesson
from lessonbook.store import backups, connection, imports, index, lessons, tombstones, topics
from lessonbook.store.connection import Store

PLACEHOLDER = "[forgotten]"

# Shorter text could be an ordinary word that other rows hold by chance.
_SHORTEST_BYTES = 12
# Other lessons are the user's own to forget, and the derived tables are rewritten from them.
_NOT_SCRUBBED = ("lessons", "lesson_terms", "lesson_index", "term_counts", "topics", "mem_tree_", "sqlite_")
# Blanking what another lesson's guard matches would switch that guard off without a word.
_GUARD_TEXT = ("pattern", "exceptions", "programs", "requires", "instead")
_KEPT_COLUMNS = {("guards", name) for name in ("target", *_GUARD_TEXT)}
# Columns that identify a row or hold one of a few fixed words. A short string may match them by chance.
_NOT_TEXT = frozenset(
    "day event_key host id job key kind mode name rung session signal status uid workspace".split()  # noqa: SIM905
)
_LESSON_TEXT = (
    *("summary", "details", "correct", "command", "fix", "wordings"),
    *("pattern", "area", "tags", "when_words", "globs"),
    *("extra", "signature", "source", "origin"),
)
_LEGACY_REFERENCES = {
    "mem_tree_chunks": "id", "mem_tree_score": "chunk_id", "mem_tree_entity_index": "node_id",
    "mem_tree_buffers": "chunk_id",
}  # fmt: skip


class Erasure(NamedTuple):
    """All that is needed to erase a lesson, a candidate or a string, even once its rows are gone.

    name        The ID that the user gave; empty for a string.
    texts       Its own words, in each form that must not survive.
    evidence    The prompts, commands and errors that it was mined from, likewise.
    candidates  The keys of its candidates.
    """

    name: str
    texts: list[str]
    evidence: list[str]
    candidates: list[str]
    uid: str = ""
    pattern: str = ""

    @property
    def everything(self) -> list[str]:
        return sorted({*self.texts, *self.evidence}, key=len, reverse=True)


def of_lesson(store: Store, lesson: Lesson) -> Erasure:
    own = _forms((lesson.advice, lesson.summary, lesson.details, lesson.correct, *lesson.wordings))
    keys = store.column("SELECT key FROM candidates WHERE lesson = ?", (lesson.num,))
    repeats = store.column(
        "SELECT text FROM events WHERE num IN (SELECT event FROM attempts WHERE lesson = ?1 AND repeated)"
        " OR key IN (SELECT key FROM occurrences WHERE lesson = ?1)",
        (lesson.num,),
    )
    evidence = {lesson.command, lesson.fix, *repeats, *_mined_from(store, keys)}
    return Erasure(lesson.id, own, _unshared(store, evidence, lesson.num), keys, lesson.uid, lesson.pattern)


def of_candidate(store: Store, id: str, key: str) -> Erasure:
    return Erasure(id, [], _unshared(store, _mined_from(store, [key]), 0), [key])


def of_text(text: str) -> Erasure:
    return Erasure("", _forms((text, text.lower(), text.upper(), text.title()), shortest=1), [], [])


def _forms(given: Iterable[str], shortest: int = _SHORTEST_BYTES) -> list[str]:
    """Each text as it is, on one line and inside JSON; longest first, so that each is removed whole."""
    texts = {form for text in given for form in (text, " ".join(text.split()))} - {PLACEHOLDER}
    for _ in range(2):  # A lesson's checks are JSON inside JSON.
        texts |= {json.dumps(text, ensure_ascii=escape)[1:-1] for text in texts for escape in (True, False)}
    return sorted((text for text in texts if len(text.encode()) >= shortest), key=len, reverse=True)


def _mined_from(store: Store, keys: Iterable[str]) -> set[str]:
    sql = (
        "SELECT summary, details, command, error, fix, excerpt, events.text, events.output FROM candidates"
        " LEFT JOIN candidate_evidence ON candidate = candidates.num LEFT JOIN events ON events.num = event"
        " WHERE candidates.key = ? AND candidates.workspace = ?"
    )
    rows = (row for key in keys for row in store.rows(sql, (key, store.workspace.key)))
    return {text for row in rows for text in row if text}


def _unshared(store: Store, texts: set[str], num: int) -> list[str]:
    """The forms of those texts that no other lesson quotes. Blanking those would spoil its rule."""
    return _forms(text for text in texts if text and all(each.num == num for each in holding(store, text)))


def holding(store: Store, text: str) -> list[Lesson]:
    """The lessons and ingested texts that quote a text."""
    return lessons.select(store, f"WHERE {_quoting(_LESSON_TEXT)}", (text,))


def _quoting(columns: Iterable[str]) -> str:
    """The condition that one of the columns quotes the first parameter."""
    whole = " || x'0a' || ".join(f"ifnull(\"{name}\", '')" for name in columns)
    return f"instr(lower({whole}), lower(?1))"


def keeping(store: Store, texts: Iterable[str]) -> list[str]:
    """The IDs of the lessons and guards that quote one of the texts. `erase` leaves those as they are."""
    sql = (
        f"SELECT id FROM lessons WHERE {_quoting(_LESSON_TEXT)}"
        f" UNION SELECT printf('GRD-%03d', num) FROM guards WHERE {_quoting(_GUARD_TEXT)}"
    )
    return sorted({id for text in texts for id in store.column(sql, (text,))})


def is_in(path: str, texts: list[str]) -> bool:
    """Whether a database of any format quotes one of the texts. The file is never written."""
    try:
        with closing(imports.connect(path)) as database:
            for (table,) in database.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage"
            ):
                columns = database.execute(f'PRAGMA table_info("{table}")')
                names = [name for _, name, type, *_ in columns if type == "TEXT" and name not in _NOT_TEXT]
                sql = f'SELECT 1 FROM "{table}" WHERE {_quoting(names)} LIMIT 1'
                if names and any(database.execute(sql, (text,)).fetchall() for text in texts):
                    return True
    except sqlite3.Error:  # It is damaged or gone, and its bytes are all there is to go by.
        return any(text.encode().lower() in state.read_bytes(path).lower() for text in texts)
    return False


def erase(store: Store, what: Erasure) -> None:
    """Delete its rows and blank its text in all others. `compact` then clears the freed bytes."""
    with store.transaction():
        _blank_candidates(store, what.candidates)
        if what.uid and (lesson := lessons.by_uid(store, what.uid)):
            lessons.delete(store, lesson)
            store.execute("UPDATE lessons SET superseded_by = '' WHERE superseded_by = ?", (lesson.id,))
            store.execute("DELETE FROM jobs WHERE instr(payload, ?)", (lesson.uid,))
            topics.refresh(store, lesson.topic)
        _scrub(store, what.everything)
        for text in what.texts:  # A topic keeps a lesson's old words until its job has run.
            for stale in store.column("SELECT id FROM topics WHERE instr(lower(summary), lower(?))", (text,)):
                topics.refresh(store, stale)
        # A candidate's terms and signature are words of its text.
        touched = "instr(summary || details || command || error || fix, ?)"
        store.execute(
            f"DELETE FROM candidate_terms WHERE candidate IN (SELECT num FROM candidates WHERE {touched})",
            (PLACEHOLDER,),
        )
        _erase_legacy(store, what)
        if store.has_fts:
            # FTS5 records a deletion by writing the terms again; only a merge drops them.
            store.execute("INSERT INTO lesson_index (lesson_index) VALUES ('optimize')")


def _blank_candidates(store: Store, keys: list[str]) -> None:
    """Empty them and their events. The row stays as rejected, so that the same point is not mined again."""
    for key in keys:
        own = "(SELECT num FROM candidates WHERE key = ?2 AND workspace = ?3)"
        for sql in (
            "UPDATE events SET text = ?1, context = '', output = '', path = '' WHERE num IN"
            f" (SELECT event FROM candidate_evidence WHERE candidate IN {own})",
            f"UPDATE candidate_evidence SET excerpt = ?1, context = '' WHERE candidate IN {own}",
            "UPDATE candidates SET status = 'rejected', summary = ?1, details = '', command = '', error = '',"
            " fix = '', signature = '', evidence_text = '', note = '', search_terms = '[]'"
            f" WHERE num IN {own}",
        ):
            store.execute(sql, (PLACEHOLDER, key, store.workspace.key))


def apply_tombstones(store: Store) -> int:
    """Erase every lesson that is listed as forgotten and still here. Return how many there were."""
    present = [lesson for uid in tombstones.uids(store) if (lesson := lessons.by_uid(store, uid))]
    for lesson in present:
        erase(store, of_lesson(store, lesson))
    connection.set_meta(store, tombstones.APPLIED, str(tombstones.size(store)))
    return len(present)


def compact(store: Store) -> bool:
    """Rewrite the file and empty its log. Return False if a reader kept the old log alive."""
    store.execute("VACUUM")
    return not store.value("PRAGMA wal_checkpoint(TRUNCATE)")


def erase_from_backups(store: Store, what: Erasure) -> list[str]:
    """Erase it from each backup of the database. Return a warning for each one that never can be changed."""
    problems = []
    for path in backups.paths(store.workspace):
        try:
            with closing(Store(sqlite3.connect(path, isolation_level=None), store.workspace)) as copy:
                _erase_from_copy(copy, what)
        except (sqlite3.Error, StoreDamaged, StoreReadOnly) as error:
            problems.append(f"the backup {path} may still hold its text ({error}); delete that file")
    return problems


def _erase_from_copy(copy: Store, what: Erasure) -> None:
    copy.execute("PRAGMA foreign_keys = ON")
    with copy.transaction():
        if "lessons" not in _tables(copy):
            _erase_legacy(copy, what)
        else:
            index.attach(copy, connection.all_meta(copy), write=True)
            if what.uid and (older := lessons.by_uid(copy, what.uid)):
                erase(copy, of_lesson(copy, older))  # It may have had other words then.
            for text in () if what.name else what.texts:
                for older in holding(copy, text):  # It was edited since, or the text would have been refused.
                    lessons.delete(copy, older)
                columns = [row["name"] for row in copy.rows("PRAGMA table_info(guards)")]
                copy.execute(f"DELETE FROM guards WHERE {_quoting({*columns} & {*_GUARD_TEXT})}", (text,))
            erase(copy, what)
    compact(copy)


def _tables(store: Store) -> dict[str, str]:
    return dict(store.tuples("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))


def _scrub(store: Store, texts: list[str]) -> None:
    """Blank the texts wherever they were quoted: candidates, events, queued promotions, logs of changes."""
    store.connection.create_function("blanked", 2, _blanked)
    for table in _tables(store):
        for column in () if table.startswith(_NOT_SCRUBBED) else store.rows(f'PRAGMA table_info("{table}")'):
            is_kept = column["name"] in _NOT_TEXT or (table, column["name"]) in _KEPT_COLUMNS
            if column["type"] == "TEXT" and not is_kept:
                name = f'"{column["name"]}"'
                sql = f'UPDATE OR REPLACE "{table}" SET {name} = blanked({name}, ?1)'
                store.many(f"{sql} WHERE instr(lower({name}), lower(?1))", [(text,) for text in texts])


def _blanked(value: str, text: str) -> str:
    return re.sub(re.escape(text), PLACEHOLDER, value, flags=re.IGNORECASE)


def _erase_legacy(store: Store, what: Erasure) -> None:
    tables, entry = _tables(store), "SELECT 1 FROM mem_tree_chunks WHERE id = ?"
    if not (imports.is_legacy(store.connection) and store.value(entry, (what.uid,))):
        return
    if {"mem_tree_buffers", "mem_tree_summaries"} <= tables.keys():
        # A tree's summaries repeat the text of its buffer rows, which may be cut or unredacted.
        for (text,) in store.rows("SELECT content FROM mem_tree_buffers WHERE chunk_id = ?", (what.uid,)):
            sql = "UPDATE mem_tree_summaries SET content = replace(content, ?, ?)"
            store.execute(sql, (text, PLACEHOLDER))
    for table, column in _LEGACY_REFERENCES.items():
        if table in tables:
            store.execute(f"DELETE FROM {table} WHERE {column} = ?", (what.uid,))
    if {"mem_tree_entity_hotness", "mem_tree_entity_index"} <= tables.keys():
        store.execute(
            "DELETE FROM mem_tree_entity_hotness WHERE entity_id = ?"
            " AND entity_id NOT IN (SELECT entity_id FROM mem_tree_entity_index)",
            (f"pattern-key:{what.pattern.lower()}",),
        )
    for table, sql in tables.items():
        if table.startswith("mem_tree_") and sql.upper().startswith("CREATE VIRTUAL"):
            _erase_from_legacy_index(store, table, what.uid)


def _erase_from_legacy_index(store: Store, table: str, uid: str) -> None:
    if not index.fts_is_available(store):
        raise LessonbookError(f"{table} holds the text too, and changing it needs a Python with FTS5")
    if table.endswith("_fts2"):
        store.execute(f'DELETE FROM "{table}" WHERE chunk_id = ?', (uid,))
    store.execute(f'INSERT INTO "{table}" ("{table}") VALUES (\'rebuild\')')
