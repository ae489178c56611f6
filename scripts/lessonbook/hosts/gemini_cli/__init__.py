"""The adapter for Gemini CLI.

Its transcripts are a JSONL file for each session, or one JSON document in older releases.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import ClassVar

from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, READ, REJECTED, SHELL, SKILL
from lessonbook.hosts.host import CommandHost, Host
from lessonbook.hosts.jsonl import head
from lessonbook.hosts.payload import Action, Answer, Moment, Payload, last_rows
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, exit_code, mapping, objects, string, text_of
from lessonbook.hosts.scope import Scope, children, first_line, host_folder
from lessonbook.hosts.source import load_document
from lessonbook.hosts.words import without_spans
from lessonbook.text.digest import digest

_EVENTS = {
    "SessionStart": Moment.START,
    "BeforeAgent": Moment.PROMPT,
    "BeforeTool": Moment.BEFORE_TOOL,
    "AfterTool": Moment.AFTER_TOOL,
    "AfterAgent": Moment.STOP,
    "PreCompress": Moment.COMPACTED,
    "SessionEnd": Moment.END,
}
_SUMMARY = "<state_snapshot>"
_TAIL = 2**21

_NOT_TYPED = ("System: Please continue.", "Please continue.", "I ran the following shell command:")
_TRAILERS = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ", "Error: (none)")


class GeminiReader(Reader):
    """Reads message rows. A message is written again on each change, and its events keep their keys."""

    HOST = "gemini-cli"
    TOOLS: ClassVar = {
        "run_shell_command": SHELL, "read_file": READ, "write_file": EDIT, "replace": EDIT,
        "activate_skill": SKILL,
    }  # fmt: skip
    NAMES_FOLDER = False

    def header(self, fields: Row) -> None:
        self.personal = fields.get("kind") != "subagent"

    def read(self, row: Row, line: int) -> None:
        kind = row.get("type")
        if kind in ("user", "gemini"):
            if "content" not in row:
                raise ShapeError(f"a row of type {kind} has no content")
            key = self.row_key(row.get("id"), row.get("timestamp"), line)
            (self._user if kind == "user" else self._agent)(row, key, line)
            self.understood += 1
        elif kind == "info" and text_of(row.get("content")).startswith("Request cancelled"):
            self.signal = self.signal or INTERRUPTED
        elif "projectHash" in row:
            self.header(row)
        elif "id" in row and kind not in ("info", "warning", "error"):
            if "toolCalls" in row or "role" in row:
                raise ShapeError("a message is in a row of an unknown type")
            self.unknown += 1

    def _user(self, row: Row, key: str, line: int) -> None:
        # `content` has the files and commands that the prompt named expanded; `displayContent` has not.
        text = text_of(row.get("displayContent") or row["content"])
        text = text.partition("--- Content from referenced files ---")[0]
        if not text.startswith(_NOT_TYPED):
            self.turn(key, text, line, row.get("timestamp"))
        self.injected(key, text_of(row["content"]), line, row.get("timestamp"))

    def _agent(self, row: Row, key: str, line: int) -> None:
        self.say(text_of(row["content"]), line, row.get("timestamp"))
        for call in objects(row.get("toolCalls")):
            self.call(key, call.get("id"), call.get("name"), call.get("args"), line)
            if call.get("status") in ("success", "error", "cancelled"):
                stamp, text = call.get("timestamp") or row.get("timestamp"), _response(call)
                self._result(call, text, stamp)
                self.injected(key, text, line, stamp)

    def _result(self, call: Row, text: str, stamp: object) -> None:
        text = without_spans(text, "<hook_context>", "</hook_context>").strip()
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
        call_id = call.get("id")
        if call["status"] == "cancelled":
            refused = "denied" in text or "did not allow" in text
            self.result(call_id, stamp, signal=REJECTED if refused else INTERRUPTED)
        elif call["status"] == "error":
            blocked = text.startswith(("Tool execution blocked", "Tool execution denied"))
            self.result(call_id, stamp, text, signal=BLOCKED if blocked else "")
        elif call.get("name") == "run_shell_command":
            output, code = _split_output(text)
            self.result(call_id, stamp, output if code else None, code, printed=output)
        else:
            self.result(call_id, stamp)


def _response(call: Row) -> str:
    parts = objects(call.get("result"))
    response = mapping(mapping(parts[0].get("functionResponse")).get("response")) if parts else {}
    return string(response.get("error") or response.get("output"))


def _split_output(text: str) -> tuple[str, int | None]:
    """Return a command's own output, and its exit code from the lines that the host adds after it."""
    lines = text.split("\n")
    code = None
    while lines and lines[-1].startswith(_TRAILERS):
        label, _, value = lines.pop().partition(": ")
        if label == "Exit Code" and code is None:
            code = exit_code(value)
    before, label, output = "\n".join(lines).partition("Output: ")
    return ("" if output == "(empty)" else output if label else before), code


class GeminiCli(CommandHost):
    name = "gemini-cli"
    title = "Gemini CLI"
    program = "gemini"
    session_variables = ("GEMINI_SESSION_ID",)
    marker_variables = ("GEMINI_CLI",)
    folder_variables = ("GEMINI_CLI_HOME",)
    reader = GeminiReader
    events = _EVENTS
    other_events = ("BeforeModel", "AfterModel", "BeforeToolSelection", "Notification")
    # With the trigger "auto" it fires before each request to the model, even if nothing is compressed.
    matchers: Mapping[str, str] = {"PreCompress": "manual"}
    project_variable = "GEMINI_PROJECT_DIR"

    def sent(self, data: Row) -> bool:
        event = string(data.get("hook_event_name"))
        return event.startswith(("Before", "After")) or (
            event in _EVENTS and "timestamp" in data and "transcript_path" in data
        )

    def parse(self, data: Row) -> Payload:
        payload = super().parse(data)
        # Context given at the start goes in front of the prompt, which a resumed session then loses.
        payload.briefs = payload.moment == Moment.PROMPT
        payload.speaks = payload.moment not in (Moment.START, Moment.BEFORE_TOOL)
        if payload.moment == Moment.COMPACTED and data.get("trigger") != self.matchers["PreCompress"]:
            payload.moment = Moment.IDLE
        return payload

    def read_prompt(self, payload: Payload, data: Row, text: str) -> None:
        payload.reader.read({"type": "user", "content": text}, 0)
        payload.collect(data.get("timestamp"))
        payload.summary = _latest_summary(payload.transcript)

    def read_result(self, payload: Payload, data: Row) -> None:
        if payload.arguments.get("is_background"):
            return  # It still runs, so it is neither a failure nor a fix.
        given = mapping(data.get("tool_response"))
        error = string(mapping(given.get("error")).get("message") or given.get("error"))
        response = {"error": error, "output": text_of(given.get("llmContent"))}
        call = {
            "name": payload.tool,
            "args": payload.arguments,
            "status": "error" if error else "success",
            "result": [{"functionResponse": {"response": response}}],
        }
        payload.reader.read({"type": "gemini", "content": "", "toolCalls": [call]}, 0)
        payload.collect(data.get("timestamp"))

    def reply(self, payload: Payload, answer: Answer) -> Row:
        if answer.action != Action.NOTE:
            return {"decision": "deny", "reason": answer.text}
        return super().reply(payload, answer)

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return the workspace's chat folders. Under the macOS sandbox they are in the cache."""
        home = host_folder(environ, "GEMINI_CLI_HOME", "")
        tops = (os.path.join(home, ".gemini"), os.path.join(home, ".cache", ".gemini")) if home else ()
        return [folder for top in tops for folder in _chat_folders(top, scope)]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        if "projectHash" in row and "sessionId" in row:
            return string(row["sessionId"]), "", row.get("startTime")
        if row.get("type") == "gemini" and "id" in row:
            return "", "", row.get("timestamp")
        return None


def _latest_summary(transcript: str) -> str:
    """Name the message that stands for the compressed history: no event tells of an automatic compression."""
    for row in last_rows(transcript, _SUMMARY.encode(), _TAIL):
        if row.get("type") == "user" and _SUMMARY in text_of(row.get("content")):
            return digest(text_of(row["content"]))
    return ""


def _chat_folders(top: str, scope: Scope) -> Iterator[str]:
    """A transcript names no folder, so the choice is made here."""
    hashes = {sha256(os.fsencode(root)).hexdigest() for root in scope.roots}
    listing = os.path.join(top, "projects.json")
    listed = mapping(load_document(listing)[0].get("projects")) if os.path.isfile(listing) else {}
    roots = {name: root for root, name in listed.items() if isinstance(name, str)}
    for project in children(top, "tmp"):
        name = os.path.basename(project)
        root = first_line(os.path.join(project, ".project_root")) or roots.get(name)
        if scope.includes(root) if root else name in hashes or _project_hash(project) in hashes:
            yield os.path.join(project, "chats")


def _project_hash(project: str) -> str:
    chat = next((path for path in children(project, "chats") if path.endswith(".jsonl")), None)
    return string(mapping(next(head(chat), None)).get("projectHash")) if chat else ""


HOST: Host = GeminiCli()
