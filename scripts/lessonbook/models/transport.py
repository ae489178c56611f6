"""One JSON request to a model's server, with retries, that always ends by its deadline."""

from __future__ import annotations

import json
import random
import re
import threading
import time
import urllib.request
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from lessonbook.models.endpoint import Endpoint, ModelError
from lessonbook.text.excerpt import excerpt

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


def post(endpoint: Endpoint, payload: dict[str, object], deadline: float) -> Any:
    """Send the payload and return the JSON of the answer. `deadline` is a `time.monotonic()`."""
    headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "lessonbook"}
    if key := endpoint.key():
        headers["Authorization"] = f"Bearer {key}"
    data = json.dumps({**({"model": endpoint.model} if endpoint.model else {}), **payload}).encode()
    attempt = 0
    while True:
        reply = _exchange(endpoint, urllib.request.Request(endpoint.address, data, headers), deadline)
        if reply.status == 200:
            return _decoded(endpoint, reply.body)
        error, pause = _explain(endpoint, reply), _pause(reply, attempt)
        is_hopeless = isinstance(error, TooLarge) or not _may_pass(reply)
        if is_hopeless or attempt == RETRIES or time.monotonic() + pause >= deadline:
            raise error
        time.sleep(pause)
        attempt += 1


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


def _decoded(endpoint: Endpoint, body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise endpoint.error(f"did not answer with JSON: {quoted(endpoint, _said(body))}") from None


def _explain(endpoint: Endpoint, reply: _Reply) -> ModelError:
    if reply.failure:
        cause = getattr(reply.failure, "strerror", None) or str(reply.failure)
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
    value: object = body.decode("utf-8", "replace")
    try:
        inner = json.loads(body)
    except (ValueError, RecursionError):
        return str(value)
    while isinstance(inner, dict):
        inner = inner.get("error") or inner.get("message") or inner.get("detail")
    return inner if isinstance(inner, str) else str(value)


def without_key(endpoint: Endpoint, text: str) -> str:
    """Text from a server, less the key and any other long value of ours that it may have echoed."""
    in_address = [value for _, value in parse_qsl(urlsplit(endpoint.url).query) if len(value) > 11]
    for secret in filter(None, (endpoint.key(), *in_address)):
        text = text.replace(secret, "[REDACTED]")
    return text


def quoted(endpoint: Endpoint, text: str) -> str:
    """A short, safe line of what a server said."""
    return " ".join(excerpt(without_key(endpoint, text), 200, 0).split()).rstrip(".") or "(nothing)"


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
