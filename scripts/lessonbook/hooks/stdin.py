"""Reading a hook's payload from a host that may send anything, or never finish."""

from __future__ import annotations

import os
import sys
import time

from lessonbook.hosts.rows import ShapeError, parse_prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.hosts.rows import Row

SECONDS = 2.0
LIMIT = 2**26
_CHUNK = 2**16


def read() -> bytes:
    """Return what arrives until the stream ends, an object is complete, or time or room runs out."""
    if sys.stdin is None:
        return b""
    try:
        descriptor = sys.stdin.fileno()
    except (OSError, ValueError):
        return sys.stdin.buffer.read(LIMIT + 1)
    data, deadline = bytearray(), time.monotonic() + SECONDS
    while len(data) <= LIMIT and _is_ready(descriptor, deadline - time.monotonic()):
        chunk = os.read(descriptor, _CHUNK)
        data += chunk
        if not chunk or (_may_be_last(descriptor, chunk) and _is_complete(bytes(data))):
            break
    return bytes(data)


def parse(data: bytes) -> Row:
    """Return the JSON object in `data`, or raise ShapeError. The message never quotes it."""
    if len(data) > LIMIT:
        raise ShapeError(f"the payload is larger than {LIMIT // 2**20} MB")
    text = _text(data).lstrip()
    if not text:
        raise ShapeError(f"the payload is empty, or did not arrive within {SECONDS:g} s")
    try:
        value = parse_prefix(text)[0]
    except (ValueError, RecursionError):
        raise ShapeError(f"the payload of {len(data):,} bytes is not JSON") from None
    if not isinstance(value, dict):
        raise ShapeError("the payload is not a JSON object")
    return value


def _text(data: bytes) -> str:
    if data[:2] == b'{"':
        try:
            return data.decode()
        except UnicodeDecodeError:
            pass
    from lessonbook.text.decode import decode

    return decode(data)[0]


def _may_be_last(descriptor: int, chunk: bytes) -> bool:
    return chunk[-16:].rstrip().endswith(b"}") and (os.name == "nt" or not _is_ready(descriptor, 0.001))


def _is_complete(data: bytes) -> bool:
    try:
        parse(data)
    except ShapeError:
        return False
    return True


def _is_ready(descriptor: int, seconds: float) -> bool:
    if os.name == "nt":
        return seconds > 0  # There `select` works on sockets only.
    from select import select

    return seconds > 0 and bool(select([descriptor], [], [], seconds)[0])
