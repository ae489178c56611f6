"""Read a shared folder. It comes from other people, so no link is followed and every size has a limit."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from lessonbook.capture.importing.importer import Remark
from lessonbook.errors import LessonbookError
from lessonbook.files import reading
from lessonbook.share import counts, lesson_file
from lessonbook.share.versions import Version
from lessonbook.store.share import Count

MAX_FILES = 200_000
MAX_LESSON_FILE = 2 * reading.MEGABYTE
MAX_TALLY_FILE = 32 * reading.MEGABYTE
MAX_FOLDER = 256 * reading.MEGABYTE
MAX_VERSIONS = 100

_BAD_LINES = 20


class Filed(NamedTuple):
    """A version, and the file that holds it."""

    name: str
    version: Version
    by_hand: bool


@dataclass
class Folder:
    """`tallies` has the counts and the forgotten uids of each machine's file, by the file's name."""

    path: str
    names: set[str] = field(default_factory=set)
    lessons: dict[str, list[Filed]] = field(default_factory=dict)
    tallies: dict[str, list[Count | str]] = field(default_factory=dict)
    skipped: list[Remark] = field(default_factory=list)

    def counts(self) -> list[Count]:
        return [line for lines in self.tallies.values() for line in lines if isinstance(line, Count)]

    def forgotten(self) -> set[str]:
        return {line for lines in self.tallies.values() for line in lines if isinstance(line, str)}


def read(path: str) -> Folder:
    """Everything usable in the folder. Each file that is not is listed in `skipped`."""
    folder = Folder(path)
    room = MAX_FOLDER
    for entry in _entries(path):
        folder.names.add(entry.name)
        is_ours = entry.name.endswith((".md", counts.SUFFIX)) and entry.name.lower() != "readme.md"
        try:
            if entry.is_symlink():
                raise LessonbookError("it is a link, which is never followed")
            if is_ours and not entry.name.startswith("."):
                room -= _read_file(folder, entry, room)
        except LessonbookError as error:
            folder.skipped.append(Remark(entry.path, 0, reading.without_path(error, entry.path)))
    return folder


def _entries(path: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as listing:
            entries = list(islice(listing, MAX_FILES + 1))
    except OSError as error:
        raise LessonbookError(f"cannot read the folder {path}: {error.strerror}. Check the path") from None
    if len(entries) > MAX_FILES:
        raise LessonbookError(f"{path} has more than {MAX_FILES:,} files; name the folder of shared lessons")
    return sorted(entries, key=lambda entry: entry.name)


def _read_file(folder: Folder, entry: os.DirEntry[str], room: int) -> int:
    """Add a file to `folder`, and return how much text it had."""
    if room < 0:
        raise LessonbookError(f"the files before it fill the limit of {MAX_FOLDER // reading.MEGABYTE} MB")
    is_tally = entry.name.endswith(counts.SUFFIX)
    text, warning = reading.read_text(entry.path, MAX_TALLY_FILE if is_tally else MAX_LESSON_FILE)
    if warning:  # a guess would travel on as somebody's edit
        raise LessonbookError("some of its bytes are not UTF-8; save it as UTF-8")
    if is_tally:
        _read_tally(folder, entry, text)
    elif text.strip() != lesson_file.RETIRED.strip():
        filed = Filed(entry.name, *lesson_file.parse(text))
        others = folder.lessons.setdefault(filed.version.uid, [])
        if len(others) >= MAX_VERSIONS:
            raise LessonbookError(f"its lesson has more than {MAX_VERSIONS} files")
        others.append(filed)
    return len(text)


def _read_tally(folder: Folder, entry: os.DirEntry[str], text: str) -> None:
    lines: list[Count | str] = []
    bad: list[Remark] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                lines.append(counts.parse_line(line))
        except LessonbookError as error:
            bad.append(Remark(entry.path, number, str(error)))
            if len(bad) > _BAD_LINES:
                raise LessonbookError(f"more than {_BAD_LINES} of its lines are no counts") from None
    folder.tallies[entry.name] = lines
    folder.skipped += bad
