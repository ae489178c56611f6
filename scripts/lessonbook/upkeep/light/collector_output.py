"""What a light-check collector printed: a conversation, the path of one, or a JSON summary that names it."""

from __future__ import annotations

import os
from contextlib import suppress

from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.hosts import collected, transcripts
from lessonbook.hosts.rows import Row, parse_prefix, string
from lessonbook.hosts.source import Problem, Source, Unreadable
from lessonbook.text.excerpt import excerpt

_PRINTED = "collector"
# JSON comes before Markdown, which is cut for reading.
_PATH_KEYS = ("out_json", "json", "json_path", "context_json", "path", "context_path", "out_md", "md_path")
_GOOD = ("ok", "success", "done", "idle", "empty", "no_new_messages", "heartbeat_ok")
_COUNTS = ("new_messages", "messages", "message_count", "count")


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
            self.sessions += collected.from_markdown(text, _PRINTED)

    def _json(self, values: list[object], origin: str) -> None:
        value = values[0] if len(values) == 1 else values
        if isinstance(value, list):
            self.sessions += collected.from_json(value, origin, {})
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
            self.sessions += collected.from_json(value["messages"], origin, value)
            if "positions" in value:
                self.contexts.append(value)
        elif any(value.get(name) == 0 for name in _COUNTS) and "cursor_path" not in value:
            return
        elif origin == _PRINTED and (path := self._named_path(value)):
            self._path(path)
        elif status.lower() not in _GOOD[3:]:
            self.sessions += collected.from_json([value], origin, {})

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
        text = read_text(path)[0].strip()
        try:
            if values := _json_values(text):
                self._json(values, os.path.realpath(path))
            else:
                self.sessions += collected.from_markdown(text, os.path.realpath(path))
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
    values: list[object] = []
    end = 0
    while end < len(text):
        try:
            value, end = parse_prefix(text, end)
        except (ValueError, RecursionError):
            return []
        values.append(value)
        while text[end : end + 1].isspace():
            end += 1
    return values
