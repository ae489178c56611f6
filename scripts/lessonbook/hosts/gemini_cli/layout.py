"""Where Gemini CLI keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import os

from lessonbook.hosts import installing
from lessonbook.hosts.installing import NAME, Obstacle, Place, listed, setting
from lessonbook.hosts.instructions import Project, home
from lessonbook.hosts.json_settings import Notes
from lessonbook.hosts.skills import BUNDLED, PLUGIN, UNKNOWN, Record, Shelf, program_folder, subfolders

TITLE = "Gemini CLI"
DEFAULT = "GEMINI.md"
SKILLS = (".agents/skills", ".gemini/skills")
TRACES = (".gemini", "GEMINI.md")
_IMPORT_HOPS = 5

PROGRAM = "gemini"
AFTERWARDS = "Start a new session"
IF_SILENT = "Gemini CLI reads a project's hooks only in its top folder: start it there, or set up with --user"
_COMMAND = installing.hook_command("gemini-cli")


def folder() -> str:
    return os.path.join(home("GEMINI_CLI_HOME", ""), ".gemini")


def files(project: Project) -> list[str]:
    names = (
        project.strings(os.path.join(project.root, ".gemini", "settings.json"), "fileName")
        or project.strings(os.path.join(folder(), "settings.json"), "fileName")
        or [DEFAULT]
    )
    found = project.existing(*names) + project.existing(*names, folder=folder())
    return project.with_imports(found, _IMPORT_HOPS)


def shelves(root: str) -> list[Shelf]:
    bases = (root, os.path.dirname(folder()))
    found = [Shelf(os.path.join(base, *name.split("/"))) for base in bases for name in SKILLS]
    extensions = subfolders(os.path.join(folder(), "extensions"))
    found += [Shelf(os.path.join(extension, "skills"), PLUGIN) for extension in extensions]
    if bundle := program_folder("gemini"):
        found.append(Shelf(os.path.join(bundle, "builtin"), BUNDLED))
    return found


def record(shelf: Shelf, name: str, folder: str) -> Record:
    extension = os.path.join(os.path.dirname(shelf.path), "gemini-extension.json")
    return Record(PLUGIN if os.path.lexists(extension) else UNKNOWN)


def settings_file(place: Place) -> str:
    return os.path.join(folder() if place.user else os.path.join(place.root, ".gemini"), "settings.json")


def register(text: str, notes: Notes) -> str:
    return installing.register_hooks(text, notes, "gemini-cli", _COMMAND, per_second=1000, name=NAME)


def unregister(text: str, notes: Notes) -> str:
    return installing.unregister_hooks(text, notes)


def skill_folders(place: Place) -> list[str]:
    bases = [*([] if place.user else [place.root]), os.path.dirname(folder())]
    return [os.path.join(base, name) for base in bases for name in SKILLS]


def plugin(launcher: str) -> dict[str, bytes]:
    return {}


def argv(launcher: str) -> list[str]:
    return ["bash", "-c", _COMMAND]


def obstacles(place: Place) -> list[Obstacle]:
    found = installing.unless_in_worktree(place, settings_file(place), TITLE)
    for path in dict.fromkeys(settings_file(Place(place.root, user)) for user in (False, True)):
        if setting(path, "hooksConfig", "enabled") is False:
            found.append(Obstacle(f"{path} switches all hooks off", "Set hooksConfig.enabled to true there"))
        if NAME in listed(setting(path, "hooksConfig", "disabled")):
            found.append(Obstacle(f"{path} disables our hooks", f"In {TITLE}, run /hooks enable {NAME}"))
    if not _is_trusted(place.root):
        fix = f"Start `gemini` in {place.root} and say that you trust the folder"
        found.append(Obstacle(f"{TITLE} runs no hooks in a folder that you have not trusted", fix))
    return found


def _is_trusted(root: str) -> bool:
    """The rule for the longest path that holds the workspace decides."""
    if setting(settings_file(Place(root, True)), "security", "folderTrust", "enabled") is False:
        return True
    rules = setting(os.path.join(folder(), "trustedFolders.json")) or {}
    for path in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if os.path.join(root, "").startswith(os.path.join(os.path.realpath(covered), "")):
            return bool(rules[path] != "DO_NOT_TRUST")
    return False
