"""Moving from hermes-curator-evolver: its databases, manifests, backups and commands."""

import hashlib
import json
import sqlite3
import time
from contextlib import closing

import pytest

from lessonbook import clock

STAMP = "20260101T000000000000Z"
NOT_FOUND = '{"output": "bash: python: command not found", "exit_code": 127}'


def database(path, **tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        for table, (names, *rows) in tables.items():
            connection.execute(f"CREATE TABLE {table} ({names})")
            connection.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(names.split(',')))})", rows
            )
    return path


@pytest.fixture
def plugin(shelf):
    def at(second):
        return clock.iso(time.time() - 600 + second)

    calls = [
        ("skill_view", 0, "deploy", '{"name": "deploy"}', '{"success": true, "content": "cut sh…'),
        ("terminal", 1, None, '{"command": "python build.py"}', NOT_FOUND),
        ("terminal", 0, None, '{"command": "python3 build.py"}', '{"output": "ok", "exit_code": 0}'),
        ("terminal", 1, None, '{"command": "make lint"}', "0 errors"),
        ("terminal", 1, None, '{"preview": "{…"}', '{"output": "a\\nfatal: no remote\\nb…'),
    ]
    folder = shelf.path.parent / "plugins" / "curator-evolver"
    database(
        folder / "data" / "evidence.sqlite",
        tool_events=[
            "id, created_at, session_id, tool_name, is_error, skill_name, args_json, result_preview",
            *((number, at(number), "s", *call) for number, call in enumerate(calls, 1)),
        ],
        turn_events=[
            "id, created_at, session_id, platform, user_preview, assistant_preview",
            (1, at(9), "s", "cli", "Publish the winter catalogue", "Done"),
        ],
    )
    return folder


@pytest.fixture
def queue(root):
    names = "id, candidate_type, title, rationale, confidence, evidence_refs_json, target_skill, status"
    rows = [
        ("a", "skill_update", "Workflow", "Warm the cache first", 0.65, '["s:1"]', "deploy", "pending", "1"),
        ("b", "memory", "Preference", "", 0.9, "[]", None, "rejected", "2"),
        ("c", "ignore", "Noise", "#12", 0.2, "[]", None, "pending", "3"),
    ]
    return database(root / "q.sqlite", review_candidates=[f"{names}, created_at", *rows])


def test_its_evidence_counts_for_the_skill_once(cli, skills, shelf, plugin):
    shelf.add("deploy")
    assert cli("import", plugin, "--dry-run", "--format", "json").json["events"] == 6
    assert cli("import", plugin, "--format", "json").json["events"] == 6
    assert cli("import", plugin / "data" / "evidence.sqlite", "--format", "json").json["events"] == 0
    (use,) = skills("report").json["summary"]["skills"]
    assert (use["loads"], use["calls"], use["errors"]) == (1, 4, 2)
    assert "python3 build.py" in cli("review", "list").out


def test_a_session_that_the_host_still_has_is_read_from_there(cli, shelf, plugin):
    state = database(
        shelf.path.parent / "state.db",
        sessions=["id, source, started_at", ("s", "cli", time.time())],
        messages=[
            "id, session_id, role, content, tool_calls, tool_call_id, timestamp",
            (1, "s", "user", "Publish the winter catalogue, all of it", None, None, time.time()),
        ],
    )
    assert cli("import", plugin, "--format", "json").json["events"] == 1
    assert cli("audit", "light", "--transcripts", state).out == "HEARTBEAT_OK\n"


@pytest.mark.parametrize("command", [("import",), ("review", "list", "--format", "markdown", "--queue-db")])
def test_its_queue_keeps_each_status_and_is_never_written(cli, queue, command):
    before = queue.read_bytes()
    assert [cli(*command, queue).code for _ in range(2)] == [0, 0] and queue.read_bytes() == before
    rows = cli("review", "list", "--status", "all", "--format", "json").json
    assert sorted((row["summary"], row["status"], row.get("evidence_text")) for row in rows) == [
        ("Preference", "rejected", None),
        ("Warm the cache first", "pending", "s:1"),
    ]


@pytest.fixture
def applied(shelf, plugin):
    """A skill that the plugin has edited, its old bytes, and the manifest."""
    file = shelf.add("deploy")
    old, backup = file.read_bytes(), plugin / "backups" / STAMP
    backup.mkdir(parents=True)
    (backup / "SKILL.md").write_bytes(old)
    file.write_bytes(old + b"Added.\n")
    (file.parent / "spill.md").write_bytes(b"rows")
    hashes = [hashlib.sha256(data).hexdigest() for data in (old, file.read_bytes(), b"rows")]
    fields = {"target_path": str(file), "backup_path": str(backup / "SKILL.md"), "original_sha256": hashes[0]}
    fields.update(new_sha256=hashes[1], support_files=[{"path": "spill.md", "sha256": hashes[2]}])
    (backup / "manifest.json").write_text(json.dumps(fields))
    return file, old, backup / "manifest.json"


def test_its_manifest_drills_rolls_back_and_can_be_undone(cli, skills, applied):
    file, old, manifest = applied
    assert (
        skills("restore-drill", "--manifest", manifest).json["status"] == "pass" and file.read_bytes() != old
    )
    assert skills("rollback", "--manifest", manifest).json["rolled_back"]
    assert file.read_bytes() == old and not (file.parent / "spill.md").exists()
    assert skills("rollback", "--manifest", manifest).code == 0
    assert cli("undo").code == 0 and file.read_bytes() == old + b"Added.\n"


def test_a_later_edit_needs_force_and_a_damaged_backup_is_refused(skills, applied):
    file, old, manifest = applied
    file.write_text("Mine.")
    assert skills("rollback", "--manifest", manifest).json["reason"] == "target-changed"
    assert skills("rollback", "--manifest", manifest, "--force").code == 0 and file.read_bytes() == old
    manifest.with_name("SKILL.md").write_text("damaged")
    assert skills("rollback", "--manifest", manifest, "--force").json["reason"] == "backup-not-found"


@pytest.mark.parametrize(("old", "new"), [("spill.md", "../other.md"), ("deploy/SKILL.md", "notes.txt")])
def test_a_manifest_reaches_no_file_outside_a_skill(skills, applied, old, new):
    manifest = applied[2]
    manifest.write_text(manifest.read_text().replace(old, new))
    assert skills("rollback", "--manifest", manifest, "--force").json["reason"] == "manifest-not-readable"


def test_its_backups_are_not_skills(skills, applied):
    assert [row["skill_name"] for row in skills("report").json["unused"]] == ["deploy"]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("skill candidates-list", "review list"),
        ("backfill-sessions", "audit light"),
        ("auto-run", "skill auto-run"),
    ],
)
def test_its_other_commands_name_ours(cli, theirs, ours):
    result = cli(*theirs.split())
    assert result.code == 2 and f"`learnings {ours}" in result.err
