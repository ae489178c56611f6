"""The light audit: nothing counts twice, nothing is skipped, and what cannot be read is said."""

import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import transcript_builders as build
from lessonbook.errors import LessonbookError
from lessonbook.events import SHELL, TOOL, TURN, Event
from lessonbook.hosts import jsonl, transcripts
from lessonbook.outcomes import record
from lessonbook.session import audit, intake
from lessonbook.store import candidates, cursors, events, runs
from transcript_builders import CORRECTION, FORMATS, SCRIPT, note, shell, turn

every_format = pytest.mark.parametrize("name", FORMATS)
LATER = turn("From now on, never commit generated files.")


@pytest.fixture
def light(cli):
    def run(*paths, code=0):
        result = cli("audit", "light", "--format", "json", *(("--transcripts", *paths) if paths else ()))
        assert result.code == code, result.out + result.err
        return result.json

    return run


def counted(answer):
    return answer["sessions"], answer["events"], answer["new_candidates"]


def evidence(store):
    listed = candidates.listing(store, None)
    return {c.kind: [(e.source, e.line) for e in candidates.evidence(store, c)] for c in listed}


def texts(store):
    return [row[0] for row in store.rows("SELECT text FROM events ORDER BY num")]


def many_calls(count):
    return [turn("Go"), *(shell(f"make step{number}") for number in range(count))]


@every_format
def test_a_second_audit_adds_nothing_and_a_resumed_session_only_the_rest(name, light, tmp_path):
    path = FORMATS[name](tmp_path / "t")
    assert counted(light(path)) == (1, 4, 2)
    assert light(path)["status"] == "HEARTBEAT_OK"
    FORMATS[name](path, [LATER] if name == "hermes-database" else [*SCRIPT, LATER])
    assert counted(light(path)) == (1, 1, 1)


def test_evidence_names_the_line_of_the_turn_and_of_the_failing_call(light, store, tmp_path):
    path = build.write(tmp_path / "t.jsonl", build.claude_code())
    light(path)
    assert sorted(evidence(store).values()) == [[(str(path), 2)], [(str(path), 6)]]


def test_a_fork_counts_only_what_is_its_own(light, store, tmp_path):
    build.write(tmp_path / "all" / "parent.jsonl", build.claude_code())
    fork = [{**row, "sessionId": "fork"} for row in build.claude_code([*SCRIPT, LATER])]
    build.write(tmp_path / "all" / "fork.jsonl", fork)
    assert counted(light(tmp_path / "all")) == (2, 5, 3)
    assert [candidate.occurrences for candidate in candidates.listing(store)] == [1, 1, 1]


@every_format
def test_a_moved_transcript_counts_once_and_its_evidence_follows(name, light, store, tmp_path):
    path = FORMATS[name](tmp_path / "t")
    light(path)
    moved = path.rename(tmp_path / "moved")
    assert counted(light(moved)) == (1, 0, 0)
    assert {source for places in evidence(store).values() for source, _ in places} == {str(moved)}
    assert cursors.prune(store) == 1


def test_a_rewritten_transcript_is_read_from_its_top(light, tmp_path):
    path = build.write(tmp_path / "t", build.claude_code(many_calls(3)))
    light(path)
    build.write(path, build.claude_code([*SCRIPT, *many_calls(3)], session="other"))
    assert counted(light(path)) == (1, 8, 2)


def test_a_rejected_candidate_never_returns(light, cli, store, tmp_path):
    light(build.write(tmp_path / "one", build.claude_code()))
    for candidate in candidates.listing(store):
        assert cli("review", "reject", candidate.id).code == 0
    assert counted(light(build.write(tmp_path / "two", build.codex(session="s2")))) == (1, 4, 0)
    assert candidates.listing(store) == []


def test_pruned_events_are_not_counted_again(light, store, tmp_path):
    path = build.write(tmp_path / "t", build.claude_code())
    light(path)
    assert events.prune(store, older_than=build.START + 100) == 4
    assert counted(light(path.rename(tmp_path / "moved"))) == (1, 0, 0)


def test_a_backlog_of_many_batches_is_read_whole(light, store, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 700)
    monkeypatch.setattr(audit, "_MOST_EVENTS", 20)
    assert counted(light(build.write(tmp_path / "t", build.claude_code([*many_calls(60), *SCRIPT])))) == (
        1,
        65,
        2,
    )
    assert texts(store)[1:61] == [f"make step{number}" for number in range(60)]


@pytest.mark.parametrize("name", ["hermes-database", "openclaw-database"])
def test_a_long_session_in_a_database_is_read_whole(name, light, tmp_path):
    assert counted(light(FORMATS[name](tmp_path / "t", many_calls(300)))) == (1, 301, 0)


def test_a_half_written_last_line_waits_for_its_end(light, store, tmp_path):
    text = build.lines(build.claude_code())
    path = tmp_path / "t"
    # The cut falls in the failing call's result, so the call itself has to be carried over.
    cut = text.index("command not found")
    path.write_text(text[:cut])
    assert counted(light(path)) == (1, 1, 0)
    build.append(path, text[cut:])
    assert counted(light(path)) == (1, 3, 2)
    assert evidence(store)["failure_fix"] == [(str(path), 2)]


def test_a_line_of_20_mb_is_read(light, store, tmp_path):
    huge = shell("make", 2, "compiling\n" * 2_000_000 + "error: the last line")
    assert light(build.write(tmp_path / "t", build.claude_code([huge, *SCRIPT])))["events"] == 5
    output = store.value("SELECT output FROM events WHERE text = 'make'")
    assert output.endswith("error: the last line")
    assert len(output) < 5000


def test_a_line_past_the_limit_is_reported_and_the_rest_read(light, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(jsonl, "MAX_ROW_BYTES", 5000)
    answer = light(build.write(tmp_path / "t", build.claude_code([*SCRIPT, turn("x" * 9000), LATER])), code=1)
    assert (answer["events"], [item["line"] for item in answer["unreadable"]]) == (5, [7])


def test_the_cursor_moves_only_past_what_was_stored(light, cli, store, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(audit, "_MOST_EVENTS", 1)
    path = build.write(tmp_path / "t", build.claude_code(many_calls(30)))
    mine = intake.mine

    def full_disk(store, new):
        if any(event.text == "make step20" for event in new):
            raise LessonbookError("the disk is full")
        return mine(store, new)

    with monkeypatch.context() as patch:
        patch.setattr(intake, "mine", full_disk)
        assert cli("audit", "light", "--transcripts", path).code == 1
    stored = len(texts(store))
    assert 0 < stored <= 21
    assert runs.last(store, runs.AUDIT_LIGHT).status == runs.FAILED
    assert light(path)["events"] == 31 - stored


def test_a_folder_of_several_formats_is_read_once_in_small_blocks(light, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 2000)
    for name in "ac":
        build.write(tmp_path / "all" / f"{name}.jsonl", build.claude_code(many_calls(20), session=name))
    build.hermes_database(tmp_path / "all" / "state.db")
    assert counted(light(tmp_path / "all")) == (3, 46, 2)
    assert light(tmp_path / "all")["sessions"] == 0


def test_bad_lines_and_files_are_reported_and_stop_nothing(light, tmp_path):
    rows = build.lines(build.claude_code()).splitlines(keepends=True)
    path = tmp_path / "t.jsonl"
    path.write_text("".join([rows[0], '{"type": "user", oops}\n', "[" * 200_000 + "\n", "42\n", *rows[1:]]))
    (tmp_path / "picture.jsonl").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    answer = light(tmp_path / "missing.jsonl", tmp_path / "picture.jsonl", path, code=1)
    assert counted(answer) == (1, 4, 2)
    assert [(os.path.basename(item["file"]), item["line"]) for item in answer["unreadable"]] == [
        ("missing.jsonl", 0), ("picture.jsonl", 0), ("t.jsonl", 2), ("t.jsonl", 3), ("t.jsonl", 4),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("rows", "old", "new"),
    [
        (build.claude_code, '"message"', '"body"'),
        (build.claude_code, '"type"', '"kind"'),
        (build.claude_code, '"content"', '"parts"'),
        (build.codex, '"payload"', '"data"'),
        (build.codex, '"item_completed"', '"item_done"'),
        (build.gemini_cli, '"content"', '"parts"'),
        (build.openclaw, '"type": "message"', '"type": "entry"'),
    ],
)
def test_a_changed_format_is_never_nothing_new(rows, old, new, cli, store, tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text(build.lines(rows()).replace(old, new))
    for _ in range(2):
        result = cli("audit", "light", "--transcripts", path)
        assert result.code == 1
        assert "Could not read 1 file" in result.out
        assert "update Lessonbook" in result.out
        assert "0 new" not in result.out
    assert "Could not read 1 file" in runs.last(store, runs.AUDIT_LIGHT, runs.FAILED).detail


def test_a_changed_database_layout_is_reported(light, tmp_path):
    path = build.hermes_database(tmp_path / "state.db")
    subprocess.run([sys.executable, "-c", _RENAME, path], check=True)
    assert "layout seems to have changed" in light(path, code=1)["unreadable"][0]["reason"]


_RENAME = (
    "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('ALTER TABLE messages RENAME role TO who')"
)


def test_compressed_rows_wait_until_something_can_read_them(light, tmp_path, monkeypatch):
    path = build.openclaw_database(tmp_path / "t", packed=(6,))
    monkeypatch.setattr("lessonbook.hosts.zstd.expand", lambda frames: None)
    answer = light(path, code=1)
    assert (answer["events"], "need zstd" in answer["unreadable"][0]["reason"]) == (3, True)
    monkeypatch.setattr("lessonbook.hosts.zstd.expand", lambda frames: (each[12:] for each in frames))
    assert counted(light(path)) == (1, 1, 1)


@every_format
def test_our_own_injected_text_is_never_mined(name, light, store, tmp_path):
    ours = f"[lessonbook] Notes from earlier work.\n[lessonbook] COR-20260301-001: {CORRECTION}"
    script = [turn("Add a package"), note(ours), turn(ours), turn(f"Carry on\n\n{ours}")]
    script += [shell("make", 2, f"make: failed\n\n{ours}")]
    assert counted(light(FORMATS[name](tmp_path / "t", script))) == (1, 3, 0)
    assert not store.value("SELECT count(*) FROM events WHERE instr(text || output || context, 'pnpm')")


def test_no_secret_reaches_the_store_from_an_event_or_a_cursor(light, root, tmp_path):
    secret = "ghp_" + "a1B2c3" * 6
    script = [turn(f"No, always use {secret} here"), shell(f"deploy {secret}", 1, f"bad {secret}")]
    rows = build.claude_code([*script, shell(f"retry {secret}")])[:-1]
    assert light(build.write(tmp_path / "t", rows))["events"] == 2
    written = [path for path in (root / "learning").rglob("*") if path.is_file()]
    assert not [path for path in written if secret.encode() in path.read_bytes()]


def hook_events():
    return [
        Event(TURN, session="s1", at=build.START, text="Build the site"),
        Event(
            TOOL,
            session="s1",
            at=build.START,
            tool=SHELL,
            text="python build.py",
            failed=True,
            output=build.NOT_FOUND,
            exit_code=127,
        ),
        Event(TOOL, session="s1", at=build.START, tool=SHELL, text="python3 build.py"),
        Event(TURN, session="s1", at=build.START, text=CORRECTION),
    ]


def test_what_a_hook_saw_counts_once_and_gains_its_line(light, store, tmp_path):
    for event in hook_events():
        intake.take(store, [event])
    path = build.write(tmp_path / "t", build.claude_code([*SCRIPT, shell("python3 build.py")]))
    assert counted(light(path)) == (1, 1, 0)
    assert sorted(evidence(store).values()) == [[(str(path), 2)], [(str(path), 6)]]
    assert light(path.rename(tmp_path / "moved"))["events"] == 0


def test_a_hooks_event_that_arrives_after_the_audit_counts_once(light, store, tmp_path):
    light(build.write(tmp_path / "t", build.claude_code()))
    assert intake.take(store, hook_events()).seen_again == []
    assert len(texts(store)) == 4


def test_overlapping_audits_store_each_event_once(process, store, tmp_path):
    for name in "abcdef":
        build.write(tmp_path / "all" / f"{name}.jsonl", build.claude_code([*many_calls(40), *SCRIPT], name))
    arguments = ("audit", "light", "--format", "json", "--transcripts", tmp_path / "all")
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: process(*arguments), range(3)))
    assert [result.code for result in results] == [0, 0, 0]
    assert sorted(result.json["events"] for result in results) == [0, 0, 270]
    assert store.value("SELECT count(*) FROM runs WHERE status = 'ok'") == 3


def test_a_catch_up_stops_at_its_deadline_and_the_audit_goes_on(light, store, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 2000)
    path = build.write(tmp_path / "t", build.claude_code(many_calls(30)))
    early = audit.catch_up(store, str(path), 0).events
    assert 0 < early < 31
    assert audit.catch_up(store, str(path), 60).events == 31 - early
    assert light(path)["sessions"] == 0
    assert not audit.catch_up(store, str(tmp_path / "never-written"), 1).failed


def place_in_every_host(home, cwd, label):
    chats = home / ".gemini" / "tmp" / label
    build.write(
        build.claude_folder(home, cwd) / f"{label}.jsonl", build.claude_code(SCRIPT, f"{label}1", cwd)
    )
    build.write(home / f".codex/sessions/2026/03/01/{label}.jsonl", build.codex(SCRIPT, f"{label}2", cwd))
    build.write(chats / "chats" / "session-1.jsonl", build.gemini_cli(SCRIPT, f"{label}3"))
    (chats / ".project_root").write_text(str(cwd))
    build.hermes_database(home / ".hermes" / "state.db", SCRIPT, f"{label}4", cwd)
    agent = home / ".openclaw" / "agents" / "main"
    build.openclaw_database(agent / "agent" / "openclaw-agent.sqlite", SCRIPT, f"{label}5", cwd)
    build.write(agent / "sessions" / f"{label}.jsonl", build.openclaw(SCRIPT, f"{label}6", cwd))
    build.write(agent / "sessions" / f"{label}.trajectory.jsonl", [{"trace": 1}])


def test_with_no_path_only_this_workspaces_sessions_are_found(light, store, home, root, monkeypatch):
    place_in_every_host(home, root / "src", "ours")
    os.mkdir(f"{root}-other")
    place_in_every_host(home, f"{root}-other", "theirs")
    assert counted(light()) == (6, 24, 2)
    sessions = {row[0] for row in store.rows("SELECT session FROM events")}
    assert sessions == {f"ours{number}" for number in range(1, 7)}

    opened, sources = [], transcripts.sources
    monkeypatch.setattr(transcripts, "sources", lambda path: opened.append(path) or sources(path))
    assert light()["summary"] == "Nothing new in 6 sessions"
    assert sorted(map(os.path.basename, opened)) == ["openclaw-agent.sqlite", "state.db"]
    assert light(home / ".codex/sessions/2026/03/01/theirs.jsonl")["events"] == 4


def test_a_linked_worktrees_sessions_are_the_projects(light, home, root, tmp_path, monkeypatch):
    linked, entry = tmp_path / "linked", root / ".git" / "worktrees" / "linked"
    entry.mkdir(parents=True)
    linked.mkdir()
    (linked / ".git").write_text(f"gitdir: {entry}\n")
    (entry / "gitdir").write_text(f"{linked}/.git\n")
    (entry / "commondir").write_text("../..\n")
    for cwd in (root, linked):
        build.write(build.claude_folder(home, cwd) / "s.jsonl", build.claude_code(SCRIPT, cwd.name, cwd))
    monkeypatch.chdir(linked)
    assert light()["sessions"] == 2


FILES = [f"src/{name}.py" for name in ("cart", "tax", "mail")]


def worked_in(home, folder, files=FILES):
    rows = build.claude_code(
        [turn("Go"), *(build.edit(f"{folder}/{name}") for name in files)], folder.name, folder
    )
    return build.write(build.claude_folder(home, folder) / f"{folder.name}.jsonl", rows)


@pytest.fixture
def sources(root):
    (root / "src").mkdir()
    for name in FILES:
        (root / name).touch()


@pytest.mark.parametrize("gone", ["trees/project/lisbon", "project-fix-tax", "old/project", "first-name"])
def test_a_folder_that_is_gone_is_read_if_it_had_the_projects_files(
    gone, sources, light, cli, home, tmp_path
):
    worked_in(home, tmp_path.resolve() / gone)
    assert cli("backtest", "--format", "json").json["sessions"] == 1
    assert light()["sessions"] == 1


@pytest.mark.parametrize("exists", [False, True])
def test_a_namesake_is_left_out_and_the_printed_command_adds_it(exists, sources, cli, home, tmp_path):
    folder = tmp_path.resolve() / "client work" / "project"
    if exists:
        folder.mkdir(parents=True)
    worked_in(home, folder, FILES if exists else ["lib/a.rb", "lib/b.rb", "lib/c.rb", FILES[0]])
    assert "Left out: 1 session" in cli("backtest").out
    command = cli("audit", "light").err.partition("To add them: learnings ")[2].splitlines()[0]
    assert "Read 1 session" in cli(*shlex.split(command)).out
    assert "Left out" not in cli("audit", "light").err


def test_another_project_beside_this_one_is_neither_read_nor_mentioned(sources, cli, home, tmp_path):
    (tmp_path / "project-docs").mkdir()
    worked_in(home, tmp_path.resolve() / "project-docs")
    worked_in(home, tmp_path.resolve() / "deleted", ["lib/a.rb", "lib/b.rb", "lib/c.rb"])
    result = cli("audit", "light")
    assert result.out == "HEARTBEAT_OK\n" and "Left out" not in result.err


def test_old_sessions_are_read_only_when_asked_for(cli, home, root):
    path = build.write(build.claude_folder(home, root) / "s.jsonl", build.claude_code(cwd=root))
    os.utime(path, (time.time() - 100 * 86_400,) * 2)
    result = cli("audit", "light")
    assert (result.out, "--days 0" in result.err) == ("HEARTBEAT_OK\n", True)
    assert "Read 1 session: 4 new events, 2 new candidates" in cli("audit", "light", "--days", "0").out


def test_an_audit_refreshes_the_dashboard(light, root, tmp_path):
    light(build.write(tmp_path / "t", build.claude_code()))
    assert "review" in (root / "learning" / "dashboard.md").read_text()


def test_progress_is_reported_within_a_long_session_and_across_sessions(store, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 2000)
    for name in "ab":
        build.write(tmp_path / "all" / f"{name}.jsonl", build.claude_code(many_calls(10), name))
    told = []
    audit.light(store, [str(tmp_path / "all")], progress=lambda *counts: told.append(counts))
    assert (told[:2], told[-1]) == ([(0, 2), (0, 2)], (1, 2))


def test_a_failure_late_in_a_commit_leaves_none_of_its_sessions_half_stored(store, tmp_path, monkeypatch):
    paths = [build.write(tmp_path / f"{name}.jsonl", build.claude_code(session=name)) for name in "ab"]
    found = list(transcripts.events(map(str, paths), []))
    observe = record.observe

    def full_disk(store, new, *more):
        if new[0].session == found[-1].session:
            raise LessonbookError("the disk is full")
        return observe(store, new, *more)

    monkeypatch.setattr(record, "observe", full_disk)
    with store.transaction(), pytest.raises(LessonbookError):
        intake.take(store, found)
    assert (texts(store), candidates.listing(store)) == ([], [])
