"""An agent session as each host reports it to its hooks, and the replies as each host reads them."""

import json
from itertools import count

HOSTS = ("claude-code", "codex", "gemini-cli", "hermes", "openclaw")
_numbers = count()


class Session:
    """`start`, `compact`, `say`, `run` and `edit` return the text that reaches the model."""

    def __init__(self, send, host, root, name="one", **extra):
        self.send, self.host, self.root, self.name, self.extra = send, host, root, name, extra
        self.transcript = root.parent / f"{host}-{name}.jsonl"
        self.history, self.user_saw = [], []

    def fire(self, event, **fields):
        if self.host == "openclaw":
            context = {"sessionId": self.name, "workspaceDir": str(self.root), **self.extra}
            payload = {"hook": event, "event": fields, "ctx": context}
        elif self.host == "hermes":
            payload = {"hook_event_name": event, "session_id": self.name, "cwd": str(self.root)}
            payload["extra"] = {**fields, **self.extra}
        else:
            payload = {"hook_event_name": event, "session_id": self.name, "cwd": str(self.root)}
            payload.update(fields, transcript_path=str(self.transcript), **self.extra)
        result = self.send("hook", self.host, stdin=json.dumps(payload))
        assert (result.code, result.err) == (0, "")
        return result.json

    def note(self, event, **fields):
        reply = self.fire(event, **fields)
        if "systemMessage" in reply:
            self.user_saw.append(reply.pop("systemMessage"))
        if not reply:
            return ""
        if self.host in ("hermes", "openclaw"):
            ((key, text),) = reply.items()
            assert key in ("context", "prependContext", "appendContext")
            return text
        assert list(reply) == ["hookSpecificOutput"]
        assert reply["hookSpecificOutput"].pop("hookEventName") == event
        return reply["hookSpecificOutput"]["additionalContext"]

    def start(self, source="startup"):
        """Everything that the model is told up to and with an idle first prompt."""
        opening = "" if self.host in ("hermes", "openclaw") else self.note("SessionStart", source=source)
        return opening + self.say("hello")

    def compact(self):
        if self.host == "hermes":
            self.history = [{"role": "user", "content": f"[CONTEXT COMPACTION] part {next(_numbers)}"}]
        elif self.host == "openclaw":
            self.fire("after_compaction")
        elif self.host == "gemini-cli":
            self.fire("PreCompress", trigger="manual")
        else:
            return self.start("compact")
        return self.say("hello")

    def say(self, text):
        if self.host == "hermes":
            return self.note("pre_llm_call", user_message=text, conversation_history=self.history)
        events = {"gemini-cli": "BeforeAgent", "openclaw": "before_prompt_build"}
        return self.note(events.get(self.host, "UserPromptSubmit"), prompt=text)

    def run(self, command, output="", code=0):
        given, call = {"command": command}, f"call_{next(_numbers)}"
        if self.host == "hermes":
            result = json.dumps({"output": output, "exit_code": code, "error": None})
            fields = {"tool_name": "terminal", "args": given, "result": result, "tool_call_id": call}
            return self.note("transform_tool_result", **fields)
        if self.host == "openclaw":
            result = {"content": [{"type": "text", "text": output}], "details": {"exitCode": code}}
            return self.note(
                "tool_result_middleware", toolName="exec", args=given, toolCallId=call, result=result
            )
        if self.host == "gemini-cli":
            response = {"llmContent": f"Output: {output}" + (f"\nExit Code: {code}" if code else "")}
            return self.note(
                "AfterTool", tool_name="run_shell_command", tool_input=given, tool_response=response
            )
        fields = {"tool_name": "Bash", "tool_input": given, "tool_use_id": call}
        if self.host == "codex":
            item = {"type": "CommandExecution", "id": call, "exit_code": code, "aggregated_output": output}
            row = {"type": "event_msg", "payload": {"type": "item_completed", "item": {**item, **given}}}
            with self.transcript.open("a") as file:
                file.write(json.dumps(row) + "\n")
            return self.note("PostToolUse", tool_response=output, **fields)
        if code:
            return self.note("PostToolUseFailure", error=f"Exit code {code}\n{output}", **fields)
        return self.note("PostToolUse", tool_response={"stdout": output}, **fields)

    def edit(self, path):
        if self.host == "hermes":
            return self.note("transform_tool_result", tool_name="patch", args={"path": path}, result="{}")
        if self.host == "openclaw":
            return self.note("tool_result_middleware", toolName="edit", args={"path": path}, result={})
        if self.host == "gemini-cli":
            return self.note("AfterTool", tool_name="replace", tool_input={"file_path": path})
        if self.host == "codex":
            patch = f"*** Begin Patch\n*** Add File: other.txt\n+x\n*** Update File: {path}\n*** End Patch"
            return self.note("PostToolUse", tool_name="apply_patch", tool_input={"command": patch})
        return self.note("PostToolUse", tool_name="Edit", tool_input={"file_path": str(self.root / path)})

    def ask_to_run(self, command):
        """The host's whole reply."""
        given = {"command": command}
        if self.host == "hermes":
            return self.fire("pre_tool_call", tool_name="terminal", args=given)
        if self.host == "openclaw":
            return self.fire("before_tool_call", toolName="exec", params=given)
        if self.host == "gemini-cli":
            return self.fire("BeforeTool", tool_name="run_shell_command", tool_input=given)
        return self.fire("PreToolUse", tool_name="Bash", tool_input=given)

    def finish(self, **fields):
        """The host's whole reply."""
        events = {"gemini-cli": "AfterAgent", "hermes": "pre_verify", "openclaw": "before_agent_finalize"}
        return self.fire(events.get(self.host, "Stop"), **fields)

    def end(self, **fields):
        events = {"hermes": "on_session_finalize", "openclaw": "session_end"}
        assert self.fire(events.get(self.host, "SessionEnd"), **fields) == {}
