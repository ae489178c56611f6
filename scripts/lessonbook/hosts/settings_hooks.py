"""The payload and the reply that Claude Code, Codex and Gemini CLI have in common."""

from __future__ import annotations

from lessonbook.hosts.payload import NOTE, PROMPT, START, Payload, moment_of
from lessonbook.hosts.rows import string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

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


def reply(payload: Payload, answer: Answer, refusal: str = "block") -> Row:
    """Return a note, or the top-level decision that stops a prompt or prolongs a turn."""
    if answer.action == NOTE:
        return {"hookSpecificOutput": {"hookEventName": payload.event, "additionalContext": answer.text}}
    return {"decision": refusal, "reason": answer.text}


def permission(payload: Payload, decision: str, reason: str) -> Row:
    """Return the decision on a tool call."""
    fields = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": payload.event, **fields}}
