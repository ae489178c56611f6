"""One session's transcript as batches that say where reading may resume, from a file or a database."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.events import Event
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, parse_prefix
from lessonbook.hosts.scope import Scope
from lessonbook.text.decode import clean, decode, plain, problem

MAX_ROW_BYTES = 128 * 2**20
TOO_LONG = f"the row is larger than the limit of {MAX_ROW_BYTES // 2**20} MB"
ROWS_IN_A_BATCH = 2000

# Raise it when readers learn to find more, or keep other state: every transcript is then read again.
_POSITION_VERSION = 2

MAGIC = b"SQLite format 3\0"

_WAL_FLAG_AT = 18
_WAIT_SECONDS = 2


class Unreadable(LessonbookError):
    """A whole file cannot be read. The message is the reason, without the path."""


class Problem:
    """Something that could not be read: one line, or the whole file if `line` is 0."""

    def __init__(self, file: str, line: int, reason: str) -> None:
        self.file = clean(file)
        self.line = line
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}" if self.line else f"{self.file}: {self.reason}"


class Batch:
    """Some events, and what went wrong among their rows.

    position   Where to resume once these are stored. Empty if these rows should be tried again next time.
    reread     Whether this pass began at the transcript's top.
    last       Whether the transcript has been read to its end.
    """

    def __init__(self, reread: bool) -> None:
        self.events: list[Event] = []
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.position = ""
        self.reread = reread
        self.last = False


class Source:
    """One session's transcript.

    part      The session's ID if the file holds several, else "".
    cwd       The folder in which the session began, if known, and `started` when.
    stamp     Changes whenever the transcript does.
    size      Its bytes if it is a file of its own, else 0.
    """

    def __init__(self, path: str, reader: type[Reader], session: str, cwd: str, started: float) -> None:
        self.path = path
        self.reader = reader
        self.session = session
        self.cwd = cwd
        self.started = started
        self.part = ""
        self.stamp = ""
        self.size = 0

    def batches(self, position: str = "", *, full: bool = False) -> Iterator[Batch]:
        """Read on from a batch's position, or from the top if the transcript has been rewritten since."""
        saved = json.loads(position) if position else {}
        known = saved.get("format") == [_POSITION_VERSION, self.reader.HOST] and self.holds(saved["place"])
        reading = Reading(self, saved["state"] if known else None)
        reading.reader.full = full
        yield from self.read(reading, saved["place"] if known else None)

    def belongs_to(self, scope: Scope) -> bool:
        """Tell whether a session that was found among a host's files is this workspace's."""
        return scope.includes(self.cwd) if self.reader.NAMES_FOLDER else True

    def holds(self, place: Row) -> bool:
        """Tell whether what was read up to this place is still there. If not, reading starts again."""
        return False

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        """Feed `reading` the rows after a place, and yield its batches. The last one says that it is."""
        raise NotImplementedError


class Reading:
    """One pass over a source: hands rows to the host's reader, and keeps account of those it cannot."""

    def __init__(self, source: Source, state: Row | None) -> None:
        self.path = source.path
        self.reader = source.reader(source.path, source.session, source.cwd)
        self.reader.at = source.started
        if state:
            self.reader.restore(state)
        self._batch = Batch(reread=not state)
        self._misshapen: list[Problem] = []
        self._understood = self.reader.understood
        self._retry = False

    def row(self, row: object, line: int) -> None:
        """Take one parsed row."""
        if not isinstance(row, dict):
            self.bad(line, "not a JSON object")
            return
        try:
            self.reader.read(row, line)
        except ShapeError as error:
            self.misshapen(line, error)

    def misshapen(self, line: int, error: ShapeError) -> None:
        """Note a row that the reader refused. Its batch decides whether the format has changed."""
        self._misshapen.append(Problem(self.path, line, str(error)))

    def raw(self, data: bytes | str, line: int) -> None:
        """Take the text of one row, with whatever stray bytes, marks or neighbours it has."""
        text = plain(data.decode("utf-8", "replace") if isinstance(data, bytes) else data)
        if isinstance(data, bytes) and text.count("\ufffd") > data.count("\ufffd".encode()):
            self.warn(line, "some bytes are not UTF-8")
        end = 0
        text = text.strip()
        while end < len(text):
            try:
                row, end = parse_prefix(text, end)
            except RecursionError:
                return self.bad(line, "the JSON is nested too deeply")
            except ValueError as error:
                return self.bad(line, f"not valid JSON ({getattr(error, 'msg', 'a number is too long')})")
            self.row(row, line)
            if not isinstance(row, dict):
                break
            while text[end : end + 1].isspace():
                end += 1
        return None

    def bad(self, line: int, reason: str) -> None:
        """Report a row that is lost for good."""
        self._batch.problems.append(Problem(self.path, line, reason))

    def warn(self, line: int, reason: str) -> None:
        """Report something that lost no row."""
        self._batch.warnings.append(Problem(self.path, line, reason))

    def retry(self, reason: str) -> None:
        """Report rows that a later run may be able to read, and keep the cursor from passing them."""
        if not self._retry:
            self.bad(0, reason)
        self._retry = True

    def batch(self, place: Row, last: bool) -> Batch:
        """Close the current batch at a place in the source."""
        self._check_format(last)
        batch, self._batch = self._batch, Batch(self._batch.reread)
        batch.events, self.reader.events = self.reader.events, []
        batch.last = last
        if not self._retry:
            form = [_POSITION_VERSION, self.reader.HOST]
            batch.position = json.dumps({"format": form, "place": place, "state": self.reader.save()})
        return batch

    def _check_format(self, last: bool) -> None:
        """Tell a few odd rows, which are reported and passed, from a format that has changed."""
        reader, odd = self.reader, self._misshapen
        understood = reader.understood - self._understood
        self._misshapen, self._understood = [], reader.understood
        changed = f"the {reader.HOST} transcript format seems to have changed"
        if odd and (not reader.understood or len(odd) >= max(3, understood / 5)):
            self.retry(f"{changed} (line {odd[0].line}: {odd[0].reason}); update Lessonbook")
        elif last and not reader.understood and reader.unknown >= 2:
            self.retry(f"{changed} (no row is a message of a known kind); update Lessonbook")
        else:
            self._batch.problems.extend(odd)


class Document(Source):
    """A session that is one JSON document with a list of messages, and so is rewritten on each change."""

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        document, stray = load_document(self.path)
        if stray:
            reading.warn(0, "some bytes are not UTF-8")
        messages = document.pop("messages", None)
        if not isinstance(messages, list):
            raise Unreadable("it has no list of messages")
        reading.reader.header(document)
        for number, message in enumerate(messages, 1):
            reading.row(message, number)
            if number % ROWS_IN_A_BATCH == 0:
                yield reading.batch({}, last=False)
        yield reading.batch({}, last=True)


def load_document(path: str) -> tuple[Row, bool]:
    """Return the JSON object that a file holds, or an empty one, and whether it has stray bytes."""
    with open(path, "rb") as file:
        data = file.read(MAX_ROW_BYTES + 1)
    if len(data) > MAX_ROW_BYTES:
        return {}, False
    text, stray = decode(data), bool(problem(data))
    try:
        document = parse_prefix(text.lstrip())[0]
    except (ValueError, RecursionError):
        return {}, False
    return (document if isinstance(document, dict) else {}), stray


def query(path: str, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
    """Return a query's rows. The connection is read-only and closes at once, so no checkpoint waits on it."""
    name = os.path.abspath(path).replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    try:
        connection = sqlite3.connect(f"file:{name}?{_mode(path)}", uri=True, timeout=_WAIT_SECONDS)
        try:
            connection.text_factory = lambda data: data.decode("utf-8", "replace")
            return connection.execute(sql, arguments).fetchall()
        finally:
            connection.close()
    except sqlite3.Error as error:
        if str(error).startswith("no such"):
            raise Unreadable(
                f"the database's layout seems to have changed ({error}); update Lessonbook"
            ) from error
        raise Unreadable(f"the database cannot be read ({error})") from error


def columns(path: str, table: str) -> set[str]:
    """Return the names of a table's columns: none if there is no such table."""
    return {row[0] for row in query(path, "SELECT name FROM pragma_table_info(?)", (table,))}


def _mode(path: str) -> str:
    """Opening a closed WAL database, even read-only, leaves two files beside it, or fails if it cannot."""
    with open(path, "rb") as file:
        uses_wal = file.read(_WAL_FLAG_AT + 1)[_WAL_FLAG_AT:] == b"\2"
    closed = uses_wal and not os.path.exists(os.path.realpath(path) + "-wal")
    return "mode=ro&immutable=1" if closed else "mode=ro"
