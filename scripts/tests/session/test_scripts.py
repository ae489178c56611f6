"""The entry that hosts run, the shell scripts and the shims, as real processes."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import transcript_builders as build
from lessonbook import paths
from lessonbook.files import hook_log
from lessonbook.hosts import registry
from lessonbook.workspace import Workspace

HOOKS = Path(paths.bundled("hooks"))
ENTRY = [sys.executable, "-I", "-S", os.path.join(paths.PACKAGE, "cli", "hook_entry.py")]
MIGRATE = "Add a migration for the invoices table"
SLOW_IMPORTS = {"argparse", "dataclasses", "logging", "pathlib", "shutil", "subprocess", "tempfile"}


def call(command, payload=None, **options):
    data = json.dumps(payload) if payload else ""
    done = subprocess.run(command, input=data, text=True, capture_output=True, timeout=60, **options)
    assert done.returncode == 0
    return done


def script(name, *arguments, payload=None):
    path = os.pathsep.join((os.path.dirname(sys.executable), os.defpath))
    return call(["/bin/sh", HOOKS / name, *arguments], payload, env={**os.environ, "PATH": path}).stdout


def prompt(root, session="one"):
    return {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(root), "prompt": MIGRATE}


@pytest.fixture
def lesson(learn):
    return learn("Create the migration with alembic", when=["migration"], pattern="db:migrate")


def test_hot_hooks_import_nothing_slow(lesson, root, cli):
    cli("guard", "add", "--command", "git push", "--reason", "Ask first.", "--mode", "pause", "--approve")
    tool = {**prompt(root), "tool_name": "Bash", "tool_input": {"command": "git status"}}
    listing = "import sys; from lessonbook.cli.main import main; main(); print(*sys.modules, file=sys.stderr)"
    for event in ("UserPromptSubmit", "PreToolUse", "PostToolUse"):
        command = [sys.executable, "-S", "-c", listing, "hook", "claude-code"]
        done = call(command, {**tool, "hook_event_name": event}, cwd=os.path.dirname(paths.PACKAGE))
        assert "sqlite3" in done.stderr.split() and SLOW_IMPORTS.isdisjoint(done.stderr.split())


@pytest.mark.parametrize("command", ["recall", "search"])
def test_a_look_up_loads_neither_the_dashboard_nor_an_http_client(command, lesson, root):
    listing = "import sys; from lessonbook.cli.main import main; main(); print(*sys.modules, file=sys.stderr)"
    arguments = [sys.executable, "-S", "-c", listing, command, "cache", "--root", str(root)]
    loaded = set(call(arguments, {}, cwd=os.path.dirname(paths.PACKAGE)).stderr.split())
    assert "sqlite3" in loaded and loaded.isdisjoint(("lessonbook.reports.dashboard", "http.client"))


@pytest.mark.parametrize(
    ("event", "tool", "unused"),
    [
        ("UserPromptSubmit", "", "text.shell text.advice lessons.repeats guard.session"),
        ("PostToolUse", "Bash", "text.shell outcomes.attempts detect recall guard.session"),
        ("PostToolUse", "Edit", "text.shell outcomes.attempts detect recall guard.session"),
        ("PostToolUse", "Bash pnpm test", "text.advice lessons.checks detect recall"),
        ("PreToolUse", "Bash", "text.shell guard.learned detect recall"),
    ],
)
def test_an_ordinary_event_loads_only_what_it_uses(event, tool, unused, lesson, learn, root, cli):
    learn("Use `pnpm test`, not `npm test`")
    tool, _, command = tool.partition(" ")
    cli("guard", "add", "--command", "git push", "--reason", "Ask first.", "--mode", "pause", "--approve")
    arguments = {"command": command or "make build", "file_path": "a.py"}
    payload = {**prompt(root), "hook_event_name": event, "tool_name": tool, "tool_input": arguments}
    # Under `from __future__ import annotations`, NamedTuple compiles each field's type, which is slow.
    listing = (
        "import sys, typing; typing.ForwardRef.__init__ = None; from lessonbook.session.hook import answer;"
        " answer(['claude-code']); print(*sys.modules, file=sys.stderr)"
    )
    call([*ENTRY, "claude-code"], payload)  # The first call works out the new lesson's keywords.
    done = call([sys.executable, "-S", "-c", listing], payload, cwd=os.path.dirname(paths.PACKAGE))
    loaded = {name.removeprefix("lessonbook.") for name in done.stderr.split()}
    assert "session.handlers" in loaded and loaded.isdisjoint(unused.split())
    assert hook_log.faults(Workspace(str(root))) == []


def test_a_read_only_package_has_its_bytecode_in_the_users_cache(lesson, root, tmp_path):
    # Root ignores permissions unless it gives up that capability.
    plain = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if plain and subprocess.run(f"{' '.join(plain)} true", shell=True, capture_output=True).returncode:
        pytest.skip("running as root, and setpriv cannot drop its privileges")
    package = shutil.copytree(paths.PACKAGE, tmp_path / "lessonbook", ignore=lambda *_: ["__pycache__"])
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    try:
        done = call([*plain, *ENTRY[:-1], package / "cli/hook_entry.py", "claude-code"], prompt(root))
    finally:
        subprocess.run(["chmod", "-R", "u+w", package], check=True)
    assert lesson in done.stdout and list(Path(paths.user_folder("cache")).rglob("handlers.*.pyc"))


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"])
def test_a_hook_leaves_no_process_behind(event, lesson, root, tmp_path, query):
    transcript = build.write(tmp_path / "t.jsonl", build.claude_code([build.turn("Paint the shed")]))
    tool = {"tool_name": "Bash", "tool_input": {"command": "make"}, "transcript_path": str(transcript)}
    payload = json.dumps({**prompt(root), **tool, "hook_event_name": event}).encode()
    # A forked child inherits this pipe, even in a session of its own. Any other stays in the hook's group.
    reading, writing = os.pipe()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "pass_fds": [writing]}
    hook = subprocess.Popen([*ENTRY, "claude-code"], start_new_session=True, **options)
    os.close(writing)
    hook.communicate(payload, timeout=60)
    os.set_blocking(reading, False)
    with open(reading, "rb", buffering=0) as pipe:
        assert (hook.returncode, pipe.read(1)) == (0, b"")
    with pytest.raises(ProcessLookupError):
        os.killpg(hook.pid, 0)
    if event == "SessionEnd":
        assert query("SELECT text FROM events") == [("Paint the shed",)]


def test_the_entry_is_silent_when_the_package_is_broken(lesson, root, tmp_path):
    package = tmp_path / "a skill" / "lessonbook"
    shutil.copytree(paths.PACKAGE, package)
    command = [*ENTRY[:-1], package / "cli/hook_entry.py", "claude-code"]
    assert lesson in call(command, prompt(root)).stdout
    (package / "workspace.py").unlink()
    assert call(command, prompt(root, "two")).stdout == ""


def test_the_entry_creates_nothing_for_a_user_who_set_up_nothing(root, home):
    assert call([*ENTRY, "codex"], prompt(root)).stdout == "{}\n"
    assert list(home.iterdir()) == list(root.iterdir()) == []


def test_activator_keeps_its_old_form(lesson):
    expected = "[activator] Active Pattern-Keys:\n  - db:migrate (score: 1.00)\n"
    assert script("activator.sh") == script("activator.sh", "some context") == expected


def test_activator_prints_nothing_without_a_store(root):
    assert script("activator.sh") == "" and list(root.iterdir()) == []


def test_error_detector_keeps_its_old_form(project, query):
    script("error-detector.sh", "Build Failed!", "--see /tmp/build.log")
    script("error-detector.sh", "codex", "", "agent:crash")
    assert query("SELECT type, summary, details, pattern FROM lessons") == [
        ("ERR", "Build Failed!", "--see /tmp/build.log", "tool:build-failed"),
        ("ERR", "codex", "", "agent:crash"),
    ]


def test_the_scripts_answer_payloads(lesson, root, query, monkeypatch):
    assert (
        lesson
        in json.loads(script("activator.sh", payload=prompt(root)))["hookSpecificOutput"]["additionalContext"]
    )
    tool = {**prompt(root), "tool_name": "Bash", "tool_input": {"command": "make"}}
    script("error-detector.sh", "codex", payload={**tool, "hook_event_name": "PostToolUse"})
    assert query("SELECT host, text FROM events WHERE kind = 'tool'") == [("codex", "make")]
    monkeypatch.setenv("LESSONBOOK_BLOCK_TOOLS", "Bash")
    assert '"deny"' in script("guard.sh", payload={**tool, "hook_event_name": "PreToolUse"})


@pytest.mark.parametrize("name", ["activator.sh", "error-detector.sh", "guard.sh"])
def test_a_script_is_silent_without_python_or_its_package(name, tmp_path, root):
    shutil.copytree(HOOKS, tmp_path / "moved")
    for path, env in ((HOOKS / name, {"PATH": str(root)}), (tmp_path / "moved" / name, None)):
        done = call(["/bin/sh", path], prompt(root), env=env)
        assert done.stdout == done.stderr == ""


def hermes_hooks(argv):
    hooks = {}
    shim = runpy.run_path(str(HOOKS / "hermes/shim.py"))
    shim["register"](SimpleNamespace(register_hook=hooks.__setitem__), argv)
    return hooks


def test_the_hermes_shim_carries_notes_both_ways(lesson, learn, query):
    fix = learn("Pass --target to build.py", "ERR", signature="error --target is required")
    hooks = hermes_hooks([*ENTRY, "hermes"])
    assert set(hooks) == set(registry.get("hermes").events)
    assert lesson in hooks["pre_llm_call"](session_id="s", task_id="t", user_message=MIGRATE)["context"]
    result = json.dumps({"output": "error: --target is required", "exit_code": 2})
    fields = {"task_id": "t", "tool_name": "terminal", "args": {"command": "./build.py"}, "result": result}
    assert hooks["transform_tool_result"](session_id="", tool_call_id="", **fields) is None
    changed = hooks["transform_tool_result"](session_id="s", tool_call_id="c", **fields)
    assert changed.startswith(result + "\n\n[lessonbook]") and fix in changed
    assert query("SELECT DISTINCT session FROM events") == [("s",)]


def test_the_hermes_shim_is_silent_when_its_command_is_gone(root):
    hooks = hermes_hooks([str(root / "gone")])
    assert [hook(session_id="s", result="{}") for hook in hooks.values()] == [None] * len(hooks)


OPENCLAW = """
import { spawnSync } from "node:child_process";
import { register } from "./shim.mjs";
const [argv, workspaceDir, prompt] = JSON.parse(process.argv[2]);
const hooks = {};
const runCommandWithTimeout = async ([program, ...rest], { input }) =>
  spawnSync(program, rest, { input, encoding: "utf8", cwd: "/" });
register({
  on: (name, hook) => (hooks[name] = hook),
  registerAgentToolResultMiddleware: (hook) => (hooks.tool_result_middleware = hook),
  runtime: { system: { runCommandWithTimeout } },
}, argv);
const ctx = { sessionId: "s", sessionKey: "k" };
const result = { content: [{ type: "text", text: "error: --target is required" }], details: { exitCode: 2 } };
const event = { toolName: "exec", toolCallId: "c", args: { command: "./build.py" }, result };
console.log(JSON.stringify([
  Object.keys(hooks),
  await hooks.before_prompt_build({ prompt, messages: [] }, { ...ctx, workspaceDir }),
  await hooks.before_tool_call(event, ctx),
  await hooks.tool_result_middleware(event, ctx),
  await hooks.before_prompt_build({ prompt: "Thanks", messages: [] }, ctx),
]));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="the OpenClaw shim needs Node")
def test_the_openclaw_shim_carries_notes_both_ways_and_never_throws(lesson, learn, root, tmp_path):
    fix = learn("Pass --target to build.py", "ERR", signature="error --target is required")
    shutil.copy(HOOKS / "openclaw/shim.js", tmp_path / "shim.mjs")
    (tmp_path / "host.mjs").write_text(OPENCLAW)

    def run(argv):
        return json.loads(
            call(["node", tmp_path / "host.mjs", json.dumps([argv, str(root), MIGRATE])]).stdout
        )

    names, prompted, gated, changed, later = run([*ENTRY, "openclaw"])
    assert set(names) == set(registry.get("openclaw").events)
    assert lesson in prompted["prependContext"] and gated is None
    assert fix in changed["result"]["content"][1]["text"]
    assert set(later["prependContext"].split("\n")) == set(prompted["prependContext"].split("\n"))
    assert fix in run([*ENTRY, "openclaw"])[1]["prependContext"]  # after a restart
    assert run([str(root / "gone")])[1:] == [None] * 4
