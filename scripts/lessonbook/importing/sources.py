"""Find the files under the paths that a user named, and choose a reader for each by what it holds."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from lessonbook import lesson
from lessonbook.errors import LessonbookError
from lessonbook.files import reading
from lessonbook.importing import encodings, exports, notes
from lessonbook.importing.drafts import Item, Row, Skipped
from lessonbook.importing.exports import MAX_LINE
from lessonbook.lesson import EXPORT_MARK, Lesson
from lessonbook.store import imports
from lessonbook.text import wordlists
from lessonbook.text.decode import clean

MAX_STREAMED = 4096 * reading.MEGABYTE
MAX_DOCUMENT = 32 * reading.MEGABYTE
# This much of the files is parsed once and kept in memory. The rest is read a second time.
_KEPT_BYTES = 8 * reading.MEGABYTE

Progress = Callable[[int, int], None]

_DATABASES = (".db", ".sqlite", ".sqlite3")
_JSON_LINES = (".jsonl", ".ndjson")
_MARKDOWN = (".md", ".markdown", ".mdc")
_UNREAD_TABLES = (".csv", ".tsv", ".xlsx", ".yaml", ".yml", ".html", ".xml")
_ABOUT_LESSONS = re.compile(
    r"lesson|learning|mistake|gotcha|correction|feature.requests|memory-export|self-improving|napkin|^errors\b|教训|经验",
    re.IGNORECASE,
)
_NOT_LESSONS = wordlists.groups("import_names")["not lessons"]
_SKIPPED_FOLDERS = frozenset(("node_modules", "__pycache__", "venv", "backups", "pipeline", "worktrees"))
_HOST_FOLDERS = frozenset((".claude", ".cursor"))
_UNMARKED = "left out, as nothing marks it as lessons; name the file itself to import it"
_NUMBERED_ID = re.compile(r"([A-Z]{3}-[0-9]{8})-([0-9]{1,9})")
_SOLUTIONS = "/docs/solutions/"
_NOTE_FOLDERS = re.compile(r"/(docs/solutions|\.cursor/rules|\.claude/(projects/[^/]+/|agent-)?memory)(/|$)")


@dataclass
class InputFile:
    """A file to read. With `ids_only` nothing marks it as lessons, so only entries with IDs count.

    `items` is what it holds, if that was kept when it was first read.
    """

    path: str
    ids_only: bool = False
    items: list[Item] | None = None

    @cached_property
    def real_path(self) -> str:
        return os.path.realpath(self.path)

    @property
    def default_type(self) -> str:
        name = os.path.basename(self.path).lower()
        return "ERR" if name.startswith("errors") else "FTR" if name.startswith("feature") else "LRN"


def find(path: str) -> list[InputFile]:
    """The file itself, or what a folder holds; databases come first, since they know the most."""
    if not os.path.isdir(path):
        return [InputFile(path)]
    found: list[InputFile] = []
    # A folder that cannot be listed becomes a source, whose reading then says why.
    for folder, folders, names in os.walk(
        path, onerror=lambda error: found.append(InputFile(error.filename))
    ):
        folders[:] = sorted(filter(_is_searched, folders))
        place = os.path.abspath(folder).replace(os.sep, "/")
        named = _ABOUT_LESSONS.search(os.path.basename(place))
        of_lessons = bool(named) or "self-improving" in folder.split(os.sep)
        of_notes = bool(_NOTE_FOLDERS.search(place)) or (place.endswith("/memory") and "MEMORY.md" in names)
        # A host's own folder also holds transcripts, commands and skills, none of which are lessons.
        relative = os.path.relpath(folder, os.path.dirname(os.path.abspath(path)))
        of_host = not _HOST_FOLDERS.isdisjoint(relative.split(os.sep))
        if tally := next((name for name in names if name.endswith(lesson.TALLY_SUFFIX)), ""):
            found.append(InputFile(os.path.join(folder, tally)))
            continue
        for name in sorted(names):
            low = name.lower()
            expected = of_lessons or bool(_ABOUT_LESSONS.search(name)) or low == "chunks.db"
            if of_notes and low.endswith(_MARKDOWN) and not re.match(r"\d{4}-\d\d-\d\d\.", name):
                expected = True
            elif of_host and not expected:
                continue
            endings = (*_MARKDOWN, *_JSON_LINES, *((*_DATABASES, ".json", ".txt") if expected else ()))
            if low.endswith(endings) and low not in _NOT_LESSONS and not name.startswith("._"):
                found.append(InputFile(os.path.join(folder, name), not expected and low.endswith(_MARKDOWN)))
    return sorted(found, key=lambda source: not source.path.endswith(_DATABASES))


def _is_searched(folder: str) -> bool:
    if folder.startswith("."):
        return folder in _HOST_FOLDERS or bool(_ABOUT_LESSONS.search(folder))
    return folder not in _SKIPPED_FOLDERS


def survey(found: list[InputFile], progress: Progress) -> tuple[int, dict[str, int]]:
    """Count the rows and find each day's highest ID, so that no new ID is one that a later entry has."""
    total, size, highest = 0, 0, dict[str, int]()
    for source in found:
        size += os.path.getsize(source.path) if os.path.isfile(source.path) else 0
        source.items = list(read(source)) if size <= _KEPT_BYTES else None
        for item in read(source):
            if isinstance(item, Row):
                total += 1
                progress(0, total)
                if match := _NUMBERED_ID.fullmatch(str(item.fields.get("id", ""))):
                    highest[match[1]] = max(highest.get(match[1], 0), int(match[2]))
    return total, highest


def read(source: InputFile) -> Iterator[Item]:
    """Yield what the file holds. Whatever keeps it from being read is a problem at line 0."""
    try:
        yield from _read(source) if source.items is None else source.items
    except LessonbookError as error:
        yield Skipped(0, reading.without_path(error, source.path))


def _read(source: InputFile) -> Iterator[Item]:
    path, name = source.path, source.path.lower()
    if os.path.isdir(path):
        raise LessonbookError("the folder cannot be listed. Check its mode and owner.")
    if name.endswith(lesson.TALLY_SUFFIX):
        advice = f"run: learnings share import {os.path.dirname(path)}"
        yield Skipped(0, f"its folder holds shared lessons; {advice}", on_purpose=True)
        return
    start = next(reading.read_blocks(path, MAX_STREAMED), b"")[:8192]
    if start.startswith(imports.SQLITE_HEADER):
        yield from (Row(0, fields_of(each)) for each in imports.read_database(path))
        return
    if _is_binary(start) or (start and name.endswith(_DATABASES)):
        raise LessonbookError("it is neither text nor an SQLite database; give Markdown, JSONL or a database")
    if name.endswith(_UNREAD_TABLES):
        raise LessonbookError("this format is not read; convert it to Markdown or JSONL")
    opening = list(islice(filter(str.strip, encodings.Lines(path, MAX_STREAMED, MAX_LINE)), 20))
    if not opening:
        yield Skipped(0, "it is empty", on_purpose=True)
    head = [line for line in opening if not line.startswith(exports.COMMENTS)][:2]
    is_json = name.endswith((*_JSON_LINES, ".json")) or _opens_json(opening[:2])
    is_export = EXPORT_MARK in map(str.strip, opening[:2])
    if is_export or (is_json and exports.is_one_object_a_line(head)):
        lines = encodings.Lines(path, MAX_STREAMED, MAX_LINE)
        yield from exports.read_export(lines) if is_export else exports.read_lines(lines)
        unreadable = lines.unreadable
    else:
        text, unreadable = encodings.decode(reading.read_bytes(path, MAX_DOCUMENT))
        yield from exports.read_document(text) if is_json else _markdown(text, source)
    if unreadable:
        yield Skipped(0, encodings.unreadable_warning(unreadable), on_purpose=True)


def _markdown(text: str, source: InputFile) -> Iterator[Item]:
    text, path = clean(text), os.path.abspath(source.path).replace(os.sep, "/")
    items = notes.read(text, os.path.splitext(os.path.basename(path))[0], _SOLUTIONS in path)
    if not source.ids_only or notes.is_one_lesson(text):
        yield from items
        return
    rows = [item for item in items if isinstance(item, Row)]
    certain = [row for row in rows if row.fields.get("id")]
    yield from certain
    if rows and not certain:
        yield Skipped(0, _UNMARKED, on_purpose=True)


def _opens_json(head: list[str]) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', "\n".join(line[:200] for line in head))) or head[:1] == ["["]


def _is_binary(start: bytes) -> bool:
    controls = len(start) - len(start.translate(None, bytes((*range(1, 9), *range(14, 27), *range(28, 32)))))
    return controls * 20 > len(start) and not encodings.wide_encoding(start)[0]


def fields_of(lesson: Lesson) -> dict[str, object]:
    return {name: getattr(lesson, name) for name in Lesson.__slots__}
