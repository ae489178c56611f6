"""The adapter for pi, whose extension events the shim sends as `{event, ctx}`.

OpenClaw is built on pi, so the two write the same transcript rows.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import ClassVar

from lessonbook.events import SHELL
from lessonbook.hosts.host import Host
from lessonbook.hosts.installing import NAME, OwnFileLayout
from lessonbook.hosts.layout import Layout, Place, Project, home
from lessonbook.hosts.openclaw import OpenClawReader, describe_row, is_in_pis_folder, read_message
from lessonbook.hosts.payload import Moment, Payload, prompt_text
from lessonbook.hosts.rows import Row, mapping, string, text_of
from lessonbook.hosts.scope import Scope, host_folder

_EVENTS = {
    "before_agent_start": Moment.PROMPT,
    "tool_call": Moment.BEFORE_TOOL,
    "tool_result": Moment.AFTER_TOOL,
    "agent_before_settle": Moment.STOP,
    "session_compact": Moment.COMPACTED,
    "session_shutdown": Moment.END,
}
_FOLDER = ("PI_CODING_AGENT_DIR", os.path.join(".pi", "agent"))
_SESSIONS = "PI_CODING_AGENT_SESSION_DIR"
_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


class PiReader(OpenClawReader):
    HOST = "pi"
    TOOLS: ClassVar = {**OpenClawReader.TOOLS, "powershell": SHELL}


class Pi(Host):
    name = title = program = "pi"
    session_variables = ("PI_SESSION_ID",)
    marker_variables = ("PI_CODING_AGENT",)
    folder_variables = (_FOLDER[0], _SESSIONS)
    reader = PiReader
    events = _EVENTS
    other_events = ("session_start", "input", "agent_end", "agent_settled", "session_before_compact")

    def sent(self, data: Row) -> bool:
        return "ctx" in data and "type" in mapping(data.get("event"))

    def parse(self, data: Row) -> Payload:
        event, context = mapping(data.get("event")), mapping(data.get("ctx"))
        payload = self.new_payload(event.get("type"), context.get("sessionId"), context.get("cwd"))
        moment = payload.moment
        payload.transcript, payload.said = string(context.get("sessionFile")), text_of(event.get("said"))
        payload.speaks, payload.briefs = moment in (Moment.PROMPT, Moment.AFTER_TOOL), moment == Moment.PROMPT
        payload.continued = bool(event.get("continued"))
        if moment == Moment.PROMPT:
            read_message(payload.reader, {"role": "user", "content": prompt_text(event.get("prompt"))})
            payload.collect()
            if event.get("source") == "extension":
                payload.events = []  # It deserves its lessons, but no person wrote it.
        elif moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(event.get("toolName"), event.get("input"))
            if moment == Moment.AFTER_TOOL:
                payload.reader.call("", event.get("toolCallId"), payload.tool, payload.arguments, 0)
                read_message(
                    payload.reader, {"content": "", "toolCallId": None, **event, "role": "toolResult"}
                )
                payload.collect()
        return payload

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        top = host_folder(environ, *_FOLDER)
        moved = environ.get(_SESSIONS) and host_folder(environ, _SESSIONS, "")
        return [folder for folder in (top and os.path.join(top, "sessions"), moved) if folder]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        return describe_row(row) if is_in_pis_folder(path) else None


class PiLayout(OwnFileLayout):
    default_file = "AGENTS.md"
    project_skills = (".agents/skills", ".pi/skills")
    shared_skills = ("~/.agents/skills",)
    traces = (".pi",)
    afterwards = "Start a new session, and trust the project if pi asks, so that it finds the skill"
    if_silent = "Start pi without --no-extensions"

    def folder(self) -> str:
        return home(*_FOLDER)

    def files(self, project: Project) -> list[str]:
        return project.in_each([*project.folders_upwards(), self.folder()], *_NAMES, most=1)

    def settings_file(self, place: Place) -> str:
        # A project's extensions need trust, and are not loaded in a subfolder.
        return os.path.join(self.folder(), "extensions", f"{NAME}.js")


HOST: Host = Pi()
LAYOUT: Layout = PiLayout(HOST)
