"""The adapter for OpenCode, whose plugin hooks the shim sends as `{hook, input, output}` or `{event}`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import ClassVar

from lessonbook import paths
from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, READ, REJECTED, SHELL, SKILL
from lessonbook.hosts.host import Host
from lessonbook.hosts.installing import NAME, OwnFileLayout
from lessonbook.hosts.layout import Layout, Place, Project
from lessonbook.hosts.payload import Moment, Payload, prompt_text
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import (
    Row,
    ShapeError,
    embedded,
    epoch,
    exit_code,
    mapping,
    objects,
    string,
    text_of,
)
from lessonbook.hosts.scope import Scope, host_folder
from lessonbook.hosts.source import Batch, Reading, Source, columns, query

_EVENTS = {
    "chat.message": Moment.PROMPT,
    "tool.execute.before": Moment.BEFORE_TOOL,
    "tool.execute.after": Moment.AFTER_TOOL,
    "message.part.updated": Moment.AFTER_TOOL,  # the only word of a tool's own error
    "session.idle": Moment.STOP,
    "session.compacted": Moment.COMPACTED,
}
_OTHER_EVENTS = (
    "load",
    "session.created",
    "experimental.chat.system.transform",
    "experimental.session.compacting",
)
# How the error of a call that was kept from running or finishing begins.
_STOPPED = {
    "The user rejected permission": REJECTED,
    "The user has specified a rule": BLOCKED,
    "Tool execution aborted": INTERRUPTED,
}
_ROWS_AT_ONCE = 500


class OpenCodeReader(Reader):
    """Reads a message's parts, each given with its `id`, its message's `role` and its `time`."""

    HOST = "opencode"
    TOOLS: ClassVar = {
        "bash": SHELL, "skill": SKILL, "read": READ,
        **dict.fromkeys(("write", "edit", "multiedit", "patch", "apply_patch"), EDIT),
    }  # fmt: skip

    def read(self, row: Row, line: int) -> None:
        key, kind, stamp = string(row.get("id")), row.get("type"), row.get("time")
        if kind == "text":
            self._text(row, key, line, stamp)
        elif kind == "tool":
            self._tool(row, key, line, stamp)
        else:
            self.unknown += 1
            return
        self.understood += 1

    def _text(self, row: Row, key: str, line: int, stamp: object) -> None:
        text = row.get("text")
        if not isinstance(text, str) or row.get("role") not in ("user", "assistant"):
            raise ShapeError("a text has no words, or no known role")
        if row["role"] == "assistant":
            self.say(text, line, stamp)
        elif row.get("synthetic") or row.get("ignored"):
            self.injected(key, text, line, stamp)
        else:
            # `opencode run` puts quotation marks round an argument that has a space.
            quoted = " " in text and text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('\\"', "")
            self.turn(key, text[1:-1].replace('\\"', '"') if quoted else text, line, stamp)

    def _tool(self, row: Row, key: str, line: int, stamp: object) -> None:
        state = mapping(row.get("state"))
        if "status" not in state:
            raise ShapeError("a tool call has no status")
        if state["status"] not in ("completed", "error"):
            return
        self.call(key, key, row.get("tool"), _arguments(state.get("input")), line)
        error, metadata = string(state.get("error")), mapping(state.get("metadata"))
        code, text = exit_code(metadata.get("exit")), string(state.get("output"))
        output = string(metadata.get("output", text))  # without what plugins added
        if state["status"] == "error":
            signal = next((signal for start, signal in _STOPPED.items() if error.startswith(start)), "")
            self.result(key, stamp, error, signal=signal)
            self.turn(key, error.partition("the following feedback:")[2] if signal else "", line, stamp)
        elif "exit" in metadata and code is None:  # killed, by the person or by its time limit
            self.result(key, stamp, text, signal=INTERRUPTED if "User aborted" in text[-200:] else "")
        else:
            self.result(key, stamp, output if code else None, code, printed=output)
            self.injected(key, text, line, stamp)


def _arguments(given: object) -> Row:
    """Return a call's arguments, with a file and a patch under the names that other hosts use."""
    names = {"filePath": "path", "patchText": "patch"}
    return {names.get(name, name): value for name, value in mapping(given).items()}


class StoredSession(Source):
    """One session in `opencode.db`. The same file holds credentials, so only three tables are read.

    A part changes in place until its call ends, so a session that has changed is read again from its top.
    """

    is_subagent = was_answered = False

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        reading.reader.personal = not self.is_subagent
        # A fork copies messages under new IDs, and keeps the times inside them.
        sql = (
            "SELECT part.id, part.time_updated, part.data, message.data FROM part"
            " JOIN message ON message.id = message_id WHERE part.session_id = ?"
            " ORDER BY message.time_created, message.id, part.id LIMIT ? OFFSET ?"
        )
        passed, last = 0, False
        while not last:
            rows = query(self.path, sql, (self.part, _ROWS_AT_ONCE, passed))
            for line, (id, updated, data, about) in enumerate(rows, passed + 1):
                part, message = embedded(data), mapping(embedded(about))
                if isinstance(part, dict):
                    created = mapping(message.get("time")).get("created")
                    name = f"{created} {part.get('callID', '')}" if created else id
                    stamp = updated if part.get("type") == "tool" else created or updated
                    part = {**part, "id": name, "role": message.get("role"), "time": stamp}
                if message.get("summary") is not True:
                    reading.row(part, line)
            passed, last = passed + len(rows), len(rows) < _ROWS_AT_ONCE
            if self.was_answered and not passed:
                reading.retry("the opencode transcript format seems to have changed; update Lessonbook")
            yield reading.batch({}, last)


class OpenCode(Host):
    name = program = "opencode"
    title = "OpenCode"
    marker_variables = ("OPENCODE",)
    database = "opencode.db"
    reader = OpenCodeReader
    events = _EVENTS
    other_events = _OTHER_EVENTS

    def sent(self, data: Row) -> bool:
        return "hook" in data and ("output" in data or data["hook"] == "event")

    def parse(self, data: Row) -> Payload:
        event, output = mapping(data.get("event")), mapping(data.get("output"))
        given = mapping(event.get("properties") or data.get("input"))
        part = mapping(given.get("part"))
        session, parent = given.get("sessionID") or part.get("sessionID"), string(data.get("parent"))
        payload = self.new_payload(event.get("type") or data.get("hook"), parent or session, data.get("cwd"))
        moment = payload.moment
        payload.agent = parent and string(session)
        payload.said, payload.continued = string(data.get("said")), bool(data.get("continued"))
        payload.speaks, payload.briefs = not event and moment != Moment.BEFORE_TOOL, moment == Moment.PROMPT
        if parent and moment in (Moment.STOP, Moment.COMPACTED):
            payload.moment = Moment.IDLE
        elif moment == Moment.PROMPT:
            typed = text_of([each for each in objects(output.get("parts")) if not each.get("synthetic")])
            payload.reader.read({"type": "text", "role": "user", "text": prompt_text(typed)}, 0)
        elif moment == Moment.BEFORE_TOOL:
            payload.name_call(given.get("tool"), _arguments(output.get("args")))
        elif moment == Moment.AFTER_TOOL:
            state = {**output, "status": "completed", "input": given.get("args")}
            part = part or {"type": "tool", "tool": given.get("tool"), "state": state}
            arguments = _arguments(mapping(part.get("state")).get("input"))
            payload.name_call(part.get("tool"), arguments)
            payload.reader.read(part, 0)
        payload.collect(part.get("id") or mapping(output.get("message")).get("id"))
        if parent and moment == Moment.PROMPT:
            payload.events = []  # A subagent's task deserves its lessons, but no person wrote it.
        return payload

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        base = host_folder(environ, "XDG_DATA_HOME", os.path.join(".local", "share"))
        return [os.path.join(base, "opencode", self.database)] if base else []

    def sessions(self, path: str) -> list[Source] | None:
        present = columns(path, "session")
        if "directory" not in present:
            return None
        tokens = "tokens_output" if "tokens_output" in present else "0"
        sql = (
            f"SELECT id, parent_id, directory, time_created, {tokens},"
            " count, final FROM session LEFT JOIN (SELECT session_id, count(*) AS count,"
            " max(time_updated) AS final FROM part GROUP BY session_id) ON session_id = id"
        )
        found: list[Source] = []
        for id, parent, cwd, created, answered, count, final in query(path, sql):
            source = StoredSession(path, OpenCodeReader, str(parent or id), string(cwd), epoch(created))
            source.part, source.stamp = str(id), f"{count}/{final}"
            source.is_subagent, source.was_answered = bool(parent), bool(answered)
            found += [source] if count or answered else []
        return found


class OpenCodeLayout(OwnFileLayout):
    default_file = "AGENTS.md"
    project_skills = (".agents/skills", ".opencode/skills", ".claude/skills")
    shared_skills = ("~/.agents/skills", "~/.claude/skills")
    traces = (".opencode", "opencode.json", "opencode.jsonc")
    afterwards = "Restart it"
    if_silent = "Start OpenCode without --pure"

    def folder(self) -> str:
        return os.path.join(paths.user_base("config"), "opencode")

    def files(self, project: Project) -> list[str]:
        """Claude Code's files stand in where there is no AGENTS.md, for the project and for the user."""
        folders = project.folders_to_git_root()
        found = project.in_each(folders, "AGENTS.md") or project.in_each(folders, "CLAUDE.md")
        users = project.existing("AGENTS.md", os.path.expanduser("~/.claude/CLAUDE.md"), folder=self.folder())
        return found + users[:1]

    def settings_file(self, place: Place) -> str:
        # It would install npm packages in a project's `.opencode/`.
        return os.path.join(self.folder(), "plugins", f"{NAME}.js")


HOST: Host = OpenCode()
LAYOUT: Layout = OpenCodeLayout(HOST)
