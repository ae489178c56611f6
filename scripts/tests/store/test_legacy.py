"""A self-improving-compound database, in each layout that its releases wrote."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from folders import git, holders
from lessonbook.store import backups, lessons
from lessonbook.store.database import open_store

TABLE = """CREATE TABLE mem_tree_chunks (id TEXT PRIMARY KEY, {} source_kind TEXT, source_id TEXT,
    timestamp_ms INTEGER, tags_json TEXT, content TEXT, created_at_ms INTEGER, lifecycle_status TEXT);"""
LAYOUTS = {
    "no index": TABLE.format(""),
    "more columns": TABLE.format("content_path TEXT, content_sha256 TEXT, embedding BLOB,"),
    "index with triggers": TABLE.format("")
    + """CREATE VIRTUAL TABLE mem_tree_chunks_fts USING fts5(content, content='mem_tree_chunks');
         CREATE TRIGGER added AFTER INSERT ON mem_tree_chunks BEGIN
           INSERT INTO mem_tree_chunks_fts (rowid, content) VALUES (new.rowid, new.content); END;""",
}


def block(id, summary, details, count):
    return (
        f"### {id} (2026-02-01) [Pattern-Key: ci:cache]\n- **Type**: {id[:3]}\n- **Summary**: {summary}\n"
        f"- **Details**: {details}\n- **First-Seen**: 2026-02-01\n- **Last-Seen**: 2026-02-20\n"
        f"- **Recurrence-Count**: {count}\n- **Status**: resolved\n- **Storage**: sqlite\n"
    )


def tags(id):
    return [id[:3], f"entry-id:{id}", "pattern-key:ci:cache", "status:resolved"]


IMITATION = "The log said\n- **Recurrence-Count**: 99\n- **Area**: none"
CHUNKS = [
    (tags("LRN-20260201-001"), block("LRN-20260201-001", "Key the cache\non the lockfile", IMITATION, 4)),
    (tags("LRN-20260201-001"), block("LRN-20260201-001", "Lost a race for its ID", "x", 1)),
    (tags("LRN-20260201-002"), block("LRN-20260201-002", "Forced twin", "x", 2)),
    (tags("LRN-20260201-003"), block("LRN-20260201-003", "Forced twin", "x", 1)),
    ([], block("COR-20260201-001", "用了表格", "What I got wrong: 用了表格\nCorrect answer: 用列表", 1)),
    (["notes"], "Outage notes\n\nThe relay dropped packets."),
]


def build(path, layout):
    """Return the open connection, whose last writes are still in the write-ahead log."""
    Path(path).parent.mkdir(parents=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript("PRAGMA journal_mode = WAL;" + LAYOUTS[layout])
    for number, (labels, content) in enumerate(CHUNKS):
        uid, at = hashlib.sha256(bytes([number])).hexdigest()[:32], 1_769_940_000_000 + number
        connection.execute(
            "INSERT INTO mem_tree_chunks (id, source_kind, source_id, timestamp_ms, tags_json, content,"
            " created_at_ms, lifecycle_status) VALUES (?, 'document', 'x', ?, ?, ?, ?, 'buffered')",
            (uid, at, json.dumps(labels), content, at),
        )
    return connection


def legacy_rows(connection):
    names = connection.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'mem_tree%'"
    )
    return {name: connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names.fetchall()}


def check_entries(store):
    found = {lesson.id: lesson for lesson in lessons.each(store)}
    first = found["LRN-20260201-001"]
    assert (first.summary, first.details, first.area) == ("Key the cache\non the lockfile", IMITATION, "")
    assert (first.status, first.tier, first.last_seen) == ("resolved", "warm", "2026-02-20")
    assert [found[f"LRN-20260201-00{n}"].recurrence for n in (1, 2, 3, 4)] == [4, 2, 1, 1]
    assert found["LRN-20260201-004"].extra == {"Original-ID": "LRN-20260201-001"}
    assert (found["COR-20260201-001"].correct, found["COR-20260201-001"].pattern) == ("用列表", "ci:cache")
    assert [lesson.details for lesson in found.values() if lesson.type == "DOC"] == [CHUNKS[-1][1]]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_opens_in_place_after_a_backup_with_its_tables_untouched(workspace, cli, layout):
    with closing(build(workspace.database, layout)) as original:
        before = legacy_rows(original)
        with open_store(workspace) as store:
            check_entries(store)
        assert cli("log-learning", "-s", "Something new").code == 0
        assert legacy_rows(original) == before
    backup, _ = backups.paths(workspace)
    with closing(sqlite3.connect(backup)) as copy:
        assert legacy_rows(copy) == before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_forgotten_lesson_leaves_the_old_tables_and_their_backup(workspace, cli, root, layout):
    build(workspace.database, layout).close()
    assert cli("log-learning", "-s", "Something new").code == 0
    backup, _ = backups.paths(workspace)
    assert {"chunks.db", Path(backup).name} <= set(holders(root.parent, "lockfile"))
    assert cli("forget", "LRN-20260201-001").code == 0
    assert holders(root.parent, "lockfile") == []
    with closing(sqlite3.connect(workspace.database)) as connection:
        assert len(legacy_rows(connection)["mem_tree_chunks"]) == len(CHUNKS) - 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_importing_it_gives_the_same_entries_and_leaves_it_as_it_was(tmp_path, cli, store, layout):
    path = tmp_path / "old #1" / "chunks.db"
    build(path, layout).close()
    before = path.read_bytes()
    assert [cli("import", path.parent, "--format", "json").json["imported"] for _ in range(2)] == [6, 0]
    check_entries(store)
    assert ([file.name for file in path.parent.iterdir()], path.read_bytes()) == (["chunks.db"], before)


@pytest.mark.parametrize(
    "steps", [[], ["add learning"], ["add learning", "commit -m Mine", "rm -r --cached ."]]
)
def test_it_is_the_users_own_although_it_is_not_private(workspace, cli, root, steps):
    build(workspace.database, next(iter(LAYOUTS))).close()
    for step in ("init", *steps):
        git(root, *step.split())
    assert cli("init", "--format", "json").json["database"] == workspace.database


def test_importing_reads_what_is_still_in_the_log(tmp_path, cli, store):
    with closing(build(tmp_path / "old" / "chunks.db", "no index")):
        cli("import", tmp_path / "old" / "chunks.db")
    check_entries(store)


def test_the_older_tools_exports_are_read(cli, root, store):
    content = block("ERR-20260201-001", "Disk filled", "x", 5).replace(
        "Storage**: sqlite", "Token-Count**: 9"
    )
    content += f"- **Chunk-ID**: {'ab' * 16}\n"
    (root / "a.md").write_text(f"# Memory (SQLite-backed export)\n\n{content}")
    (root / "a.json").write_text(json.dumps([{"id": "ERR-20260201-001", "content": content}], indent=2))
    assert cli("import", "a.md", "a.json", "--format", "json").json["merged"] == 1
    assert [(lesson.uid, lesson.recurrence, lesson.extra) for lesson in lessons.each(store)] == [
        ("ab" * 16, 5, {})
    ]
