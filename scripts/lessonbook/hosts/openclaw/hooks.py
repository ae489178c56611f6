"""OpenClaw's typed plugin hooks, which the shim sends as `{hook, event, ctx}`, and their return values."""

from __future__ import annotations

from lessonbook.hosts.openclaw.transcripts import READER
from lessonbook.hosts.payload import (
    AFTER_TOOL,
    ASK,
    BEFORE_TOOL,
    COMPACTED,
    CONTINUE,
    END,
    PROMPT,
    REFUSE,
    STOP,
    Answer,
    Payload,
    moment_of,
    prompt_text,
)
from lessonbook.hosts.rows import Row, mapping, objects, string, text_of

EVENTS = {
    "before_prompt_build": PROMPT,
    "before_tool_call": BEFORE_TOOL,
    "tool_result_middleware": AFTER_TOOL,
    "after_tool_call": AFTER_TOOL,
    "before_agent_finalize": STOP,
    "after_compaction": COMPACTED,
    "session_end": END,
}
MATCHERS: dict[str, str] = {}

_IDLE = (
    "session_start", "before_reset", "before_compaction", "agent_end", "message_received",
    "tool_result_persist",
)  # fmt: skip


def parse(data: Row) -> Payload:
    event, context = mapping(data.get("event")), mapping(data.get("ctx"))
    name, moment = moment_of(data.get("hook"), EVENTS, _IDLE)
    result = mapping(event.get("result"))
    folders = [context.get("workspaceDir"), event.get("cwd"), mapping(result.get("details")).get("cwd")]
    cwd = next(filter(None, folders), data.get("cwd"))
    payload = Payload(name, moment, context.get("sessionId") or event.get("sessionId"), cwd)
    key = string(context.get("sessionKey"))
    payload.unattended = context.get("trigger", "user") != "user" or ":cron:" in key or ":subagent:" in key
    payload.speaks = moment != BEFORE_TOOL and name != "after_tool_call"
    payload.continued = bool(event.get("stopHookActive"))
    # A reset keeps the session's ID.
    payload.fresh = moment == END and event.get("reason") in ("new", "reset")
    if moment == PROMPT:
        _read_prompt(payload, event, context)
    elif moment in (BEFORE_TOOL, AFTER_TOOL):
        payload.name_call(READER.TOOLS, event.get("toolName"), event.get("params") or event.get("args"))
        if moment == AFTER_TOOL:
            _read_result(payload, event, result)
    return payload


def reply(payload: Payload, answer: Answer) -> Row:
    if answer.action == REFUSE:
        return {"block": True, "blockReason": answer.text}
    if answer.action == ASK:
        return {"requireApproval": {"title": "Lessonbook's tool policy", "description": answer.text}}
    if answer.action == CONTINUE:
        return {"action": "revise", "reason": answer.text}
    # The shim adds the same key's text to a tool's result.
    return {"prependContext" if payload.moment == PROMPT else "appendContext": answer.text}


def _read_prompt(payload: Payload, event: Row, context: Row) -> None:
    text = prompt_text(event.get("currentUserMessage") or event.get("prompt"))
    if payload.unattended:
        payload.request = "" if context.get("trigger") == "heartbeat" else text
    else:
        message = {"role": "user", "content": text, "provenance": context.get("inputProvenance")}
        reader = READER("", payload.session, payload.cwd)
        reader.read({"type": "message", "message": message}, 0)
        payload.collect(reader, context.get("runId"))
    payload.briefs = True
    spoken = (each for each in reversed(objects(event.get("messages"))) if each.get("role") == "assistant")
    payload.said = text_of(next(spoken, {}).get("content"))


def _read_result(payload: Payload, event: Row, result: Row) -> None:
    call_id = string(event.get("toolCallId"))
    message = {
        "role": "toolResult",
        "toolCallId": call_id,
        "content": result.get("content") or string(event.get("error")),
        "details": result.get("details"),
        "isError": bool(event.get("isError") or event.get("error")),
    }
    reader = READER("", payload.session, payload.cwd)
    reader.call("", call_id, payload.tool, payload.arguments, 0)
    reader.read({"type": "message", "message": message}, 0)
    payload.collect(reader, call_id)
