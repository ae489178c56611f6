"""Codex's transcripts: a JSONL "rollout" for each thread, with every project in one tree."""

from __future__ import annotations

from typing import ClassVar

from lessonbook.events import BLOCKED, EDIT, INTERRUPTED, REJECTED, SHELL
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, between, embedded, exit_code, mapping, string, text_of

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
