"""The adapter for Hermes. Payloads are those of its shell hooks, which the plugin shim sends as well."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lessonbook.hosts.hermes.transcripts import HermesReader, is_shared_chat, stored_sessions, top_folder
from lessonbook.hosts.host import Host
from lessonbook.hosts.payload import Action, Answer, Moment, Payload, moment_of, prompt_text
from lessonbook.hosts.rows import Row, mapping, objects, string, text_of
from lessonbook.hosts.scope import Scope, children
from lessonbook.hosts.source import Source
from lessonbook.text.digest import digest

if TYPE_CHECKING:
    from lessonbook.hosts.layout import Layout
    from lessonbook.hosts.scheduling import HostScheduler

_EVENTS = {
    "pre_llm_call": Moment.PROMPT,
    "pre_tool_call": Moment.BEFORE_TOOL,
    "transform_tool_result": Moment.AFTER_TOOL,
    "pre_verify": Moment.STOP,
    "on_session_finalize": Moment.END,
}
# A shell hook cannot change a tool's result, so one registered by hand reports it with this event.
_UNDERSTOOD = {**_EVENTS, "post_tool_call": Moment.AFTER_TOOL}
_IDLE = (
    "on_session_start", "on_session_end", "on_session_reset", "post_llm_call", "pre_api_request",
    "post_api_request", "transform_terminal_output", "transform_llm_output", "subagent_start",
    "subagent_stop",
)  # fmt: skip
_REVIEW = ("Review the conversation above and consider", "Review the conversation above and update")
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")


class Hermes(Host):
    name = "hermes"
    title = "Hermes"
    program = "hermes"
    session_variables = ("HERMES_SESSION_ID",)
    folder_variables = ("HERMES_HOME",)
    database = "state.db"
    reader = HermesReader
    events = _EVENTS

    def sent(self, data: Row) -> bool:
        return "_" in string(data.get("hook_event_name"))

    def parse(self, data: Row) -> Payload:
        fields = {**mapping(data.get("extra") or data.get("kwargs")), **data}
        event, moment = moment_of(data.get("hook_event_name") or data.get("hook"), _UNDERSTOOD, _IDLE)
        payload = Payload(event, moment, fields.get("session_id") or fields.get("task_id"), fields.get("cwd"))
        # The host's own review of a session uses that session's ID, but has a context of its own and no user.
        # Newer releases run each hook on a thread of its own, so only the review's prompt gives it away.
        reviewing = string(fields.get("user_message")).startswith(_REVIEW)
        payload.aside = reviewing or fields.get("thread") == "bg-review"
        payload.turn = string(fields.get("turn_id"))
        payload.group = is_shared_chat("".join(string(fields.get("session_key")).split(":")[3:4]))
        reader = HermesReader("", payload.session, payload.cwd)
        reader.header(fields)
        payload.unattended = not reader.personal or payload.session.startswith("cron_")
        payload.speaks = moment != Moment.BEFORE_TOOL and event != "post_tool_call"
        payload.continued = bool(fields.get("attempt"))
        if moment == Moment.PROMPT and not payload.aside:
            _read_prompt(payload, fields, reader)
        elif moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            arguments = fields.get("tool_input") or fields.get("args")
            payload.name_call(HermesReader.TOOLS, fields.get("tool_name"), arguments)
            if moment == Moment.AFTER_TOOL and fields.get("status") != "blocked":
                _read_result(payload, fields, reader)
        return payload

    def reply(self, payload: Payload, answer: Answer) -> Row:
        if answer.action == Action.NOTE:
            return {"context": answer.text}
        # "approve" would ask the user, but `hermes -z` approves everything by itself.
        return {"action": "continue" if answer.action == Action.CONTINUE else "block", "message": answer.text}

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return the database of each profile. Snapshots name no folder, and only repeat what it holds."""
        home = top_folder(environ)
        return [os.path.join(folder, "state.db") for folder in (home, *children(home, "profiles")) if folder]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        """Return the session, folder and time that a snapshot gives."""
        if {"session_id", "session_start", "messages"} <= row.keys():
            return string(row["session_id"]), "", row.get("session_start")
        return None

    def sessions(self, path: str) -> list[Source] | None:
        return stored_sessions(path)

    @property
    def layout(self) -> Layout:
        from lessonbook.hosts.hermes.layout import HermesLayout

        return HermesLayout()

    @property
    def scheduler(self) -> HostScheduler:
        from lessonbook.hosts.hermes import scheduler

        return scheduler


def _read_prompt(payload: Payload, fields: Row, reader: HermesReader) -> None:
    message = fields.get("user_message")
    text = prompt_text(text_of(message) if isinstance(message, list) else message)
    reader.read({"role": "user", "content": text}, 0)
    payload.collect(reader, fields.get("turn_id"))
    payload.request = payload.request if reader.personal else text
    if payload.group:
        payload.events = []  # Hermes does not say which of the senders is the user.
    # Context is dropped from a message that has several parts, as with an image.
    payload.briefs = payload.speaks = isinstance(message, str)
    _read_history(payload, objects(fields.get("conversation_history")))


def _read_result(payload: Payload, fields: Row, reader: HermesReader) -> None:
    call_id = string(fields.get("tool_call_id"))
    reader.call("", call_id, payload.tool, payload.arguments, 0)
    reader.read({"role": "tool", "tool_call_id": call_id, "content": fields.get("result")}, 0)
    payload.collect(reader, call_id and f"{fields.get('api_request_id')} {call_id}")
    # A call made by a script has no ID, and its result is for that script to parse.
    payload.speaks = payload.speaks and fields.get("tool_call_id") != ""


def _read_history(payload: Payload, history: list[Row]) -> None:
    for message in history:
        text = text_of(message.get("content"))
        if text.startswith(_SUMMARIES):
            payload.summary = digest(text)
        elif text and message.get("role") == "assistant":
            payload.said = text


HOST: Host = Hermes()
