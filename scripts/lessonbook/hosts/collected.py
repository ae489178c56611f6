"""A conversation that a collector exported: visible messages as JSON or Markdown, or a transcript's rows."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lessonbook.hosts import transcripts
from lessonbook.hosts.openclaw.transcripts import READER
from lessonbook.hosts.rows import Row, epoch, objects, string, text_of
from lessonbook.hosts.source import Batch, Reading, Source, Unreadable
from lessonbook.text.digest import digest

_ROLES = {"user": "user", "human": "user", "用户": "user", "assistant": "assistant", "助手": "assistant"}
_OTHERS = ("system", "tool")
_SPEAKER = f"(?P<role>{'|'.join((*_ROLES, *_OTHERS))})"
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)?"
# What stands around a speaker's name: a number, a time, a line or an ID, and punctuation.
_BESIDE = r"(?:[^A-Za-z\u4e00-\u9fff\n]|(?<=\d)[TZ]|UTC|GMT|[Ll]ine){0,80}?"
_HEADING = rf"^#{{1,6}} {_BESIDE}{_SPEAKER}\b(?! +(?!line|at )[A-Za-z]).*$"
_LABEL = rf"^{_BESIDE}{_SPEAKER}(?:\]:?|[* ]*(?:\([^)\n]{{0,80}}\)[* ]*)?[:：]\**) *"


class Collected(Source):
    """Numbered rows that are already in memory. It keeps no cursor: its events are known by their keys."""

    rows: list[tuple[int, Row]]

    def holds(self, place: Row) -> bool:
        return False

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        for line, row in self.rows:
            reading.row(row, line)
        batch = reading.batch({}, last=True)
        batch.position = ""
        yield batch


def from_json(rows: list[object], origin: str, about: Row) -> list[Source]:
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
            placed = path and isinstance(line, int) and 0 < line < 2**31
            sessions.setdefault((path or origin, name), []).append(
                (int(line or 0) if placed else number, row)
            )
    return [_source(path, name, found) for (path, name), found in sessions.items()]


def from_markdown(text: str, origin: str) -> list[Source]:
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
    source = Collected(path, READER, session or "collected", "", started)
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
