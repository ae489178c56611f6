"""Each format that was released opens whole.

formats/N.db.gz was written by the release of format N, and N.json is its export. Neither ever changes.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lessonbook.store.connection import FORMAT
from lessonbook.store.database import scratch_store

FORMATS = Path(__file__).parent / "formats"
SCHEMA = "SELECT name, sql FROM sqlite_master WHERE name NOT LIKE 'lesson_index_%' ORDER BY name"


@pytest.fixture(params=range(1, FORMAT + 1))
def version(request, workspace, set_time):
    set_time("2026-02-02")
    path = Path(workspace.database)
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.decompress((FORMATS / f"{request.param}.db.gz").read_bytes()))
    return request.param


def test_every_field_of_every_entry_is_kept(version, cli):
    expected = json.loads((FORMATS / f"{version}.json").read_text(encoding="utf-8"))
    exported = cli("export", "--format", "json").json
    assert len(exported) == len(expected) == 7
    assert [{key: row[key] for key in old} for row, old in zip(exported, expected)] == expected


def test_its_lessons_queues_and_guards_still_work(version, cli):
    def run(*arguments):
        return cli(*arguments, "--format", "json").json

    assert [hit["id"] for hit in run("search", "导出")] == ["LRN-20260201-001"]
    assert [hit["id"] for hit in run("recall", "squash these commits")] == ["LRN-20260201-003"]
    assert run("show", "ERR-20260201-001")["rung"] == "rule"
    assert len(run("review", "list")) == 3
    assert run("guard", "check", "--command", "git push --force")["decision"] == "block"
    assert run("log-learning", "-s", "Never squash commits before merging")["merged"]


def test_once_opened_it_has_the_schema_of_a_new_store(version, cli, workspace):
    """This fails when a released migration is edited. Add the next one instead."""
    assert cli("init").code == 0
    with closing(sqlite3.connect(workspace.database)) as old, scratch_store(workspace) as new:
        assert old.execute(SCHEMA).fetchall() == [tuple(row) for row in new.rows(SCHEMA)]


def test_a_guard_that_requires_a_step_is_kept(version, cli):
    assert ("make check" in cli("guard", "list").out) == (version >= 2)


def test_no_table_loses_a_row(version, cli, workspace):
    def counts():
        with closing(sqlite3.connect(workspace.database)) as connection:
            names = [
                name for name, sql in connection.execute(SCHEMA) if (sql or "").startswith("CREATE TABLE")
            ]
            return {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}

    with closing(sqlite3.connect(workspace.database)) as connection, connection:
        connection.execute("INSERT INTO guard_firings SELECT num, 'one', 'refused' FROM guards")
    before = counts()
    assert cli("init").code == 0
    assert [name for name, count in before.items() if counts()[name] < count] == []
