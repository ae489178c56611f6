"""Every host's format gives the same events."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import transcript_builders as build
from lessonbook.hosts import transcripts, zstd
from lessonbook.hosts.scope import Scope
from lessonbook.workspace import Workspace
from transcript_builders import CORRECTION, FORMATS, NOT_FOUND, edit, note, shell, skill, turn

every_format = pytest.mark.parametrize("name", FORMATS)


def read(path):
    problems = []
    found = list(transcripts.events([str(path)], problems))
    assert [str(problem) for problem in problems] == []
    return found


def turns(path):
    return [event.text for event in read(path) if event.kind == "turn"]


@every_format
def test_turns_failures_edits_and_skill_loads(name, tmp_path):
    found = read(FORMATS[name](tmp_path / "t", [*build.SCRIPT, edit("src/app.py"), skill("deploy")]))
    assert [(e.kind, e.tool, e.text, e.path if e.tool else "", e.failed, e.output) for e in found] == [
        ("turn", "", "Build the site", "", False, ""),
        ("tool", "shell", "python build.py", "", True, NOT_FOUND),
        ("tool", "shell", "python3 build.py", "", False, ""),
        ("turn", "", CORRECTION, "", False, ""),
        ("tool", "edit", "", "src/app.py", False, ""),
        ("skill", "", "deploy", "", False, ""),
    ]
    assert found[1].exit_code == 127
    assert {event.session for event in found} == {"s1"}
    assert all(event.at >= build.START and event.line > 0 for event in found)


@every_format
@pytest.mark.parametrize("stopped", ["rejected", "interrupted"])
def test_a_stopped_call_is_no_failure_and_marks_the_next_turn(name, stopped, tmp_path):
    script = [turn("Clean up"), shell("git clean -fd", stopped=stopped), turn("Leave those files")]
    _, call, reply = read(FORMATS[name](tmp_path / "t", script))
    # OpenClaw asks no approval in the transcript: a person can only abort. Copilot's is built as a refusal.
    expected = "interrupted" if name.startswith("openclaw") else "rejected" if "copilot" in name else stopped
    assert (call.failed, call.signal, reply.signal) == (False, expected, expected)


@every_format
def test_our_own_text_is_only_a_note_of_what_was_shown(name, tmp_path):
    text = "[lessonbook] Notes.\n[lessonbook] COR-20260301-001: No, always use pnpm."
    path = FORMATS[name](tmp_path / "t", [turn("Add a package"), note(text)])
    (source,) = transcripts.sources(str(path))
    found = {event.key: (event.kind, event.text) for batch in source.batches() for event in batch.events}
    assert list(found.values()) == [("turn", "Add a package"), ("note", "COR-20260301-001")]


def test_reading_a_skill_file_is_a_skill_load(tmp_path):
    script = [shell("cat skills/deploy/SKILL.md"), shell("sed -i s/a/b/ skills/other/SKILL.md")]
    found = read(build.write(tmp_path / "t", build.codex([turn("Go"), *script])))
    assert [event.text for event in found if event.kind == "skill"] == ["deploy"]


@pytest.mark.parametrize(
    "change",
    [
        {"isMeta": True},
        {"isSidechain": True},
        {"isCompactSummary": True},
        {"origin": {"kind": "task-notification"}},
        {"message": {"content": f"<system-reminder>{CORRECTION}</system-reminder>"}},
        {"message": {"content": f"<bash-stdout>{CORRECTION}</bash-stdout>"}},
    ],
)
def test_a_row_that_no_person_typed_is_no_turn(change, tmp_path):
    first, second = build.claude_code([turn("Hello"), turn(CORRECTION)])
    assert turns(build.write(tmp_path / "t", [first, {**second, **change}])) == ["Hello"]


def test_a_reason_for_a_rejection_and_a_message_typed_meanwhile_are_turns(tmp_path):
    rows = build.claude_code([shell("rm -r out", stopped="rejected"), note("")])
    rows[1]["userFeedback"] = "Use make clean"
    rows[2]["attachment"] = {"type": "queued_command", "prompt": "And keep the logs"}
    assert turns(build.write(tmp_path / "t", rows)) == ["Use make clean", "And keep the logs"]


def test_what_the_host_says_of_a_question_put_off_is_no_turn(tmp_path):
    rows = build.claude_code([shell("rm -r out", stopped="rejected")])
    rows[1]["userFeedback"] = "The user wants to clarify these questions.\nAsk what they would like to know."
    assert turns(build.write(tmp_path / "t", rows)) == []


def test_a_command_that_is_run_again_by_its_alias_is_no_damaged_row(cli, root):
    path = build.write(root.parent / "one.jsonl", build.claude_code([shell("make check")], "one", root))
    saved = path.read_text()
    assert '"command": "make check"' in saved
    path.write_text(saved.replace('"command": "make check"', '"rerun": "b1"'))
    done = cli("audit", "light", "--transcripts", path)
    assert done.code == 0 and "Could not read" not in done.out


def test_a_subagents_task_is_no_turn(tmp_path):
    rows = build.codex()
    rows[0]["payload"]["thread_source"] = "subagent"
    assert [event.kind for event in read(build.write(tmp_path / "t", rows))] == ["tool", "tool"]


def test_a_chat_envelope_and_scheduled_prompts_are_left_out(tmp_path):
    wrapped = 'Sender (untrusted metadata):\n```json\n{"id": "cli"}\n```\n\n[Fri 2026-03-06 09:00 UTC] Hello'
    script = [turn(wrapped), turn("[cron:1 nightly] Never skip the audit")]
    assert turns(build.write(tmp_path / "t", build.openclaw(script))) == ["Hello"]


def test_a_message_written_again_counts_once(tmp_path):
    rows = build.gemini_cli()
    assert len(read(build.write(tmp_path / "t", [*rows, rows[2], rows[4]]))) == 4


def test_a_snapshot_and_the_database_give_the_same_keys(tmp_path):
    snapshot = tmp_path / "session_s1.json"
    snapshot.write_text(
        json.dumps(
            {"session_id": "s1", "session_start": "2026-03-01T09:00:00", "messages": build.hermes_messages()},
            indent=1,
        )
    )
    stored = read(build.hermes_database(tmp_path / "state.db"))
    assert [event.key for event in read(snapshot)] == [event.key for event in stored]


def test_rows_that_compaction_wrote_again_count_once(tmp_path):
    path = build.hermes_database(tmp_path / "state.db")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE messages SET active = 0, compacted = 1")
        database.execute(
            "INSERT INTO messages (session_id, role, content, tool_calls, tool_call_id, timestamp)"
            " SELECT session_id, role, content, tool_calls, tool_call_id, ? FROM messages",
            (build.START + 100,),
        )
    assert len(read(path)) == 4


def test_a_closed_database_is_left_exactly_as_it_was(tmp_path):
    path = build.hermes_database(tmp_path / "host" / "state.db")
    before = path.read_bytes()
    assert len(read(path)) == 4
    assert (os.listdir(path.parent), path.read_bytes()) == (["state.db"], before)


def test_a_database_is_read_while_its_host_writes(tmp_path):
    path = build.hermes_database(tmp_path / "state.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as host:
        host.execute("UPDATE messages SET content = 'Only in the log' WHERE id = 1")
        host.execute("BEGIN IMMEDIATE")
        host.execute("DELETE FROM messages")
        assert turns(path) == ["Only in the log", CORRECTION]
        host.execute("COMMIT")


@pytest.mark.parametrize("program", ["zstd", "node"])
def test_compressed_rows_with_whichever_program_is_there(program, tmp_path, monkeypatch):
    found = shutil.which(program)
    (tmp_path / "bin").mkdir()
    if found:
        (tmp_path / "bin" / program).symlink_to(found)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    if zstd.expand([build.zstd_frame(b"{}")]) is None:
        pytest.skip(f"no {program} that reads zstd")
    path = build.openclaw_database(tmp_path / "agent.sqlite", packed=(1, 3, 6))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE transcript_events SET event_zstd = x'28b52ffd00' WHERE seq = 1")
    problems = []
    found = list(transcripts.events([str(path)], problems))
    assert [event.output or event.text for event in found] == [NOT_FOUND, "python3 build.py", CORRECTION]
    assert [(problem.line, problem.reason) for problem in problems] == [(2, "the compressed row is damaged")]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n", "\n\n").encode(),
        lambda text: text.encode().replace(b"\n", b"\n\0\0"),
    ],
)
def test_a_file_saved_another_way_reads_the_same(save, tmp_path):
    text = build.lines(build.claude_code([turn("Café 上 ok"), *build.SCRIPT]))
    (tmp_path / "t").write_bytes(save(text))
    assert turns(tmp_path / "t") == ["Café 上 ok", "Build the site", CORRECTION]


@pytest.mark.parametrize("name", ["claude_code", "codex", "gemini_cli", "openclaw"])
def test_no_value_of_the_wrong_type_raises(name, tmp_path):
    rows = getattr(build, name)([*build.SCRIPT, edit("a"), skill("b"), note("c")])
    broken = [
        variant for row in rows for wrong in (None, 7, "x", [[]], {}) for variant in _changed(row, wrong)
    ]
    problems = []
    found = list(transcripts.events([str(build.write(tmp_path / "t", rows + broken))], problems))
    assert CORRECTION in [event.text for event in found]
    assert all(isinstance(event.text + event.path + event.cwd + event.output, str) for event in found)


def _changed(value, wrong):
    """Yield copies of a row in which one value is replaced."""
    places = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for place in places:
        for replacement in (wrong, *_changed(value[place], wrong)):
            copy = value.copy()
            copy[place] = replacement
            yield copy


def discovered(root):
    """The host of each session that is found for a project."""
    scope = Scope(Workspace(str(root)))
    found = [
        source for path in transcripts.discover(os.environ, scope, []) for source in transcripts.sources(path)
    ]
    return [source.reader.HOST for source in found if source.belongs_to(scope)]


@pytest.mark.parametrize(
    ("host", "name", "rows"),
    [
        ("claude-code", ".claude/projects/{slug}/s1.jsonl", build.claude_code),
        ("claude-code", ".claude/projects/renamed/s1.jsonl", build.claude_code),
        ("gemini-cli", ".cache/.gemini/tmp/shop/chats/session-1.jsonl", build.gemini_cli),
        ("copilot-cli", ".copilot/session-state/s1/events.jsonl", build.copilot_cli),
        ("pi", ".pi/agent/sessions/--shop--/s1.jsonl", build.openclaw),
        ("openclaw", "service/.openclaw/agents/main/sessions/s1.jsonl", build.openclaw),
    ],
)
def test_sessions_are_found_wherever_their_host_keeps_them(host, name, rows, home, root, monkeypatch):
    project = root / "\U0001f680 app" / "shop"
    project.mkdir(parents=True)
    monkeypatch.setenv("OPENCLAW_HOME", str(home / "service"))
    slug = "".join(each if each.isalnum() else "-" for each in str(project).replace("\U0001f680", "--"))
    path = build.write(home / name.format(slug=slug), rows(cwd=project))
    (path.parents[1] / ".project_root").write_text(str(project))
    assert (discovered(project), discovered(home / "other")) == ([host], [])


def test_a_compressed_rollout_is_read_or_else_reported(home, root, monkeypatch):
    plain = build.write(home / "rollout-1.jsonl", build.codex(cwd=root))
    (home / ".codex/sessions").mkdir(parents=True)
    packed = home / ".codex/sessions/rollout-1.jsonl.zst"
    packed.write_bytes(build.zstd_frame(plain.read_bytes()))
    if zstd.expand([packed.read_bytes()]) is not None:
        assert discovered(root) == ["codex"]
        assert [event.key for event in read(packed)] == [event.key for event in read(plain)]
    monkeypatch.setattr(zstd, "expand", lambda frames: None)
    problems = []
    assert not list(transcripts.events([str(packed.parent)], problems)) and "needs zstd" in problems[0].reason


def test_a_failed_mcp_call_is_read_from_its_item(tmp_path):
    rows = build.codex([turn("Go")])
    item = {"type": "McpToolCall", "id": "c", "server": "db", "tool": "query", "status": "failed"}
    item["result"] = {"content": [{"type": "text", "text": "no such table"}]}
    rows.append({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    call = read(build.write(tmp_path / "t", rows))[-1]
    assert (call.tool, call.failed, call.output) == ("mcp__db__query", True, "no such table")


@pytest.mark.parametrize("field", ["code", "command"])
def test_a_code_mode_cell_gives_way_to_the_calls_inside_it(field, tmp_path):
    head, call, result = build.openclaw([shell("make", 2, "no rule")])
    inner = {
        "toolName": "exec",
        "toolCallId": "inner",
        "input": {"command": "make"},
        "result": result["message"].copy(),
    }
    del inner["result"]["toolCallId"]
    nested = {"role": "custom", "customType": "openclaw.nested-tool.v1", "content": "", "details": inner}
    call["message"]["content"][0]["arguments"] = {field: "return await exec({command: 'make'})"}
    result["message"]["details"] = {"status": "completed", "telemetry": {}}
    found = read(build.write(tmp_path / "t", [head, call, {**call, "message": nested}, result]))
    assert [(event.text, event.exit_code, event.output) for event in found] == [("make", 2, "no rule")]


@pytest.mark.parametrize(("key", "expected"), [("a:main", ["True", "None"]), ("a:irc:group:7", ["True"])])
def test_only_an_owners_words_are_turns(key, expected, tmp_path):
    path = build.openclaw_database(tmp_path / "t", [turn(str(owner)) for owner in (True, False, None)])
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE session_windows AS SELECT 's1' session_id, ? session_key", (key,))
        for owner in ("True", "False"):
            marked = f'"{owner}", "__openclaw": {{"senderIsOwner": {owner.lower()}}}'
            database.execute(
                "UPDATE transcript_events SET event_json = replace(event_json, ?, ?)", (f'"{owner}"', marked)
            )
    assert turns(path) == expected


def test_a_group_chat_in_hermes_gives_calls_and_no_turns(tmp_path):
    path = build.hermes_database(tmp_path / "state.db")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("ALTER TABLE sessions ADD COLUMN chat_type DEFAULT 'group'")
    assert [event.kind for event in read(path)] == ["tool", "tool"]


def test_of_opencodes_database_only_the_transcript_tables_are_read(home, root, monkeypatch):
    path = build.opencode_database(home / ".local/share/opencode/opencode.db", cwd=root)
    build.opencode_database(path, [turn("A task"), shell("ls")], "child", root, parent="s1")
    tables, connect = set(), sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(
            lambda action, name, *_: (action == sqlite3.SQLITE_READ and tables.add(name)) or 0
        )
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert discovered(root) == ["opencode"] * 2
    assert {event.session for event in read(path)} == {"s1"} and "A task" not in turns(path)
    assert tables - {"pragma_table_info", "sqlite_master"} == {"session", "message", "part"}


def test_an_opencode_session_that_has_lost_its_parts_is_reported(tmp_path):
    problems = []
    assert not list(transcripts.events([str(build.opencode_database(tmp_path / "t", []))], problems))
    assert "format seems to have changed" in problems[0].reason


def test_the_quotation_marks_of_opencode_run_are_not_the_users(tmp_path):
    script = [turn('"Say \\"hi\\" now"'), turn('"a" or "b"')]
    assert turns(build.opencode_database(tmp_path / "t", script)) == ['Say "hi" now', '"a" or "b"']
