"""Gemini CLI's transcripts: a JSONL file for each session, or one JSON document in older releases."""

from __future__ import annotations

from typing import ClassVar

from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, READ, REJECTED, SHELL, SKILL
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, exit_code, mapping, objects, string, text_of
from lessonbook.hosts.words import without_spans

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
