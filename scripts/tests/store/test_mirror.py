"""The copy outside the working tree, a store that is lost, and the disk and clock around it."""

import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import lessonbook
from folders import git
from hook_calls import Session
from lessonbook import clock
from lessonbook.store import backups, database, mirror

SCRIPTS = Path(__file__).resolve().parents[2]
LESSON = "The marmot suite needs a warm cache"


@pytest.fixture
def guarded(cli, root):
    git(root, "init")
    cli("init")
    cli("guard", "add", "--command", "git push", "--reason", "Ask first", "--mode", "block", "--approve")
    return cli("log-learning", "-s", LESSON, "--format", "json").json["id"]


def execute(workspace, sql):
    with closing(sqlite3.connect(workspace.database, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


def summaries(cli):
    return sorted(each["summary"] for each in cli("export", "--format", "json").json)


def swap(workspace):
    with lessonbook.open(Path(workspace.root).with_name("other")) as book:
        book.log("Another project's lesson")
    shutil.copyfile(
        Path(workspace.root).with_name("other") / "learning/memory_tree/chunks.db", workspace.database
    )


LOSSES = {
    "git clean": lambda workspace: git(workspace.root, "clean", "-fdx"),
    "truncated": lambda workspace: os.truncate(workspace.database, 0),
    "rows deleted": lambda workspace: execute(workspace, "DELETE FROM lessons"),
    "swapped": swap,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_store_is_noticed_and_one_command_brings_it_back(cli, root, workspace, guarded, loss):
    LOSSES[loss](workspace)
    agent = Session(cli, "hermes", root)
    told = agent.say("Run the marmot suite")
    assert "restore" in told and LESSON in told and "restore" not in agent.say("No, always use pnpm here")
    assert "Ask first" in json.dumps(agent.ask_to_run("git push"))
    refused = cli("log-learning", "-s", "Something new")
    assert refused.code == 1 and "learnings restore" in refused.err
    assert cli("doctor").code == 1
    assert cli("restore").code == 0 and summaries(cli) == [LESSON] and cli("doctor").code == 0
    agent.end()
    assert "pnpm" in cli("review", "list").out and execute(workspace, "PRAGMA journal_mode") == [("wal",)]


def test_guards_hold_while_the_store_is_damaged(cli, root, workspace, guarded):
    Path(workspace.database).write_bytes(b"rubbish " * 1000)
    assert "Ask first" in json.dumps(Session(cli, "hermes", root).ask_to_run("git push"))


def test_a_session_is_told_once_that_the_configuration_is_broken(cli, root, home, guarded):
    (home / ".config/lessonbook/config.json").write_text("{oops")
    agent = Session(cli, "hermes", root)
    assert "config.json" in agent.say("hello") and agent.say("hello") == ""
    assert Session(cli, "hermes", home).say("hello") == ""


def test_init_restores_a_missing_store_unless_told_to_go_on_without_it(cli, root, guarded):
    shutil.rmtree(root / "learning")
    assert "restored" in cli("init").err and summaries(cli) == [LESSON]
    shutil.rmtree(root / "learning")
    assert "1 lesson stayed behind" in cli("init", "--adopt").err and summaries(cli) == []
    assert cli("restore", "latest").code == 0 and summaries(cli) == [LESSON]


def test_an_older_copy_of_the_store_is_brought_up_to_date(cli, workspace, guarded):
    older = Path(workspace.database).read_bytes()
    cli("log-learning", "-s", "Use pnpm here")
    Path(workspace.database).write_bytes(older)
    assert cli("doctor").code == 1
    assert "brought up to date" in cli("log-learning", "-s", "Quote every glob").err
    assert summaries(cli) == ["Quote every glob", LESSON, "Use pnpm here"]


def test_what_was_forgotten_stays_so_after_a_clean(cli, root, tmp_path, guarded):
    cli("export", "-o", tmp_path / "all.json", "--format", "json")
    cli("forget", guarded)
    git(root, "clean", "-fdx")
    cli("restore")
    assert cli("import", tmp_path / "all.json", "--format", "json").json["forgotten"] == 1


def test_the_api_copies_a_lesson_before_it_returns(cli, root):
    book = lessonbook.open(root)
    book.log(LESSON)
    shutil.rmtree(root / "learning")
    assert summaries(cli) == [LESSON]
    book.close()


def test_the_next_hook_copies_what_a_sandbox_could_not(cli, root, tmp_path, guarded, monkeypatch):
    (tmp_path / "closed").write_text("")
    with monkeypatch.context() as sandbox:
        sandbox.setenv("XDG_DATA_HOME", str(tmp_path / "closed"))
        assert cli("log-learning", "-s", "Use pnpm here").err == ""
        assert "no current copy" in cli("doctor").out
    Session(cli, "hermes", root).say("hello")
    git(root, "clean", "-fdx")
    assert summaries(cli) == [LESSON, "Use pnpm here"]


def test_a_large_store_is_not_copied_at_every_change(cli, workspace, guarded, monkeypatch):
    monkeypatch.setattr(mirror, "_LARGE_MEGABYTES", 0)
    monkeypatch.setattr(time, "time", lambda: os.path.getmtime(mirror.path(workspace)))
    cli("log-learning", "-s", "Use pnpm here")
    assert backups.count_lessons(mirror.path(workspace)) == 1
    monkeypatch.setattr(time, "time", lambda: os.path.getmtime(mirror.path(workspace)) + 60)
    cli("log-learning", "-s", "Quote every glob")
    assert backups.count_lessons(mirror.path(workspace)) == 3


def with_room(kilobytes, *arguments, stdin=""):
    """Run a command as if on a full disk: no file can grow past this size."""
    return subprocess.run(
        [sys.executable, "-B", SCRIPTS / "learnings.py", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024,) * 2),
        input=stdin,
        capture_output=True,
        text=True,
    )


def test_a_full_disk_stops_neither_reading_nor_guards(root, guarded):
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(root), "tool_name": "Bash"}
    payload = json.dumps({**call, "tool_input": {"command": "git push"}})
    assert "deny" in with_room(0, "hook", "claude-code", stdin=payload).stdout
    assert LESSON in with_room(0, "search", "marmot").stdout


def test_a_full_disk_still_reads_what_a_killed_writer_left_in_the_log(workspace, guarded):
    update = "UPDATE lessons SET details = 'from the log'"
    code = (
        f"import os, sqlite3; c = sqlite3.connect({workspace.database!r}); c.execute({update!r}); c.commit()"
    )
    subprocess.run([sys.executable, "-c", f"{code}; os._exit(0)"], check=True)
    assert "from the log" in with_room(0, "show", guarded).stdout


@pytest.mark.parametrize("command", ["promote", "demote", "undo"])
def test_a_change_that_the_store_cannot_record_is_taken_back(cli, root, guarded, command):
    (root / "AGENTS.md").write_text("# Rules\n")
    arguments = {"promote": [guarded, "--to", "AGENTS.md"], "demote": [guarded], "undo": []}
    if command != "promote":
        cli("promote", *arguments["promote"])
    before = (root / "AGENTS.md").read_text(), cli("undo", "--list").out
    done = with_room(33, command, *arguments[command])
    assert done.returncode == 1 and "disk is full" in done.stderr
    assert ((root / "AGENTS.md").read_text(), cli("undo", "--list").out) == before


def test_backups_keep_their_order_when_the_clock_goes_back(cli, workspace, set_time):
    for day in ["2099-01-01", "2099-01-02", "2099-01-03", "2099-01-04", "2099-01-05", "2026-03-01"]:
        set_time(day)
        cli("log-learning", "--separate", "-s", f"Lesson number {day.replace('-', 'x')}")
        cli("audit", "heavy", "--only", "backup")
    assert [each["lessons"] for each in cli("restore", "--list", "--format", "json").json] == [
        6,
        6,
        5,
        4,
        3,
        2,
    ]


@pytest.mark.parametrize("epoch", ["0", "315532800", "-1", "1772404200000"])
def test_an_implausible_fixed_time_is_ignored(monkeypatch, epoch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
    assert time.time() <= clock.now() <= time.time()


def test_a_journal_mode_that_the_user_set_is_kept(cli, workspace, guarded):
    execute(workspace, "PRAGMA journal_mode = DELETE")
    assert cli("log-learning", "-s", "Use pnpm here").code == cli("init").code == 0
    assert execute(workspace, "PRAGMA journal_mode") == [("delete",)]


def test_a_store_on_a_network_file_system_leaves_wal(cli, workspace, guarded, monkeypatch, tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text(f"disk / ext4 rw 0 0\nserver:/home {tmp_path.resolve()} nfs4 rw 0 0\n")
    monkeypatch.setattr(database.is_on_network, "__defaults__", (str(mounts),))
    assert not database.is_on_network("/etc/hosts") and "network file system" in cli("doctor").out
    for learning in ("learning", "new"):
        cli("init", "--learning-root", learning)
        with closing(sqlite3.connect(f"{learning}/memory_tree/chunks.db")) as connection:
            assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_too_old_a_sqlite_is_named(cli, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    assert "needs 3.24" in cli("log-learning", "-s", LESSON).err
    assert "needs 3.24" in cli("doctor").out


def test_too_old_a_python_is_named():
    code = "import sys; sys.version_info = (3, 8, 10); import lessonbook"
    done = subprocess.run([sys.executable, "-c", code], cwd=SCRIPTS, capture_output=True, text=True)
    assert done.returncode == 1 and "needs Python 3.9" in done.stderr
