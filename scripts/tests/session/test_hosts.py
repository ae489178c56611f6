"""Hosts as people run them: in code mode, in group chats, on other hosts' hooks, and through plugins."""

import json
import runpy
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from lessonbook import paths
from lessonbook.files import hook_log

CORRECTION = "No, that's wrong. Always use pnpm in this repo, never npm."
ERROR = "error: --target is required"
PRIVATE = "Never book anything before my dialysis on Tuesday mornings"
MIGRATE = "Add a migration for the invoices table"
GROUP = "agent:main:irc:group:7"


@pytest.fixture
def fix(learn):
    return learn("Pass --target to build.py", "ERR", signature="error --target is required")


@pytest.fixture
def blocked(cli, project, learn):
    lesson = learn("Leave wiping to the night job")
    cli("guard", "add", "--command", "wipe", "--mode", "block", "--lesson", lesson, "--approve")
    return lesson


@pytest.fixture
def shown(cli):
    return lambda lesson: cli("show", lesson, "--format", "json").json["shown"]


def test_the_fix_for_a_call_inside_a_cell_comes_with_the_next_result(session, fix, query, shown):
    agent, cell = session("openclaw"), {"code": "await exec({})", "command": "await exec({})"}
    result = {"content": [{"type": "text", "text": ERROR}], "details": {"exitCode": 2}}
    assert not agent.note("tool_result_middleware", toolName="exec", args=cell, result={})
    assert not agent.note("after_tool_call", toolName="exec", params={"command": "./build.py"}, result=result)
    assert not shown(fix)
    notes = [agent.note("tool_result_middleware", toolName="wait", args={"runId": "1"}) for _ in range(2)]
    assert [fix in note for note in notes] == [True, False] and shown(fix) == 1
    assert query("SELECT text FROM events") == [("./build.py",)]


def test_only_what_the_host_calls_a_cell_is_not_judged_as_a_command_line(session, blocked):
    agent = session("openclaw")
    call = {"toolName": "exec", "params": {"code": "wipe", "command": "wipe"}}
    assert agent.fire("before_tool_call", **call, toolKind="code_mode_exec") == {}
    assert agent.fire("before_tool_call", **call)["block"]


def test_an_empty_request_does_not_fall_back_on_replayed_history(session, query):
    session("openclaw").note("before_prompt_build", prompt=CORRECTION, currentUserMessage="")
    assert query("SELECT text FROM events") == []


@pytest.mark.parametrize(
    ("host", "context", "briefed", "mined"),
    [
        ("openclaw", {"senderId": "1", "channel": "irc", "owners": ["irc:1"]}, True, True),
        ("openclaw", {"senderId": "2", "channel": "irc", "owners": ["irc:1"]}, False, False),
        (
            "openclaw",
            {"sessionKey": GROUP, "senderId": "1", "channel": "irc", "owners": ["irc:1"]},
            False,
            True,
        ),
        ("openclaw", {"sessionKey": GROUP, "senderId": "1"}, False, False),
        ("hermes", {"session_key": "agent:main:irc:dm:1"}, True, True),
        ("hermes", {"session_key": GROUP}, False, False),
    ],
)
def test_strangers_are_neither_briefed_nor_mined(session, learn, query, host, context, briefed, mined):
    learn(PRIVATE, standing=True, when=["dialysis"])
    lesson, agent = learn("Create the migration with alembic", when=["migration"]), session(host, **context)
    told = agent.say(f"{MIGRATE} before my dialysis") + agent.say(CORRECTION)
    assert (PRIVATE in told, bool(query("SELECT * FROM candidates")), lesson in told) == (
        briefed,
        mined,
        True,
    )


def test_a_group_is_briefed_if_the_user_asks_for_that(session, learn):
    learn(PRIVATE, standing=True)
    with open(paths.user_file("config.json"), "r+") as file:
        settings = json.load(file)
        file.seek(0)
        json.dump({**settings, "brief_groups": True}, file, indent=8)
    assert PRIVATE in session("openclaw", sessionKey=GROUP).say("hello")


def test_hermess_own_review_is_known_by_its_turn(session, query):
    session("hermes", turn_id="review").say("Review the conversation above and update the skill library.")
    for turn in ("review", "next"):
        session("hermes", turn_id=turn).run(f"echo {turn}")
    assert query("SELECT text FROM events") == [("echo next",)]


def test_copilot_on_claude_codes_hooks_is_answered_as_itself_and_once(cli, session, fix, query, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    agent = session(timestamp="2026-03-01T09:00:00Z")
    result = {"text_result_for_llm": f"{ERROR}\n<shellId: 0 completed with exit code 2>"}
    call = {"tool_name": "Bash", "tool_input": {"command": "./build.py"}, "tool_result": result}
    assert fix in agent.fire("PostToolUse", **call)["additionalContext"]
    assert query("SELECT host, failed FROM events") == [("copilot-cli", 1)]
    cli("setup", "--host", "copilot-cli", "--yes")
    assert agent.fire("PostToolUse", **call) == {}


def test_claude_code_started_from_copilots_shell_is_still_itself(session, fix, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert fix in session().start()


@pytest.mark.parametrize("spelling", ["PreToolUse", "preToolUse"])
def test_an_unknown_host_gets_the_guards_and_is_shown_nothing(
    session, project, blocked, shown, faults, query, spelling
):
    agent = session(cursor_version="3.20.17")
    assert agent.start() + agent.note("beforeSubmitPrompt", prompt="wipe") + agent.run("make") == ""
    reply = agent.fire(spelling, tool_name="Shell", tool_input={"command": "wipe"})
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert (shown(blocked), faults(), query("SELECT * FROM events")) == (0, [], [])
    assert "claude-code" not in hook_log.fired(project)


@pytest.mark.parametrize(
    ("module", "function", "by_task"),
    [
        ("agent.runtime_cwd", "resolve_agent_cwd", False),
        ("tools.terminal_tool", "resolve_task_overrides", True),
    ],
)
def test_the_hermes_plugin_finds_the_session_from_a_service(
    cli, root, home, monkeypatch, module, function, by_task
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "dotfiles"))
    cli("setup", "--host", "hermes", "--yes")
    cli("log-learning", "--summary", "Create the migration with alembic")
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.chdir(home)
    answer = {"cwd": str(root)} if by_task else root
    monkeypatch.setitem(sys.modules, module, SimpleNamespace(**{function: lambda *_: answer}))
    hooks, argv = {}, ["/bin/sh", str(home / "dotfiles/lessonbook/hook.sh"), "hermes"]
    shim = runpy.run_path(paths.bundled("hooks", "hermes", "shim.py"))
    shim["register"](SimpleNamespace(register_hook=hooks.__setitem__), argv)
    assert "alembic" in hooks["pre_llm_call"](session_id="s", task_id="t", user_message=MIGRATE)["context"]


# Each plays a prompt, a blocked call and a failed one, and prints what the model would be given.
PI = """
const hooks = {};
plugin.default({ on: (name, hook) => (hooks[name] = hook) });
const ctx = { cwd, sessionManager: { getSessionId: () => "s", getSessionFile: () => undefined } };
const fire = (type, event) => hooks[type]({ type, ...event }, ctx);
const content = [{ type: "text", text: `${error}\\n\\nCommand exited with code 2` }];
const failure = { toolName: "bash", input: { command: "./build.py" }, content, isError: true };
console.log(JSON.stringify([
  (await fire("before_agent_start", { prompt: "Hello" }))?.message.content,
  (await fire("tool_call", { toolName: "bash", input: { command: "wipe" } }))?.reason,
  (await fire("tool_result", failure))?.content[1].text,
]));
"""
OPENCODE = """
const hooks = await plugin.Lessonbook({ directory: cwd });
const prompt = { message: { id: "m" }, parts: [{ id: "p", type: "text", text: "Hello" }] };
const input = { sessionID: "s", tool: "bash", args: { command: "./build.py" } };
const result = { output: error, metadata: { exit: 2 } };
await hooks["chat.message"](input, prompt);
const call = hooks["tool.execute.before"](input, { args: { command: "wipe" } });
const refusal = await call.catch((thrown) => thrown.message);
await hooks["tool.execute.after"](input, result);
console.log(JSON.stringify([prompt.parts[1]?.text, refusal, result.output.slice(error.length) || undefined]));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="these plugins need Node")
@pytest.mark.parametrize(("host", "script"), [("pi", PI), ("opencode", OPENCODE)], ids=["pi", "opencode"])
def test_a_single_file_plugin_carries_notes_and_never_throws(cli, root, home, fix, blocked, host, script):
    cli("setup", "--host", host, "--yes")
    shutil.copy(next(home.rglob("lessonbook.js")), home / "plugin.mjs")
    head = f'import * as plugin from "./plugin.mjs"; const [cwd, error] = {json.dumps([str(root), ERROR])};'
    (home / "host.mjs").write_text(head + script)

    def run():
        return json.loads(subprocess.run(["node", home / "host.mjs"], capture_output=True, check=True).stdout)

    briefing, refusal, note = run()
    assert fix in briefing and "night job" in refusal and fix in note
    shutil.rmtree(paths.user_folder("config"))
    assert run() == [None] * 3


def test_somebody_elses_file_of_our_name_is_not_replaced(cli, root, home):
    theirs = home / ".pi/agent/extensions/lessonbook.js"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("export default () => {};")
    assert "somebody else wrote it" in cli("setup", "--host", "pi", "--yes").err
    assert theirs.read_text() == "export default () => {};"


def test_on_windows_hooks_get_a_line_for_powershell(cli, root, home, monkeypatch):
    monkeypatch.setattr(
        "lessonbook.hosts.installing.sys", SimpleNamespace(platform="win32", executable=sys.executable)
    )
    cli("setup", "--host", "claude-code", "--host", "gemini-cli", "--host", "hermes", "--yes")
    files = [root / ".claude/settings.local.json", home / ".gemini/settings.json"]
    claude, gemini = (json.loads(file.read_text())["hooks"]["SessionStart"][0]["hooks"][0] for file in files)
    assert claude["shell"] == "powershell" and "ConvertFrom-Json" in gemini["command"]
    assert "/bin/sh" not in (home / ".hermes/plugins/lessonbook/__init__.py").read_text()
    assert "all 5 hooks answer" in cli("doctor").out  # Hermes's, which start Python directly
    cli("uninstall", "--yes")
    assert not any(file.exists() for file in files)
