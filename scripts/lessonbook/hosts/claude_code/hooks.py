"""Claude Code's hook payloads and replies."""

from __future__ import annotations

import os

from lessonbook.hosts import payload
from lessonbook.hosts.claude_code.transcripts import READER
from lessonbook.hosts.payload import (
    AFTER_TOOL,
    ASK,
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
from lessonbook.hosts.rows import Row, mapping, string

EVENTS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": BEFORE_TOOL,
    "PostToolUse": AFTER_TOOL,
    "PostToolUseFailure": AFTER_TOOL,
    "Stop": STOP,
    "SessionEnd": END,
}
MATCHERS: dict[str, str] = {}

_IDLE = (*payload.IDLE_EVENTS, "InstructionsLoaded", "PostToolBatch", "UserPromptExpansion")


def parse(data: Row) -> Payload:
    payload = parse_common(data, EVENTS, _IDLE)
    # `cwd` follows the agent's `cd`, even out of the project.
    payload.folders.append(os.environ.get("CLAUDE_PROJECT_DIR", ""))
    if payload.moment == PROMPT:
        _read_prompt(payload, data)
    elif payload.moment in (BEFORE_TOOL, AFTER_TOOL):
        payload.name_call(READER.TOOLS, data.get("tool_name"), data.get("tool_input"))
        if payload.moment == AFTER_TOOL:
            _read_result(payload, data)
    return payload


def reply(payload: Payload, answer: Answer) -> Row:
    if payload.moment == BEFORE_TOOL and answer.action != NOTE:
        return permission_reply(payload, "ask" if answer.action == ASK else "deny", answer.text)
    return common_reply(payload, answer)


def _read_prompt(payload: Payload, data: Row) -> None:
    text = prompt_text(data.get("prompt"))
    if text.startswith("/"):
        # The transcript keeps only what follows a skill's command as the person's words.
        name, *rest = text.split(None, 1)
        text = text if "/" in name[1:] else "".join(rest)
    reader = READER("", payload.session, payload.cwd)
    reader.read({"type": "user", "message": {"content": text}, "isSidechain": bool(payload.agent)}, 0)
    payload.collect(reader, data.get("prompt_id"))


def _read_result(payload: Payload, data: Row) -> None:
    response = mapping(data.get("tool_response"))
    if response.get("backgroundTaskId"):
        return  # It still runs, so it is neither a failure nor a fix.
    failed = payload.event == "PostToolUseFailure"
    block = {
        "type": "tool_result",
        "tool_use_id": "",
        "is_error": failed,
        "content": string(data.get("error")),
    }
    row = {"type": "user", "message": {"content": [block]}, "toolUseResult": response}
    if data.get("is_interrupt"):
        row["toolCallEnded"] = "stopped_during_run"
    reader = READER("", payload.session, payload.cwd)
    reader.call("", "", payload.tool, payload.arguments, 0)
    reader.read(row, 0)
    payload.collect(reader, data.get("tool_use_id"))
