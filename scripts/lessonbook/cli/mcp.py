"""`learnings mcp`: a Model Context Protocol server on standard input and output, one message a line."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from lessonbook import __version__, paths
from lessonbook.api import Book
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError
from lessonbook.lessons import personal
from lessonbook.recall import briefing, notes
from lessonbook.session.context import describe
from lessonbook.store.database import open_store
from lessonbook.text.decode import clean, decode
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

Json = dict[str, Any]

_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_LONGEST_MESSAGE = 4 * 2**20
_NOT_JSON, _BAD_REQUEST, _NO_METHOD, _BAD_PARAMETERS = -32700, -32600, -32601, -32602
_TYPES = {"string": str, "boolean": bool, "integer": int, "array": list}


@command("mcp")
def run_mcp(context: Context, args: Namespace) -> int:
    """Serve the tools recall, search and log to any agent that speaks MCP on standard input and output.

    This route has no capture and no guard: the agent gets and logs a lesson only when it asks.
    Example: {"mcpServers": {"lessonbook": {"command": "learnings", "args": ["mcp"]}}}
    """
    with open(f"{paths.PACKAGE}/data/mcp.json", encoding="utf-8") as file:
        offer = json.load(file)
    for line in _lines():
        if reply := _reply_to_line(context, offer, line):
            print(json.dumps(reply), flush=True)
    return 0


def _lines() -> Iterator[bytes]:
    """Each line with a message. Of one past the limit, only the start is kept."""
    while sys.stdin and (line := sys.stdin.buffer.readline(_LONGEST_MESSAGE + 1)):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(_LONGEST_MESSAGE)
        if line.strip():
            yield line


def _reply_to_line(context: Context, offer: Json, line: bytes) -> Json | list[Json] | None:
    if len(line) > _LONGEST_MESSAGE:
        return _error(None, _BAD_REQUEST, f"the message is larger than {_LONGEST_MESSAGE // 2**20} MB")
    try:
        message = json.loads(decode(line))
    except (ValueError, RecursionError):
        return _error(None, _NOT_JSON, "the line is not JSON")
    if isinstance(message, list) and message:  # Version 2025-03-26 has batches.
        return [reply for each in message if (reply := _reply(context, offer, each))]
    return _reply(context, offer, message)


def _reply(context: Context, offer: Json, message: Any) -> Json | None:
    if not isinstance(message, dict):
        return _error(None, _BAD_REQUEST, "the message is not a JSON object")
    if "id" not in message or "result" in message or "error" in message:
        return None  # a notification, or a response
    id, method, given = message["id"], message.get("method"), message.get("params") or {}
    if not isinstance(method, str) or not isinstance(given, dict):
        return _error(id, _BAD_REQUEST, "a request needs a method, and its params must be an object")
    result: Json
    if method == "initialize":
        asked = given.get("protocolVersion")
        result = {
            "protocolVersion": asked if asked in _VERSIONS else _VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "lessonbook", "version": __version__},
            "instructions": offer["instructions"],
        }
    elif method in ("ping", "tools/list"):
        result = {} if method == "ping" else {"tools": offer["tools"]}
    elif method != "tools/call":
        return _error(id, _NO_METHOD, f"there is no method {method[:100]!r}")
    elif tool := next((each for each in offer["tools"] if each["name"] == given.get("name")), None):
        result = _call(Context(context.args), tool, given.get("arguments") or {})
    else:
        return _error(id, _BAD_PARAMETERS, "there is no such tool; the tools are recall, search and log")
    return {"jsonrpc": "2.0", "id": id, "result": result}


def _error(id: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def _call(context: Context, tool: Json, arguments: object) -> Json:
    """Each call finds and opens the store afresh, since the server outlives a restore or a `setup`."""
    try:
        given, workspace = _checked(tool["inputSchema"], arguments), context.workspace
        if not (workspace.has_store() or workspace.is_set_up() or workspace.key or workspace.is_personal):
            workspace = workspace.outside()
        text, failed = _run(workspace, tool["name"], given), False
    except Exception as error:  # The model can correct its call, and the next one may work.
        text, failed = redact(describe(error)), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def _checked(schema: Json, arguments: object) -> Json:
    if not isinstance(arguments, dict):
        raise LessonbookError("the arguments must be an object")
    given = {name: value for name, value in arguments.items() if value is not None}
    known = schema["properties"]
    for name in (*schema["required"], *given):
        if name not in known:
            raise LessonbookError(f"there is no argument {name[:100]!r}; use {', '.join(known)}")
        value, kind, choices = given.get(name), known[name]["type"], known[name].get("enum")
        if type(value) is not _TYPES[kind] or (isinstance(value, list) and set(map(type, value)) - {str}):
            raise LessonbookError(f"give {name}, of the type {kind}" + " of strings" * (kind == "array"))
        if choices and value not in choices:
            raise LessonbookError(f"{name} must be {' or '.join(choices)}")
    return {name: clean(value) if isinstance(value, str) else value for name, value in given.items()}


def _run(workspace: Workspace, name: str, given: Json) -> str:
    if name == "recall":
        with open_store(workspace) as store, personal.beside(workspace, output.warn) as own:
            if text := given.get("text", "").strip():
                said = notes.render(notes.choose_with_personal(store, own, text, given.get("error", False)))
            else:
                said = briefing.compose([store, own] if own else [store], "").text
        return said or "No lesson applies."
    with Book(workspace) as book:
        if name == "log":
            is_personal = given.pop("scope", "") == "global"
            return json.dumps(book.log(personal=is_personal, **given))
        kept = ("id", "summary", "details", "status", "superseded_by")
        hits = book.search(given["query"], given.get("limit", 10))
        return json.dumps([{key: hit[key] for key in kept if hit[key]} for hit in hits], ensure_ascii=False)
