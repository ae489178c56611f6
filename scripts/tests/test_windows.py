import json
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1]
LESSON = "Regenerate the client after editing the schema 接口"


def test_every_module_imports_and_the_core_commands_work_without_posix(process, root, set_time):
    set_time("2026-03-01")
    (root / "AGENTS.md").write_bytes(b"# Ours\r\n")
    (root / "lessons.md").write_bytes("- Always warm the café cache before a benchmark\r\n".encode("cp1252"))
    session = {"session_id": "one", "cwd": str(root)}
    prompt = {**session, "hook_event_name": "UserPromptSubmit", "prompt": "Regenerate the schema's client"}
    call = {
        **session,
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "wipe"},
    }
    commands = [
        ["init"],
        ["log-learning", "-s", LESSON],
        ["search", "接口"],
        ["import", "lessons.md"],
        ["recall", "warm the cache for the benchmark"],
        ["audit", "light", "--transcripts", str(SCRIPTS.parent / "evals/sample/before")],
        ["promote", "LRN-20260301-001"],
        ["undo"],
        ["guard", "add", "--command", "wipe", "--mode", "block", "--reason", "Never wipe", "--approve"],
        ["dashboard"],
        ["audit", "heavy"],
    ]
    steps = [(command, "") for command in commands]
    steps += [(["hook", "claude-code"], json.dumps(payload)) for payload in (prompt, call, call)]
    steps += [(["forget", "LRN-20260301-001"], "")]
    done = process(stdin=json.dumps(steps), script="tests/as_windows.py", env={"PYTHONPATH": str(SCRIPTS)})
    assert done.code == 0, done.err
    assert f"| {LESSON}" in done.out and "Always warm the café cache" in done.out
    assert "4 new candidates" in done.out and "Promoted" in done.out
    replies = [line for line in done.out.splitlines() if line.startswith("{")]
    assert "Regenerate the client" in replies[0] and all('"deny"' in reply for reply in replies[1:3])
    assert (root / "AGENTS.md").read_bytes() == b"# Ours\r\n"
    assert len(list(root.glob("learning/**/trail*.jsonl"))) > 1
