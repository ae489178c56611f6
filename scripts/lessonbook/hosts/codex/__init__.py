"""The adapter for Codex, which discards a reply that has a key it does not know."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lessonbook.events import EDIT, SHELL
from lessonbook.hosts.codex.transcripts import CodexReader
from lessonbook.hosts.host import Host
from lessonbook.hosts.payload import (
    IDLE_EVENTS,
    Action,
    Answer,
    Moment,
    Payload,
    common_reply,
    last_rows,
    parse_common,
    permission_reply,
    prompt_text,
)
from lessonbook.hosts.rows import Row, exit_code, mapping, string, text_of
from lessonbook.hosts.scope import Scope, host_folder

if TYPE_CHECKING:
    from lessonbook.hosts.layout import Layout

_EVENTS = {
    "SessionStart": Moment.START,
    "SubagentStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "SessionEnd": Moment.END,
}
_IDLE = (*IDLE_EVENTS, "Interrupt")
_TOOLS = {"Bash": SHELL, "apply_patch": EDIT}
# How much of the transcript's end to search for a command's row, which holds all of its output.
_TAILS = (2**16, 2**22)


class Codex(Host):
    name = "codex"
    title = "Codex"
    program = "codex"
    session_variables = ("CODEX_THREAD_ID", "CODEX_SESSION_ID")
    folder_variables = ("CODEX_HOME",)
    reader = CodexReader
    events = _EVENTS

    def sent(self, data: Row) -> bool:
        own = "turn_id" in data or "rollout-" in string(data.get("transcript_path"))
        return own and string(data.get("hook_event_name")).isalpha()

    def parse(self, data: Row) -> Payload:
        payload = parse_common(data, _EVENTS, _IDLE)
        if payload.moment == Moment.PROMPT:
            reader = CodexReader("", payload.session, payload.cwd)
            message = {"type": "user_message", "message": prompt_text(data.get("prompt"))}
            reader.read({"type": "event_msg", "payload": message}, 0)
            payload.collect(reader, data.get("turn_id"))
            if payload.agent:
                payload.events = []  # A subagent's task deserves its lessons, but no person wrote it.
        elif payload.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(_TOOLS, data.get("tool_name"), data.get("tool_input"))
            if payload.moment == Moment.AFTER_TOOL:
                _read_result(payload, data)
        return payload

    def reply(self, payload: Payload, answer: Answer) -> Row:
        if payload.moment == Moment.BEFORE_TOOL and answer.action != Action.NOTE:
            # Codex takes "ask" for a failed hook, and runs the command.
            return permission_reply(payload, "deny", answer.text)
        return common_reply(payload, answer)

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return the trees of current and archived sessions."""
        folder = host_folder(environ, "CODEX_HOME", ".codex")
        return [os.path.join(folder, name) for name in ("sessions", "archived_sessions") if folder]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        if row.get("type") == "session_meta":
            meta = mapping(row.get("payload"))
            # A subagent's thread names its parent's session, of which it is a part.
            return (
                string(meta.get("session_id") or meta.get("id")),
                string(meta.get("cwd")),
                row.get("timestamp"),
            )
        if row.get("type") in ("event_msg", "response_item") and "payload" in row:
            return "", "", row.get("timestamp")
        return None

    @property
    def layout(self) -> Layout:
        from lessonbook.hosts.codex.layout import CodexLayout

        return CodexLayout(self)


def _read_result(payload: Payload, data: Row) -> None:
    call_id, output = string(data.get("tool_use_id")), text_of(data.get("tool_response"))
    reader = CodexReader("", payload.session, payload.cwd)
    if payload.kind != SHELL:
        arguments = {"path": payload.paths[0]} if payload.paths else payload.arguments
        reader.call("", call_id, payload.tool, arguments, 0)
        reader.result(call_id, None)
    else:
        item = _finished_command(payload.transcript, call_id) if call_id else {}
        code = exit_code(item.get("exit_code"))
        failed = _reads_as_failure(output) if code is None else code != 0
        reader.call("", call_id, SHELL, payload.arguments, 0)
        # After a long wait the payload has only the last piece of the output.
        output = string(item.get("aggregated_output", output))
        reader.result(call_id, None, output if failed else None, code, printed=output)
    payload.collect(reader, call_id and f"{data.get('turn_id')} {call_id}")


def _finished_command(transcript: str, call_id: str) -> Row:
    """Return the transcript's item for a command: the only place that has its exit code."""
    for tail in _TAILS:
        for row in last_rows(transcript, f'"{call_id}"'.encode("utf-8", "replace"), tail):
            item = mapping(mapping(row.get("payload")).get("item"))
            if item.get("id") == call_id and item.get("type") == "CommandExecution":
                return item
    return {}


def _reads_as_failure(output: str) -> bool:
    """Guess from the output alone. A program complains first or last; a listing does so anywhere."""
    from lessonbook.text.signature import error_line, names_cause, output_lines

    line, lines = error_line(output), output_lines(output)
    at_an_end = any(each.startswith(line) for each in lines[:1] + lines[-4:])
    return at_an_end and names_cause(line) and (": " in line or "err" in line.lower())


HOST: Host = Codex()
