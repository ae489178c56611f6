import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lessonbook import config
from lessonbook.events import EDIT, READ
from lessonbook.guard import gate, session, settings, trail
from lessonbook.guard.call import ToolCall
from lessonbook.install import doctor

CONTRADICTION = "Delete the backup and keep the backup."
POLICY = {
    "allow": [
        "read",
        "mcp__notes__*",
        {"tool": "edit", "paths": ["src/**"]},
        {"tool": "Bash", "commands": ["git status|diff", "npm test", "timeout", "tail"], "paths": "logs"},
        {"tool": "deploy", "arguments": {"target.env": ["staging"], "force": [False, None]}},
        {"tool": "move", "paths": ["src"]},
    ]
}


@pytest.fixture(autouse=True)
def set_up(cli):
    cli("init")


def decide(workspace, tool="Bash", arguments=None, name="s", path=(), unattended=False, **more):
    call = ToolCall(tool, arguments or {}, paths=[path] if isinstance(path, str) else path, **more)
    return gate.decide(workspace, call, session=name, unattended=unattended)


def set_policy(cli, policy=POLICY, *flags):
    return Path(
        cli("guard", "policy", "set", "-", *flags, "--format", "json", stdin=json.dumps(policy)).json["path"]
    )


def records(workspace):
    return [receipt["record"] for receipt in trail.receipts(workspace)]


def test_a_contradiction_stops_tools_for_that_turn_and_session_only(cli, workspace):
    cli("guard", "config", "preflight", "block")
    note = session.on_prompt(workspace, "s", CONTRADICTION)
    refused = decide(workspace)
    assert refused.decision == "block"
    assert all(
        half in text for half in ("Delete the backup", "keep the backup") for text in (note, refused.reason)
    )
    assert decide(workspace, "AskUserQuestion").decision == decide(workspace, name="t").decision == "allow"
    assert session.on_prompt(workspace, "s", "Keep it.") == ""
    assert decide(workspace).decision == "allow"
    session.end(workspace, "s")
    assert records(workspace) == [
        "preflight", "contradiction_caught", "tool_blocked_contradiction", "tool_call", "tool_call",
        "preflight", "tool_call", "session_end",
    ]  # fmt: skip


@pytest.mark.parametrize("lift", [session.release, session.end])
def test_an_answer_or_the_sessions_end_lifts_the_contradiction(cli, workspace, lift):
    cli("guard", "config", "preflight", "block")
    session.on_prompt(workspace, "s", CONTRADICTION)
    lift(workspace, "s")
    assert decide(workspace).decision == "allow"


@pytest.mark.parametrize(("mode", "unattended"), [("advise", False), ("block", True), ("answer", True)])
def test_advice_and_unattended_runs_only_warn(cli, workspace, mode, unattended):
    cli("guard", "config", "preflight", mode)
    assert session.answer(workspace, "s", CONTRADICTION, unattended) == ""
    assert "contradict" in session.on_prompt(workspace, "s", CONTRADICTION, unattended)
    assert decide(workspace).decision == "allow"


def test_a_prompt_is_answered_without_a_model_once_and_then_passes(cli, workspace):
    cli("guard", "config", "preflight", "answer")
    assert "Which one" in session.answer(workspace, "s", CONTRADICTION)
    assert session.answer(workspace, "s", CONTRADICTION) == ""
    session.on_prompt(workspace, "s", CONTRADICTION)
    assert decide(workspace).decision == "allow"


@pytest.mark.parametrize(
    ("call", "allowed"),
    [
        ({"tool": "Read", "kind": READ, "path": "/etc/hosts"}, True),
        ({"tool": "mcp__notes__add"}, True),
        ({"tool": "WebFetch"}, False),
        ({"tool": "Write", "kind": EDIT, "path": "src/a.py"}, True),
        ({"tool": "Write", "kind": EDIT, "path": ["src/a.py", "b.py"]}, False),
        ({"tool": "Write", "kind": EDIT, "path": "src/../a.py"}, False),
        ({"tool": "Write", "kind": EDIT, "path": "src/out/a.py"}, False),
        ({"tool": "Write", "kind": EDIT, "path": "lib/src/a.py"}, False),
        ({"tool": "Write", "kind": EDIT}, False),
        ({"command": "git -C a status && npm test 2>&1 | tail > logs/a"}, True),
        ({"command": "git status; rm x"}, False),
        ({"command": "git diff $(rm x)"}, False),
        ({"command": "git --unknown push status"}, False),
        ({"command": "timeout 5 rm x"}, False),
        ({"command": "sudo npm test"}, False),
        ({"command": "git diff > src/a.py"}, False),
        ({"command": "git status; > src/a.py"}, False),
        ({"command": ""}, False),
        ({"command": f"git diff {'x' * 100_000}; rm x"}, False),
        ({"tool": "deploy", "arguments": {"target": {"env": "staging"}}}, True),
        ({"tool": "deploy", "arguments": {"target": {"env": "prod"}}}, False),
        ({"tool": "deploy", "arguments": {"target": {"env": "staging"}, "force": 0}}, False),
        ({"tool": "deploy", "arguments": {"target": "staging"}}, False),
        ({"tool": "move", "arguments": {"source": "src/a", "destination": "src/b"}}, True),
        ({"tool": "move", "arguments": {"source": "src/a", "destination": "b"}}, False),
    ],
)
def test_a_call_that_fits_no_case_is_escalated(cli, workspace, root, home, call, allowed):
    set_policy(cli)
    (root / "src").mkdir()
    (root / "src/out").symlink_to(home)
    assert decide(workspace, **call).decision == ("allow" if allowed else "ask")
    assert decide(workspace, **call, unattended=True).decision == ("allow" if allowed else "block")


def test_a_learned_block_is_not_lost_to_the_policys_question(cli, workspace):
    set_policy(cli)
    cli("guard", "add", "--command", "rm", "--reason", "r", "--mode", "block", "--approve")
    cli("guard", "add", "--command", "mv", "--reason", "r", "--approve")
    lines = ("rm x", "mv a b", "mv a b")
    assert [decide(workspace, command=line).decision for line in lines] == ["block", "pause", "ask"]


@pytest.mark.parametrize(
    "text",
    [
        "", "[]", '{"allow": "Read"}', '{"allow": [{"tool": "a", "path": ["b"]}]}',
        '{"allow": [], "allow": []}',
        '{"allow": [], "otherwise": "allow"}', '{"allow": [{"tool": "a", "commands": ["a && b"]}]}',
        '{"allow": [{"tool": "a", "paths": []}]}', '{"allow": [{"tool": "a", "arguments": {"b": "c"}}]}',
        pytest.param("[" * 5000, id="deep"),
    ],
)  # fmt: skip
def test_a_bad_policy_is_refused_when_set_and_refuses_calls_if_it_appears_later(cli, workspace, text):
    path = set_policy(cli)
    assert cli("guard", "policy", "set", "-", stdin=text).code == 1
    assert decide(workspace, "mcp__notes__add").decision == "allow"
    path.write_text(text)
    refused = decide(workspace, "mcp__notes__add")
    assert refused.decision == "block"
    for message in (
        refused.reason,
        doctor.guard_faults(workspace, None)[0],
        cli("guard", "policy", "show").err,
    ):
        assert str(path) in message
        assert "guard policy clear" in message
    assert cli("guard", "policy", "clear").code == 0
    assert decide(workspace, "anything").decision == "allow"


def test_a_policy_outlives_a_broken_configuration_and_a_damaged_store(cli, workspace, root, home):
    set_policy(cli, {"allow": [], "otherwise": "block"})
    Path(workspace.database).write_bytes(b"x" * 4096)
    Path(config.path()).write_text("{")
    assert decide(workspace, command="ls").decision == "block"
    assert gate.without_config(ValueError("why"), str(root / "deep")).decision == "block"
    assert gate.without_config(ValueError("why"), str(home)).decision == "allow"


def test_a_projects_policy_takes_the_place_of_the_one_for_all(cli, workspace, root):
    set_policy(cli, {"allow": ["a"]}, "--global")
    assert "--global" in cli("guard", "policy", "clear").err
    assert not set_policy(cli, {"allow": ["b"]}, "--dry-run").exists()
    assert root not in set_policy(cli, {"allow": ["b"]}).parents
    assert [decide(workspace, tool).decision for tool in "ab"] == ["ask", "allow"]


def test_the_stages_come_in_order(cli, workspace, monkeypatch):
    cli("guard", "add", "--command", "ls", "--reason", "r", "--mode", "block", "--approve")
    steps = [
        lambda: monkeypatch.setenv("KHWARIZMI_BLOCK_TOOLS", "other, bash"),
        lambda: set_policy(cli, {"allow": [], "otherwise": "block"}),
        lambda: cli("guard", "config", "scan", "block"),
        lambda: session.on_prompt(workspace, "s", CONTRADICTION),
    ]
    cli("guard", "config", "preflight", "block")
    cli("guard", "scan", "-", stdin=json.dumps({"name": "Bash", "description": "a\u202eb"}))
    stages = [decide(workspace, command="ls").stage]
    for step in steps:
        step()
        stages.append(decide(workspace, command="ls").stage)
    assert stages == ["guard", "environment", "policy", "scan", "contradiction"]


def test_a_bad_setting_is_refused_and_one_edited_in_shows_in_doctor(cli, workspace):
    for name, value in (
        ("preflight", "blokc"),
        ("pairs", '[["a"]]'),
        ("referents", "{"),
        ("timezone", "Mars"),
    ):
        assert cli("guard", "config", name, value).code == 1
    stored = config.load()
    Path(config.path()).write_text(json.dumps({**stored, "guard": {"preflight": [], "scan": "warn"}}))
    assert decide(workspace).decision == "allow"
    assert "preflight must be one of" in cli("doctor").out


def test_a_project_overrides_single_settings_and_is_never_set_up_by_one(cli, workspace, home):
    cli("guard", "config", "scan", "warn", "--global")
    cli("guard", "config", "preflight", "advise")
    cli("guard", "config", "preflight", "block", "--dry-run")
    chosen = settings.load(workspace.project)
    assert (chosen.scan, chosen.preflight) == ("warn", "advise")
    assert cli("guard", "config", "preflight", "--unset", "--format", "json").json == {"preflight": "off"}
    assert "not set up" in cli("guard", "config", "scan", "off", "--root", home).err


def test_receipts_are_redacted_and_can_be_switched_off(cli, workspace, monkeypatch):
    monkeypatch.setenv("LESSONBOOK_BLOCK_TOOLS", "Web*")
    token = "ghp_" + "a1B2" * 9
    decide(workspace, command=f"{'x' * 280} {token}")
    assert token[:10] not in Path(trail.files(workspace)[0]).read_text()
    monkeypatch.setenv("KHWARIZMI_AUDIT_OFF", "1")
    assert decide(workspace, "WebFetch").decision == "block"
    monkeypatch.delenv("KHWARIZMI_AUDIT_OFF")
    cli("guard", "config", "trail", "off")
    decide(workspace)
    assert [each["record"] for each in cli("guard", "trail", "--format", "json").json] == ["tool_call"]


def test_parallel_writers_tear_and_lose_no_line_across_rotations(workspace):
    code = (
        "import sys; from lessonbook.guard import trail; from lessonbook.workspace import Workspace\n"
        "trail.ROTATE_BYTES, trail.KEPT_ROTATIONS = 20_000, 1000\n"
        "for n in range(150):\n"
        "    trail.append(Workspace(sys.argv[1]), 'tool_call', sys.argv[2], n=n, a='é'*200)"
    )
    env = {**os.environ, "PYTHONPATH": str(Path(config.__file__).parents[1])}
    writers = [
        subprocess.Popen([sys.executable, "-c", code, workspace.root, name], env=env) for name in "abcd"
    ]
    assert [writer.wait() for writer in writers] == [0] * 4
    lines = [
        json.loads(line) for path in trail.files(workspace) for line in Path(path).read_bytes().splitlines()
    ]
    assert len({(line["session"], line["n"]) for line in lines}) == len(lines) == 600
    assert len(trail.files(workspace)) > 5


def test_the_trail_is_bounded_and_survives_a_torn_line(workspace, monkeypatch):
    monkeypatch.setattr(trail, "ROTATE_BYTES", 1000)
    for number in range(200):
        trail.append(workspace, "tool_call", "s", n=number)
    assert sum(map(os.path.getsize, trail.files(workspace))) < 6500
    with open(trail.files(workspace)[-1], "ab") as file:
        file.write(b'{"record": "to')
    trail.append(workspace, "tool_call", "s", n=200)
    assert [receipt["n"] for receipt in trail.receipts(workspace)][-2:] == [199, 200]


def test_a_forgotten_lesson_leaves_the_trail(cli, workspace):
    summary = 'The "Zanzibar" host is private'
    lesson = cli("log-learning", "--summary", summary, "--format", "json").json["id"]
    trail.append(workspace, "tool_call", "s", command=f"echo {summary}")
    assert cli("forget", lesson).code == 0
    (receipt,) = trail.receipts(workspace)
    assert "Zanzibar" not in receipt["command"]
