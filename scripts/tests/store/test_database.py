import os
import random
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

from lessonbook.errors import StoreBusy
from lessonbook.store.database import open_store

SCRIPTS = Path(__file__).resolve().parents[2]

# One interpreter logs many lessons, each as a whole command that opens and closes the store.
WRITER = """
import sys
from lessonbook.cli.main import main
for number in range(int(sys.argv[2])):
    if main(["log-learning", "-s", f"lesson w{sys.argv[1]}x{number}"]):
        sys.exit(1)
"""
# Forks a writer, kills it at a random moment after its first write, and repeats.
KILLER = """
import os, random, sys, time
from lessonbook.cli.main import main
import lessonbook.cli.log
rng = random.Random(5)
for turn in range(100):
    ready, started = os.pipe()
    child = os.fork()
    if not child:
        for number in range(1000):
            main(["log-learning", "-s", f"lesson w{turn}x{number}"])
            os.write(started, b".")
        os._exit(1)
    os.close(started)
    os.read(ready, 1)
    time.sleep(rng.random() * 0.02)
    os.kill(child, 9)
    os.waitpid(child, 0)
    os.close(ready)
"""


def python(code, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(SCRIPTS)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code, *arguments], env=environment, text=True, **pipes)


def query(workspace, sql):
    with closing(sqlite3.connect(workspace.database)) as connection:
        return [row[0] for row in connection.execute(sql)]


def acknowledged(output):
    return [line.split()[-1] for line in output.splitlines() if "Logged:" in line]


def test_32_processes_on_a_fresh_store_keep_all_800_lessons(workspace):
    writers = [python(WRITER, str(number), "25") for number in range(32)]
    results = [writer.communicate() for writer in writers]
    assert [err for _, err in results if err] == []
    ids = [id for out, _ in results for id in acknowledged(out)]
    assert len(set(ids)) == 800
    assert sorted(query(workspace, "SELECT id FROM lessons")) == sorted(ids)
    assert "- LRN: 800" in Path(workspace.path("index.md")).read_text()


def test_100_kills_lose_no_acknowledged_write(workspace, cli):
    out, err = python(KILLER).communicate()
    assert err == ""
    assert len(acknowledged(out)) >= 100
    stored = query(workspace, "SELECT id FROM lessons")
    assert set(acknowledged(out)) <= set(stored)
    assert query(workspace, "PRAGMA integrity_check") == ["ok"]
    assert len(cli("search", "lesson", "--limit", "0", "--format", "json").json) == len(stored)
    assert cli("log-learning", "-s", "after the kills").code == 0
    assert f"- LRN: {len(stored) + 1}\n" in Path(workspace.path("index.md")).read_text()


def test_a_full_disk_refuses_the_write_and_keeps_the_rest(cli, workspace):
    cli("log-learning", "-s", "Warm the cache")
    words = " ".join(f"w{number}" for number in random.Random(1).sample(range(10**6), 12_000))
    done = subprocess.run(
        [sys.executable, SCRIPTS / "learnings.py", "log-learning", "-s", "Too large", "-d", words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "disk is full" in done.stderr, done.stdout) == (1, True, "")
    assert query(workspace, "SELECT summary FROM lessons") == ["Warm the cache"]


def test_a_newer_database_is_read_and_never_written(cli, workspace):
    cli("log-learning", "-s", "Warm the cache")
    query(workspace, "PRAGMA user_version = 99")
    before = Path(workspace.database).read_bytes()
    refused = cli("log-learning", "-s", "Another")
    assert (refused.code, "newer than" in refused.err) == (1, True)
    assert "Found 1" in cli("search", "cache").out
    assert Path(workspace.database).read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: b"not a database" * 100, lambda data: data[:5000]])
@pytest.mark.parametrize("command", [["search", "cache"], ["log-learning", "-s", "Another"], ["init"]])
def test_a_damaged_database_is_named_and_left_as_it_is(cli, workspace, damage, command):
    cli("log-learning", "-s", "Warm the cache")
    path = Path(workspace.database)
    path.write_bytes(damaged := damage(path.read_bytes()))
    result = cli(*command)
    assert (result.code, "is damaged" in result.err) == (1, True)
    assert path.read_bytes() == damaged


def test_another_programs_database_is_left_alone(cli, workspace):
    Path(workspace.database).parent.mkdir(parents=True)
    query(workspace, "CREATE TABLE recipes (name)")
    assert "another program's" in cli("log-learning", "-s", "Warm the cache").err
    assert query(workspace, "SELECT name FROM sqlite_master") == ["recipes"]


def test_a_read_only_store_is_read_and_refuses_a_write(cli, root):
    cli("log-learning", "-s", "Warm the cache")
    # Root ignores permissions unless it gives up that capability.
    plain = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if plain and subprocess.run(f"{' '.join(plain)} true", shell=True, capture_output=True).returncode:
        pytest.skip("running as root, and setpriv cannot drop its privileges")
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    try:
        found, refused = (
            subprocess.run(
                [*plain, sys.executable, SCRIPTS / "learnings.py", *arguments], capture_output=True
            )
            for arguments in (
                ["search", "cache"],
                ["edit", time.strftime("LRN-%Y%m%d-001"), "--recurrence", "2"],
            )
        )
    finally:
        subprocess.run(["chmod", "-R", "u+w", root], check=True)
    assert b"Found 1" in found.stdout
    assert (refused.returncode, b"read-only" in refused.stderr) == (1, True)


def test_a_reader_is_not_held_up_by_a_writer(cli, store):
    cli("log-learning", "-s", "Warm the cache")
    with store.transaction():
        assert "Found 1" in cli("search", "cache").out


@pytest.mark.parametrize(
    ("commits", "is_patient", "succeeds"), [(3, True, True), (0, True, False), (3, False, False)]
)
def test_a_command_waits_for_the_lock_as_long_as_others_commit(
    commits, is_patient, succeeds, workspace, monkeypatch
):
    monkeypatch.setattr("lessonbook.store.connection._PATIENT_MILLISECONDS", 0 if is_patient else 1)
    left = list(range(commits))
    with open_store(workspace, write=True, wait=0) as store, open_store(workspace, write=True) as rival:

        def win_the_race(statement):
            if statement == "BEGIN IMMEDIATE" and left:
                rival.execute("INSERT INTO meta VALUES (?, '')", (f"commit {left.pop()}",))
                rival.execute("COMMIT")
                if left:
                    rival.execute("BEGIN IMMEDIATE")

        rival.execute("BEGIN IMMEDIATE")
        store.connection.set_trace_callback(win_the_race)
        with nullcontext() if succeeds else pytest.raises(StoreBusy), store.transaction():
            assert not left
