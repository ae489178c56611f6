"""Asking a model's server, with retries and a deadline. All text is redacted here."""

from __future__ import annotations

import json
import math
import random
import re
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from lessonbook import process
from lessonbook.llm.endpoint import Endpoint, ModelError
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt, one_line

_HEADERS = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "lessonbook"}
MAX_REPLY = 64 * 2**20
# As OpenAI's own client does: twice more, after 408, 409, 429, 5xx or a broken connection.
RETRIES = 2
FIRST_PAUSE = 0.5
_PASSING = (408, 409, 429)
_LASTING = (501,)  # llama.cpp's answer when it was started without --embeddings or --reranking
# No status says this everywhere: llama.cpp answers 500 or 400, OpenAI 400, and others 413 or 422.
_TOO_LARGE = re.compile(
    r"too (large|long|many (tokens|inputs))|batch size|context (length|size)|max.*tokens", re.I
)
_LOOPBACK = re.compile(r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}")

Vector = list[float]
_Answer = TypeVar("_Answer")

# A query and a text of these lengths in English fit the 512 tokens of small models and of llama.cpp's batch.
MAX_TEXT = 1_000
MAX_QUERY = 600
MAX_PROMPT = 24_000
MAX_ANSWER = 20_000
_SHORTEST_CUT = 64
_PLACEHOLDER = re.compile(r"""(["']?)\{prompt\}\1""")


class TooLarge(ModelError):
    """The server refused the size of a request. Fewer or shorter texts may pass."""


class Refused(ModelError):
    """The server did not accept some part of a request."""


@dataclass
class _Reply:
    """With `status` 0 there was none, and `failure` says why."""

    status: int = 0
    body: bytes = b""
    retry_after: str = ""
    failure: BaseException | None = None


def _exchange(endpoint: Endpoint, request: urllib.request.Request, deadline: float) -> _Reply:
    # A socket's timeout starts again with every byte and leaves out the name lookup, so a thread is the
    # only limit on the whole. One that is given up on cannot keep the process alive.
    replies: list[_Reply] = []
    if deadline > time.monotonic():
        thread = threading.Thread(target=lambda: replies.append(_fetch(request, deadline)), daemon=True)
        thread.start()
        thread.join(deadline - time.monotonic())
    if not replies or (replies[0].failure and time.monotonic() >= deadline):
        raise endpoint.error(f"did not answer within {endpoint.timeout:g} s")
    return replies[0]


def _fetch(request: urllib.request.Request, deadline: float) -> _Reply:
    # Without the handler for redirects, which would take the text and the key to an address nobody chose.
    opener = urllib.request.OpenerDirector()
    try:
        if not _LOOPBACK.fullmatch(urlsplit(request.full_url).hostname or ""):
            opener.add_handler(urllib.request.ProxyHandler())
            opener.add_handler(urllib.request.UnknownHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        if request.type == "https":
            opener.add_handler(urllib.request.HTTPSHandler())
        with opener.open(request, timeout=max(deadline - time.monotonic(), 0.001)) as response:
            body = bytearray()
            while chunk := response.read1(2**16):
                body += chunk
                if len(body) > MAX_REPLY or time.monotonic() >= deadline:
                    raise ValueError(f"its answer runs on beyond {MAX_REPLY // 2**20} MB")
            return _Reply(response.status, bytes(body), response.headers.get("Retry-After", ""))
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None)
        return _Reply(failure=cause if isinstance(cause, BaseException) else error)


def _explain(endpoint: Endpoint, reply: _Reply) -> ModelError:
    if reply.failure:
        cause = getattr(reply.failure, "strerror", None) or reply.failure
        return endpoint.error(f"gave no answer: {quoted(endpoint, cause)}")
    if reply.status in (401, 403):
        # The body is left out, since services quote part of the key in it.
        remedy = f"check ${endpoint.api_key_env}" if endpoint.api_key_env else "it may need api_key_env"
        return endpoint.error(f"refused access (HTTP {reply.status}); {remedy}")
    if 300 <= reply.status < 400:
        return endpoint.error(
            f"redirects (HTTP {reply.status}), which is not followed; set the final address"
        )
    said = quoted(endpoint, _said(reply.body))
    error = endpoint.error(f"answered HTTP {reply.status}: {said}")
    if reply.status == 413 or (reply.status in (400, 422, 500) and _TOO_LARGE.search(said)):
        return TooLarge(str(error))
    return Refused(str(error)) if reply.status in (400, 422) else error


def _said(body: bytes) -> str:
    """The message in a server's answer, whichever of the usual shapes it has."""
    try:
        inner = json.loads(body)
    except (ValueError, RecursionError):
        inner = None
    while isinstance(inner, dict):
        inner = inner.get("error") or inner.get("message") or inner.get("detail")
    return inner if isinstance(inner, str) else body.decode("utf-8", "replace")


def without_key(endpoint: Endpoint, text: str) -> str:
    """Text from a server, less the key and any other long value of ours that it may have echoed."""
    in_address = [value for _, value in parse_qsl(urlsplit(endpoint.url).query) if len(value) > 11]
    for secret in filter(None, (endpoint.key(), *in_address)):
        text = text.replace(secret, "[REDACTED]")
    return text


def quoted(endpoint: Endpoint, said: object) -> str:
    """A short, safe line of what a server said."""
    return one_line(excerpt(without_key(endpoint, str(said)), 200, 0)).rstrip(".") or "(nothing)"


def _may_pass(reply: _Reply) -> bool:
    if reply.failure:  # with nothing listening, waiting would only delay the model-free answer
        return isinstance(reply.failure, (ConnectionResetError, ConnectionAbortedError, BrokenPipeError))
    is_passing = reply.status in _PASSING or (reply.status >= 500 and reply.status not in _LASTING)
    return is_passing and b"insufficient_quota" not in reply.body


def _pause(reply: _Reply, attempt: int) -> float:
    """The server's Retry-After, in seconds or as a date; else a pause that doubles, with jitter."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", reply.retry_after.strip()):
        return float(reply.retry_after)
    try:
        return max(parsedate_to_datetime(reply.retry_after).timestamp() - time.time(), 0.0)
    except (TypeError, ValueError, OverflowError):
        return FIRST_PAUSE * 2.0**attempt * random.uniform(0.75, 1.0)


class Client:
    """Asks one model. All its requests together have the endpoint's timeout, from when it is made."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._deadline = time.monotonic() + endpoint.timeout

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def embed(self, texts: Sequence[str], queries: Sequence[str] = ()) -> list[Vector]:
        """Vectors of length 1: those of the texts, then those of the queries."""
        inputs = [self.endpoint.document_prefix + _outgoing(text, MAX_TEXT) for text in texts]
        inputs += [self.endpoint.query_prefix + _outgoing(query, MAX_QUERY) for query in queries]
        vectors = self._in_batches(self._embed, inputs)
        if len(set(map(len, vectors))) > 1:
            raise self.endpoint.error("gave vectors of different sizes")
        return vectors

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        """A score for each text, on the model's own scale. Higher is more relevant."""
        documents, query = [_outgoing(text, MAX_TEXT) for text in texts], _outgoing(query, MAX_QUERY)
        while True:
            try:
                return self._in_batches(partial(self._rerank, query), documents)
            except TooLarge:
                if len(query) <= _SHORTEST_CUT:
                    raise
                query = query[: len(query) // 2]

    def chat(self, prompt: str, schema: dict[str, object] | None = None) -> str:
        """The model's answer, redacted. A server that can is held to the JSON `schema`."""
        prompt = _outgoing(prompt, MAX_PROMPT)
        text = self._run(prompt) if self.endpoint.command else self._complete(prompt, schema)
        # Reasoning models put their deliberation first.
        return excerpt(text.rpartition("</think>")[2].strip(), MAX_ANSWER, 0)

    def _in_batches(self, ask: Callable[[list[str]], list[_Answer]], texts: list[str]) -> list[_Answer]:
        size = self.endpoint.batch_size
        return [each for at in range(0, len(texts), size) for each in _fitted(ask, texts[at : at + size])]

    def _embed(self, inputs: list[str]) -> list[Vector]:
        reply = self._post({"input": inputs})
        vectors = []
        for row in self._in_order(reply, ("data",), len(inputs)):
            values = row.get("embedding")
            is_numbers = isinstance(values, list) and all(map(_is_number, values))
            length = math.hypot(*row["embedding"]) if is_numbers else 0.0
            if not length:
                raise self.endpoint.error("gave a vector that is empty, zero or not made of numbers")
            vectors.append([value / length for value in row["embedding"]])
        return vectors

    def _rerank(self, query: str, documents: list[str]) -> list[float]:
        reply = self._post({"query": query, "documents": documents})
        rows = self._in_order(reply, ("results", "data"), len(documents))
        scores: list[Any] = [row.get("relevance_score", row.get("score")) for row in rows]
        if not all(map(_is_number, scores)):
            raise self.endpoint.error("gave a score that is not a number")
        return scores

    def _in_order(self, reply: Any, keys: Sequence[str], count: int) -> list[dict[str, Any]]:
        """One row of the answer for each input. Servers may send them in any order."""
        rows = next((reply[key] for key in keys if key in reply), None) if isinstance(reply, dict) else reply
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise self.endpoint.error(f'gave no list in "{keys[0]}": {quoted(self.endpoint, reply)}')
        places = [row.get("index", at) for at, row in enumerate(rows)]
        if not all(type(place) is int for place in places) or sorted(places) != list(range(count)):
            raise self.endpoint.error(f"did not give one result for each of {count} text(s)")
        return [rows[at] for at in sorted(range(count), key=places.__getitem__)]

    def _complete(self, prompt: str, schema: dict[str, object] | None) -> str:
        # No temperature or token limit: hosted reasoning models refuse the usual names for them.
        payload: dict[str, object] = {"messages": [{"role": "user", "content": prompt}], "stream": False}
        form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        try:
            reply = self._post({**payload, "response_format": form} if schema else payload)
        except Refused:
            if not schema:
                raise
            reply = self._post(payload)
        try:
            choice = reply["choices"][0]
            text, is_cut = choice["message"]["content"], choice.get("finish_reason") == "length"
        except (TypeError, LookupError):
            text, is_cut = None, False
        if not isinstance(text, str):
            raise self.endpoint.error(f"gave no message: {quoted(self.endpoint, reply)}")
        if is_cut:
            raise self.endpoint.error("reached its token limit before the end of its answer")
        return without_key(self.endpoint, text)

    def _run(self, prompt: str) -> str:
        # The shell expands a variable without reading its value as code.
        command, is_argument = _PLACEHOLDER.subn('"$LESSONBOOK_PROMPT"', self.endpoint.command)
        variables, given = ({"LESSONBOOK_PROMPT": prompt}, "") if is_argument else ({}, prompt)
        # In an empty folder an agent finds no project to read or change, and starts none of its hooks.
        with tempfile.TemporaryDirectory(prefix="lessonbook-") as folder:
            done = process.run(command, folder, self.endpoint.timeout, variables, given.encode())
        if done.failure:
            raise self.endpoint.error(done.failure)
        return decode(done.out)

    def _post(self, payload: dict[str, object]) -> Any:
        """Send the payload and return the JSON of the answer."""
        endpoint, headers = self.endpoint, dict(_HEADERS)
        if key := endpoint.key():
            headers["Authorization"] = f"Bearer {key}"
        data = json.dumps({**({"model": endpoint.model} if endpoint.model else {}), **payload}).encode()
        for attempt in range(RETRIES + 1):
            request = urllib.request.Request(endpoint.address, data, headers)
            reply = _exchange(endpoint, request, self._deadline)
            if reply.status == 200:
                break
            error, pause = _explain(endpoint, reply), _pause(reply, attempt)
            is_hopeless = isinstance(error, TooLarge) or not _may_pass(reply)
            if is_hopeless or attempt == RETRIES or pause >= self.seconds_left:
                raise error
            time.sleep(pause)
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            raise endpoint.error(f"did not answer with JSON: {quoted(endpoint, _said(reply.body))}") from None


def _fitted(ask: Callable[[list[str]], list[_Answer]], texts: list[str]) -> list[_Answer]:
    """Ask about the texts, halving a batch and then a single text for as long as it is too large."""
    try:
        return ask(texts)
    except TooLarge:
        if half := len(texts) // 2:
            return _fitted(ask, texts[:half]) + _fitted(ask, texts[half:])
        if len(texts[0]) <= _SHORTEST_CUT:
            raise
        return _fitted(ask, [texts[0][: len(texts[0]) // 2]])


def _outgoing(text: str, limit: int) -> str:
    # OpenAI refuses a whole batch for one empty input.
    return excerpt(text, limit, 0).strip() or "-"


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30
