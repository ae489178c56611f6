"""The adapter for Hermes. Payloads are those of its shell hooks, which the plugin shim sends as well.

Its sessions are rows of `state.db`, or the JSON snapshots that it can be told to write.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import ClassVar

from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, READ, REJECTED, SHELL, SKILL
from lessonbook.hosts.host import Host
from lessonbook.hosts.payload import Action, Answer, Moment, Payload, prompt_text
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import (
    Row,
    ShapeError,
    between,
    embedded,
    epoch,
    exit_code,
    mapping,
    objects,
    string,
    text_of,
)
from lessonbook.hosts.scope import Scope, children, host_folder
from lessonbook.hosts.source import Batch, Reading, Source, columns, query
from lessonbook.text.digest import digest

_EVENTS = {
    "pre_llm_call": Moment.PROMPT,
    "pre_tool_call": Moment.BEFORE_TOOL,
    "transform_tool_result": Moment.AFTER_TOOL,
    "pre_verify": Moment.STOP,
    "on_session_finalize": Moment.END,
}
# A shell hook cannot change a tool's result, so one registered by hand reports it with this event.
_SHELL_RESULT = "post_tool_call"
_OTHER_EVENTS = (
    "on_session_start", "on_session_end", "on_session_reset", "post_llm_call", "pre_api_request",
    "post_api_request", "transform_terminal_output", "transform_llm_output", "subagent_start",
    "subagent_stop", _SHELL_RESULT,
)  # fmt: skip
_REVIEW = ("Review the conversation above and consider", "Review the conversation above and update")
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")

_UNATTENDED = ("cron", "subagent", "curator", "tool")
_NOT_TYPED = (
    *_SUMMARIES, "[System:", "[SYSTEM:", "[IMPORTANT:", "[Your active task list was preserved",
    "Review the conversation above",
)  # fmt: skip
_SLASH_SKILL = "[IMPORTANT: The user has invoked the "
_INSTRUCTION = "instruction alongside the skill invocation:"
_PARTS = "\0json:"
_COLUMNS = ("id", "role", "content", "tool_calls", "tool_call_id", "timestamp")
# What to read in place of the columns that older releases lack.
_LATER_COLUMNS = {"active": "1", "compacted": "0", "api_content": "NULL"}
_ROWS_AT_ONCE = 500
# Compaction writes the rows that it keeps again, all in one burst. No model answers as fast.
_BURST_SECONDS = 0.005


def top_folder(environ: Mapping[str, str]) -> str:
    """Return Hermes's folder, which also holds those of its profiles."""
    windows = environ.get("LOCALAPPDATA")
    return host_folder(environ, "HERMES_HOME", os.path.join(windows, "hermes") if windows else ".hermes")


def _is_shared_chat(chat_type: object) -> bool:
    return chat_type in ("group", "channel", "thread", "forum")


class HermesReader(Reader):
    """Reads chat messages. Their IDs and times change on compaction, so keys use neither."""

    HOST = "hermes"
    TOOLS: ClassVar = {
        "terminal": SHELL,
        "read_file": READ,
        "write_file": EDIT,
        "patch": EDIT,
        "skill_view": SKILL,
    }

    def header(self, fields: Row) -> None:
        automatic = fields.get("platform") in _UNATTENDED
        self.personal = not (automatic or _is_shared_chat(fields.get("chat_type")))

    def read(self, row: Row, line: int) -> None:
        role, content = row.get("role"), row.get("content")
        if isinstance(content, str) and content.startswith(_PARTS):
            content = embedded(content[len(_PARTS) :])
        if role == "user":
            if "content" not in row:
                raise ShapeError("a user message has no content")
            self._user(row, text_of(content).lstrip(), line)
        elif role == "assistant":
            self._assistant(row, text_of(content), line)
        elif role == "tool":
            self._result(row, text_of(content))
        elif role in ("system", "developer", "session_meta"):
            return
        else:
            raise ShapeError("a message has no known role")
        if role != "assistant":
            sent = string(row.get("api_content")) or text_of(content)
            self.injected(self.session, sent, line, row.get("timestamp"))
        self.understood += 1

    def _user(self, row: Row, text: str, line: int) -> None:
        """A turn is known by its words and by how many times they have been said in the session."""
        words = digest(text)
        times = self.notes.get(words, 0)
        if times and row.get("in_burst") and self.notes.get("compacted"):
            return
        self.notes[words] = times + 1
        self.notes["compacted"] = self.notes.get("compacted") or bool(row.get("compacted"))
        key, stamp = f"{self.session} {words} {times}", row.get("timestamp")
        if text.startswith(_SLASH_SKILL):
            self.skill(key, between(text, '"', '"'), line, stamp)
            text = text.partition(_INSTRUCTION)[2].partition("\n\n[Runtime note:")[0]
        if not text.startswith(_NOT_TYPED):
            self.turn(key, text, line, stamp)

    def _assistant(self, row: Row, text: str, line: int) -> None:
        if text.startswith("Operation interrupted"):
            self.signal = INTERRUPTED
        elif not text.startswith(_NOT_TYPED):
            self.say(text, line, row.get("timestamp"))
        for call in objects(embedded(row.get("tool_calls"))):
            function = mapping(call.get("function"))
            arguments = mapping(embedded(function.get("arguments")))
            # Some providers number the calls of each answer from zero, so the ID alone may repeat.
            key = f"{self.session} {string(arguments.get('command') or arguments.get('path'))[:200]}"
            self.call(key, call.get("id"), function.get("name"), arguments, line)

    def _result(self, row: Row, text: str) -> None:
        call_id, stamp = row.get("tool_call_id"), row.get("timestamp")
        call, result = self.held(call_id), mapping(embedded(text))
        code, error = exit_code(result.get("exit_code")), string(result.get("error"))
        output = "\n".join(filter(None, (string(result.get("output")), error)))
        if error.startswith("BLOCKED: User denied"):
            self.result(call_id, stamp, signal=REJECTED)
        elif text.startswith("[Tool execution cancelled") or output.endswith("[Command interrupted]"):
            self.result(call_id, stamp, signal=INTERRUPTED)
        # A command that ran has an exit code. A hook's block is a bare error.
        elif error.upper().startswith("BLOCKED") or (error and code is None and call and call.tool == SHELL):
            self.result(call_id, stamp, error, signal=BLOCKED)
        else:
            failed = error or (code and not result.get("exit_code_meaning"))
            self.result(call_id, stamp, output if failed else None, code, printed=output)


class StoredSession(Source):
    """One session in `state.db`. Its place is a message ID, with the count of messages up to it."""

    header: Row

    def holds(self, place: Row) -> bool:
        sql = "SELECT count(*) FROM messages WHERE session_id = ? AND id <= ?"
        return bool(query(self.path, sql, (self.part, place["id"]))[0][0] == place["count"])

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        reading.reader.header(self.header)
        after, count, previous = (place["id"], place["count"], place["time"]) if place else (-1, 0, 0.0)
        present = columns(self.path, "messages")
        names = (*_COLUMNS, *_LATER_COLUMNS)
        chosen = ", ".join(name if name in present else _LATER_COLUMNS.get(name, name) for name in names)
        sql = f"SELECT {chosen} FROM messages WHERE session_id = ? AND id > ? ORDER BY id LIMIT ?"
        last = False
        while not last:
            found = query(self.path, sql, (self.part, after, _ROWS_AT_ONCE + 1))
            rows = [dict(zip(names, row)) for row in found]
            times = [*(epoch(row["timestamp"]) for row in rows), 0.0]
            for row, time, following in zip(rows[:_ROWS_AT_ONCE], times, times[1:]):
                row["in_burst"] = min(abs(time - previous), abs(time - following)) < _BURST_SECONDS
                # A row that is neither was undone by the person.
                if row["active"] or row["compacted"]:
                    reading.row(row, row["id"])
                after, count, previous = row["id"], count + 1, time
            last = len(rows) <= _ROWS_AT_ONCE
            yield reading.batch({"id": after, "count": count, "time": previous}, last)


def stored_sessions(path: str) -> list[Source] | None:
    """Return the sessions in a `state.db`, or None if the database is not one."""
    present = columns(path, "sessions")
    if not present or not columns(path, "messages"):
        return None
    later = ", ".join(name if name in present else "NULL" for name in ("cwd", "chat_type"))
    sql = (
        f"SELECT id, source, {later}, started_at, final, count FROM sessions"
        " JOIN (SELECT session_id, max(id) AS final, count(*) AS count FROM messages GROUP BY session_id)"
        " ON session_id = id"
    )
    found: list[Source] = []
    for name, platform, cwd, chat_type, started, final, count in query(path, sql):
        # A chat that has no folder belongs to no project, but to the host's own home.
        folder = string(cwd) or os.path.dirname(path)
        source = StoredSession(path, HermesReader, str(name), folder, epoch(started))
        source.part, source.stamp = str(name), f"{final}/{count}"
        source.header = {"platform": platform, "chat_type": chat_type}
        found.append(source)
    return found


class Hermes(Host):
    name = program = "hermes"
    title = "Hermes"
    session_variables = ("HERMES_SESSION_ID",)
    folder_variables = ("HERMES_HOME",)
    database = "state.db"
    reader = HermesReader
    events = _EVENTS
    other_events = _OTHER_EVENTS

    def sent(self, data: Row) -> bool:
        return "_" in string(data.get("hook_event_name"))

    def parse(self, data: Row) -> Payload:
        fields = {**mapping(data.get("extra") or data.get("kwargs")), **data}
        event = data.get("hook_event_name") or data.get("hook")
        session = fields.get("session_id") or fields.get("task_id")
        payload = self.new_payload(event, session, fields.get("cwd"))
        if event == _SHELL_RESULT:
            payload.moment = Moment.AFTER_TOOL
        moment = payload.moment
        # The host's own review of a session uses that session's ID, but has a context of its own and no user.
        # Newer releases run each hook on a thread of its own, so only the review's prompt gives it away.
        reviewing = string(fields.get("user_message")).startswith(_REVIEW)
        payload.aside = reviewing or fields.get("thread") == "bg-review"
        payload.turn = string(fields.get("turn_id"))
        payload.group = _is_shared_chat("".join(string(fields.get("session_key")).split(":")[3:4]))
        payload.reader.header(fields)
        payload.unattended = not payload.reader.personal or payload.session.startswith("cron_")
        payload.speaks = moment != Moment.BEFORE_TOOL and event != _SHELL_RESULT
        payload.continued = bool(fields.get("attempt"))
        if moment == Moment.PROMPT and not payload.aside:
            _read_prompt(payload, fields)
        elif moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(fields.get("tool_name"), fields.get("tool_input") or fields.get("args"))
            if moment == Moment.AFTER_TOOL and fields.get("status") != "blocked":
                _read_result(payload, fields)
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


def _read_prompt(payload: Payload, fields: Row) -> None:
    message = fields.get("user_message")
    text = prompt_text(text_of(message) if isinstance(message, list) else message)
    payload.reader.read({"role": "user", "content": text}, 0)
    payload.collect(fields.get("turn_id"))
    payload.request = payload.request if payload.reader.personal else text
    if payload.group:
        payload.events = []  # Hermes does not say which of the senders is the user.
    # Context is dropped from a message that has several parts, as with an image.
    payload.briefs = payload.speaks = isinstance(message, str)
    _read_history(payload, objects(fields.get("conversation_history")))


def _read_result(payload: Payload, fields: Row) -> None:
    call_id = string(fields.get("tool_call_id"))
    payload.reader.call("", call_id, payload.tool, payload.arguments, 0)
    payload.reader.read({"role": "tool", "tool_call_id": call_id, "content": fields.get("result")}, 0)
    payload.collect(call_id and f"{fields.get('api_request_id')} {call_id}")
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
