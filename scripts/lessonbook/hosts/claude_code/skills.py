"""The skills of Claude Code: one folder deep, the user's before the project's. It records no pins."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.hosts.claude_code.instructions import SKILLS
from lessonbook.hosts.claude_code.instructions import folder as home
from lessonbook.hosts.skills import PLUGIN, UNKNOWN, Record, Shelf, mapping, section


def shelves(root: str) -> list[Shelf]:
    own = [os.path.join(home(), "skills"), *(os.path.join(root, *name.split("/")) for name in SKILLS)]
    return [*map(Shelf, own), *_plugins()]


def record(shelf: Shelf, name: str, folder: str) -> Record:
    return Record(PLUGIN if os.path.lexists(os.path.join(folder, ".claude-plugin")) else UNKNOWN)


def _plugins() -> list[Shelf]:
    """The installed version of each plugin. The cache beside it also holds versions that are not loaded."""
    path = os.path.join(home(), "plugins", "installed_plugins.json")
    try:
        plugins = section(mapping(path).get("plugins"), path)
    except LessonbookError:
        return []
    return [
        Shelf(install["installPath"], PLUGIN, 2, prefix=f"{key.partition('@')[0]}:")
        for key, installs in plugins.items()
        for install in (installs if isinstance(installs, list) else [installs])
        if isinstance(install, dict) and isinstance(install.get("installPath"), str)
    ]
