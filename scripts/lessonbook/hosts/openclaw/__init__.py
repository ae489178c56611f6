"""The adapter for OpenClaw, whose plugin hooks the shim sends as `{hook, event, ctx}`.

Its transcripts have the same rows as pi's, in JSONL files or in an agent's SQLite database.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import ClassVar

from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, READ, SHELL
from lessonbook.hosts import zstd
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
from lessonbook.hosts.words import shown_lessons, without_ours, without_spans

_EVENTS = {
    "before_prompt_build": Moment.PROMPT,
    "before_tool_call": Moment.BEFORE_TOOL,
    "tool_result_middleware": Moment.AFTER_TOOL,
    "after_tool_call": Moment.AFTER_TOOL,
    "before_agent_finalize": Moment.STOP,
    "after_compaction": Moment.COMPACTED,
    "session_end": Moment.END,
}
_OTHER_EVENTS = (
    "session_start", "before_reset", "before_compaction", "agent_end", "message_received",
    "tool_result_persist",
)  # fmt: skip

_BOOKKEEPING = (
    "model_change", "thinking_level_change", "custom", "custom_message", "leaf", "reset", "compaction",
    "branch_summary", "label", "session_info",
)  # fmt: skip
_OTHER_ROLES = ("bashExecution", "custom", "hookMessage", "branchSummary", "compactionSummary", "system")
_NOT_TYPED = (
    "[OpenClaw ", "[cron:", "[Subagent Context]", "[Subagent Task]", "[Inter-session message]",
    "[Internal task completion event]", "[System Message]", "Read HEARTBEAT.md",
    "Pre-compaction memory flush", "A new session was started via /",
    "A scheduled reminder has been triggered",
    "An async command you ran earlier has completed",
    "The conversation history before this point was compacted",
)  # fmt: skip
_NESTED = "openclaw.nested-tool.v1"
_EXIT = "Command exited with code "
_WEEKDAYS = ("[Mon ", "[Tue ", "[Wed ", "[Thu ", "[Fri ", "[Sat ", "[Sun ")
# A row is at most 4 MB once it is expanded, and nearly all are a few thousand bytes.
_ROWS_AT_ONCE = 500


def state_folder(environ: Mapping[str, str]) -> str:
    """Return OpenClaw's folder. OPENCLAW_HOME stands in for the home folder in all of its paths."""
    home = host_folder(environ, "OPENCLAW_HOME", "")
    return host_folder({**environ, "HOME": home}, "OPENCLAW_STATE_DIR", ".openclaw")


def is_in_pis_folder(path: str) -> bool:
    """Tell pi's transcripts from OpenClaw's by their folder's name, or by the time that starts their own."""
    folder, name = os.path.basename(os.path.dirname(path)), os.path.basename(path)
    return folder.startswith("--") or (name[23:25] == "Z_" and f"{os.sep}agents{os.sep}" not in path)


def describe_row(row: Row) -> tuple[str, str, object] | None:
    if row.get("type") == "session" and "id" in row:
        return string(row["id"]), string(row.get("cwd")), row.get("timestamp")
    if row.get("type") == "message" and "role" in mapping(row.get("message")):
        return "", "", row.get("timestamp")
    return None


def _is_shared_chat(session_key: str, message: str = "") -> bool:
    """Older releases say so in a message's envelope."""
    return ":group:" in session_key or ":channel:" in session_key or '"is_group_chat": true' in message


def _is_cell(tool: object, arguments: object) -> bool:
    """In code mode `exec` runs JavaScript and `wait` waits for it. Each call inside is reported by itself."""
    given = mapping(arguments)
    return (tool == "exec" and "code" in given) or (tool == "wait" and "runId" in given)


class OpenClawReader(Reader):
    """Reads `message` rows. Early ones have no ID, and later ones a short one, so keys use the time."""

    HOST = "openclaw"
    TOOLS: ClassVar = {
        "exec": SHELL,
        "bash": SHELL,
        "read": READ,
        "write": EDIT,
        "edit": EDIT,
        "apply_patch": EDIT,
    }

    def header(self, fields: Row) -> None:
        self.notes["shared"] = _is_shared_chat(string(fields.get("sessionKey")))

    def read(self, row: Row, line: int) -> None:
        kind = row.get("type")
        if kind != "message":
            if "role" in mapping(row.get("message")):
                raise ShapeError("a message is in a row of an unknown type")
            if kind == "custom_message":
                stamp = row.get("timestamp")
                self.injected(self.row_key(None, stamp, line), text_of(row.get("content")), line, stamp)
            self.unknown += kind != "session" and kind not in _BOOKKEEPING
            return
        message = mapping(row.get("message"))
        role = message.get("role")
        stamp = row.get("timestamp") or message.get("timestamp")
        # The host gives old rows IDs when it upgrades a file, so an ID cannot be part of the key.
        key = self.row_key(None if stamp else row.get("id"), stamp, line)
        if message.get("customType") == _NESTED:
            inner = mapping(message.get("details"))
            self.call(key, inner.get("toolCallId"), inner.get("toolName"), inner.get("input"), line)
            self._result({"content": "", **inner, **mapping(inner.get("result"))}, stamp)
        if role in _OTHER_ROLES:
            return
        if role not in ("user", "assistant", "toolResult") or "content" not in message:
            raise ShapeError("a message has no known role, or no content")
        if role == "user":
            self._user(message, key, line, stamp)
        elif role == "assistant":
            self._assistant(message, key, line, stamp)
        else:
            self._result(message, stamp)
        if role != "assistant":
            self.injected(key, text_of(message["content"]), line, stamp)
        self.understood += 1

    def _user(self, message: Row, key: str, line: int, stamp: object) -> None:
        if mapping(message.get("provenance")).get("kind", "external_user") != "external_user":
            return
        text, owner = text_of(message["content"]), mapping(message.get("__openclaw")).get("senderIsOwner")
        # In a group only a proven owner is the user.
        if owner is False or (not owner and (self.notes.get("shared") or _is_shared_chat("", text))):
            return
        text = _without_envelope(text)
        if text.startswith('<skill name="'):
            self.skill(key, between(text, 'name="', '"'), line, stamp, between(text, 'location="', '"'))
        if not text.startswith(_NOT_TYPED):
            self.turn(key, text, line, stamp)

    def _assistant(self, message: Row, key: str, line: int, stamp: object) -> None:
        self.say(text_of(message["content"]), line, stamp)
        if message.get("stopReason") == "aborted":
            self.signal = INTERRUPTED
            return
        for block in objects(message["content"]):
            if block.get("type") == "toolCall" and not _is_cell(block.get("name"), block.get("arguments")):
                self.call(key, block.get("id"), block.get("name"), block.get("arguments"), line)

    def _result(self, message: Row, stamp: object) -> None:
        if "toolCallId" not in message:
            raise ShapeError("a tool's result names no call")
        call_id, details = message["toolCallId"], mapping(message.get("details"))
        code, status = exit_code(details.get("exitCode")), details.get("status")
        if status in ("running", "approval-pending") or "telemetry" in details:
            # It still runs, or is a cell whose code came as `command`: neither a failure nor a fix.
            self.waiting.pop(str(call_id), None)
        elif status == "blocked":
            self.result(call_id, stamp, text_of(message.get("content")), signal=BLOCKED)
        elif code or message.get("isError") or status in ("failed", "error"):
            text = without_ours(string(details.get("error")) or text_of(message["content"])).rstrip()
            output, said, ending = text.rpartition(_EXIT)
            if said and "\n" not in ending:
                text, code = output.removesuffix("("), code or exit_code(ending)
            aborted = text.endswith(("Command aborted", "Operation aborted"))
            skipped = text.startswith("Skipped due to queued user message")
            self.result(call_id, stamp, text, code, INTERRUPTED if aborted or skipped else "")
        else:
            self.result(call_id, stamp, code=code, printed=message.get("content"))


def _without_envelope(text: str) -> str:
    """Remove the metadata, system lines and time that the host puts around a person's message."""
    text = without_spans(text, "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
    kept: list[str] = []
    lines = iter(without_ours(text).split("\n"))
    for line in lines:
        if line.endswith("⟦openclaw:ctx⟧") or (line.endswith("):") and "(untrusted" in line):
            closing = "```" if next(lines, "").startswith("```") else ""
            next((inner for inner in lines if inner.strip() == closing), None)
        elif line.startswith(_WEEKDAYS) and line[5:9].isdigit() and "] " in line:
            # The time marks where the message begins. What precedes it came from plugins.
            kept = [line.partition("] ")[2]]
        elif not line.startswith(("System: [", "System (untrusted): [", "[message_id: ")):
            kept.append(line)
    return "\n".join(kept).strip()


class StoredSession(Source):
    """One session in an agent's database. The same file holds credentials, so no other table is read."""

    generation = key = ""

    def holds(self, place: Row) -> bool:
        sql = "SELECT count(*) FROM transcript_events WHERE session_id = ? AND seq <= ?"
        count = query(self.path, sql, (self.part, place["seq"]))[0][0]
        return [count, self.generation] == [place["count"], place["generation"]]

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        reading.reader.header({"sessionKey": self.key})
        seq, count = (place["seq"], place["count"]) if place else (-1, 0)
        packed = "event_zstd" if "event_zstd" in columns(self.path, "transcript_events") else "NULL"
        sql = (
            f"SELECT seq, CAST(event_json AS BLOB), {packed} FROM transcript_events"
            " WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?"
        )
        last = False
        while not last:
            rows = query(self.path, sql, (self.part, seq, _ROWS_AT_ONCE))
            _feed(reading, rows)
            seq, count, last = rows[-1][0] if rows else seq, count + len(rows), len(rows) < _ROWS_AT_ONCE
            yield reading.batch({"seq": seq, "count": count, "generation": self.generation}, last)


def _feed(reading: Reading, rows: list[tuple[int, bytes | None, bytes | None]]) -> None:
    expanded = zstd.expand([blob or b"" for _, data, blob in rows if data is None])
    for seq, data, _ in rows:
        if data is not None:
            reading.raw(data, seq + 1)
        elif expanded is None:
            reading.retry(f"compressed rows, from row {seq + 1}, need {zstd.NEEDS}")
        elif text := next(expanded):
            reading.raw(text, seq + 1)
        else:
            reading.bad(seq + 1, "the compressed row is damaged")


def _by_session(path: str, table: str, column: str) -> dict[str, object]:
    """Return a column of a table that older releases lack."""
    present = column in columns(path, table)
    return dict(query(path, f"SELECT session_id, {column} FROM {table}")) if present else {}


class OpenClaw(Host):
    name = program = "openclaw"
    title = "OpenClaw"
    marker_variables = ("OPENCLAW_SHELL",)
    folder_variables = ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH")
    database = "openclaw-agent.sqlite"
    reader = OpenClawReader
    events = _EVENTS
    other_events = _OTHER_EVENTS

    def sent(self, data: Row) -> bool:
        return "ctx" in data and "hook" in data

    def parse(self, data: Row) -> Payload:
        event, context = mapping(data.get("event")), mapping(data.get("ctx"))
        result = mapping(event.get("result"))
        folders = [context.get("workspaceDir"), event.get("cwd"), mapping(result.get("details")).get("cwd")]
        cwd = next(filter(None, folders), data.get("cwd"))
        payload = self.new_payload(data.get("hook"), context.get("sessionId") or event.get("sessionId"), cwd)
        moment, key = payload.moment, string(context.get("sessionKey"))
        automatic = ":cron:" in key or ":subagent:" in key
        payload.unattended = automatic or context.get("trigger", "user") != "user"
        payload.group = _is_shared_chat(key, string(event.get("prompt"))) or _is_owner(context) is False
        payload.speaks = moment != Moment.BEFORE_TOOL and payload.event != "after_tool_call"
        payload.continued = bool(event.get("stopHookActive"))
        # A reset keeps the session's ID.
        payload.fresh = moment == Moment.END and event.get("reason") in ("new", "reset")
        tool, arguments = event.get("toolName"), event.get("params") or event.get("args")
        if moment == Moment.PROMPT:
            _read_prompt(payload, event, context)
        elif moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(tool, arguments)
            # The model chooses the arguments, so only the host's word keeps a `command` from the guard.
            marked = "code_mode_exec" in (event.get("toolKind"), context.get("toolKind"))
            guarded = payload.command and moment == Moment.BEFORE_TOOL
            if marked or (_is_cell(tool, arguments) and not guarded):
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
        agents = children(state_folder(environ), "agents")
        return [os.path.join(agent, name) for agent in agents for name in names]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        return None if is_in_pis_folder(path) else describe_row(row)

    def sessions(self, path: str) -> list[Source] | None:
        if not columns(path, "transcript_events"):
            return None
        generations = _by_session(path, "transcript_rewrite_watermarks", "generation")
        keys = _by_session(path, "session_windows", "session_key")
        sql = (
            "SELECT session_id, final, count, event_json, created_at FROM (SELECT session_id,"
            " min(seq) AS seq, max(seq) AS final, count(*) AS count FROM transcript_events"
            " GROUP BY session_id) JOIN transcript_events USING (session_id, seq)"
        )
        found: list[Source] = []
        for name, final, count, first, created in query(path, sql):
            cwd = string(mapping(embedded(first)).get("cwd"))
            source = StoredSession(path, OpenClawReader, str(name), cwd, epoch(created))
            source.part, source.generation = str(name), str(generations.get(name, ""))
            source.key = string(keys.get(name))
            source.stamp = f"{final}/{count}/{source.generation}"
            found.append(source)
        return found


def read_message(reader: Reader, message: Row) -> None:
    """Hand over a message that a hook was given."""
    reader.read({"type": "message", "message": message}, 0)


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
        payload.reader.header(context)
        about = {
            "provenance": context.get("inputProvenance"),
            "__openclaw": {"senderIsOwner": _is_owner(context)},
        }
        read_message(payload.reader, {"role": "user", "content": text, **about})
        payload.request = _without_envelope(text) if payload.group else ""
        payload.collect(context.get("runId"))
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
    payload.reader.call("", call_id, payload.tool, payload.arguments, 0)
    read_message(payload.reader, message)
    payload.collect(call_id)


HOST: Host = OpenClaw()
