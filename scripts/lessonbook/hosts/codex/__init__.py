"""The adapter for Codex, which discards a reply that has a key it does not know.

Its transcripts are a JSONL "rollout" for each thread, with every project in one tree.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import ClassVar

from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, REJECTED, SHELL
from lessonbook.hosts.host import CommandHost, Host
from lessonbook.hosts.payload import Moment, Payload, last_rows
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, between, embedded, exit_code, mapping, string, text_of
from lessonbook.hosts.scope import Scope, host_folder

_EVENTS = {
    "SessionStart": Moment.START,
    "SubagentStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "SessionEnd": Moment.END,
}
# How much of the transcript's end to search for a command's row, which holds all of its output.
_TAILS = (2**16, 2**22)

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_HOOK_DENIAL = "blocked by PreToolUse hook"
_RUNNING = "Process running with session ID "
_PATCHED = ("*** Update File: ", "*** Add File: ", "*** Delete File: ")


class CodexReader(Reader):
    """Reads completed items where the release writes them, and otherwise each call and its output.

    Whichever of a call's item and output comes first settles it. Both give the same key.
    """

    HOST = "codex"
    TOOLS: ClassVar = {SHELL: SHELL, "apply_patch": EDIT}

    def read(self, row: Row, line: int) -> None:
        kind, payload, stamp = row.get("type"), row.get("payload"), row.get("timestamp")
        if kind not in ("event_msg", "response_item", "session_meta"):
            self.unknown += kind not in ("turn_context", "world_state", "token_usage_record", "compacted")
        elif not isinstance(payload, dict):
            raise ShapeError(f"a row of type {kind} has no payload")
        elif kind == "event_msg":
            self._event_message(payload, line, stamp)
        elif kind == "response_item":
            self._response(payload, line, stamp)
        else:
            self.notes["thread"] = string(payload.get("id"))
            self.notes["scripted"] = payload.get("source") == "exec"
            if payload.get("thread_source") == "subagent" or "subagent" in mapping(payload.get("source")):
                self.personal = False

    def _key(self, stamp: object = "") -> str:
        """Call IDs may repeat between turns. A fork copies a row's thread and turn, but not its time."""
        return f"{self.notes.get('thread') or self.session} {self.notes.get('turn') or stamp}"

    def _event_message(self, payload: Row, line: int, stamp: object) -> None:
        kind = payload.get("type")
        if kind == "item_completed":
            self._item(mapping(payload.get("item")), line, stamp)
        elif kind == "user_message":
            self._prompt(payload.get("message"), line, stamp)
        elif kind == "agent_message":
            self.say(string(payload.get("message")), line, stamp)
        elif kind == "task_started":
            self.notes["turn"] = string(payload.get("turn_id"))
        elif kind == "turn_aborted" and payload.get("reason") == "interrupted":
            self.signal = self.signal or INTERRUPTED
        elif "item" in payload and kind not in ("item_started", "item_updated"):
            raise ShapeError("an item is in an event of an unknown type")

    def _prompt(self, content: object, line: int, stamp: object) -> None:
        if not isinstance(content, (str, list)):
            raise ShapeError("a user message has no text")
        self.understood += 1
        # The editor extension puts the open files and the selection before the request.
        text = text_of(content).rpartition("## My request for Codex:")[2]
        # A program writes the prompt that opens its session. A later one answers the agent, as people do.
        self.turn(self._key(stamp), text, line, stamp, self.notes.pop("scripted", False))

    def _item(self, item: Row, line: int, stamp: object) -> None:
        kind = item.get("type")
        if kind == "UserMessage":
            self._prompt(item.get("content"), line, stamp)
        elif kind == "AgentMessage":
            self.say(text_of(item.get("content")), line, stamp)
        elif kind == "CommandExecution":
            if item.get("source") != "user_shell":
                self._shell_call(item.get("id"), item.get("command"), line)
                self._finish(item, string(item.get("aggregated_output")), stamp)
        elif kind == "FileChange":
            path = next(iter(mapping(item.get("changes"))), "")
            self.call(self._key(), item.get("id"), "apply_patch", {"path": path}, line)
            self._finish(item, string(item.get("stderr")), stamp)
        elif kind == "McpToolCall":  # No hook follows one that failed.
            result, name = mapping(item.get("result")), f"mcp__{item.get('server')}__{item.get('tool')}"
            error = string(mapping(item.get("error")).get("message"))
            self.call(self._key(), item.get("id"), name, item.get("arguments"), line)
            self._finish(item, error or text_of(result.get("content")), stamp)
        elif kind is None or "exit_code" in item:
            raise ShapeError("a completed item is of an unknown type")

    def _finish(self, item: Row, output: str, stamp: object) -> None:
        code, status = exit_code(item.get("exit_code")), item.get("status")
        failure = output if code or status == "failed" else None
        self.result(item.get("id"), stamp, failure, code, REJECTED if status == "declined" else "", output)
        self.understood += 1

    def _shell_call(self, call_id: object, command: object, line: int) -> None:
        if isinstance(command, list):
            from lessonbook.text.shell import join

            argv = [str(word) for word in command]
            wrapped = len(argv) >= 3 and argv[-2].lower() in ("-lc", "-c", "-command", "/c")
            command = argv[-1] if wrapped else join(argv)
        if not isinstance(command, str):
            raise ShapeError("a shell call has no command")
        self.call(self._key(), call_id, SHELL, {"command": command}, line)

    def _response(self, payload: Row, line: int, stamp: object) -> None:
        kind = payload.get("type")
        if kind in ("function_call", "custom_tool_call"):
            self._call(payload, line)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(string(payload.get("call_id")), text_of(payload.get("output")), stamp)
        elif kind == "message" and payload.get("role") == "assistant":
            # Every answer follows a prompt, so answers alone mean that prompts are no longer recognised.
            self.unknown += 2
        elif kind == "message" and payload.get("role") == "developer":
            self.injected(self._key(stamp), text_of(payload.get("content")), line, stamp)
        elif kind == "message" and (text := text_of(payload.get("content"))).startswith("<skill>"):
            name, path = between(text, "<name>", "</name>"), between(text, "<path>", "</path>")
            self.skill(self._key(stamp), name, line, stamp, path)

    def _call(self, payload: Row, line: int) -> None:
        call_id, name = string(payload.get("call_id")), payload.get("name")
        arguments, script = mapping(embedded(payload.get("arguments"))), string(payload.get("input"))
        if name in _SHELL_TOOLS:
            # Arguments that the model garbled are its fault, not a new format.
            self._shell_call(call_id, arguments.get("cmd") or arguments.get("command") or "", line)
        elif name == "write_stdin":
            processes = self.notes.get("processes", {})
            if started_by := processes.pop(str(arguments.get("session_id")), None):
                self.notes.setdefault("polls", {})[call_id] = started_by
        elif name == "exec" and script:
            self.notes["script"] = call_id
            self.call(self._key(), call_id, SHELL, {"command": _scripted_command(script)}, line)
        else:
            if name == "apply_patch":
                arguments = {"path": _patched_file(script or string(arguments.get("input")))}
            self.call(self._key(), call_id, name, arguments, line)

    def _output(self, call_id: str, text: str, stamp: object) -> None:
        call_id = self.notes.get("polls", {}).pop(call_id, call_id)
        call = self.held(call_id)
        if call is None:
            return
        header, output, code = _split_output(text)
        if code is None and _HOOK_DENIAL in text[:200]:
            self.result(call_id, stamp, text, signal=BLOCKED)
        elif call.tool == SHELL and (call_id == self.notes.get("script") or not call.text):
            # In code mode each command that ran has an item of its own.
            del self.waiting[call_id]
        elif _RUNNING in header:
            self.notes.setdefault("processes", {})[between(header, _RUNNING, "\n")[:20]] = call_id
        elif code is None and "aborted by user" in text[:200]:
            self.result(call_id, stamp, signal=INTERRUPTED)
        elif code is None and "rejected by user" in text[:200]:
            self.result(call_id, stamp, signal=REJECTED)
        else:
            failed = code or text.startswith(("apply_patch verification failed", "exec_command failed"))
            self.result(call_id, stamp, output if failed else None, code, printed=output)


def _split_output(text: str) -> tuple[str, str, int | None]:
    """Return the host's header, the tool's own output and the exit code."""
    if text.startswith('{"output"'):
        result = mapping(embedded(text))
        return "", string(result.get("output")), exit_code(mapping(result.get("metadata")).get("exit_code"))
    header, divider, output = text.partition("\nOutput:\n")
    ending = header.partition("Process exited with code ")[2] or header.partition("Exit code: ")[2]
    return header, output if divider else text, exit_code(ending)


def _scripted_command(script: str) -> str:
    """Return the first shell line in a code-mode script, if it is written as a plain string."""
    after_name = script.partition("exec_command(")[2].partition("cmd")[2]
    return string(embedded(after_name.partition(":")[2]))


def _patched_file(patch: str) -> str:
    return next((line.partition(": ")[2] for line in patch.split("\n") if line.startswith(_PATCHED)), "")


class Codex(CommandHost):
    name = program = "codex"
    title = "Codex"
    session_variables = ("CODEX_THREAD_ID", "CODEX_SESSION_ID")
    folder_variables = ("CODEX_HOME",)
    reader = CodexReader
    events = _EVENTS
    other_events = (*CommandHost.other_events, "Interrupt")
    tools: Mapping[str, str] = {"Bash": SHELL, "apply_patch": EDIT}
    can_ask = False  # It takes "ask" for a failed hook, and runs the command.

    def sent(self, data: Row) -> bool:
        own = "turn_id" in data or "rollout-" in string(data.get("transcript_path"))
        return own and string(data.get("hook_event_name")).isalpha()

    def read_prompt(self, payload: Payload, data: Row, text: str) -> None:
        payload.reader.read({"type": "event_msg", "payload": {"type": "user_message", "message": text}}, 0)
        payload.collect(data.get("turn_id"))
        if payload.agent:
            payload.events = []  # A subagent's task deserves its lessons, but no person wrote it.

    def read_result(self, payload: Payload, data: Row) -> None:
        call_id, output = string(data.get("tool_use_id")), text_of(data.get("tool_response"))
        if payload.kind != SHELL:
            arguments = {"path": payload.paths[0]} if payload.paths else payload.arguments
            payload.reader.call("", call_id, payload.tool, arguments, 0)
            payload.reader.result(call_id, None)
        else:
            item = _finished_command(payload.transcript, call_id) if call_id else {}
            code = exit_code(item.get("exit_code"))
            failed = _reads_as_failure(output) if code is None else code != 0
            payload.reader.call("", call_id, SHELL, payload.arguments, 0)
            # After a long wait the payload has only the last piece of the output.
            output = string(item.get("aggregated_output", output))
            payload.reader.result(call_id, None, output if failed else None, code, printed=output)
        payload.collect(call_id and f"{data.get('turn_id')} {call_id}")

    def locations(self, environ: Mapping[str, str], scope: Scope) -> list[str]:
        """Return the trees of current and archived sessions."""
        folder = host_folder(environ, "CODEX_HOME", ".codex")
        return [os.path.join(folder, name) for name in ("sessions", "archived_sessions") if folder]

    def describe(self, path: str, row: Row) -> tuple[str, str, object] | None:
        if row.get("type") == "session_meta":
            meta = mapping(row.get("payload"))
            # A subagent's thread names its parent's session, of which it is a part.
            session = string(meta.get("session_id") or meta.get("id"))
            return session, string(meta.get("cwd")), row.get("timestamp")
        if row.get("type") in ("event_msg", "response_item") and "payload" in row:
            return "", "", row.get("timestamp")
        return None


def _finished_command(transcript: str, call_id: str) -> Row:
    """Return the transcript's item for a command: the only place that has its exit code."""
    for tail in _TAILS:
        for row in last_rows(transcript, f'"{call_id}"'.encode("utf-8", "replace"), tail):
            item = mapping(mapping(row.get("payload")).get("item"))
            if item.get("id") == call_id and item.get("type") == "CommandExecution":
                return item
    return {}


def _reads_as_failure(output: str) -> bool:
    """Guess from the output alone. A program complains first or last; a listing does so anywhere."""
    from lessonbook.text.signature import error_line, names_cause, output_lines

    line, lines = error_line(output), output_lines(output)
    at_an_end = any(each.startswith(line) for each in lines[:1] + lines[-4:])
    return at_an_end and names_cause(line) and (": " in line or "err" in line.lower())


HOST: Host = Codex()
