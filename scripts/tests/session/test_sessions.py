"""What the model is told in the course of a session, in every host."""

import json

import pytest

from hook_calls import HOSTS
from lessonbook.files import hook_log

every_host = pytest.mark.parametrize("host", HOSTS)

TELL_THE_USER = ("claude-code", "codex", "gemini-cli")
MIGRATE = "Add a migration for the invoices table"
CORRECTION = "No, that's wrong. Always use pnpm here, not npm."
ERROR = "error: --target is required"


@pytest.fixture(autouse=True)
def no_hook_fails(faults):
    yield
    assert faults() == []


def fail_and_fix(agent):
    told = agent.run("python3 build.py", ERROR, 2)
    agent.run("python3 build.py --target dev", "built")
    return told


def candidates(cli):
    return cli("review", "list", "--format", "json").json


@every_host
def test_a_lesson_is_shown_once_a_session_and_again_after_compaction(host, session, learn, cli):
    agent = session(host)
    assert agent.start() == ""
    id = learn("Create the migration with alembic", when=["migration"])
    assert agent.say("What is the capital of Peru?") == ""
    assert f"[lessonbook] {id}: Create the migration" in agent.say(MIGRATE)
    assert agent.say(MIGRATE) == ""
    assert id in agent.compact()
    assert agent.say(MIGRATE) == ""
    assert id in session(host, "two").say(MIGRATE)
    assert cli("show", id, "--format", "json").json["recurrence"] == 1


@every_host
def test_the_briefing_has_every_lesson_and_the_waiting_count(host, session, learn):
    session(host, "earlier").say(CORRECTION)
    ids = [
        learn("Reply in British English", standing=True),
        learn("The wiki moved last spring"),
        learn("Pass --target to build.py", "ERR", signature="error --target is required"),
        learn("Never edit generated clients by hand", globs=["gen/**"]),
    ]
    agent = session(host)
    briefing = agent.start()
    assert all(id in briefing for id in ids) and "1 candidate lesson waits" in briefing
    assert agent.start("resume") == agent.edit("gen/client.py") == ""
    assert agent.compact() == briefing
    assert ["review list" in line for line in agent.user_saw] == [True] * (host in TELL_THE_USER)


def test_a_passing_remark_is_never_announced(session, cli):
    session(name="earlier").say("No, that's wrong, the button should be blue.")
    agent = session()
    assert (len(candidates(cli)), agent.start(), agent.user_saw) == (1, "", [])


def test_the_user_hears_of_a_proposal_that_waits(session, cli, root):
    (root / "CLAUDE.md").write_text("# Project\n")
    cli("log-learning", "-s", "Reply in British English", "--standing")
    agent = session()
    assert "1 proposal waits for approval" in agent.start()
    assert agent.user_saw[0].endswith("queue list")


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_each_subagent_is_briefed_apart_from_its_parent(host, session, learn):
    session(host, "earlier").say(CORRECTION)
    id = learn("Create the migration with alembic", when=["migration"])
    first, second = (session(host, agent_id=name) for name in ("first", "second"))
    briefing = first.note("SubagentStart")
    assert id in briefing and "review list" not in briefing
    assert id in session(host).start()
    assert (first.note("SubagentStart"), second.note("SubagentStart")) == ("", briefing)


def test_a_prompt_brings_up_what_the_briefing_left_out(session, learn):
    id = learn("Create the migration with alembic" + ", and more" * 30, when=["migration"])
    for number in range(20):
        learn(f"keep{number} " * 35, standing=True)
    agent = session()
    briefing = agent.start()
    assert id not in briefing and f"{21 - briefing.count('LRN-')} more did not fit" in briefing
    assert id in agent.say(MIGRATE)


def test_a_wrapper_around_a_prompt_recalls_nothing(session, learn):
    learn("Create the migration with alembic", when=["migration"])
    assert session().say(f"<system_instruction>{MIGRATE}</system_instruction>\nWhere is Lima?") == ""


def test_a_rule_is_briefed_only_to_a_host_that_does_not_load_its_file(session, learn, cli, root):
    id = learn("Reply in British English", standing=True)
    (root / "CLAUDE.md").write_text("# Project\n")
    assert cli("promote", id, "--to", "CLAUDE.md").code == 0
    assert session("claude-code").start() == ""
    assert id in session("codex").start()


@every_host
def test_a_known_error_always_brings_its_fix_and_the_user_is_told_once(host, session, learn):
    id = learn("Pass --target to build.py", "ERR", signature="error --target is required")
    agent = session(host)
    assert id in agent.start()
    assert [id in agent.run("python3 build.py", ERROR, 2) for _ in range(3)] == [True] * 3
    assert [id in line for line in agent.user_saw] == [True] * (host in TELL_THE_USER)


def test_a_lesson_that_only_shares_words_with_a_failure_comes_once(session, learn):
    id = learn("Rebuild the sprite atlas after changing tiles", when=["sprite atlas"])
    agent = session()
    agent.start()
    assert [id in agent.run("make", "FAILED sprite atlas: 3 != 4", 1) for _ in range(2)] == [True, False]


def test_the_user_is_told_when_a_briefed_lesson_is_followed(session, learn, cli):
    id = learn("Run tests with `uv run pytest`, not plain `pytest`")
    agent = session()
    agent.start()
    assert agent.run("ls") == agent.run("uv run pytest") == agent.run("uv run pytest -x") == ""
    assert [f"followed {id}" in line for line in agent.user_saw] == [True]
    record = cli("show", id, "--format", "json").json
    assert (record["shown"], record["followed"], record["recurrence"]) == (1, 1, 1)


@every_host
def test_switched_off_a_session_is_guarded_and_nothing_else(
    host, session, learn, cli, query, monkeypatch, home
):
    learn("Pass --target to build.py", "ERR", signature="error --target is required")
    cli("guard", "add", "--command", "git push", "--reason", "Ask first.", "--mode", "block", "--approve")
    monkeypatch.setenv("LESSONBOOK_OFF", "1")
    agent = session(host)
    assert agent.start() + agent.say(CORRECTION) + fail_and_fix(agent) == ""
    assert agent.ask_to_run("git push") and agent.finish(last_assistant_message="Used pnpm") == {}
    agent.end()
    monkeypatch.delenv("LESSONBOOK_OFF")
    row = {"type": "user", "uuid": "a" * 32, "sessionId": "one", "cwd": str(agent.root)}
    agent.transcript.write_text(json.dumps({**row, "message": {"content": CORRECTION}}) + "\n")
    assert cli("audit", "light", "--transcripts", agent.transcript, "--format", "json").json["sessions"] == 1
    assert query("SELECT * FROM events") == query("SELECT * FROM showings") == []
    assert not any(b"pnpm" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert session(host, "two").start()


@pytest.mark.parametrize("host", ["claude-code", "hermes"])
def test_every_note_keeps_to_the_budget(host, session, learn):
    for topic in ("lockfiles", "workspaces", "caches", "scripts"):
        learn(f"{topic} " * 200, when=["pnpm"])
    for topic in ("brevity", "spelling", "politeness", "diagrams"):
        learn(f"{topic} " * 200, standing=True)
    note = session(host).say(CORRECTION)
    # Hermes takes its briefing with the first prompt.
    assert len(note) <= (4000 if host == "hermes" else 1200)
    assert note.count("LRN-") == (8 if host == "hermes" else 3)
    assert "review accept CAND-" in note
    assert all(line.startswith("[lessonbook] ") for line in note.split("\n"))


@every_host
def test_a_durable_correction_gets_one_line_and_a_passing_one_none(host, session, cli):
    agent = session(host)
    agent.start()
    assert agent.say("No, that's wrong, the button should be blue.") == ""
    assert len(candidates(cli)) == 1
    nudge = agent.say(CORRECTION)
    assert "\n" not in nudge
    assert f"review accept {candidates(cli)[0]['id']} --summary" in nudge
    assert agent.say(CORRECTION) == ""


def test_the_agents_last_words_are_the_context_of_the_next_prompt(session, query):
    agent = session()
    agent.finish(last_assistant_message="I installed it with npm.")
    agent.say(CORRECTION)
    agent.say("Carry on")
    agent.finish()
    assert query("SELECT context FROM events") == [("I installed it with npm.",), ("",)]


@every_host
def test_a_fix_becomes_a_candidate_then_a_question_then_a_lesson(host, session, cli):
    first = session(host)
    assert fail_and_fix(first) == ""
    (candidate,) = candidates(cli)
    assert first.run("python3 build.py", ERROR, 2) == ""
    second = session(host, "two")
    assert f"review accept {candidate['id']}" in second.run("python3 build.py", ERROR, 2)
    assert second.run("python3 build.py", ERROR, 2) == ""
    lesson = cli("review", "accept", candidate["id"], "--format", "json").json["lesson"]
    told = session(HOSTS[HOSTS.index(host) - 1], "three").run("python3 build.py", ERROR, 2)
    assert lesson in told and "review accept" not in told
    record = cli("show", lesson, "--format", "json").json
    assert (record["shown"], record["repeated_shown"]) == (1, 0)


def test_a_rejected_fix_is_never_raised_again(session, cli):
    fail_and_fix(session())
    cli("review", "reject", candidates(cli)[0]["id"])
    assert fail_and_fix(session(name="two")) == ""


@every_host
def test_touching_a_file_brings_up_the_lessons_for_it(host, session, learn):
    id = learn("Never edit generated clients by hand", globs=["gen/**"])
    agent = session(host)
    assert agent.edit("src/app.py") == ""
    assert id in agent.edit("gen/api/client.py")
    assert agent.edit("gen/api/types.py") == ""


def test_a_folder_above_the_project_matches_no_file_pattern(session, learn, root):
    learn("Keep these tidy", globs=[f"{root.name}/**"])
    assert session().edit("src/app.py") == ""


@pytest.mark.parametrize(
    ("host", "shape"),
    [
        ("claude-code", {"decision": "block"}),
        ("codex", {"decision": "block"}),
        ("gemini-cli", {"decision": "deny"}),
        ("hermes", {"action": "continue"}),
        ("openclaw", {"action": "revise"}),
    ],
)
def test_the_reminder_is_opt_in_and_comes_once(host, shape, session, monkeypatch, cli):
    agent = session(host)
    agent.say(CORRECTION)
    assert agent.finish() == {}
    monkeypatch.setenv("LESSONBOOK_REMIND", "1")
    assert agent.finish(stop_hook_active=True, stopHookActive=True, attempt=1) == {}
    reply = agent.finish()
    text = reply.pop("message" if host == "hermes" else "reason")
    assert reply == shape and candidates(cli)[0]["id"] in text
    assert agent.finish() == {}
    # Some hosts send the reminder back as a prompt.
    assert agent.say(text) == ""
    assert [each["occurrences"] for each in candidates(cli)] == [1]


@pytest.mark.parametrize("recorded", [None, "reject", "log"])
def test_no_reminder_follows_a_correction_that_was_dealt_with(recorded, session, cli, learn, home):
    path = home / ".config/lessonbook/config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "remind": True}))
    agent = session()
    agent.say(CORRECTION)
    if recorded == "reject":
        cli("review", "reject", candidates(cli)[0]["id"])
    elif recorded:
        learn("Use pnpm")
    assert bool(agent.finish()) == (recorded is None)


@pytest.mark.parametrize(
    ("host", "extra", "text"),
    [
        ("codex", {"agent_id": "child"}, CORRECTION),
        ("claude-code", {}, f"<task-notification>{CORRECTION}</task-notification>"),
        ("claude-code", {}, f"[lessonbook] LRN-20260301-001: {CORRECTION}"),
        ("gemini-cli", {}, f"<hook_context>{CORRECTION}</hook_context>"),
        ("hermes", {"platform": "cron"}, CORRECTION),
        ("hermes", {"thread": "bg-review"}, CORRECTION),
        ("openclaw", {"trigger": "cron"}, CORRECTION),
        ("openclaw", {"trigger": "heartbeat"}, CORRECTION),
        ("openclaw", {"sessionKey": "agent:main:subagent:1"}, CORRECTION),
        ("openclaw", {"inputProvenance": {"kind": "inter_session"}}, CORRECTION),
    ],
)
def test_text_that_no_person_wrote_is_not_mined(host, extra, text, session, query):
    assert session(host, **extra).say(text) == ""
    session(host).end()
    assert query("SELECT * FROM events") == query("SELECT * FROM candidates") == []


def test_a_subagent_and_its_parent_each_get_the_lesson(session, learn):
    id = learn("Create the migration with alembic", when=["migration"])
    child = session("codex", agent_id="child")
    assert id in child.say(MIGRATE)
    assert child.say(MIGRATE) == ""
    assert id in session("codex").say(MIGRATE)
    assert id in session("codex", agent_id="sibling").say(MIGRATE)


def test_a_scheduled_turn_gets_its_lessons(session, learn):
    id = learn("Create the migration with alembic", when=["migration"])
    assert id in session("hermes", platform="cron").say(MIGRATE)
    assert id in session("openclaw", "two", trigger="cron").say(MIGRATE)


def test_an_openclaw_reset_keeps_the_id_and_empties_the_context(session, learn):
    id = learn("Create the migration with alembic", when=["migration"])
    agent = session("openclaw")
    assert id in agent.say(MIGRATE)
    agent.end(reason="new")
    assert id in agent.say(MIGRATE)


def test_geminis_routine_compression_check_is_no_compaction(session, learn):
    learn("Create the migration with alembic", when=["migration"])
    agent = session("gemini-cli")
    assert agent.say(MIGRATE)
    agent.fire("PreCompress", trigger="auto")
    assert agent.say(MIGRATE) == ""


def test_a_hook_that_cannot_speak_does_not_use_up_the_lesson(session, learn):
    id = learn("Pass --target to build.py", "ERR", signature="error --target is required")
    agent = session("hermes")
    result = json.dumps({"output": ERROR, "exit_code": 2})
    fields = {"tool_name": "terminal", "args": {"command": "python3 build.py"}, "result": result}
    assert agent.fire("post_tool_call", **fields) == {}
    assert id in agent.run("python3 build.py", ERROR, 2)


def test_session_end_adds_what_only_the_transcript_has(session, cli, query, root):
    agent = session()
    agent.say(CORRECTION)
    rows = [
        {
            "type": "user",
            "uuid": f"{number:032}",
            "sessionId": "one",
            "cwd": str(root),
            "message": {"content": text},
        }
        for number, text in enumerate((CORRECTION, "From now on never push to main."))
    ]
    agent.transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
    agent.end()
    assert query("SELECT line FROM events") == [(1,), (2,)]
    assert [each["occurrences"] for each in candidates(cli)] == [1, 1]


def test_a_hook_works_from_a_subfolder_and_after_leaving_the_project(session, learn, root, home, monkeypatch):
    id = learn("Create the migration with alembic", when=["migration"])
    (root / "src").mkdir()
    assert id in session(name="below", cwd=str(root / "src")).say(MIGRATE)
    assert session(name="away", cwd=str(home)).say(MIGRATE) == ""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(root))
    assert id in session(name="away", cwd=str(home)).say(MIGRATE)


def test_geminis_automatic_compression_is_found_in_its_transcript(session, learn):
    id = learn("Create the migration with alembic", when=["migration"])
    agent = session("gemini-cli")
    summary = "<state_snapshot>So far</state_snapshot>"
    assert id in agent.say(MIGRATE)
    agent.transcript.write_text(json.dumps({"type": "gemini", "content": summary}) + "\n")
    assert agent.say(MIGRATE) == ""
    agent.transcript.write_text(json.dumps({"type": "user", "content": [{"text": summary}]}) + "\n")
    assert id in agent.say(MIGRATE)
    assert agent.say(MIGRATE) == ""


def test_an_ordinary_prompt_is_stored_at_once_and_leaves_nothing_in_the_spool(session, query, project):
    agent = session()
    agent.say("Build it")
    agent.say("Then ship it")
    assert query("SELECT text FROM events ORDER BY num") == [("Build it",), ("Then ship it",)]
    assert hook_log.waiting(project) == 0
