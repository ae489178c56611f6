"""A scripted model on the loopback interface, which speaks the four APIs that the hosts use."""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Union

Json = dict[str, Any]
LAST_WORDS = "That is all."


@dataclass(frozen=True)
class Call:
    """A tool call, in the host's own names. A tool that takes free text has a string of `arguments`."""

    tool: str
    arguments: Json | str


Step = Union[Call, str]


class Model:
    """Answers each request that offers tools with the next step, and keeps those requests."""

    def __init__(self) -> None:
        self.requests: list[Json] = []
        self._steps: list[Step] = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def play(self, steps: list[Step]) -> None:
        self.requests, self._steps = [], list(steps)

    def next_step(self, request: Json) -> Step:
        # A request without tools asks for a title or a summary, and is no part of the agent's turn.
        if not request.get("tools") and "additional_tools" not in strings(request.get("input")):
            return "OK."
        self.requests.append(request)
        return self._steps.pop(0) if self._steps else LAST_WORDS

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def strings(value: object) -> Iterator[str]:
    """Yield every string in a request."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def _handler(model: Model) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            path = self.path.partition("?")[0]
            answer = next((answer for end, answer in _APIS.items() if path.endswith(end)), None)
            if answer is None:
                return self.send_error(404)
            step = model.next_step(request)
            if answer is _chat and not request.get("stream"):
                return self._send("application/json", json.dumps(_completion(step, "message")))
            return self._send("text/event-stream", answer(step))

        def do_GET(self) -> None:
            self.send_error(404)

        def _send(self, kind: str, body: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, format: str, *args: object) -> None:
            """The requests are kept, so a log adds nothing."""

    return Handler


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _named_events(*events: Json) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _messages(step: Step) -> str:
    block: Json = {"type": "text", "text": ""}
    delta: Json = {"type": "text_delta", "text": step}
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": "scripted", "content": []}
    stop = "tool_use" if isinstance(step, Call) else "end_turn"
    return _named_events(
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    )


def _responses(step: Step) -> str:
    item: Json
    if isinstance(step, Call) and isinstance(step.arguments, str):
        item = {
            "type": "custom_tool_call",
            "call_id": _id("call"),
            "name": step.tool,
            "input": step.arguments,
        }
    elif isinstance(step, Call):
        item = {"type": "function_call", "call_id": _id("call"), "name": step.tool}
        item["arguments"] = json.dumps(step.arguments)
    else:
        item = {"type": "message", "role": "assistant", "id": _id("msg")}
        item["content"] = [{"type": "output_text", "text": step}]
    response = {"id": _id("resp"), "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}
    return _named_events(
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    )


def _generate(step: Step) -> str:
    part: Json = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    candidate = {"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


def _completion(step: Step, key: str) -> Json:
    message: Json = {"role": "assistant", "content": step}
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    return {
        "id": _id("chat"),
        "object": "chat.completion.chunk" if key == "delta" else "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [
            {"index": 0, key: message, "finish_reason": "tool_calls" if len(message) > 2 else "stop"}
        ],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _chat(step: Step) -> str:
    return f"data: {json.dumps(_completion(step, 'delta'))}\n\ndata: [DONE]\n\n"


_APIS = {
    "/v1/messages": _messages,
    "/v1/responses": _responses,
    ":streamGenerateContent": _generate,
    "/v1/chat/completions": _chat,
}
