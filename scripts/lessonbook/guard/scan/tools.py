"""Reading a list of tools, in the shapes that MCP servers and model APIs use."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode
from lessonbook.text.digest import digest

_HOLDERS = ("result", "tools", "function", "functionDeclarations", "function_declarations")


@dataclass
class Tool:
    name: str
    definition: dict[str, Any]

    @property
    def digest(self) -> str:
        return digest(json.dumps(self.definition, sort_keys=True))

    def fields(self) -> Iterator[tuple[str, str]]:
        """Every key and string that a model would be sent, however deep, each with its place."""
        waiting: list[tuple[str, object]] = [("", self.definition)]
        while waiting:
            place, value = waiting.pop()
            if isinstance(value, str):
                yield place, value
            elif isinstance(value, list):
                waiting += [(f"{place}[{at}]", item) for at, item in reversed(list(enumerate(value)))]
            elif isinstance(value, dict):
                for key, item in reversed(value.items()):
                    inner = f"{place[-200:]}.{key}" if place else key
                    waiting += [(inner, item), (f"{inner} (key)", key)]


def as_text(data: bytes) -> tuple[str, int]:
    """Like `decode`, which would drop a U+FEFF that is hidden inside a description."""
    return decode(re.sub(rb"(?<=[^\n}\]])\xef\xbb\xbf", rb"\\ufeff", data))


def read(text: str, source: str) -> list[Tool]:
    """The tools in JSON or JSON Lines; or a refusal that names the source."""
    try:
        tools = [tool for document in _documents(text) for tool in _tools(document)]
    except ValueError as error:
        raise LessonbookError(f"{source} is not a list of tools in JSON: {error}") from None
    except RecursionError:
        raise LessonbookError(f"{source} is nested too deeply to be read as a list of tools") from None
    if not tools:
        raise LessonbookError(f'{source} names no tool. Give the answer to "tools/list", or a list of tools')
    return tools


def _documents(text: str) -> Iterator[object]:
    decoder, rest = json.JSONDecoder(), text.strip()
    at = 0
    while at < len(rest):
        document, at = decoder.raw_decode(rest, at)
        yield document
        while rest[at : at + 1].isspace():
            at += 1


def _tools(value: object) -> Iterator[Tool]:
    if isinstance(value, list):
        for item in value:
            yield from _tools(item)
        return
    if not isinstance(value, dict):
        raise ValueError(f"{json.dumps(value)[:40]} stands where a tool should")
    holders = [key for key in _HOLDERS if isinstance(value.get(key), (list, dict))]
    if isinstance(value.get("name"), str) and value["name"]:
        # A tool is scanned whole, even if it also holds others.
        yield Tool(value["name"], value)
    elif "description" in value and not holders:
        # A model API's own tools go by their type.
        if not isinstance(value.get("type"), str):
            raise ValueError('a tool has no "name"')
        yield Tool(value["type"], value)
    for key in holders:
        yield from _tools(value[key])
