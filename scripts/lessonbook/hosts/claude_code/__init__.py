"""The adapter for Claude Code."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lessonbook.events import SHELL
from lessonbook.hosts.claude_code.transcripts import LONGEST_SLUG, SCRIPT_ENTRYPOINTS, ClaudeCodeReader, slug
from lessonbook.hosts.host import Host
from lessonbook.hosts.payload import (
    IDLE_EVENTS,
    Action,
    Answer,
    Moment,
    Payload,
    common_reply,
    parse_common,
    permission_reply,
    prompt_text,
)
from lessonbook.hosts.rows import Row, embedded, mapping, string
from lessonbook.hosts.scope import Scope, children, host_folder

if TYPE_CHECKING:
    from lessonbook.hosts.layout import Layout

_EVENTS = {
    "SessionStart": Moment.START,
    "SubagentStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolUseFailure": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "SessionEnd": Moment.END,
}
# Rows that name no session, and may be all that a file holds.
_SESSIONLESS = ("summary", "file-history-snapshot")
_IDLE = (*IDLE_EVENTS, "InstructionsLoaded", "PostToolBatch", "UserPromptExpansion")
# What hosts that run Claude Code's hooks add to them.
_FOREIGN_FIELDS = {"timestamp", "sessionId", "conversation_id", "cursor_version", "workspace_roots"}
_FOREIGN_VARIABLES = ("COPILOT_CLI", "CURSOR_VERSION")


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    session_variables = ("CLAUDE_CODE_SESSION_ID",)
    marker_variables = ("CLAUDECODE",)
    folder_variables = ("CLAUDE_CONFIG_DIR",)
    reader = ClaudeCodeReader
    events = _EVENTS

    def sent(self, data: Row) -> bool:
        event = string(data.get("hook_event_name"))
        # Other hosts copy its events, and add fields of their own.
        copied = "timestamp" in data or "turn_id" in data or "rollout-" in string(data.get("transcript_path"))
        return event.isalpha() and not event.startswith(("Before", "After")) and not copied

    def imitator(self, data: Row) -> Host | None:
        # A variable may be inherited, by a Claude Code that was started from the other host's shell.
        variables = not os.environ.get("CLAUDECODE") and any(map(os.environ.get, _FOREIGN_VARIABLES))
        own = os.environ.get("CLAUDE_CODE_SESSION_ID", "") == data.get("session_id")
        return Imitator() if not own and (variables or data.keys() & _FOREIGN_FIELDS) else None

    def parse(self, data: Row) -> Payload:
        payload = parse_common(data, _EVENTS, _IDLE)
        # `cwd` follows the agent's `cd`, even out of the project.
        payload.folders.append(os.environ.get("CLAUDE_PROJECT_DIR", ""))
        if payload.moment == Moment.PROMPT:
            _read_prompt(payload, data)
        elif payload.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(ClaudeCodeReader.TOOLS, data.get("tool_name"), data.get("tool_input"))
            if payload.moment == Moment.AFTER_TOOL:
                _read_result(payload, data)
        return payload

    def reply(self, payload: Payload, answer: Answer) -> Row:
        if payload.moment == Moment.BEFORE_TOOL and answer.action != Action.NOTE:
            return permission_reply(payload, "ask" if answer.action == Action.ASK else "deny", answer.text)
        return common_reply(payload, answer)

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return the project folders that are named after the workspace, or a folder in it or nearby."""
        parent = os.path.dirname(scope.roots[0])
        ours, beside = _starts(scope.roots), _starts([parent])
        taken = _starts(children(parent)) if os.access(parent, os.R_OK) else beside
        folders = children(host_folder(environ, "CLAUDE_CONFIG_DIR", ".claude"), "projects")
        names = {folder: f"{slug(os.path.basename(folder))}-" for folder in folders}
        return [
            folder
            for folder, name in names.items()
            if name.startswith(ours)
            or not (name.startswith("-") or name[1:3] == "--")  # named by CLAUDE_CODE_PROJECT_DIR_NAME
            or f"-{slug(scope.name)}-" in name
            or (name.startswith(beside) and name not in beside and not name.startswith(taken))
        ]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        kind = row.get("type")
        spoken = kind in ("user", "assistant") and "message" in row
        if spoken or kind in _SESSIONLESS or (kind and "sessionId" in row):
            return string(row.get("sessionId")), string(row.get("cwd")), row.get("timestamp")
        return None

    @property
    def layout(self) -> Layout:
        from lessonbook.hosts.claude_code.layout import ClaudeCodeLayout

        return ClaudeCodeLayout(self)


class Imitator(ClaudeCode):
    """A host without an adapter, such as Cursor. Guards hold there, but no note is known to arrive."""

    name = "unknown"

    def parse(self, data: Row) -> Payload:
        event = string(data.get("hook_event_name"))
        event = event[:1].upper() + event[1:]
        moment = _EVENTS[event] if event in ("PreToolUse", "PostToolUse") else Moment.IDLE
        session, roots = data.get("conversation_id") or data.get("session_id"), data.get("workspace_roots")
        payload = Payload(event, moment, session, data.get("cwd"))
        payload.folders += map(string, roots if isinstance(roots, list) else ())
        payload.speaks = payload.explains = False
        if moment != Moment.IDLE:
            tools = {**ClaudeCodeReader.TOOLS, "Shell": SHELL}
            payload.name_call(tools, data.get("tool_name"), data.get("tool_input"))
        # A guard may require a command to have worked, which only an exit code can show.
        if payload.command and mapping(embedded(data.get("tool_output"))).get("exitCode") == 0:
            reader = ClaudeCodeReader("", payload.session, payload.cwd)
            reader.HOST = self.name
            reader.call("", "", "Bash", payload.arguments, 0)
            reader.result("", None, code=0)
            payload.collect(reader)
        return payload


def _starts(folders: list[str]) -> tuple[str, ...]:
    """How the names begin under which Claude Code keeps the sessions of these folders and those in them."""
    return tuple(slug(folder)[:LONGEST_SLUG].rstrip("-") + "-" for folder in folders)


def _read_prompt(payload: Payload, data: Row) -> None:
    text = prompt_text(data.get("prompt"))
    if text.startswith("/"):
        # The transcript keeps only what follows a skill's command as the person's words.
        name, *rest = text.split(None, 1)
        text = text if "/" in name[1:] else "".join(rest)
    reader = ClaudeCodeReader("", payload.session, payload.cwd)
    reader.read({"type": "user", "message": {"content": text}, "isSidechain": bool(payload.agent)}, 0)
    payload.collect(reader, data.get("prompt_id"))
    source = string(data.get("source")) or "user"
    payload.unattended = source not in ("user", "sdk")
    entrypoint = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "sdk-cli" if source == "sdk" else "")
    if payload.unattended or entrypoint in SCRIPT_ENTRYPOINTS:
        payload.events = []  # Lessons are still recalled for it. The transcript tells whose words they are.


def _read_result(payload: Payload, data: Row) -> None:
    response = mapping(data.get("tool_response"))
    if response.get("backgroundTaskId"):
        return  # It still runs, so it is neither a failure nor a fix.
    failed = payload.event == "PostToolUseFailure"
    block = {
        "type": "tool_result",
        "tool_use_id": "",
        "is_error": failed,
        "content": string(data.get("error"))
        or f"{string(response.get('stdout'))}\n{string(response.get('stderr'))}",
    }
    row = {"type": "user", "message": {"content": [block]}, "toolUseResult": response}
    if data.get("is_interrupt"):
        row["toolCallEnded"] = "stopped_during_run"
    reader = ClaudeCodeReader("", payload.session, payload.cwd)
    reader.call("", "", payload.tool, payload.arguments, 0)
    reader.read(row, 0)
    payload.collect(reader, data.get("tool_use_id"))


HOST: Host = ClaudeCode()
