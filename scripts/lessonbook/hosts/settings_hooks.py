"""The payload and the reply that Claude Code, Codex and Gemini CLI have in common."""

from __future__ import annotations

import os

from lessonbook.hosts.payload import NOTE, PROMPT, START, Payload, moment_of
from lessonbook.hosts.rows import embedded, mapping, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from lessonbook.hosts.payload import Answer
    from lessonbook.hosts.rows import Row

IDLE_EVENTS = (
    "PermissionRequest", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "Notification",
)  # fmt: skip


def parse(data: Row, events: Mapping[str, str], idle: tuple[str, ...]) -> Payload:
    """Return the fields that every event of these hosts may have."""
    event, moment = moment_of(data.get("hook_event_name"), events, idle)
    payload = Payload(event, moment, data.get("session_id"), data.get("cwd"))
    payload.transcript, payload.agent = string(data.get("transcript_path")), string(data.get("agent_id"))
    payload.fresh = moment == START and data.get("source") in ("compact", "clear")
    payload.briefs, payload.answers = moment == START, moment == PROMPT
    payload.said = string(data.get("last_assistant_message") or data.get("prompt_response"))
    payload.continued = bool(data.get("stop_hook_active"))
    return payload


def last_rows(transcript: str, mark: bytes, tail: int) -> Iterator[Row]:
    """Yield the rows that hold `mark` in a transcript's last `tail` bytes, newest first."""
    if not os.path.isfile(transcript):
        return
    try:
        with open(transcript, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - tail, 0))
            data = file.read(tail)
    except OSError:
        return
    start = len(data)
    while (at := data.rfind(mark, 0, start)) >= 0:
        start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
        yield mapping(embedded(data[start : end if end > 0 else None].decode("utf-8", "replace")))


def reply(payload: Payload, answer: Answer, refusal: str = "block") -> Row:
    """Return a note, or the top-level decision that stops a prompt or prolongs a turn."""
    if answer.action == NOTE:
        return {"hookSpecificOutput": {"hookEventName": payload.event, "additionalContext": answer.text}}
    return {"decision": refusal, "reason": answer.text}


def permission(payload: Payload, decision: str, reason: str) -> Row:
    """Return the decision on a tool call."""
    fields = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": payload.event, **fields}}
