"""The skills of Codex, which searches inside skills too and unpacks its own into `.system`."""

from __future__ import annotations

import os

from lessonbook.hosts.codex.instructions import SKILLS
from lessonbook.hosts.codex.instructions import folder as home
from lessonbook.hosts.skills import BUNDLED, PLUGIN, UNKNOWN, Record, Shelf, subfolders

_DEPTH = 6


def shelves(root: str) -> list[Shelf]:
    own = [os.path.join(root, *name.split("/")) for name in SKILLS]
    own += [os.path.expanduser("~/.agents/skills"), os.path.join(home(), "skills")]
    found = [Shelf(path, depth=_DEPTH, nested=True) for path in own]
    found.append(Shelf(os.path.join(home(), "skills", ".system"), BUNDLED))
    for market in subfolders(os.path.join(home(), "plugins", "cache")):
        for plugin in subfolders(market):
            if versions := subfolders(plugin):
                newest = os.path.join(max(versions, key=os.path.getmtime), "skills")
                found.append(Shelf(newest, PLUGIN, _DEPTH, prefix=f"{os.path.basename(plugin)}:"))
    return found


def record(shelf: Shelf, name: str, folder: str) -> Record:
    return Record(BUNDLED if os.path.basename(os.path.dirname(folder)) == ".system" else UNKNOWN)
