"""Gemini CLI's hook payloads and replies."""

from __future__ import annotations

import os

from lessonbook.hosts.gemini_cli.transcripts import READER
from lessonbook.hosts.payload import (
    AFTER_TOOL,
    BEFORE_TOOL,
    COMPACTED,
    END,
    IDLE,
    PROMPT,
    START,
    STOP,
    Answer,
    Payload,
    common_reply,
    last_rows,
    parse_common,
    prompt_text,
)
from lessonbook.hosts.rows import Row, mapping, string, text_of
from lessonbook.text.digest import digest

EVENTS = {
    "SessionStart": START,
    "BeforeAgent": PROMPT,
    "BeforeTool": BEFORE_TOOL,
    "AfterTool": AFTER_TOOL,
    "AfterAgent": STOP,
    "PreCompress": COMPACTED,
    "SessionEnd": END,
}
# With the trigger "auto" it fires before every request to the model, whether or not anything is compressed.
MATCHERS = {"PreCompress": "manual"}

_IDLE = ("BeforeModel", "AfterModel", "BeforeToolSelection", "Notification")
_SUMMARY = "<state_snapshot>"
_TAIL = 2**21


def parse(data: Row) -> Payload:
    payload = parse_common(data, EVENTS, _IDLE)
    payload.folders.append(os.environ.get("GEMINI_PROJECT_DIR", ""))
    # Context given at the start is put in front of the prompt, and a resumed session then loses that prompt.
    payload.briefs = payload.moment == PROMPT
    payload.speaks = payload.moment not in (START, BEFORE_TOOL)
    if payload.moment == COMPACTED and data.get("trigger") != MATCHERS["PreCompress"]:
        payload.moment = IDLE
    elif payload.moment == PROMPT:
        reader = READER("", payload.session, payload.cwd)
        reader.read({"type": "user", "content": prompt_text(data.get("prompt"))}, 0)
        payload.collect(reader, data.get("timestamp"))
        payload.summary = _latest_summary(payload.transcript)
    elif payload.moment in (BEFORE_TOOL, AFTER_TOOL):
        payload.name_call(READER.TOOLS, data.get("tool_name"), data.get("tool_input"))
        if payload.moment == AFTER_TOOL:
            _read_result(payload, data)
    return payload


def reply(payload: Payload, answer: Answer) -> Row:
    return common_reply(payload, answer, refusal="deny")


def _latest_summary(transcript: str) -> str:
    """Name the message that stands for the compressed history: no event tells of an automatic compression."""
    for row in last_rows(transcript, _SUMMARY.encode(), _TAIL):
        if row.get("type") == "user" and _SUMMARY in text_of(row.get("content")):
            return digest(text_of(row["content"]))
    return ""


def _read_result(payload: Payload, data: Row) -> None:
    if payload.arguments.get("is_background"):
        return  # It still runs, so it is neither a failure nor a fix.
    given = mapping(data.get("tool_response"))
    error = string(mapping(given.get("error")).get("message") or given.get("error"))
    response = {"error": error, "output": text_of(given.get("llmContent"))}
    call = {
        "name": payload.tool,
        "args": payload.arguments,
        "status": "error" if error else "success",
        "result": [{"functionResponse": {"response": response}}],
    }
    reader = READER("", payload.session, payload.cwd)
    reader.read({"type": "gemini", "content": "", "toolCalls": [call]}, 0)
    payload.collect(reader, data.get("timestamp"))
