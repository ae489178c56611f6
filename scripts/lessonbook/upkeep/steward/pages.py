"""The files that the steward reads, and what it has to say about one of their lines."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from lessonbook.errors import LessonbookError
from lessonbook.files.change import display, inside, read
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.project import Project
from lessonbook.promotion.routing import PERSONA
from lessonbook.text import prose
from lessonbook.text.decode import decode
from lessonbook.upkeep.digest import notes
from lessonbook.workspace import Workspace

ROOT_FILES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md", "TOOLS.md", "HEARTBEAT.md")
# Instructions are loaded in every session, and a skill on demand. A record only tells what once was.
INSTRUCTIONS, SKILL, RECORD = "instructions", "skill", "record"

_NEVER_ENTERED = ("node_modules", "__pycache__", "venv", "memory_tree", "backups", "pipeline")
_OUR_VIEWS = ("index.md", "dashboard.md", "memory-export.md", "heartbeat-state.md")
_OWN_SKILL = "lessonbook"


@dataclass
class Finding:
    """`line` is 0 for a whole file. `edit` maps line numbers to their new text, or to None to drop them."""

    kind: str
    file: str
    line: int
    message: str
    edit: dict[int, str | None] | None = None
    queued: str = ""

    def as_dict(self) -> dict[str, object]:
        place = {"kind": self.kind, "file": self.file, "line": self.line}
        return {**place, "message": self.message, "queued": self.queued or None}


@dataclass
class Page:
    """`path` is the real one, and `name` the one in the workspace."""

    path: str
    name: str
    role: str
    data: bytes

    @cached_property
    def text(self) -> str:
        return decode(self.data)[0]

    @cached_property
    def items(self) -> list[prose.Item]:
        return prose.items(self.text)

    @property
    def is_persona(self) -> bool:
        return os.path.basename(self.name).lower() in PERSONA


def gather(workspace: Workspace) -> tuple[list[Page], list[str]]:
    """The pages, each real file once, and why any could not be read."""
    root, pages, problems = workspace.root, {}, []
    for path, role in _places(workspace):
        real = os.path.realpath(path)
        owners = (root, workspace.learning, notes.folder(workspace))
        # A link may lead to any file of the user's, which is not ours to read out.
        if real in pages or not any(inside(real, os.path.abspath(owner)) for owner in owners):
            continue
        try:
            if (data := read(real)) is not None:
                name = display(path if os.path.basename(path).lower() in PERSONA else real, root)
                pages[real] = Page(real, name, role, data)
        except LessonbookError as error:
            problems.append(str(error))
    return list(pages.values()), problems


def _places(workspace: Workspace) -> Iterator[tuple[str, str]]:
    root = workspace.root
    # Persona comes first, so that it is known as such even if another name links to it.
    for name in sorted(ROOT_FILES, key=lambda name: name.lower() not in PERSONA):
        yield os.path.join(root, name), INSTRUCTIONS
    for host in registry.NAMES:
        yield from ((path, INSTRUCTIONS) for path in instructions.loaded(host, Project(root)))
        yield os.path.join(root, instructions.default_file(host)), INSTRUCTIONS
    for name in sorted({name for host in registry.NAMES for name in instructions.skill_folders(host)}):
        yield from ((path, SKILL) for path in _markdown(os.path.join(root, name), (_OWN_SKILL,)))
    yield from ((path, RECORD) for path in _markdown(notes.folder(workspace), ()))
    yield from ((path, RECORD) for path in _markdown(workspace.learning, _OUR_VIEWS))


def _markdown(top: str, left_out: tuple[str, ...]) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        unwanted = (*_NEVER_ENTERED, *(left_out if folder == top else ()))
        folders[:] = sorted(name for name in folders if name not in unwanted and not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(".md") and name not in unwanted:
                yield os.path.join(folder, name)
