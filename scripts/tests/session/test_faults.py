"""Hooks never hurt, and what goes wrong is on record."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from folders import snapshot
from hook_calls import HOSTS, Session
from lessonbook import paths
from lessonbook.files import hook_log, spool
from lessonbook.session import hook, spooled
from lessonbook.store import events
from lessonbook.store.database import open_store

CORRECTION = "No, that's wrong. Always use pnpm here, not npm."
MIGRATE = "Add a migration for the invoices table"


def prompt(root, text=MIGRATE):
    return {"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": str(root), "prompt": text}


@pytest.fixture
def lock(project):
    connection = sqlite3.connect(project.database, isolation_level=None)
    yield connection
    connection.close()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xff\x00\xfe not JSON", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "not a JSON object"),
        (b"{}", "names no event"),
        (b'{"hook_event_name": "Teleport", "hook": "Teleport"}', "'Teleport' is unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_an_empty_reply_and_is_logged(data, cause, cli, faults):
    for host in HOSTS:
        result = cli("hook", host, stdin=data)
        assert (result.code, result.json, result.err) == (0, {}, "")
    assert [cause in fault for fault in faults()] == [True] * len(HOSTS)


@pytest.mark.parametrize("host", HOSTS)
def test_no_field_of_a_wrong_type_is_a_bug(host, cli, project, faults):
    chance = random.Random(host)
    odd = [None, 7, True, [], [1], {}, {"a": 1}, "", "\ud800\0"]
    lines = (Path(__file__).with_name("captured") / f"{host}.jsonl").read_text().splitlines()
    for line in chance.choices(lines, k=40):
        data = json.loads(line.replace("/home/user/project", project.root))
        for holder in (data, *(value for value in data.values() if isinstance(value, dict) and value)):
            holder[chance.choice(list(holder))] = chance.choice(odd)
        result = cli("hook", host, "--root", project.root, stdin=json.dumps(data))
        assert result.code == 0 and isinstance(result.json, dict)
    assert [fault for fault in faults() if "Error" in fault] == []


@pytest.mark.parametrize("arguments", [(), ("cursor",), ("--odd", "codex", "--root")])
def test_wrong_arguments_never_read_as_a_refusal(arguments, cli, project, root):
    result = cli("hook", *arguments, stdin=json.dumps(prompt(root)))
    assert (result.code, result.json) == (0, {})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_payload_in_another_encoding_is_understood(encoding, cli, learn, root):
    id = learn("Create the migration with alembic", when=["migration"])
    assert id in cli("hook", "codex", stdin=(json.dumps(prompt(root)) + "\r\n").encode(encoding)).out


def test_a_huge_prompt_is_answered_and_stored_short(cli, learn, root, query, faults):
    id = learn("Create the migration with alembic", when=["migration"])
    assert id in cli("hook", "codex", stdin=json.dumps(prompt(root, f"{MIGRATE} " + "x" * 50 * 2**20))).out
    assert query("SELECT length(text) < 10000 FROM events") == [(1,)]
    assert "50 MB" in faults()[0]


@pytest.mark.parametrize("sent", [b"", b'{"hook_event_name": {"a": 1}', b'{"a": 1}\n'])
def test_reading_ends_though_the_host_never_closes_the_pipe(sent, monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, sent)
    # A complete object must not wait for the time to run out.
    monkeypatch.setattr(hook, "SECONDS", 10_000 if sent.endswith(b"\n") else 0.02)
    with open(reading) as stream, open(writing, "wb"):
        monkeypatch.setattr(sys, "stdin", stream)
        assert hook.read_payload() == sent


@pytest.mark.parametrize("has_store", [False, True])
def test_nothing_is_created_for_a_project_that_was_not_set_up(has_store, cli, workspace, root, tmp_path):
    if has_store:
        open_store(workspace, write=True).close()
    before = snapshot(tmp_path)
    for host in ("claude-code", "gemini-cli", "hermes", "openclaw"):
        agent = Session(cli, host, root)
        assert agent.start() + agent.say(CORRECTION) + agent.run("make", "error: no rule", 2) == ""
        assert agent.ask_to_run("ls") == agent.finish(last_assistant_message="Done") == {}
        agent.end()
        assert cli("hook", host, stdin="not JSON").json == {}
    assert snapshot(tmp_path) == before


def test_a_deleted_store_is_reported_and_not_made_again(session, root, faults):
    shutil.rmtree(root / "learning")
    agent = session()
    assert "restore" in agent.say(CORRECTION) and agent.say("Carry on") == ""
    assert list(root.iterdir()) == [] and "is missing" in faults()[0]


def test_a_locked_store_still_recalls_and_loses_nothing(session, learn, lock, project, cli, query, faults):
    id = learn("Create the migration with alembic", when=["migration"])
    agent = session()
    lock.execute("BEGIN IMMEDIATE")
    assert id in agent.say(MIGRATE)
    assert agent.say(MIGRATE) == ""
    agent.run("python3 build.py", "error: --target is required", 2)
    assert "still writing" in faults()[0] and hook_log.waiting(project) == 4
    lock.execute("ROLLBACK")
    agent.run("python3 build.py --target dev")
    assert hook_log.waiting(project) == 0
    assert query("SELECT kind FROM candidates") == [("failure_fix",)]
    assert query("SELECT count(*) FROM events") == [(4,)]
    assert cli("show", id, "--format", "json").json["shown"] == 1


def test_a_damaged_store_is_left_alone_and_gets_its_events_once_mended(session, project, query, faults, home):
    database, secret = Path(project.database), "ghp_" + "a1B2" * 9
    sound = database.read_bytes()
    database.write_bytes(b"rubbish " * 1000)
    agent = session()
    assert "is damaged" in agent.start() and agent.say(f"{CORRECTION} My token is {secret}") == ""
    assert agent.run(f"deploy {secret}", f"bad token {secret}", 1) == ""
    assert agent.ask_to_run("ls") == agent.finish(last_assistant_message=secret) == {}
    agent.fire(secret)
    assert database.read_bytes() == b"rubbish " * 1000 and "damaged" in faults()[-1]
    assert not [path for path, data in snapshot(home).items() if data and secret.encode() in data]
    database.write_bytes(sound)
    agent.end()
    assert query("SELECT kind FROM candidates") == [("correction",)]


def test_a_spool_file_counts_once_and_a_bad_one_blocks_nothing(session, project, learn, lock, query, faults):
    learn("Create the migration with alembic", when=["migration"])
    lock.execute("BEGIN IMMEDIATE")
    session().say(MIGRATE)
    lock.execute("ROLLBACK")
    saved = {Path(path): Path(path).read_bytes() for path in spool.waiting(project)}
    saved[next(iter(saved)).with_name("0.json")] = b'{"events": [{"kind": '
    for _ in range(2):
        for path, data in saved.items():
            path.write_bytes(data)
        with open_store(project, write=True) as store:
            assert spooled.drain(store)
    assert query("SELECT count(*) FROM events") == query("SELECT count(*) FROM showings") == [(1,)]
    assert hook_log.waiting(project) == 0 and "dropped a spooled record" in faults()[0]


def test_lessons_are_shown_once_even_with_no_state_folder(session, learn, home, cli, root):
    id = learn("Create the migration with alembic", when=["migration"])
    (home / ".local/state").write_text("")
    assert id in session().say(MIGRATE)
    assert session().say(MIGRATE) == ""
    assert "XDG_STATE_HOME" in hook.probe_problem(
        cli("hook", "codex", stdin=json.dumps(hook.probe_payload("Stop", str(root)))).out
    )


def test_a_probe_changes_nothing_and_names_what_is_wrong(cli, project, root, home, tmp_path):
    def problem(host, folder):
        return hook.probe_problem(
            cli("hook", host, stdin=json.dumps(hook.probe_payload("Stop", str(folder)))).out
        )

    before = snapshot(tmp_path)
    assert [problem(host, root) for host in HOSTS] == [""] * len(HOSTS)
    assert snapshot(tmp_path) == before and hook_log.fired(project) == {}
    assert "learnings setup" in problem("codex", home)
    Path(project.database).write_bytes(b"rubbish " * 1000)
    assert "damaged" in problem("codex", root)
    assert hook.probe_problem("") == "the hook gave no answer"


def test_health_says_when_each_hook_last_fired(session, project, set_time):
    first = set_time("2026-03-01")
    session("codex").start()
    second = set_time("2026-03-02")
    session("codex").say("hello")
    assert hook_log.fired(project) == {"codex": {"SessionStart": first, "UserPromptSubmit": second}}


def test_a_session_that_no_hook_saw_is_noticed(session, project, cli, root):
    for name in ("seen", "unseen"):
        row = {
            "type": "user",
            "uuid": name * 8,
            "sessionId": name,
            "cwd": str(root),
            "message": {"content": "hi"},
        }
        session(name=name).transcript.write_text(json.dumps(row) + "\n")
    session(name="seen").say("hi")
    session(name="seen").finish()
    cli("audit", "light", "--transcripts", *root.parent.glob("*.jsonl"))
    with open_store(project) as store:
        assert events.unseen_sessions(store, 0) == {"claude-code": 1}


def test_the_fault_log_stays_small_and_keeps_the_newest(project, faults):
    for number in range(700):
        hook_log.record_fault(project, "codex", "Stop", f"{number} " + "word " * 100)
    assert faults()[0].startswith("699 ") and len(faults()) < 400
    hook_log.clear_faults(project)
    assert faults() == []


def test_parallel_hooks_lose_no_event(project, root, session, query):
    command = [sys.executable, "-I", "-S", os.path.join(paths.PACKAGE, "cli", "hook_entry.py"), "codex"]
    hooks = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) for _ in range(8)]
    for number, child in enumerate(hooks):
        child.stdin.write(json.dumps(prompt(root, f"Task {number}")).encode())
        child.stdin.close()
    assert [child.wait(60) for child in hooks] == [0] * 8
    with open_store(project, write=True) as store:
        spooled.drain(store)
    assert query("SELECT count(DISTINCT text), count(*) FROM events") == [(8, 8)]
