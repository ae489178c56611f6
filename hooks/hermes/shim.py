"""Hands Hermes's plugin hooks to `learnings hook hermes`, and its replies back. It decides nothing.

`setup` copies this file into a plugin, so that it outlives the skill's folder.
"""

from __future__ import annotations

import json
import os
import subprocess
import threading
from functools import partial
from importlib import import_module
from typing import Any

HOOKS = ("pre_llm_call", "pre_tool_call", "transform_tool_result", "pre_verify", "on_session_finalize")
_BEFORE_TOOL = ["-", "before-tool"]  # lets the launcher answer by itself when nothing is guarded
_SECONDS = 10
_MESSAGE_END = 1000
_MOST_TASKS = 256

# A tool that a script calls comes with its task's ID and without the session's.
_sessions: dict[str, str] = {}


def register(ctx: Any, argv: list[str]) -> None:
    """`argv` is the command that answers a payload on its standard input."""
    for name in HOOKS:
        ctx.register_hook(name, partial(_forward, argv + _BEFORE_TOOL * (name == "pre_tool_call"), name))


def offer(ctx: Any, argv: list[str], schema: dict[str, Any]) -> None:
    """Give the agent a tool whose calls the same command answers."""
    handler = partial(_call, argv, schema["name"])
    ctx.register_tool(name=schema["name"], toolset="lessonbook", schema=schema, handler=handler)


def _call(argv: list[str], name: str, arguments: Any, /, **_: Any) -> Any:
    try:
        return _ask(argv, {"lessonbook_tool": name, "arguments": arguments, "cwd": _cwd()})["result"]
    except Exception:
        return json.dumps({"success": False, "error": "Lessonbook did not answer. Run `learnings doctor`."})


def _ask(argv: list[str], payload: dict[str, Any]) -> Any:
    data = json.dumps(payload, default=str).encode()
    return json.loads(
        subprocess.run(argv, input=data, capture_output=True, timeout=_SECONDS, check=False).stdout
    )


def _of_hermes(module: str, function: str, *arguments: object) -> Any:
    """Return what a function of Hermes's own gives, or None in a release that lacks it."""
    try:
        return getattr(import_module(module), function)(*arguments)
    except Exception:
        return None


def _cwd(task: object = None) -> str:
    """One process may serve many folders: the editor adapter keeps them by task, others by session."""
    overrides = _of_hermes("tools.terminal_tool", "resolve_task_overrides", task) if task else None
    own = (overrides or {}).get("cwd")
    own = own if own and os.path.isdir(own) else _of_hermes("agent.runtime_cwd", "resolve_agent_cwd")
    return str(own or os.environ.get("TERMINAL_CWD") or os.getcwd())


def _forward(argv: list[str], name: str, /, **fields: Any) -> Any:
    try:
        words = [*argv, "-", "before-tool"] if name == "pre_tool_call" else argv
        reply = _ask(words, _payload(name, fields))
        if name == "transform_tool_result":
            return f"{fields['result']}\n\n{reply['context']}" if reply else None
        return reply or None
    except Exception:
        return None  # Lessonbook is gone or broken, and the agent carries on without it.


def _payload(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    task = str(fields.get("task_id"))
    if fields.get("session_id"):
        _sessions[task] = fields["session_id"]
        for old in list(_sessions)[:-_MOST_TASKS]:
            _sessions.pop(old, None)
    history = [_shortened(message) for message in fields.get("conversation_history") or ()]
    return {
        "hook_event_name": name,
        "session_id": fields.get("session_id") or _sessions.get(task),
        "cwd": _cwd(fields.get("task_id")),
        "session_key": _of_hermes("gateway.session_context", "get_session_env", "HERMES_SESSION_KEY"),
        "thread": threading.current_thread().name,
        "extra": {**fields, "conversation_history": history},
    }


def _shortened(message: dict[str, Any]) -> dict[str, Any]:
    text = message.get("content") if message.get("role") != "tool" else ""
    text = text if isinstance(text, str) else ""
    if len(text) > 2 * _MESSAGE_END:
        text = f"{text[:_MESSAGE_END]}\n{text[-_MESSAGE_END:]}"
    return {"role": message.get("role"), "content": text}
