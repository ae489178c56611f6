"""Where Claude Code keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.hosts import installing
from lessonbook.hosts.installing import Obstacle, Place, setting
from lessonbook.hosts.instructions import Project, home
from lessonbook.hosts.json_settings import Notes
from lessonbook.hosts.skills import PLUGIN, UNKNOWN, Record, Shelf, mapping, section

TITLE = "Claude Code"
DEFAULT = "CLAUDE.md"
SKILLS = (".claude/skills",)
TRACES = (".claude", "CLAUDE.md", "CLAUDE.local.md")
_IMPORT_HOPS = 4

PROGRAM = "claude"
AFTERWARDS = "Start a new session"
IF_SILENT = "Trust the folder when Claude Code asks, and start it without --bare"
_COMMAND = installing.hook_command("claude-code")


def folder() -> str:
    return home("CLAUDE_CONFIG_DIR", ".claude")


def files(project: Project) -> list[str]:
    own = project.existing("CLAUDE.md", os.path.join(".claude", "CLAUDE.md"), "CLAUDE.local.md")
    found = own or project.existing("AGENTS.md")  # any file of its own, even an empty one, hides AGENTS.md
    rules = project.under(os.path.join(".claude", "rules"), ".md")
    found += [path for path in rules if not _for_some_paths(project.text(path))]
    for parent in project.folders_upwards()[1:]:
        found += project.existing("CLAUDE.md", folder=parent)
    found += project.existing("CLAUDE.md", folder=folder())
    return project.with_imports(found, _IMPORT_HOPS)


def _for_some_paths(text: str) -> bool:
    """A rules file with `paths:` in its front matter loads only when a matching file is read."""
    return text.startswith("---") and "\npaths:" in text[3:].partition("\n---")[0]


def shelves(root: str) -> list[Shelf]:
    own = [os.path.join(folder(), "skills"), *(os.path.join(root, *name.split("/")) for name in SKILLS)]
    return [*map(Shelf, own), *_plugins()]


def record(shelf: Shelf, name: str, folder: str) -> Record:
    return Record(PLUGIN if os.path.lexists(os.path.join(folder, ".claude-plugin")) else UNKNOWN)


def _plugins() -> list[Shelf]:
    """The installed version of each plugin. The cache beside it also holds versions that are not loaded."""
    path = os.path.join(folder(), "plugins", "installed_plugins.json")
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


def settings_file(place: Place) -> str:
    # The project's shared settings.json is not read when a session starts in a subfolder. This one is.
    local = os.path.join(place.root, ".claude", "settings.local.json")
    return os.path.join(folder(), "settings.json") if place.user else local


def register(text: str, notes: Notes) -> str:
    return installing.register_hooks(text, notes, "claude-code", _COMMAND)


def unregister(text: str, notes: Notes) -> str:
    return installing.unregister_hooks(text, notes)


def skill_folders(place: Place) -> list[str]:
    own = [] if place.user else [os.path.join(place.root, name) for name in SKILLS]
    return [*own, os.path.join(folder(), "skills")]


def plugin(launcher: str) -> dict[str, bytes]:
    return {}


def argv(launcher: str) -> list[str]:
    return ["sh", "-c", _COMMAND]


def obstacles(place: Place) -> list[Obstacle]:
    found = installing.unless_plain_json(settings_file(place), TITLE, byte_order_mark=True)
    shared = os.path.join(place.root, ".claude", "settings.json")
    for path in (settings_file(Place(place.root, False)), shared, settings_file(Place(place.root, True))):
        if (off := setting(path, "disableAllHooks")) is not None:
            if off is True:
                found.append(Obstacle(f"{path} switches all hooks off", 'Remove "disableAllHooks" there'))
            break
    return found
