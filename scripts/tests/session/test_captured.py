"""Payloads that the real hosts sent, replayed in order."""

import json
from pathlib import Path

import pytest

from lessonbook.files import hook_log
from lessonbook.hosts import registry
from lessonbook.hosts.payload import Moment

CAPTURED = Path(__file__).with_name("captured")
PYTEST = ("shell", "python3 -m pytestt", "", 1)
EXPECTED = {
    "claude-code": [PYTEST, ("shell", "grep zzz a.txt", "", 0), ("", "lessons", "", 0)],
    "codex": [PYTEST, ("shell", "python3 -c \"print('3 passed')\"", "", 0), ("edit", "", "a.txt", 0)],
    "gemini-cli": [PYTEST, ("", "Run the tests", "", 0)],
    "hermes": [
        ("shell", "sh test.sh", "", 1),
        ("shell", "grep absent check.sh", "", 0),
        ("", "deploy-notes", "", 0),
    ],
    "openclaw": [("shell", "python3 build.py", "", 1), ("shell", "sleep 5", "", 1), ("edit", "", "n.txt", 0)],
    "copilot-cli": [PYTEST, ("read", "", "ROOT/missing.txt", 1), ("edit", "", "ROOT/a.txt", 0)],
    "opencode": [PYTEST, ("read", "", "ROOT/missing.txt", 1), ("edit", "", "ROOT/a.txt", 0)],
    "pi": [PYTEST, ("read", "", "missing.txt", 1), ("edit", "", "a.txt", 0)],
}


def lines(host):
    return (CAPTURED / f"{host}.jsonl").read_text().splitlines()


@pytest.mark.parametrize("host", registry.NAMES)
def test_a_captured_session_gives_its_events_and_its_correction(host, cli, project, query, faults):
    for line in lines(host):
        line = line.replace("/home/user/project", project.root).replace(
            "/home/user/.openclaw/workspace", project.root
        )
        result = cli("hook", host, stdin=line)
        assert result.code == 0 and isinstance(result.json, dict)
    assert faults() == []
    events = query(f"SELECT tool, text, replace(path, '{project.root}', 'ROOT'), failed FROM events")
    assert set(EXPECTED[host]) <= set(events)
    # Commands that were still running, tasks for subagents and the hosts' own prompts.
    assert not [
        text
        for _, text, _, _ in events
        if any(each in text for each in ("sleep(", "sleep 13", "subagent", "omitted", "<"))
    ]
    (correction,) = query("SELECT summary FROM candidates WHERE kind = 'correction'")
    assert "pnpm" in correction[0]
    expected = {event for event, moment in registry.get(host).events.items() if moment != Moment.COMPACTED}
    assert set(hook_log.fired(project)[host]) >= expected


def test_one_result_that_two_hooks_report_is_one_event(cli, project, query):
    for line in lines("hermes"):
        if "sh test.sh" in line and json.loads(line)["hook"] in ("post_tool_call", "transform_tool_result"):
            cli("hook", "hermes", stdin=line)
    assert query("SELECT text FROM events") == [("sh test.sh",)]


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini-cli", "openclaw", "opencode", "pi"])
def test_a_payload_tells_which_host_sent_it(host):
    assert {registry.sender(json.loads(line)) for line in lines(host)} == {host}


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("bash: pnpm: command not found\n", 1),
        ("Traceback (most recent call last):\n  File 'a.py'\nModuleNotFoundError: No module named 'x'\n", 1),
        ("12 passed, 0 failed\n", 0),
        ("a\nb\nlog: cannot open x\nc\nd\ne\nf\n", 0),
        ("", 0),
    ],
)
def test_codex_without_a_transcript_goes_by_the_output(output, failed, session, query):
    session("codex").fire("PostToolUse", tool_name="Bash", tool_input={"command": "x"}, tool_response=output)
    assert query("SELECT failed, exit_code FROM events") == [(failed, None)]


def test_codex_finds_the_exit_code_in_a_long_row(session, query):
    agent = session("codex")
    agent.run("make", "x" * 200_000, 3)
    agent.run("cat notes", "error: cannot open the door", 0)
    assert query("SELECT failed, exit_code FROM events") == [(1, 3), (0, 0)]
