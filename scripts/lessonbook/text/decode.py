"""Turn bytes into text, and text into something safe to store and print."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

_ESCAPES = r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
_CONTROL_BYTES = bytes((*range(9), 11, 12, *range(13, 32), 127))
# Marks that reorder what a reader sees, the byte order mark, and the C1 controls.
_HIDDEN = (*range(0x202A, 0x202F), *range(0x2066, 0x206A), 0xFEFF, *range(0x80, 0xA0))


def decode(data: bytes) -> str:
    """Return UTF-8, UTF-16 or UTF-32 bytes as `plain` text. Bytes that are none of these become U+FFFD."""
    return plain(data.decode(json.detect_encoding(data), "replace"))


def problem(data: bytes) -> str:
    """Say why `decode` would lose something of these bytes, or return ""."""
    encoding = json.detect_encoding(data)
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        line = decode(data[: error.start]).count("\n") + 1
        return (
            f"line {line} is not {'UTF-8' if '8' in encoding else encoding.upper()}. Save the text as UTF-8"
        )
    return ""


def object_in(answer: str, keys: Iterable[str]) -> dict[str, object]:
    """Return the last JSON object with one of these keys, or {}. Models add banners and echo the prompt."""
    decoder = json.JSONDecoder(strict=False)
    for start in reversed([at for at, character in enumerate(answer) if character == "{"][-200:]):
        try:
            value = decoder.raw_decode(answer, start)[0]
        except (ValueError, RecursionError):
            continue
        if value.keys() & keys:
            return dict(value)
    return {}


def plain(text: str) -> str:
    """Return the text with `\\n` line ends, and with no NUL or byte order mark."""
    # Files that were joined with `cat` carry a byte order mark in the middle too.
    return _unix_lines(text.replace("\0", "").replace("\ufeff", ""))


def clean(text: str) -> str:
    """Return `text` without NUL, terminal escapes, control characters and halves of surrogate pairs.

    Tabs and line ends stay, the latter as `\\n`.
    """
    if not text.isascii():
        if text.isprintable():
            return text
        text = _without_hidden(_without_surrogates(text))
    data = text.encode("utf-8")
    if len(data.translate(None, _CONTROL_BYTES)) == len(data):
        return text
    if "\x1b" in text:
        text = re.sub(_ESCAPES, "", text)
    text = _unix_lines(text).replace("\v", "\n").replace("\f", "\n")
    return text.encode("utf-8").translate(None, _CONTROL_BYTES).decode("utf-8")


def _unix_lines(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _without_hidden(text: str) -> str:
    for code in _HIDDEN:
        if chr(code) in text:
            text = text.replace(chr(code), "")
    return text.replace("\u2028", "\n").replace("\u2029", "\n")


def _without_surrogates(text: str) -> str:
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        try:
            # Arguments read under the C locale arrive as escaped bytes, which are usually good UTF-8.
            return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        except UnicodeEncodeError:
            return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text
