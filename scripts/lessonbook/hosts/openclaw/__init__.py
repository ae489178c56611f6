"""The adapter for OpenClaw, whose plugin hooks the shim sends as `{hook, event, ctx}`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lessonbook.hosts.host import Host
from lessonbook.hosts.openclaw.transcripts import (
    OpenClawReader,
    describe_row,
    is_cell,
    is_in_pis_folder,
    is_shared_chat,
    state_folder,
    stored_sessions,
    without_envelope,
)
from lessonbook.hosts.payload import Action, Answer, Moment, Payload, moment_of, prompt_text
from lessonbook.hosts.rows import Row, mapping, objects, string, text_of
from lessonbook.hosts.scope import Scope, children
from lessonbook.hosts.source import Source
from lessonbook.hosts.words import shown_lessons

if TYPE_CHECKING:
    from lessonbook.hosts.layout import Layout
    from lessonbook.hosts.scheduling import HostScheduler

_EVENTS = {
    "before_prompt_build": Moment.PROMPT,
    "before_tool_call": Moment.BEFORE_TOOL,
    "tool_result_middleware": Moment.AFTER_TOOL,
    "after_tool_call": Moment.AFTER_TOOL,
    "before_agent_finalize": Moment.STOP,
    "after_compaction": Moment.COMPACTED,
    "session_end": Moment.END,
}
_IDLE = (
    "session_start", "before_reset", "before_compaction", "agent_end", "message_received",
    "tool_result_persist",
)  # fmt: skip


class OpenClaw(Host):
    name = "openclaw"
    title = "OpenClaw"
    program = "openclaw"
    marker_variables = ("OPENCLAW_SHELL",)
    folder_variables = ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH")
    database = "openclaw-agent.sqlite"
    reader = OpenClawReader
    events = _EVENTS

    def sent(self, data: Row) -> bool:
        return "ctx" in data and "hook" in data

    def parse(self, data: Row) -> Payload:
        event, context = mapping(data.get("event")), mapping(data.get("ctx"))
        name, moment = moment_of(data.get("hook"), _EVENTS, _IDLE)
        result = mapping(event.get("result"))
        folders = [context.get("workspaceDir"), event.get("cwd"), mapping(result.get("details")).get("cwd")]
        cwd = next(filter(None, folders), data.get("cwd"))
        payload = Payload(name, moment, context.get("sessionId") or event.get("sessionId"), cwd)
        key = string(context.get("sessionKey"))
        automatic = ":cron:" in key or ":subagent:" in key
        payload.unattended = automatic or context.get("trigger", "user") != "user"
        payload.group = is_shared_chat(key, string(event.get("prompt"))) or _is_owner(context) is False
        payload.speaks = moment != Moment.BEFORE_TOOL and name != "after_tool_call"
        payload.continued = bool(event.get("stopHookActive"))
        # A reset keeps the session's ID.
        payload.fresh = moment == Moment.END and event.get("reason") in ("new", "reset")
        tool, arguments = event.get("toolName"), event.get("params") or event.get("args")
        if moment == Moment.PROMPT:
            _read_prompt(payload, event, context)
        elif moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(OpenClawReader.TOOLS, tool, arguments)
            # The model chooses the arguments, so only the host's word keeps a `command` from the guard.
            marked = "code_mode_exec" in (event.get("toolKind"), context.get("toolKind"))
            if marked or (
                is_cell(tool, arguments) and not (payload.command and moment == Moment.BEFORE_TOOL)
            ):
                # Its result is where the notes on the calls inside it can reach the model.
                payload.moment = moment if payload.speaks else Moment.IDLE
            elif moment == Moment.AFTER_TOOL:
                _read_result(payload, event, result)
        return payload

    def reply(self, payload: Payload, answer: Answer) -> Row:
        if answer.action == Action.REFUSE:
            return {"block": True, "blockReason": answer.text}
        if answer.action == Action.ASK:
            return {"requireApproval": {"title": "Lessonbook's tool policy", "description": answer.text}}
        if answer.action == Action.CONTINUE:
            return {"action": "revise", "reason": answer.text}
        if payload.moment != Moment.PROMPT:
            return {"appendContext": answer.text}  # The shim adds it to the tool's result.
        kept = {"keep": _lessons_in(answer.text)} if payload.resends else {}
        return {"prependContext": answer.text, **kept}

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return each agent's database and folder of older sessions."""
        names = ("sessions", os.path.join("agent", self.database))
        return [
            os.path.join(agent, name) for agent in children(state_folder(environ), "agents") for name in names
        ]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        return None if is_in_pis_folder(path) else describe_row(row)

    def sessions(self, path: str) -> list[Source] | None:
        return stored_sessions(path)

    @property
    def layout(self) -> Layout:
        from lessonbook.hosts.openclaw.layout import OpenClawLayout

        return OpenClawLayout()

    @property
    def scheduler(self) -> HostScheduler:
        from lessonbook.hosts.openclaw import scheduler

        return scheduler


def _is_owner(context: Row) -> bool | None:
    """Tell whether the sender is among `commands.ownerAllowFrom`, which the shim adds. None is unknown."""
    sender, owners = string(context.get("senderId")), context.get("owners")
    if isinstance(known := context.get("senderIsOwner"), bool):
        return known
    if not (sender and owners and isinstance(owners, list)):
        return None
    channel = context.get("channel") or context.get("messageProvider")
    return bool({sender, f"{channel}:{sender}", f"{channel}:user:{sender}"} & set(map(str, owners)))


def _read_prompt(payload: Payload, event: Row, context: Row) -> None:
    # Where the request is given by itself, even as empty, `prompt` may be replayed history.
    request = event.get("currentUserMessage")
    text = prompt_text(event.get("prompt") if request is None else request)
    if payload.unattended:
        payload.request = "" if context.get("trigger") == "heartbeat" else text
    else:
        reader = OpenClawReader("", payload.session, payload.cwd)
        reader.header(context)
        about = {
            "provenance": context.get("inputProvenance"),
            "__openclaw": {"senderIsOwner": _is_owner(context)},
        }
        reader.read_message({"role": "user", "content": text, **about})
        payload.request = without_envelope(text) if payload.group else ""
        payload.collect(reader, context.get("runId"))
    payload.briefs = True
    # The shim of the first release keeps nothing. A newer one has lost what it kept if it was restarted.
    payload.resends, payload.fresh = "hasKeptLessons" in context, context.get("hasKeptLessons") is False
    spoken = (each for each in reversed(objects(event.get("messages"))) if each.get("role") == "assistant")
    payload.said = text_of(next(spoken, {}).get("content"))


def _lessons_in(note: str) -> str:
    """A note's lessons and their headings, without the lines that are about this turn only."""
    lines = note.split("\n")
    return "\n".join(line for at, line in enumerate(lines) if shown_lessons("\n".join(lines[at : at + 2])))


def _read_result(payload: Payload, event: Row, result: Row) -> None:
    call_id = string(event.get("toolCallId"))
    message = {
        "role": "toolResult",
        "toolCallId": call_id,
        "content": result.get("content") or string(event.get("error")),
        "details": result.get("details"),
        "isError": bool(event.get("isError") or event.get("error")),
    }
    reader = OpenClawReader("", payload.session, payload.cwd)
    reader.call("", call_id, payload.tool, payload.arguments, 0)
    reader.read_message(message)
    payload.collect(reader, call_id)


HOST: Host = OpenClaw()
