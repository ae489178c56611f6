"""What a light-check collector printed: a conversation as JSON or Markdown, or the path of one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.hosts import transcripts
from lessonbook.hosts.openclaw import OpenClawReader
from lessonbook.hosts.rows import Row, epoch, json_values, objects, string, text_of
from lessonbook.hosts.source import Batch, Problem, Reading, Source, Unreadable
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

_ROLES = {"user": "user", "human": "user", "用户": "user", "assistant": "assistant", "助手": "assistant"}
_OTHERS = ("system", "tool")
_SPEAKER = f"(?P<role>{'|'.join((*_ROLES, *_OTHERS))})"
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)?"
# What stands around a speaker's name: a number, a time, a line or an ID, and punctuation.
_BESIDE = r"(?:[^A-Za-z\u4e00-\u9fff\n]|(?<=\d)[TZ]|UTC|GMT|[Ll]ine){0,80}?"
_HEADING = rf"^#{{1,6}} {_BESIDE}{_SPEAKER}\b(?! +(?!line|at )[A-Za-z]).*$"
_LABEL = rf"^{_BESIDE}{_SPEAKER}(?:\]:?|[* ]*(?:\([^)\n]{{0,80}}\)[* ]*)?[:：]\**) *"

_PRINTED = "collector"
# JSON comes before Markdown, which is cut for reading.
_PATH_KEYS = ("out_json", "json", "json_path", "context_json", "path", "context_path", "out_md", "md_path")
_GOOD = ("ok", "success", "done", "idle", "empty", "no_new_messages", "heartbeat_ok")
_COUNTS = ("new_messages", "messages", "message_count", "count")


class Collected(Source):
    """Numbered rows that are already in memory. It keeps no cursor: its events are known by their keys."""

    rows: list[tuple[int, Row]]

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        for line, row in self.rows:
            reading.row(row, line)
        batch = reading.batch({}, last=True)
        batch.position = ""
        yield batch


def _from_json(rows: list[object], origin: str, about: Row) -> list[Source]:
    """Return the sessions in a list of messages or of a host's rows. `about` is the object that held it."""
    if not rows:
        return []
    if not any(string(row.get("role")).lower() in (*_ROLES, *_OTHERS) for row in objects(rows)):
        return [_transcript(objects(rows), origin)]
    sessions: dict[tuple[str, str], list[tuple[int, Row]]] = {}
    for number, message in enumerate(objects(rows), 1):
        path = string(message.get("session_file") or about.get("session_file"))
        name = string(message.get("session_id") or about.get("session_id") or about.get("session_key"))
        line = message.get("line")
        if role := _ROLES.get(string(message.get("role")).lower()):
            content = message.get("text", message.get("content"))
            if not isinstance(content, (str, list)):
                raise Unreadable(f"message {number} has no text")
            row = _row(role, text_of(content), message.get("timestamp"), message.get("id"))
            at = line if path and isinstance(line, int) and 0 < line < 2**31 else number
            sessions.setdefault((path or origin, name), []).append((at, row))
    return [_source(path, name, found) for (path, name), found in sessions.items()]


def _from_markdown(text: str, origin: str) -> list[Source]:
    """Return the session in text that names each speaker in a heading, or at the start of a line."""
    for pattern in (_HEADING, _LABEL):
        if marks := list(re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE)):
            break
    else:
        raise Unreadable("it names no speaker (as in `## user` or `User: ...`) and is not JSON")
    rows = []
    line, counted = 1, 0
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(text)]):
        line, counted = line + text.count("\n", counted, mark.start()), mark.start()
        if role := _ROLES.get(mark["role"].lower()):
            stamp = re.search(_TIME, mark[0])
            words = text[mark.end() : end].strip().removesuffix("\n---")
            if all(each.startswith(">") for each in words.split("\n")):
                words = re.sub(r"(?m)^> ?", "", words)
            rows.append((line, _row(role, words, stamp and stamp[0], None)))
    return [_source(origin, "", rows)]


def _row(role: str, text: str, stamp: object, name: object) -> Row:
    """Give a message the form of the row that it came from, so that the transcript's copy has its key.

    Collectors print a sliding window, so without a time or an ID only its words can identify a message.
    """
    message = {"role": role, "content": text}
    return {"type": "message", "id": name or digest(text), "timestamp": stamp, "message": message}


def _source(path: str, session: str, rows: list[tuple[int, Row]]) -> Source:
    started = epoch(rows[0][1]["timestamp"]) if rows else 0.0
    source = Collected(path, OpenClawReader, session or "collected", "", started)
    source.rows = rows
    return source


def _transcript(rows: list[Row], origin: str) -> Source:
    for row in rows:
        if isinstance(source := transcripts.described(Collected, origin, row), Collected):
            source.rows, source.session = list(enumerate(rows, 1)), source.session or "collected"
            return source
    raise Unreadable(
        "it holds neither messages with the role user or assistant, nor rows of a known transcript format"
    )


class Output:
    """Everything that a collector gave, or a refusal if any of it is unreadable.

    files     Transcripts that it named, which are read from their cursors.
    sessions  Conversations that it exported.
    contexts  Those exports that came from memory-pipeline.py, whose cursor waits to be committed.
    """

    def __init__(self, printed: str, folder: str) -> None:
        self.files: list[str] = []
        self.sessions: list[Source] = []
        self.contexts: list[Row] = []
        self._folder = folder
        try:
            self._printed(printed.strip())
        except Unreadable as error:
            raise LessonbookError(f"the collector's output cannot be read: {error}") from error

    def _printed(self, text: str) -> None:
        if not text:
            raise Unreadable('it is empty; print a path or JSON, such as {"messages": []} when idle')
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        if values := _json_values(text):
            self._json(values, _PRINTED)
        elif all(map(self._exists, lines)):
            for line in lines:
                self._path(line)
        # Progress lines may come before the answer.
        elif self._exists(lines[-1]) or (len(lines) == 1 and lines[0].startswith(("/", "./", "~/"))):
            self._path(lines[-1])
        elif lines[-1].startswith("{") and (values := _json_values(lines[-1])) and _is_summary(values[0]):
            self._json(values, _PRINTED)
        else:
            self.sessions += _from_markdown(text, _PRINTED)

    def _json(self, values: list[object], origin: str) -> None:
        value = values[0] if len(values) == 1 else values
        if isinstance(value, list):
            self.sessions += _from_json(value, origin, {})
        elif isinstance(value, dict):
            self._object(value, origin)
        else:
            raise Unreadable("it is neither a JSON object nor a list")

    def _object(self, value: Row, origin: str) -> None:
        status = string(value.get("status")) or "ok"
        if status.lower() not in _GOOD or value.get("ok") is False or value.get("error"):
            reason = excerpt(str(value.get("error") or status), 300, 0)
            raise LessonbookError(f"the collector reported a failure: {reason}")
        if isinstance(value.get("messages"), list):
            self.sessions += _from_json(value["messages"], origin, value)
            if "positions" in value:
                self.contexts.append(value)
        elif any(value.get(name) == 0 for name in _COUNTS) and "cursor_path" not in value:
            return
        elif origin == _PRINTED and (path := self._named_path(value)):
            self._path(path)
        elif status.lower() not in _GOOD[3:]:
            self.sessions += _from_json([value], origin, {})

    def _named_path(self, summary: Row) -> str:
        named = (string(summary.get(key)) for key in _PATH_KEYS)
        others = (text for text in map(string, summary.values()) if text.endswith((".json", ".jsonl", ".md")))
        return next(filter(None, named), "") or next(filter(self._exists, others), "")

    def _exists(self, path: str) -> bool:
        return len(path) < 4096 and os.path.exists(os.path.join(self._folder, os.path.expanduser(path)))

    def _path(self, name: str) -> None:
        path = os.path.join(self._folder, os.path.expanduser(name))
        if not self._exists(name):
            raise Unreadable(f"{excerpt(name, 300, 0)} does not exist")
        if os.path.isdir(path) or _is_transcript(path):
            problems: list[Problem] = []
            self.files += transcripts.named([path], problems)
            if problems:
                raise Unreadable(str(problems[0]))
            return
        text = read_text(path).strip()
        try:
            if values := _json_values(text):
                self._json(values, os.path.realpath(path))
            else:
                self.sessions += _from_markdown(text, os.path.realpath(path))
        except Unreadable as error:
            raise Unreadable(f"{path}: {error}") from error


def _is_summary(value: object) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("status", "messages", *_PATH_KEYS))


def _is_transcript(path: str) -> bool:
    with suppress(Unreadable, OSError):
        return bool(transcripts.sources(path))
    return False


def _json_values(text: str) -> list[object]:
    """Return the JSON values that make up the whole text, or none."""
    with suppress(ValueError, RecursionError):
        return json_values(text)
    return []
