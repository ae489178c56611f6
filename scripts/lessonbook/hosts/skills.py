"""Where hosts keep skills, and what they record about each one."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode

UNREADABLE = "provenance-unreadable"
EXTERNAL = "external-dir"
BUNDLED = "bundled"
HUB = "hub-installed"
PLUGIN = "plugin"
AGENT = "local-agent-created"
LOCAL = "local"
UNKNOWN = "unknown"
# Where records disagree, the earlier one holds.
SOURCES = (UNREADABLE, PLUGIN, EXTERNAL, BUNDLED, HUB, AGENT, LOCAL, UNKNOWN)


class Provenance(NamedTuple):
    source: str = UNKNOWN
    pinned: bool = False


class SkillRoot:
    """A folder of skills.

    source   Where its skills come from, unless a record says more.
    depth    How many folders down a skill may lie.
    nested   Whether a skill's own subfolders are searched too.
    prefix   What the host puts before each name, such as `plugin:`.
    """

    def __init__(
        self, path: str, source: str = LOCAL, depth: int = 1, nested: bool = False, prefix: str = ""
    ) -> None:
        self.path, self.source, self.depth, self.nested, self.prefix = path, source, depth, nested, prefix
        self._read: dict[str, Any] = {}

    def load(self, path: str, parse: Callable[[str], Any] = json.loads) -> dict[str, Any]:
        """A record file as `mapping` gives it, read once for all the skills in the folder."""
        if path not in self._read:
            self._read[path] = mapping(path, parse)
        return dict(self._read[path])


def mapping(path: str, parse: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    """The keys and values in a host's file; none if it is absent."""
    if not os.path.lexists(path):
        return {}
    try:
        if not os.path.isfile(path):
            raise ValueError("it is not a file")
        with open(path, "rb") as file:
            return section(parse(decode(file.read())), path)
    except OSError as error:
        raise LessonbookError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"{path} cannot be read: {error}") from None


def section(value: object, path: str) -> dict[str, Any]:
    """A part of the file at `path` that must be a mapping, if it is there."""
    if value is not None and not isinstance(value, dict):
        raise LessonbookError(f"{path} cannot be read: a {type(value).__name__} stands where keys belong")
    return value or {}


def installer_record(skill_root: SkillRoot, name: str, folder: str) -> Provenance:
    """What the `skills` installer, which serves every host, notes in a project or for the user."""
    above = os.path.dirname(skill_root.path)
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    locks = [os.path.join(os.path.dirname(above), "skills-lock.json")]
    locks += [os.path.join(above, lock) for lock in (".skill-lock.json", "skills-lock.json")]
    if os.path.dirname(above) == os.path.expanduser("~"):
        locks += [os.path.expanduser("~/.agents/.skill-lock.json")]
        locks += [os.path.join(state, "skills", ".skill-lock.json")]
    listed = {key for lock in locks for key in section(skill_root.load(lock).get("skills"), lock)}
    return Provenance(HUB if listed & {name, os.path.basename(folder)} else UNKNOWN)


def subfolders(folder: str) -> list[str]:
    """The folders in a folder, in order; none if it cannot be listed."""
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []
    return [path for path in paths if os.path.isdir(path)]


def program_folder(program: str) -> str:
    """The folder that holds the real file behind a command on PATH, or ""."""
    import shutil  # not on a hook's path

    found = shutil.which(program)
    return os.path.dirname(os.path.realpath(found)) if found else ""
