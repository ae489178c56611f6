"""Expand zstd frames with whatever is at hand: the standard library, the `zstd` program, or Node."""

from __future__ import annotations

import importlib
import io
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import BinaryIO

from lessonbook.hosts.source import MAX_ROW_BYTES, Unreadable

NEEDS = "zstd, Node 22.15 or Python 3.14: install one"

_FRAMES_AT_ONCE = 32
_SECONDS = 60

# A frame that expands to one NUL byte, which JSON text cannot hold. It parts the rows of one `zstd` run.
_DIVIDER = bytes.fromhex("28b52ffd200109000000")
_NODE_SCRIPT = f"""
const zlib = require("zlib");
if (!zlib.zstdDecompressSync) process.exit(3);
for (const hex of require("fs").readFileSync(0, "latin1").split(" ")) {{
  try {{
    const frame = Buffer.from(hex, "hex");
    process.stdout.write(zlib.zstdDecompressSync(frame, {{maxOutputLength: {MAX_ROW_BYTES}}}));
  }} catch {{}}
  process.stdout.write("\\0");
}}
"""


def opened(path: str) -> BinaryIO:
    """Open a transcript, which its host may have compressed once it was idle."""
    if not path.endswith(".zst"):
        return open(path, "rb")
    with open(path, "rb") as file:
        expanded = expand([file.read(MAX_ROW_BYTES)])
    if expanded is None:
        raise Unreadable(f"it is compressed, and reading it needs {NEEDS}")
    if not (content := next(expanded)):
        raise Unreadable(f"it is damaged, or expands to more than {MAX_ROW_BYTES // 2**20} MB")
    return io.BytesIO(content)


def expand(frames: list[bytes]) -> Iterator[bytes] | None:
    """Return each frame's content in turn, empty for a damaged one; or None if nothing here can read zstd."""
    if not frames:
        return iter(())
    try:
        module = importlib.import_module("compression.zstd")
    except ImportError:
        pass
    else:
        return (_with_module(module, frame) for frame in frames)
    groups = [frames[start : start + _FRAMES_AT_ONCE] for start in range(0, len(frames), _FRAMES_AT_ONCE)]
    for method in (_with_program, _with_node):
        if method([_DIVIDER]) is not None:
            return (row for group in groups for row in _each(method, group))
    return None


def _each(method: Callable[[list[bytes]], list[bytes] | None], frames: list[bytes]) -> list[bytes]:
    """One damaged frame spoils its whole run, so the frames are then tried one at a time."""
    rows = method(frames)
    if rows is not None and len(rows) == len(frames):
        return rows
    return [b"".join(method([frame]) or ()) for frame in frames]


def _with_module(module: ModuleType, frame: bytes) -> bytes:
    decompressor = module.ZstdDecompressor()
    try:
        content: bytes = decompressor.decompress(frame, MAX_ROW_BYTES)
    except module.ZstdError:
        return b""
    return content if decompressor.eof else b""


def _with_program(frames: list[bytes]) -> list[bytes] | None:
    return _run(["zstd", "-dcq"], b"".join(frame + _DIVIDER for frame in frames))


def _with_node(frames: list[bytes]) -> list[bytes] | None:
    return _run(["node", "-e", _NODE_SCRIPT], " ".join(frame.hex() for frame in frames).encode())


def _run(argv: list[str], data: bytes) -> list[bytes] | None:
    import subprocess

    try:
        done = subprocess.run(argv, input=data, capture_output=True, timeout=_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.split(b"\0")[:-1]
