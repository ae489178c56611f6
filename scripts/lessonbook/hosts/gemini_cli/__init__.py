"""The adapter for Gemini CLI."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from lessonbook.hosts.gemini_cli.transcripts import GeminiReader
from lessonbook.hosts.host import Host
from lessonbook.hosts.jsonl import head
from lessonbook.hosts.payload import (
    Answer,
    Moment,
    Payload,
    common_reply,
    last_rows,
    parse_common,
    prompt_text,
)
from lessonbook.hosts.rows import Row, mapping, string, text_of
from lessonbook.hosts.scope import Scope, children, first_line, host_folder
from lessonbook.hosts.source import load_document
from lessonbook.text.digest import digest

if TYPE_CHECKING:
    from lessonbook.hosts.layout import Layout

_EVENTS = {
    "SessionStart": Moment.START,
    "BeforeAgent": Moment.PROMPT,
    "BeforeTool": Moment.BEFORE_TOOL,
    "AfterTool": Moment.AFTER_TOOL,
    "AfterAgent": Moment.STOP,
    "PreCompress": Moment.COMPACTED,
    "SessionEnd": Moment.END,
}
# With the trigger "auto" it fires before every request to the model, whether or not anything is compressed.
_MATCHERS = {"PreCompress": "manual"}
_IDLE = ("BeforeModel", "AfterModel", "BeforeToolSelection", "Notification")
_SUMMARY = "<state_snapshot>"
_TAIL = 2**21


class GeminiCli(Host):
    name = "gemini-cli"
    title = "Gemini CLI"
    program = "gemini"
    session_variables = ("GEMINI_SESSION_ID",)
    marker_variables = ("GEMINI_CLI",)
    folder_variables = ("GEMINI_CLI_HOME",)
    reader = GeminiReader
    events = _EVENTS
    matchers = _MATCHERS

    def sent(self, data: Row) -> bool:
        event = string(data.get("hook_event_name"))
        return event.startswith(("Before", "After")) or (
            event in _EVENTS and "timestamp" in data and "transcript_path" in data
        )

    def parse(self, data: Row) -> Payload:
        payload = parse_common(data, _EVENTS, _IDLE)
        payload.folders.append(os.environ.get("GEMINI_PROJECT_DIR", ""))
        # Context given at the start goes in front of the prompt, which a resumed session then loses.
        payload.briefs = payload.moment == Moment.PROMPT
        payload.speaks = payload.moment not in (Moment.START, Moment.BEFORE_TOOL)
        if payload.moment == Moment.COMPACTED and data.get("trigger") != _MATCHERS["PreCompress"]:
            payload.moment = Moment.IDLE
        elif payload.moment == Moment.PROMPT:
            reader = GeminiReader("", payload.session, payload.cwd)
            reader.read({"type": "user", "content": prompt_text(data.get("prompt"))}, 0)
            payload.collect(reader, data.get("timestamp"))
            payload.summary = _latest_summary(payload.transcript)
        elif payload.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
            payload.name_call(GeminiReader.TOOLS, data.get("tool_name"), data.get("tool_input"))
            if payload.moment == Moment.AFTER_TOOL:
                _read_result(payload, data)
        return payload

    def reply(self, payload: Payload, answer: Answer) -> Row:
        return common_reply(payload, answer, refusal="deny")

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

    @property
    def layout(self) -> Layout:
        from lessonbook.hosts.gemini_cli.layout import GeminiCliLayout

        return GeminiCliLayout(self)


def _latest_summary(transcript: str) -> str:
    """Name the message that stands for the compressed history: no event tells of an automatic compression."""
    for row in last_rows(transcript, _SUMMARY.encode(), _TAIL):
        if row.get("type") == "user" and _SUMMARY in text_of(row.get("content")):
            return digest(text_of(row["content"]))
    return ""


def _read_result(payload: Payload, data: Row) -> None:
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
    reader = GeminiReader("", payload.session, payload.cwd)
    reader.read({"type": "gemini", "content": "", "toolCalls": [call]}, 0)
    payload.collect(reader, data.get("timestamp"))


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
