"""The skills of Gemini CLI. Only the folder that a skill lies in tells where it came from."""

from __future__ import annotations

import os

from lessonbook.hosts.gemini_cli.instructions import SKILLS
from lessonbook.hosts.gemini_cli.instructions import folder as home
from lessonbook.hosts.skills import BUNDLED, PLUGIN, UNKNOWN, Record, Shelf, program_folder, subfolders


def shelves(root: str) -> list[Shelf]:
    bases = (root, os.path.dirname(home()))
    found = [Shelf(os.path.join(base, *name.split("/"))) for base in bases for name in SKILLS]
    extensions = subfolders(os.path.join(home(), "extensions"))
    found += [Shelf(os.path.join(extension, "skills"), PLUGIN) for extension in extensions]
    if bundle := program_folder("gemini"):
        found.append(Shelf(os.path.join(bundle, "builtin"), BUNDLED))
    return found


def record(shelf: Shelf, name: str, folder: str) -> Record:
    extension = os.path.join(os.path.dirname(shelf.path), "gemini-extension.json")
    return Record(PLUGIN if os.path.lexists(extension) else UNKNOWN)
