"""The skills of OpenClaw. Its Skill Workshop has a folder of its own, and an install leaves a marker."""

from __future__ import annotations

import os

from lessonbook.hosts.openclaw.instructions import SKILLS, config_file
from lessonbook.hosts.openclaw.instructions import folder as home
from lessonbook.hosts.project import Project
from lessonbook.hosts.skills import (
    AGENT,
    BUNDLED,
    EXTERNAL,
    HUB,
    LOCAL,
    PLUGIN,
    UNKNOWN,
    Record,
    Shelf,
    program_folder,
    section,
    subfolders,
)

_DEPTH = 6
_HUB_FOLDERS = (".clawhub", ".clawdhub")


def shelves(root: str) -> list[Shelf]:
    own = [os.path.join(root, *name.split("/")) for name in SKILLS]
    own += [os.path.expanduser("~/.agents/skills"), os.path.join(home(), "skills")]
    agents = subfolders(os.path.join(home(), "agents"))
    package = program_folder("openclaw")
    bundled = os.environ.get("OPENCLAW_BUNDLED_SKILLS_DIR") or (package and os.path.join(package, "skills"))
    extra = Project(root).strings(config_file(), "extraDirs")
    sources = (
        (LOCAL, own),
        (AGENT, [os.path.join(agent, "agent", "workshop-skills") for agent in agents]),
        (BUNDLED, [bundled] if bundled else []),
        (EXTERNAL, [os.path.abspath(os.path.expanduser(path)) for path in extra if "\0" not in path]),
        (PLUGIN, [os.path.join(home(), "plugin-skills")]),
    )
    return [Shelf(path, source, _DEPTH) for source, paths in sources for path in paths]


def record(shelf: Shelf, name: str, folder: str) -> Record:
    markers = [(hub, "origin.json") for hub in _HUB_FOLDERS] + [(".openclaw", "source-origin.json")]
    installed = any(os.path.lexists(os.path.join(folder, *marker)) for marker in markers)
    pinned = False
    for hub in _HUB_FOLDERS:
        lock = os.path.join(os.path.dirname(shelf.path), hub, "lock.json")
        for key, entry in section(shelf.load(lock).get("skills"), lock).items():
            if key.rpartition("/")[2] in (name, os.path.basename(folder)):
                installed, pinned = True, pinned or bool(section(entry, lock).get("pinned"))
    return Record(HUB if installed else UNKNOWN, pinned)
