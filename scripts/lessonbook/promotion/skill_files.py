"""The skill that takes a procedure: one of the workspace's that it is about, or a new one."""

from __future__ import annotations

import os
import re

from lessonbook.files import rule_line
from lessonbook.files.change import inside
from lessonbook.files.document import Document
from lessonbook.lesson import Lesson
from lessonbook.skills import document
from lessonbook.skills.document import FILE

# Where a skill that is near its size cap keeps its lessons.
SPILL = os.path.join("references", "learned-lessons.md")
_FILLERS = frozenset(
    ["a", "an", "and", "are", "for", "how", "in", "is", "of", "on", "steps", "the", "to", "when", "with"]
)


def is_skill(path: str) -> bool:
    return os.path.basename(path) == FILE


def is_part_of_skill(path: str) -> bool:
    return is_skill(path) or os.path.normpath(path).endswith(os.sep + SPILL)


def choose(root: str, folders: list[str], lesson: Lesson) -> str:
    """The path of the skill with the longest name that the lesson spells out, or else of a new one."""
    said = set(_words(" ".join([lesson.advice, lesson.pattern, lesson.area, *lesson.tags])))
    matching = [path for path in _existing(root, folders) if set(_words(_name(path)) or [""]) <= said]
    if matching:
        return max(matching, key=lambda path: len(_name(path)))
    words = _words(lesson.pattern.rpartition(":")[2]) or _words(lesson.correct or lesson.summary)
    name = document.name_from(words[:4]) or f"procedure-{rule_line.short(lesson.uid)}"
    return os.path.join(root, *folders[0].split("/"), name, FILE)


def heading(path: str, lesson: Lesson) -> bytes:
    return document.front_matter(_name(path), rule_line.inert(lesson.advice[:500]), _source(lesson)).encode()


def is_only_heading(data: bytes, lesson: Lesson) -> bool:
    """Whether a file holds nothing but the front matter that was written for this lesson."""
    lines = Document(data).text.rstrip().splitlines()
    return len(lines) == 6 and lines[3:] == document.front_matter("", "", _source(lesson)).splitlines()[3:]


def _source(lesson: Lesson) -> dict[str, str]:
    return {"source": f"lessonbook/{rule_line.short(lesson.uid)}"}


def _existing(root: str, folders: list[str]) -> list[str]:
    tops = (os.path.join(root, *folder.split("/")) for folder in folders)
    skills = (
        os.path.join(top, name) for top in tops if os.path.isdir(top) for name in sorted(os.listdir(top))
    )
    # Lessonbook's own skill is replaced at each upgrade, and a rule there would go with it.
    paths = (
        os.path.join(at, FILE)
        for at in skills
        if not os.path.isdir(os.path.join(at, "scripts", "lessonbook"))
    )
    return [path for path in paths if os.path.isfile(path) and inside(path, root)]


def _name(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[a-z][a-z0-9]*", text.lower()) if word not in _FILLERS]
