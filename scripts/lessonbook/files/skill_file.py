"""A SKILL.md: its front matter, its body, and the checks of its structure that every edit passes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.files.block import Block, BrokenBlock
from lessonbook.files.change import Document, ending
from lessonbook.files.reading import MEGABYTE, read_bytes
from lessonbook.text import markdown, yaml
from lessonbook.text.decode import decode, problem

FILE = "SKILL.md"
_LARGEST_FILE = 8 * MEGABYTE
NAME_RULE = "1 to 64 lowercase letters, digits and single hyphens, with no hyphen at either end"

# Hermes refuses to edit a longer skill, so the agent could no longer fix its own.
HARD_CAP = 100_000


@dataclass
class Skill:
    """One skill file as it was read. Lines count from 1, in the whole file.

    data       The exact bytes; `text` is the same decoded, with LF line ends and no byte order mark.
    fields     The front matter. If it is not YAML, its `key: value` lines, which is what hosts fall back on.
    keys       Each top-level key with its line, in order, repeats included.
    body       What follows the front matter, from line `body_line` on; without any, the whole text.
    problem    Why the front matter is absent or not a YAML mapping, at `problem_line`; else "".
    warning    Says that some bytes were not Unicode; else "".
    """

    path: str
    data: bytes
    text: str
    body: str
    body_line: int = 1
    fields: dict[str, Any] = field(default_factory=dict)
    keys: list[tuple[str, int]] = field(default_factory=list)
    problem: str = ""
    problem_line: int = 1
    warning: str = ""

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def name(self) -> str:
        """The name that hosts list: the front matter's, or else the folder's."""
        return self.line_of_text("name") or os.path.basename(self.folder)

    @property
    def description(self) -> str:
        return self.line_of_text("description")

    def line_of_text(self, key: str) -> str:
        """A field on one line; "" if it is absent, a list or a mapping."""
        value = self.fields.get(key)
        return "" if value is None or isinstance(value, (dict, list)) else " ".join(str(value).split())

    def line_of(self, key: str) -> int:
        """The line of a top-level key; 1 if it is absent."""
        return dict(self.keys).get(key, 1)


def is_valid_name(name: str) -> bool:
    return len(name) <= 64 and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) is not None


def name_from(words: Sequence[str]) -> str:
    """A valid name out of lower-case ASCII words; "" without any."""
    return "-".join(words)[:64].strip("-")


def front_matter(name: str, description: str, metadata: Mapping[str, str] | None = None) -> str:
    """The opening of a new skill, without which no host would find it."""
    lines = ["---", f"name: {_scalar(name)}", f"description: {json.dumps(description, ensure_ascii=False)}"]
    if metadata:
        lines += ["metadata:", *(f"  {key}: {_scalar(value)}" for key, value in metadata.items())]
    return "\n".join([*lines, "---", ""])


def _scalar(text: str) -> str:
    # A JSON string is also a YAML one, whatever it holds.
    is_word = re.fullmatch(r"(?!(?:true|false|null|yes|no|on|off|y|n)$)[a-z][a-z0-9/-]*", text)
    return text if is_word else json.dumps(text, ensure_ascii=False)


def read(path: str) -> Skill:
    """Read a skill's file or folder. Raises LessonbookError if it cannot be read, never for its content."""
    path = os.path.abspath(os.path.expanduser(path))
    if os.path.isdir(path):
        if not os.path.lexists(os.path.join(path, FILE)):
            raise LessonbookError(f"{path} holds no {FILE}. Name a skill's folder or its file.")
        path = os.path.join(path, FILE)
    return parse(content(path), path)


def content(path: str) -> bytes:
    return read_bytes(path, _LARGEST_FILE)


def parse(data: bytes, path: str) -> Skill:
    """The skill that `path` would be if it held `data`."""
    text, cause = decode(data), problem(data)
    skill = Skill(path, data, text, text, warning=f"{path}: {cause}." if cause else "")
    front, skill.body = markdown.split_front_matter(text)
    if front is not None:
        skill.body_line = front.count("\n") + 3
        _read_fields(skill, front)
    elif re.match(r"---[ \t]*(\n|$)", text):
        skill.problem = "the front matter is never closed by a line of ---"
    elif text.lstrip().startswith("---"):
        skill.problem = "the front matter must open with --- alone on the first line"
    else:
        skill.problem = "there is no front matter"
    return skill


def _read_fields(skill: Skill, front: str) -> None:
    try:
        value, keys = yaml.load(front)
    except yaml.BadYaml as error:
        skill.problem, skill.problem_line = f"the front matter is not YAML: {error.reason}", error.line + 1
        for number, line in enumerate(front.split("\n"), 2):
            if found := re.match(r"([\w-]+):(.*)", line):
                skill.fields[found[1]] = found[2].strip().strip("\"'")
                skill.keys.append((found[1], number))
        return
    if isinstance(value, dict):
        skill.fields, skill.keys = value, [(key, line + 1) for key, line in keys]
    elif value is not None:
        skill.problem, skill.problem_line = 'the front matter is not a mapping of "key: value" lines', 2


def encoded_like(before: bytes, text: str) -> bytes:
    """The text in the encoding and line ends of the file that it replaces. Unchanged lines keep their own."""
    target = Document(before)
    old, new = target.lines, Document(text.encode()).lines
    newline = target.newline
    target.lines = [line.rstrip("\r\n") + (newline if ending(line) else "") for line in new]
    if len({ending(line) for line in old} - {""}) > 1:
        plain = [line.rstrip("\r\n") + ("\n" if ending(line) else "") for line in old]
        for start, at, count in SequenceMatcher(None, plain, new).get_matching_blocks():
            target.lines[at : at + count] = old[start : start + count]
    return target.encode()


def faults(before: bytes | None, after: bytes, path: str) -> list[str]:
    """What is wrong with a file's new content. A field that it lacked before is not held against it."""
    old, new = parse(before or b"", path), parse(after, path)
    found = []
    if not new.text.strip():
        found.append("the content is empty")
    if os.path.basename(path) == FILE:
        known = _missing_fields(old) if before is not None else []
        found += [gap for gap in _missing_fields(new) if gap not in known]
        if new.problem and new.text.lstrip().startswith("---"):
            found = [f"line {new.problem_line}: {new.problem}"]
        if len(new.text) > max(HARD_CAP, len(old.text)):
            found.append(f"it would have {len(new.text):,} characters, and the cap is {HARD_CAP:,}")
    try:
        Block(after, os.path.basename(path))
    except BrokenBlock as error:
        found.append(str(error).removesuffix(", then try again."))
    return found


def _missing_fields(skill: Skill) -> list[str]:
    missing = (key for key in ("name", "description") if not skill.line_of_text(key))
    return [f"the front matter has no {key}" for key in missing]
