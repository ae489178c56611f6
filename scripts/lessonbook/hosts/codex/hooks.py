"""Codex's hook payloads and replies. It discards a reply that has a key it does not know."""

from __future__ import annotations

from lessonbook.events import EDIT, SHELL
from lessonbook.hosts import payload
from lessonbook.hosts.codex.transcripts import READER
from lessonbook.hosts.payload import (
    AFTER_TOOL,
    BEFORE_TOOL,
    END,
    NOTE,
    PROMPT,
    START,
    STOP,
    Answer,
    Payload,
    common_reply,
    parse_common,
    permission_reply,
    prompt_text,
)
from lessonbook.hosts.rows import Row, exit_code, mapping, string, text_of

EVENTS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": BEFORE_TOOL,
    "PostToolUse": AFTER_TOOL,
    "Stop": STOP,
    "SessionEnd": END,
}
MATCHERS: dict[str, str] = {}

_IDLE = (*payload.IDLE_EVENTS, "Interrupt")
_TOOLS = {"Bash": SHELL, "apply_patch": EDIT}
# How much of the transcript's end to search for a command's row, which holds all of its output.
_TAILS = (2**16, 2**22)


def parse(data: Row) -> Payload:
    payload = parse_common(data, EVENTS, _IDLE)
    if payload.moment == PROMPT:
        reader = READER("", payload.session, payload.cwd)
        message = {"type": "user_message", "message": prompt_text(data.get("prompt"))}
        reader.read({"type": "event_msg", "payload": message}, 0)
        payload.collect(reader, data.get("turn_id"))
        if payload.agent:
            payload.events = []  # A subagent's task deserves its lessons, but no person wrote it.
    elif payload.moment in (BEFORE_TOOL, AFTER_TOOL):
        payload.name_call(_TOOLS, data.get("tool_name"), data.get("tool_input"))
        if payload.moment == AFTER_TOOL:
            _read_result(payload, data)
    return payload


def reply(payload: Payload, answer: Answer) -> Row:
    if payload.moment == BEFORE_TOOL and answer.action != NOTE:
        # Codex takes "ask" for a failed hook, and runs the command.
        return permission_reply(payload, "deny", answer.text)
    return common_reply(payload, answer)


def _read_result(payload: Payload, data: Row) -> None:
    call_id, output = string(data.get("tool_use_id")), text_of(data.get("tool_response"))
    reader = READER("", payload.session, payload.cwd)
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
        reader.result(call_id, None, string(item.get("aggregated_output", output)) if failed else None, code)
    payload.collect(reader, call_id and f"{data.get('turn_id')} {call_id}")


def _finished_command(transcript: str, call_id: str) -> Row:
    """Return the transcript's item for a command: the only place that has its exit code."""
    for tail in _TAILS:
        for row in payload.last_rows(transcript, f'"{call_id}"'.encode("utf-8", "replace"), tail):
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
