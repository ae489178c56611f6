"""One scripted session, written in each host's transcript format.

A script is a list of steps: `turn`, `shell`, `edit`, `skill` and `note`.
"""

import json
import re
import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path

START = 1_790_000_000
CORRECTION = "No, that's wrong. Always use pnpm here, not npm."
NOT_FOUND = "bash: python: command not found"


def turn(text):
    return {"do": "turn", "text": text}


def shell(command, code=0, output="done", stopped=""):
    """`stopped` is "rejected" or "interrupted"."""
    return {"do": "shell", "command": command, "code": code, "output": output, "stopped": stopped}


def edit(path):
    return {"do": "edit", "path": path}


def skill(name):
    return {"do": "skill", "name": name}


def note(text):
    """Text that a hook injected."""
    return {"do": "note", "text": text}


SCRIPT = (
    turn("Build the site"),
    shell("python build.py", 127, NOT_FOUND),
    shell("python3 build.py"),
    turn(CORRECTION),
)


def stamp(number):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(START + number))


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write(path, rows):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(lines(rows), encoding="utf-8")
    return path


def append(path, text):
    with open(path, "a", encoding="utf-8") as file:
        file.write(text)


def claude_folder(home, cwd):
    return home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))


def claude_code(script=SCRIPT, session="s1", cwd="/srv/site"):
    rows = []

    def add(kind, content=None, **more):
        name = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session} {len(rows)}"))
        row = {
            "type": kind,
            "uuid": name,
            "sessionId": session,
            "cwd": str(cwd),
            "timestamp": stamp(len(rows)),
        }
        rows.append({**row, **({"message": {"role": kind, "content": content}} if content else {}), **more})

    def call(name, arguments, output="ok", error=False):
        key = f"toolu_{len(rows)}"
        add("assistant", [{"type": "tool_use", "id": key, "name": name, "input": arguments}])
        add("user", [{"type": "tool_result", "tool_use_id": key, "content": output, "is_error": error}])

    stops = {"rejected": "The user doesn't want to proceed.", "interrupted": "[Request interrupted by user]"}
    for step in script:
        if step["do"] == "turn":
            add("user", step["text"])
        elif step["do"] == "shell":
            output = f"Exit code {step['code']}\n{step['output']}" if step["code"] else step["output"]
            failed = bool(step["code"] or step["stopped"])
            call("Bash", {"command": step["command"]}, stops.get(step["stopped"], output), failed)
        elif step["do"] == "edit":
            call("Edit", {"file_path": step["path"]})
        elif step["do"] == "skill":
            call("Skill", {"skill": step["name"]})
        else:
            add("attachment", attachment={"type": "hook_additional_context", "content": [step["text"]]})
    return rows


def codex(script=SCRIPT, session="s1", cwd="/srv/site"):
    rows = []

    def add(kind, **payload):
        rows.append({"timestamp": stamp(len(rows)), "type": kind, "payload": payload})

    def item(kind, **fields):
        add("event_msg", type="item_completed", item={"type": kind, "id": f"item_{len(rows)}", **fields})

    add("session_meta", id=session, cwd=str(cwd))
    for step in script:
        if step["do"] == "turn":
            item("UserMessage", content=[{"type": "text", "text": step["text"]}])
        elif step["do"] == "shell" and step["stopped"] == "interrupted":
            key, arguments = f"call_{len(rows)}", json.dumps({"cmd": step["command"]})
            add("response_item", type="function_call", name="exec_command", call_id=key, arguments=arguments)
            add("response_item", type="function_call_output", call_id=key, output="aborted by user after 2s")
        elif step["do"] == "shell":
            ran = {"exit_code": step["code"], "aggregated_output": step["output"]}
            ending = {"status": "declined"} if step["stopped"] else ran
            item("CommandExecution", command=["bash", "-lc", step["command"]], **ending)
        elif step["do"] == "edit":
            item("FileChange", changes={step["path"]: {}}, status="completed")
        else:
            loaded = step["do"] == "skill"
            text = f"<skill>\n<name>{step['name']}</name>\n</skill>" if loaded else step["text"]
            add(
                "response_item",
                type="message",
                role="user" if loaded else "developer",
                content=[{"text": text}],
            )
    return rows


def gemini_cli(script=SCRIPT, session="s1", cwd=""):
    rows = [{"sessionId": session, "projectHash": "0" * 64, "startTime": stamp(0), "kind": "main"}]

    def add(kind, content, **more):
        rows.append(
            {
                "id": f"{session}-{len(rows)}",
                "timestamp": stamp(len(rows)),
                "type": kind,
                "content": content,
                **more,
            }
        )

    def call(name, arguments, output="ok", status="success"):
        result = [{"functionResponse": {"response": {"output": output}}}]
        add(
            "gemini",
            "",
            toolCalls=[{"id": "c", "name": name, "args": arguments, "status": status, "result": result}],
        )

    stops = {"rejected": "User denied execution.", "interrupted": "Cancelled."}
    for step in script:
        if step["do"] == "turn":
            add("user", [{"text": step["text"]}])
        elif step["do"] == "shell":
            output = f"Output: {step['output']}" + (f"\nExit Code: {step['code']}" if step["code"] else "")
            status = "cancelled" if step["stopped"] else "success"
            call(
                "run_shell_command", {"command": step["command"]}, stops.get(step["stopped"], output), status
            )
        elif step["do"] == "edit":
            call("replace", {"file_path": step["path"]})
        elif step["do"] == "skill":
            call("activate_skill", {"name": step["name"]})
        else:
            add("user", [{"text": f"<hook_context>{step['text']}</hook_context>"}])
    return rows


def openclaw(script=SCRIPT, session="s1", cwd="/srv/site"):
    rows = [{"type": "session", "id": session, "cwd": str(cwd), "timestamp": stamp(0)}]
    offset = sum(session.encode()) * 1000

    def add(role, content, **more):
        message = {"role": role, "content": content, **more}
        rows.append(
            {
                "type": "message",
                "id": f"m{len(rows)}",
                "timestamp": stamp(offset + len(rows)),
                "message": message,
            }
        )

    def call(name, arguments, output="ok", **more):
        key = f"call_{len(rows)}"
        add("assistant", [{"type": "toolCall", "id": key, "name": name, "arguments": arguments}])
        add("toolResult", [{"type": "text", "text": output}], toolCallId=key, **more)

    for step in script:
        if step["do"] == "turn":
            add("user", step["text"])
        elif step["do"] == "shell" and step["stopped"]:
            call("exec", {"command": step["command"]}, "Command aborted", isError=True)
        elif step["do"] == "shell":
            call("exec", {"command": step["command"]}, step["output"], details={"exitCode": step["code"]})
        elif step["do"] == "edit":
            call("edit", {"path": step["path"]})
        elif step["do"] == "skill":
            add("user", f'<skill name="{step["name"]}" location="skills/x">body</skill>')
        else:
            rows.append(
                {"type": "custom_message", "content": step["text"], "timestamp": stamp(offset + len(rows))}
            )
    return rows


def hermes_messages(script=SCRIPT):
    rows = []

    def call(name, arguments, result):
        key = f"call_{len(rows)}"
        calls = [{"id": key, "function": {"name": name, "arguments": json.dumps(arguments)}}]
        rows.append({"role": "assistant", "content": "", "tool_calls": json.dumps(calls)})
        rows.append({"role": "tool", "content": json.dumps(result) + "\n\nA hint.", "tool_call_id": key})

    stops = {
        "rejected": {"error": "BLOCKED: User denied"},
        "interrupted": {"output": "[Command interrupted]"},
    }
    for step in script:
        if step["do"] == "turn":
            rows.append({"role": "user", "content": step["text"]})
        elif step["do"] == "shell":
            ran = {"output": step["output"], "exit_code": step["code"], "error": None}
            call("terminal", {"command": step["command"]}, stops.get(step["stopped"], ran))
        elif step["do"] == "edit":
            call("patch", {"path": step["path"]}, {"success": True})
        elif step["do"] == "skill":
            call("skill_view", {"name": step["name"]}, {"success": True})
        else:
            rows[-1]["api_content"] = f"{rows[-1]['content']}\n\n{step['text']}"
    return rows


def _database(path, schema):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; {schema}")
    return closing(connection)


def hermes_database(path, script=SCRIPT, session="s1", cwd="/srv/site"):
    """Add the script to a session, which is created if it is new."""
    schema = (
        "CREATE TABLE IF NOT EXISTS sessions (id PRIMARY KEY, source, cwd, started_at);"
        "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls,"
        " tool_call_id, api_content, timestamp, active DEFAULT 1, compacted DEFAULT 0)"
    )
    with _database(path, schema) as database:
        database.execute("INSERT OR IGNORE INTO sessions VALUES (?, 'cli', ?, ?)", (session, str(cwd), START))
        for row in hermes_messages(script):
            at = START + database.execute("SELECT count(*) FROM messages").fetchone()[0]
            values = {**row, "session_id": session, "timestamp": at}
            marks = ", ".join("?" * len(values))
            database.execute(
                f"INSERT INTO messages ({', '.join(values)}) VALUES ({marks})", [*values.values()]
            )
    return path


def zstd_frame(data):
    """A valid frame of one block that is stored as it is, which needs no compressor."""
    return (
        bytes.fromhex("28b52ffda0")
        + len(data).to_bytes(4, "little")
        + (len(data) << 3 | 1).to_bytes(3, "little")
        + data
    )


def openclaw_database(path, script=SCRIPT, session="s1", cwd="/srv/site", packed=()):
    """`packed` are the places, from 0, of the rows to compress."""
    schema = (
        "CREATE TABLE IF NOT EXISTS transcript_events"
        " (session_id, seq, event_json, created_at, event_zstd, PRIMARY KEY (session_id, seq))"
    )
    with _database(path, schema) as database:
        for seq, row in enumerate(openclaw(script, session, cwd)):
            text = json.dumps(row)
            plain, blob = (None, zstd_frame(text.encode())) if seq in packed else (text, None)
            sql = "INSERT OR IGNORE INTO transcript_events VALUES (?, ?, ?, ?, ?)"
            database.execute(sql, (session, seq, plain, START * 1000, blob))
    return path


def copilot_cli(script=SCRIPT, session="s1", cwd="/srv/site"):
    rows = []

    def add(kind, **data):
        id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session} {len(rows)}"))
        rows.append({"type": kind, "data": data, "id": id, "timestamp": stamp(len(rows))})

    def call(name, arguments, output="ok", stopped=""):
        key = f"call_{len(rows)}"
        add("tool.execution_start", toolCallId=key, toolName=name, arguments=arguments)
        if stopped:
            add("permission.completed", toolCallId=key, result={"kind": "denied-interactively-by-user"})
        add("tool.execution_complete", toolCallId=key, success=not stopped, result={"content": output})

    add("session.start", sessionId=session, context={"cwd": str(cwd)})
    for step in script:
        if step["do"] == "turn":
            add("user.message", content=step["text"])
        elif step["do"] == "shell":
            output = f"{step['output']}\n<shellId: 0 completed with exit code {step['code']}>"
            call("bash", {"command": step["command"]}, output, step["stopped"])
        elif step["do"] == "edit":
            call("edit", {"path": step["path"]})
        elif step["do"] == "skill":
            call("skill", {"skill": step["name"]})
        else:
            add("hook.end", output={"additionalContext": step["text"]})
    return rows


def _opencode_part(step):
    def call(tool, given, **state):
        return {"type": "tool", "tool": tool, "state": {"status": "completed", "input": given, **state}}

    stops = {"rejected": "The user rejected permission to use this.", "interrupted": "Tool execution aborted"}
    if step["do"] == "shell" and step["stopped"]:
        return call("bash", {"command": step["command"]}, status="error", error=stops[step["stopped"]])
    if step["do"] == "shell":
        metadata = {"exit": step["code"], "output": step["output"]}
        return call("bash", {"command": step["command"]}, output=step["output"], metadata=metadata)
    if step["do"] == "edit":
        return call("edit", {"filePath": step["path"]})
    if step["do"] == "skill":
        return call("skill", {"name": step["name"]})
    return {"type": "text", "text": step["text"], "synthetic": step["do"] == "note"}


def opencode_database(path, script=SCRIPT, session="s1", cwd="/srv/site", parent=None):
    schema = (
        "CREATE TABLE IF NOT EXISTS session"
        " (id PRIMARY KEY, parent_id, directory, time_created, tokens_output);"
        "CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);"
        "CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, time_updated, data);"
    )
    with _database(path, schema) as database:
        database.execute(
            "REPLACE INTO session VALUES (?, ?, ?, ?, 1)", (session, parent, str(cwd), START * 1000)
        )
        for number, step in enumerate(script):
            id, at, part = (
                f"{session}-{number}",
                (START + number) * 1000 + sum(session.encode()),
                _opencode_part(step),
            )
            message = {"role": "user" if part["type"] == "text" else "assistant", "time": {"created": at}}
            database.execute(
                "REPLACE INTO message VALUES (?, ?, ?, ?)", (id, session, at, json.dumps(message))
            )
            database.execute(
                "REPLACE INTO part VALUES (?, ?, ?, ?, ?)", (id, id, session, at, json.dumps(part))
            )
    return path


def _in_file(rows):
    return lambda path, *script, **more: write(path, rows(*script, **more))


# Each writes a script to a path and returns the path.
FORMATS = {
    "claude-code": _in_file(claude_code),
    "codex": _in_file(codex),
    "gemini-cli": _in_file(gemini_cli),
    "openclaw": _in_file(openclaw),
    "openclaw-database": openclaw_database,
    "hermes-database": hermes_database,
    "copilot-cli": _in_file(copilot_cli),
    "opencode-database": opencode_database,
}
