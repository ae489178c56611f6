"""Failures that no exit status shows: behind a pipe, in another tool, or refused by the host."""

import pytest

import transcript_builders as build
from hook_calls import HOSTS
from lessonbook.detect.mistakes import read_mistake
from lessonbook.events import SHELL, TOOL, Event
from lessonbook.text.signature import error_line, hidden_error

COMMAND, ERROR = "grep -r total --include=*.py . | head", "(eval):1: no matches found: --include=*.py"


@pytest.mark.parametrize(
    ("command", "before", "error"),
    [
        ("cat a.py; grep -r b --include=*.py .", "raise TypeError: no such thing\n", ERROR),
        ("cat -A a.py | head", "", "cat: illegal option -- A"),
        ("pnpm build 2>&1 | tail -5", "> tsc\n", "sh: tsc: command not found"),
        ("helm ls | wc -l", "", "bash: helm: Kommando nicht gefunden"),
        ("gh pr diff --stat 2>&1 | head", "", "unknown flag: --stat"),
        ("npm run lint 2>&1 | tail", "", 'npm error Missing script: "lint"'),
        ("pnpm -r fmt 2>&1 | tail", "", "ERR_PNPM_NO_SCRIPT None of the selected packages has that script"),
        ("python -m tox | tail", "", "/usr/bin/python: No module named tox"),
        ("make lint | tail", "", "make: *** No rule to make target 'lint'. Stop."),
        ("git log --newest | head", "", "fatal: unrecognized argument: --newest"),
        ("gh run list --json age | jq .", "", 'Unknown JSON field: "age"'),
        ("terraform plan 2>&1 | tail", "╷\n", "│ Error: No value for required variable"),
        ("mvn tst | tail", "[INFO] Scanning\n" * 3, '[ERROR] Unknown lifecycle phase "tst".'),
        (
            "gradle tst | tail",
            "FAILURE: Build failed with an exception.\n",
            "Task 'tst' not found in root project",
        ),
        ("docker ps 2>&1 | head", "", "Cannot connect to the Docker daemon at unix:///run/docker.sock."),
        ("go vet 2>&1 | tail", "", "no Go files in /w/shop"),
        ("python3 a.py || true", "start\n", "ModuleNotFoundError: No module named 'yaml'"),
    ],
)
def test_an_error_is_read_although_the_line_ended_with_zero(command, before, error):
    assert error_line(hidden_error(command, before + error)) == error


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat build.log | tail", "sh: tsc: command not found\nError: cannot start"),
        ("docker logs web 2>&1 | tail", "Error: cannot reach db"),
        ("git log --format=%s | head", "Tidy up\nfatal: cannot be empty"),
        ("git diff | head", "+    error: cannot be empty"),
        ("git grep -n Error | head", "src/a.ts:3:Error: cannot be empty"),
        ("ls a b; pwd", "ls: b: No such file or directory"),
        ("vitest 2>&1 | tail", "Error: invalid token\nTests 12 passed"),
        ("depot ls || echo 'error: not found'", "error: not found"),
        ("depot sync | tail", "depot: warning: cannot read the cache"),
        ("depot sync 2>&1 | tail", "3 files were already there, and 1 does not change"),
        ("depot sync", "Error: cannot read the cache"),
    ],
)
def test_an_error_that_is_only_quoted_or_survived_is_none(command, output):
    assert hidden_error(command, output) == ""


@pytest.mark.parametrize("host", HOSTS)
def test_a_hidden_error_becomes_a_lesson_that_answers_it_next_time(session, cli, query, host):
    session(host).run(COMMAND, f"a private listing\n{ERROR}")
    assert query("SELECT failed, exit_code, output FROM events WHERE tool = 'shell'") == [(1, 0, ERROR)]
    (candidate,) = cli("review", "list", "--format", "json").json
    cli("review", "accept", candidate["id"], "--summary", "Put patterns in single quotes")
    note = session(host, "two").run("rg x --glob=*.md | wc", "zsh: no matches found: --glob=*.md")
    assert "single quotes" in note


def test_a_hidden_error_counts_once_from_hook_and_transcript(session, cli, query, root):
    session().run(COMMAND, ERROR)
    path = build.write(
        root.parent / "one.jsonl", build.claude_code([build.shell(COMMAND, 0, ERROR)], "one", root)
    )
    cli("audit", "light", "--transcripts", path)
    assert query("SELECT failed, line FROM events WHERE tool = 'shell'") == [(1, 1)]


@pytest.mark.parametrize(("reason", "count"), [("No yarn here. Use pnpm.", 1), ("[lessonbook] Use pnpm.", 0)])
def test_a_hooks_refusal_is_mined_unless_it_is_our_own(cli, root, reason, count):
    for name in "ab":
        rows = build.claude_code([build.shell("yarn add left-pad", 1)], name, root)
        rows[1]["message"]["content"][0]["content"] = f"PreToolUse:Bash hook error: [check]: {reason}"
        cli("audit", "light", "--transcripts", build.write(root.parent / f"{name}.jsonl", rows))
    assert len(cli("review", "list", "--format", "json").json) == count


def test_another_tools_error_brings_its_lesson_whatever_it_quotes(session, cli):
    def fail(name, queue):
        fields = {"tool_name": "mcp__desk__open", "tool_input": {}, "error": f"Queue '{queue}' is archived"}
        return session(name=name).note("PostToolUseFailure", **fields)

    fail("one", "ops")
    assert "review accept" in fail("two", "web")
    (candidate,) = cli("review", "list", "--format", "json").json
    cli("review", "accept", candidate["id"], "--summary", "File everything under triage", "--details", "")
    assert "under triage" in fail("three", "app")


@pytest.mark.parametrize(
    ("error", "is_work"), [("grep: opción inválida -- P", False), ("grep: a: Es un directorio", True)]
)
def test_a_utilitys_wrong_option_is_a_mistake_in_any_language(error, is_work):
    event = Event(TOOL, text="grep -P x a", tool=SHELL, failed=True, exit_code=2, output=error)
    assert read_mistake(event).is_work is is_work
