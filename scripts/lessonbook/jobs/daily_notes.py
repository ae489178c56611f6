"""The daily notes: where they are, and renewing our lines in one without touching anyone else's.

Our lines stand between the usual markers, followed by a comment that lists a short hash of each. Hashes are
salted for each store, so a teammate's line is no more taken for ours than one that a person reworded.
"""

from __future__ import annotations

import os
import re

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.files import writer
from lessonbook.files.block import BEGIN, END, Block
from lessonbook.files.change import Change, Document, Edit, ending, inside, read
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

FOLDER_SETTING = "notes_folder"

_NAME = re.compile(r"(\d{4}-\d\d-\d\d).*\.md$")
_HASH_LINE = re.compile(r"<!-- digest ([0-9a-f]{8}):((?: [0-9a-f]{6})*) -->$")
_SLOT = "(the digest)"


def folder(workspace: Workspace) -> str:
    named = config.get(workspace.project, FOLDER_SETTING) or "memory"
    return os.path.join(workspace.project, os.path.expanduser(named))


def path(workspace: Workspace, day: str) -> str:
    """The day's note. A cloned repository could aim a link at any file, so none may lead out."""
    note = os.path.join(folder(workspace), f"{day}.md")
    chosen = config.get(workspace.project, FOLDER_SETTING)
    if not inside(note, folder(workspace) if chosen else workspace.project):
        raise LessonbookError(
            f"{note} leads out of the workspace, to {os.path.realpath(note)}. To keep notes there, name"
            f' the folder as "{FOLDER_SETTING}" in {config.path()}'
        )
    return note


def since(workspace: Workspace, day: str) -> list[str]:
    """The notes of that day and later, those that hosts write as DATE-something.md included."""
    names = os.listdir(folder(workspace)) if os.path.isdir(folder(workspace)) else []
    dated = (name for name in sorted(names) if (found := _NAME.match(name)) and found[1] >= day)
    return [os.path.join(folder(workspace), name) for name in dated]


def generated_lines(text: str) -> set[int]:
    """The numbers of the lines that any store's digest wrote."""
    lines = [line.strip() for line in text.split("\n")]
    listed = _hashes_by_salt(lines)
    return {
        number
        for number, line in enumerate(lines, 1)
        if any(_hash(salt, line) in hashes for salt, hashes in listed.items())
    }


def has_digest(data: bytes | None, salt: str) -> bool:
    return salt in _hashes_by_salt([line.strip() for line in Document(data or b"").lines])


def renewed(data: bytes | None, day: str, lines: list[str], salt: str) -> bytes:
    """The note with `lines` in place of our earlier ones. If they are the same, so is every byte."""
    hashes = [_hash(salt, line) for line in lines if line]
    document, start, stop = _opened(data or f"# {day}\n".encode(), f"{day}.md")
    old = document.lines[start:stop]
    ours = _hashes_by_salt([line.strip() for line in old]).get(salt, [])
    if data and ours == hashes:
        return data
    # A line that `forget` or a person took out stays out, though the transcript would give it again.
    removed = set(ours).difference(_hash(salt, line.strip()) for line in old)
    lines = [line for line in lines if _hash(salt, line) not in removed]
    under, newline = _foreign(old, lines, salt, set(ours)), document.newline
    new = under.pop("", [])
    for line in lines:
        new += [line + newline, *under.pop(line.strip(), [])]
    document.lines[start:stop] = [*new, f"<!-- digest {salt}: {' '.join(hashes)} -->{newline}"]
    return document.encode()


def erase(workspace: Workspace, lesson_id: str, texts: list[str]) -> None:
    """Take the digest's mentions of a forgotten lesson out of the notes."""
    edits, unwanted = [], [text.lower() for text in (f"({lesson_id})", *texts)]
    for note in since(workspace, ""):
        if not inside(note, folder(workspace)) or not os.path.isfile(note):
            continue
        before = read(note)
        document = Document(before or b"")
        generated = generated_lines("\n".join(line.rstrip("\r\n") for line in document.lines))
        document.lines = [
            line
            for number, line in enumerate(document.lines, 1)
            if number not in generated or not any(text in line.lower() for text in unwanted)
        ]
        edits.append(Edit(note, before, document.encode()))
    writer.apply(workspace, Change("forget", f"Forgot {lesson_id}", edits), keep=False)


def _foreign(old: list[str], lines: list[str], salt: str, ours: set[str]) -> dict[str, list[str]]:
    """Other people's lines in a block, each run under the nearest line of ours that stays; "" is the top."""
    under: dict[str, list[str]] = {}
    staying, anchor, gap = {line.strip() for line in lines}, "", []
    for line in old:
        text = line.strip()
        if not text:
            gap.append(line)
            continue
        if text in staying:
            anchor = text
        elif not (text == _SLOT or text.startswith(f"<!-- digest {salt}:") or _hash(salt, text) in ours):
            under.setdefault(anchor, []).extend([*gap, line])
        gap = []
    return under


def _opened(data: bytes, name: str) -> tuple[Document, int, int]:
    """The note, given a block at its end if it has none, and the range of the lines in that block."""
    block = Block(data, name)
    if not block.lines():
        plain = Document(data)
        block.add(_SLOT)
        if len(Document(block.encode()).lines) > len(plain.lines) + 1:
            # The label that a new block gets speaks of rules.
            newline = plain.newline
            gap = newline if not plain.lines or ending(plain.lines[-1]) else newline * 2
            plain.lines.append(gap + newline.join((BEGIN, _SLOT, END, "")))
            block = Block(plain.encode(), name)
    numbers = [number for number, _ in block.numbered()]
    return Document(block.encode()), numbers[0] - 1, numbers[-1]


def _hashes_by_salt(lines: list[str]) -> dict[str, list[str]]:
    return {found[1]: found[2].split() for found in map(_HASH_LINE.match, lines) if found}


def _hash(salt: str, line: str) -> str:
    # A formatter may change bullets and spacing, which does not make a line somebody else's.
    return digest(salt, *line.lstrip("-*+ ").split(), length=6)
