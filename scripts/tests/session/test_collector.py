"""The light audit with a collector in place of the hosts' own files."""

import json
import os
import shlex
import time

import pytest

import transcript_builders as build
from lessonbook.config import change
from lessonbook.store import candidates, runs
from transcript_builders import CORRECTION

MESSAGES = [{"role": "assistant", "text": "I ran npm install."}, {"role": "user", "text": CORRECTION}]
EXPORTS = {
    "object.json": json.dumps({"status": "ok", "messages": MESSAGES}, indent=2),
    "list.json": json.dumps([{"role": each["role"], "content": each["text"]} for each in MESSAGES]),
    "rows.jsonl": build.lines(MESSAGES),
    "one-row.jsonl": build.lines(MESSAGES[1:]),
    "transcript.jsonl": build.lines(build.claude_code([build.turn(CORRECTION)])),
    "headings.md": f"# Recent\n\n## 1. Assistant\nDone.\n### [2026-03-01T09:00:00Z] user\n\n{CORRECTION}\n",
    "quoted.md": f"## user (line 3) 2026-03-01T09:00:00Z\n\n> {CORRECTION}\n",
    "labels.md": f"**Assistant:** I ran npm install.\n\n- 09:00 **User**: {CORRECTION}\n",
}


def printing(text):
    return f"printf %s {shlex.quote(text)}"


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize(
    "how", ["cat {}", "echo working...; echo {}", """echo '{{"status": "ok", "path": "{}"}}'"""]
)
def test_an_export_or_its_path_is_mined_once(name, how, cli, root, store):
    (root / name).write_text(EXPORTS[name])
    assert (
        cli("audit", "light", "--collector", how.format(name), "--format", "json").json["new_candidates"] == 1
    )
    again = cli("audit", "light", "--collector", how.format(name))
    assert (again.code, again.out, again.err) == (0, "HEARTBEAT_OK\n", "")
    (candidate,) = candidates.listing(store)
    assert ("pnpm" in candidate.summary, candidate.occurrences) == (True, 1)


def test_a_sliding_window_counts_each_message_once(cli):
    cli("audit", "light", "--collector", printing(json.dumps(MESSAGES)))
    later = json.dumps([MESSAGES[1], {"role": "user", "text": "Thanks"}])
    assert cli("audit", "light", "--collector", printing(later), "--format", "json").json["events"] == 1


@pytest.mark.parametrize("printed", ['{"messages": []}', "[]", '{"status": "ok", "new_messages": 0}'])
def test_an_idle_collector_is_a_heartbeat(printed, cli):
    result = cli("audit", "light", "--collector", printing(printed))
    assert (result.code, result.out, result.err) == (0, "HEARTBEAT_OK\n", "")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("cat t.jsonl; echo no session >&2; exit 3", "status 3: no session"),
        ("no-such-collector", "status 127"),
        ("true", "empty"),
        ("echo all done", "names no speaker"),
        ("echo /no/such/context.json", "does not exist"),
        ("""echo '{"status": "blocked", "error": "session_file_missing"}'""", "session_file_missing"),
        ("""echo '{"status": "ok"}'""", "neither messages"),
        ("""echo '{"messages": [{"role": "user", "body": "x"}]}'""", "has no text"),
        ("""echo '{"messages": [{"role": "person", "text": "x"}]}'""", "role"),
        ("head -c 60 t.jsonl", "names no speaker"),
        ("echo t.jsonl; echo junk.json", "junk.json"),
    ],
)
def test_a_collector_that_fails_blocks_and_moves_no_cursor(command, reason, cli, root, store):
    build.write(root / "t.jsonl", build.claude_code())
    (root / "junk.json").write_text('{"messages": ')
    result = cli("audit", "light", "--collector", command)
    assert result.code == 1
    assert result.out.startswith("BLOCKED: collector_unavailable")
    assert reason in result.out
    assert runs.last(store, runs.AUDIT_LIGHT).status == runs.FAILED
    assert cli("audit", "light", "--collector", "echo t.jsonl", "--format", "json").json["events"] == 4


def test_a_collector_that_hangs_is_stopped_with_its_children(cli, root):
    os.mkfifo(root / "alive")
    with open(os.open(root / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as alive:
        result = cli("audit", "light", "--collector", "sleep 60 >alive & wait", "--collector-timeout", "0.3")
        assert (result.code, "did not finish in 0.3 s" in result.out) == (1, True)
        deadline = time.monotonic() + 10
        while alive.read() is None:
            assert time.monotonic() < deadline, "the child still holds the pipe"
            time.sleep(0.01)


def test_a_collector_that_never_stops_printing_is_stopped(cli, monkeypatch):
    monkeypatch.setattr("lessonbook.process.MAX_OUTPUT", 1000)
    assert "printed more than" in cli("audit", "light", "--collector", "seq 5000; sleep 60").out


def test_the_flag_beats_the_variable_and_that_the_configuration(cli, root, monkeypatch):
    change(lambda settings: settings.update(light_collector="exit 11"))
    assert "status 11" in cli("audit", "light").out
    monkeypatch.setenv("SELF_IMPROVING_LIGHT_CONTEXT_COLLECTOR", "exit 12")
    assert "status 12" in cli("audit", "light").out
    assert "status 13" in cli("audit", "light", "--collector", "exit 13").out
    assert cli("audit", "light", "--collector", "").code == 0
    assert cli("audit", "light", "--transcripts", build.write(root / "t", build.claude_code())).code == 0
