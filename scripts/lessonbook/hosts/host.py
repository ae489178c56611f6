"""The interface of an adapter. A new host implements `Host`, and is named in the registry."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from lessonbook.hosts.payload import LONGEST_NAME, Action, Answer, Moment, Payload, prompt_text
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, string
from lessonbook.hosts.scope import Scope

if TYPE_CHECKING:  # Most hook calls do not need it.
    from lessonbook.hosts.source import Source


class Host(Protocol):
    """An agent host's hooks and transcripts. Every hook call imports it, so its `Layout` is kept apart."""

    name: str
    title: str
    program: str  # its command
    # In the environment of the commands that its agent runs: those with the session's ID, and other marks.
    session_variables: tuple[str, ...] = ()
    marker_variables: tuple[str, ...] = ()
    folder_variables: tuple[str, ...] = ()  # those that move its files, which a scheduled job needs too
    events: Mapping[str, Moment]  # the hooks to register
    other_events: tuple[str, ...]  # those that it is known to have besides
    matchers: Mapping[str, str] = {}
    reader: type[Reader]
    database: str = ""  # the name of the file in which it keeps many sessions
    imitates: str = ""  # another host whose hooks it runs too

    @abstractmethod
    def sent(self, data: Row) -> bool:
        """Tell whether a hook's payload has this host's shape."""

    def imitator(self, data: Row) -> Host | None:
        """If some other host is running this one's hook, return an adapter that assumes nothing about it."""
        return None

    @abstractmethod
    def parse(self, data: Row) -> Payload:
        """Read a hook's payload, or raise ShapeError.

        Events come from handing `reader` the rows that the transcript will hold, so that a hook and an
        audit agree on what happened.
        """

    def new_payload(self, event: object, session: object, cwd: object) -> Payload:
        """Begin an event's payload, or refuse an event that the host is not known to have."""
        if not isinstance(event, str):
            raise ShapeError("the payload names no event")
        if event not in self.events and event not in self.other_events:
            raise ShapeError(f"the event {event[:LONGEST_NAME]!r} is unknown")
        return Payload(event, self.events.get(event, Moment.IDLE), session, cwd, self.reader)

    def reply(self, payload: Payload, answer: Answer) -> Row:
        """Put an answer in the form that the host takes. By default a shim knows each event's use for it."""
        return {"text": answer.text}

    @abstractmethod
    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return the folders and databases that may hold a workspace's sessions."""

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        """Return the session, folder and time that a transcript's row gives, if this host wrote it."""
        return None

    def sessions(self, path: str) -> list[Source] | None:
        """Return the sessions in a database, if it is this host's."""
        return None


class CommandHost(Host):
    """A host whose hooks are commands, with payloads and replies modelled on Claude Code's."""

    other_events: tuple[str, ...] = (
        "PermissionRequest",
        "SubagentStop",
        "PreCompact",
        "PostCompact",
        "Notification",
    )
    tools: Mapping[str, str] = {}  # the names that hooks give the tools, if they are not the reader's
    project_variable = ""  # gives hooks the project's folder, since `cwd` follows the agent's `cd` out of it
    can_ask = True  # whether it lets a hook leave a tool call to the user

    def parse(self, data: Row) -> Payload:
        payload = self.new_payload(data.get("hook_event_name"), data.get("session_id"), data.get("cwd"))
        moment = payload.moment
        payload.transcript, payload.agent = string(data.get("transcript_path")), string(data.get("agent_id"))
        payload.fresh = moment == Moment.START and data.get("source") in ("compact", "clear")
        payload.briefs, payload.answers = moment == Moment.START, moment == Moment.PROMPT
        payload.said = string(data.get("last_assistant_message") or data.get("prompt_response"))
        payload.tells_user = True
        payload.continued = bool(data.get("stop_hook_active"))
        if self.project_variable:
            payload.folders.append(os.environ.get(self.project_variable, ""))
        if moment == Moment.PROMPT:
            self.read_prompt(payload, data, prompt_text(data.get("prompt")))
        elif moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(data.get("tool_name"), data.get("tool_input"), self.tools)
            if moment == Moment.AFTER_TOOL:
                self.read_result(payload, data)
        return payload

    @abstractmethod
    def read_prompt(self, payload: Payload, data: Row, text: str) -> None:
        """Give the payload the events of a prompt."""

    @abstractmethod
    def read_result(self, payload: Payload, data: Row) -> None:
        """Give the payload the events of a tool call that has ended."""

    def reply(self, payload: Payload, answer: Answer) -> Row:
        if answer.action == Action.NOTE:
            reply: Row = {"systemMessage": answer.for_user} if answer.for_user else {}
            note = self.event_output(payload, {"additionalContext": answer.text})
            return {**note, **reply} if answer.text else reply
        if payload.moment != Moment.BEFORE_TOOL:
            return {"decision": "block", "reason": answer.text}  # stops a prompt, or prolongs a turn
        decision = "ask" if answer.action == Action.ASK and self.can_ask else "deny"
        fields = {"permissionDecision": decision, "permissionDecisionReason": answer.text}
        return self.event_output(payload, fields)

    def event_output(self, payload: Payload, fields: Row) -> Row:
        """Wrap the fields of a reply that only some events take."""
        return {"hookSpecificOutput": {"hookEventName": payload.event, **fields}}
