"""The adapter for GitHub Copilot CLI.

Registered under Claude Code's event names, it sends payloads much like that host's. Its replies are flat.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import ClassVar

from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, READ, REJECTED, SHELL, SKILL
from lessonbook.hosts.host import CommandHost, Host
from lessonbook.hosts.installing import NAME, OwnFileLayout, setting
from lessonbook.hosts.layout import Layout, Obstacle, Place, Project, home
from lessonbook.hosts.payload import Action, Answer, Moment, Payload
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, exit_code, mapping, string
from lessonbook.hosts.scope import Scope, children, host_folder

_EVENTS = {
    "SessionStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolUseFailure": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "PreCompact": Moment.COMPACTED,
    "SessionEnd": Moment.END,
}
_FOLDER = ("COPILOT_HOME", ".copilot")
_NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
_IMPORT_HOPS = 1  # deeper ones were not tried


class CopilotReader(Reader):
    """Reads `{type, data}` rows. Others than these repeat the prompt and the history."""

    HOST = "copilot-cli"
    # Hooks are given Claude Code's names for the tools, and transcripts Copilot's own.
    TOOLS: ClassVar = {
        "bash": SHELL, "powershell": SHELL, "Bash": SHELL, "skill": SKILL, "Skill": SKILL,
        "view": READ, "Read": READ, **dict.fromkeys(("create", "edit", "apply_patch", "Write", "Edit"), EDIT),
    }  # fmt: skip

    def read(self, row: Row, line: int) -> None:
        kind, data, stamp = row.get("type"), mapping(row.get("data")), row.get("timestamp")
        key = self.row_key(row.get("id"), stamp, line)
        if kind == "user.message":
            if not isinstance(data.get("content"), str):
                raise ShapeError("a user message has no content")
            if not (data.get("source") or row.get("agentId") or data.get("parentToolCallId")):
                self.turn(key, data["content"], line, stamp)
            self.understood += 1
        elif kind == "assistant.message":
            self.say(string(data.get("content")), line, stamp)
            self.unknown += 2  # Answers alone mean that prompts are no longer recognised.
        elif kind == "tool.execution_start":
            self.call(key, data.get("toolCallId"), data.get("toolName"), data.get("arguments"), line)
        elif kind == "tool.execution_complete":
            self._complete(data, stamp)
            self.understood += 1
        elif kind == "permission.completed":
            if string(mapping(data.get("result")).get("kind")).endswith("by-user"):
                self.result(data.get("toolCallId"), stamp, signal=REJECTED)
        elif kind == "hook.end":
            self.injected(key, string(mapping(data.get("output")).get("additionalContext")), line, stamp)
        elif kind == "abort":
            self.signal = self.signal or INTERRUPTED

    def _complete(self, data: Row, stamp: object) -> None:
        """Take a result. A command that failed is a success here, and its last line has the exit code."""
        if "success" not in data:
            raise ShapeError("a tool's result does not say how it ended")
        call_id, result = data.get("toolCallId"), mapping(data.get("result"))
        call, text = self.held(call_id), string(result.get("detailedContent") or result.get("content"))
        if not data["success"]:
            error = mapping(data.get("error"))
            signal = {"denied": BLOCKED, "rejected": REJECTED}.get(string(error.get("code")), "")
            self.result(call_id, stamp, string(error.get("message")), signal=signal)
        elif call and call.tool == SHELL:
            before, said, ending = text.rpartition(" with exit code ")
            output = before.rpartition("<")[0] if said else text
            stated = said and ending.partition(">")[0]
            code = exit_code(mapping(data.get("shellExecution")).get("exitCode", stated))
            if code is None:
                del self.waiting[str(call_id)]  # It still runs, so it is neither a failure nor a fix.
            self.result(call_id, stamp, output if code else None, code, printed=output)
        else:
            self.result(call_id, stamp, printed=text)


class CopilotCli(CommandHost):
    name = "copilot-cli"
    title = "Copilot CLI"
    program = "copilot"
    session_variables = ("COPILOT_AGENT_SESSION_ID",)
    marker_variables = ("COPILOT_CLI",)
    folder_variables = (_FOLDER[0],)
    reader = CopilotReader
    events = _EVENTS
    other_events = (*CommandHost.other_events, "SubagentStart")
    imitates = "claude-code"

    def sent(self, data: Row) -> bool:
        return "hook_event_name" in data and bool(os.environ.get("COPILOT_CLI"))

    def parse(self, data: Row) -> Payload:
        if isinstance(patch := data.get("tool_input"), str):
            data = {**data, "tool_input": {"input": patch}}
        payload = super().parse(data)
        # A resumed session is given no context at its start, and compaction is followed by no start.
        payload.speaks = payload.moment != Moment.COMPACTED and data.get("source") != "resume"
        payload.briefs = payload.moment in (Moment.START, Moment.PROMPT)
        payload.answers = payload.tells_user = False
        if payload.moment == Moment.END:
            session = os.path.basename(payload.session)
            payload.transcript = os.path.join(home(*_FOLDER), "session-state", session, "events.jsonl")
        return payload

    def read_prompt(self, payload: Payload, data: Row, text: str) -> None:
        payload.reader.turn("", text, 0, None)
        payload.collect(data.get("timestamp"))

    def read_result(self, payload: Payload, data: Row) -> None:
        result = {"content": mapping(data.get("tool_result")).get("text_result_for_llm")}
        error, worked = {"message": data.get("error")}, payload.event == "PostToolUse"
        ending = {"toolCallId": "", "success": worked, "result": result, "error": error}
        payload.reader.call(
            "", "", payload.tool, {"path": "".join(payload.paths[:1]), **payload.arguments}, 0
        )
        payload.reader.read({"type": "tool.execution_complete", "data": ending}, 0)
        payload.collect(data.get("timestamp"))

    def reply(self, payload: Payload, answer: Answer) -> Row:
        if answer.action == Action.NOTE:
            return {"additionalContext": answer.text}  # It shows the person no line.
        return super().reply(payload, answer)

    def event_output(self, payload: Payload, fields: Row) -> Row:
        return fields

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        top = host_folder(environ, *_FOLDER)
        return [os.path.join(each, "events.jsonl") for each in children(top, "session-state")]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        data = mapping(row.get("data"))
        if row.get("type") not in ("session.start", "user.message") or not data:
            return None
        cwd = string(mapping(data.get("context")).get("cwd"))
        return string(data.get("sessionId")), cwd, row.get("timestamp")


class CopilotLayout(OwnFileLayout):
    default_file = "AGENTS.md"
    project_skills = (".agents/skills", ".github/skills", ".claude/skills")
    shared_skills = ("~/.agents/skills",)
    traces = (".github/copilot-instructions.md", ".github/instructions")
    if_silent = "See that no settings file of Copilot's has disableAllHooks"

    def folder(self) -> str:
        return home(*_FOLDER)

    def new_file(self, place: Place) -> str:
        users = os.path.join(self.folder(), "copilot-instructions.md")
        return users if place.user else super().new_file(place)

    def files(self, project: Project) -> list[str]:
        found = project.in_each(project.folders_to_git_root(), *_NAMES)
        found += [path for path in _rules(project) if _is_for_all_files(project, path)]
        found += project.existing(self.new_file(Place(project.root, user=True)))
        return project.with_imports(found, _IMPORT_HOPS, self.folder())

    def scoped_files(self, project: Project) -> list[str]:
        return [path for path in _rules(project) if not _is_for_all_files(project, path)]

    def settings_file(self, place: Place) -> str:
        # A project's hooks need trust, and would be one more file to commit or ignore.
        return os.path.join(self.folder(), "hooks", f"{NAME}.json")

    def content(self) -> str:
        handler = {"type": "command", "powershell": self.powershell_line(), "timeoutSec": 10}
        hooks = {event: [{**handler, "bash": self.command(event)}] for event in _EVENTS}
        return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"

    def obstacles(self, place: Place) -> list[Obstacle]:
        paths = (os.path.join(self.folder(), name) for name in ("settings.json", "config.json"))
        off = (path for path in paths if setting(path, "disableAllHooks") is True)
        return [Obstacle(f"{path} switches all hooks off", 'Remove "disableAllHooks" there') for path in off]


def _rules(project: Project) -> list[str]:
    return project.under(".claude/rules", ".md") + project.under(".github/instructions", ".instructions.md")


def _is_for_all_files(project: Project, path: str) -> bool:
    if path.endswith(".instructions.md"):
        return project.front_matter(path, "applyTo").partition(":")[2].strip(" \"'") == "**"
    return not project.front_matter(path, "paths")


HOST: Host = CopilotCli()
LAYOUT: Layout = CopilotLayout(HOST)
