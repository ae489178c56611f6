"""Installing into Gemini CLI."""

from __future__ import annotations

import os

from lessonbook.hosts import command_hooks
from lessonbook.hosts.command_hooks import unregister as unregister
from lessonbook.hosts.gemini_cli.instructions import SKILLS, TITLE, folder
from lessonbook.hosts.installing import NAME, Obstacle, Place, listed, setting
from lessonbook.hosts.settings.tree import Notes

PROGRAM = "gemini"
AFTERWARDS = "Start a new session"
IF_SILENT = "Gemini CLI reads a project's hooks only in its top folder: start it there, or set up with --user"
_COMMAND = command_hooks.command("gemini-cli")


def settings_file(place: Place) -> str:
    return os.path.join(folder() if place.user else os.path.join(place.root, ".gemini"), "settings.json")


def register(text: str, notes: Notes) -> str:
    return command_hooks.register(text, notes, "gemini-cli", _COMMAND, per_second=1000, name=NAME)


def skill_folders(place: Place) -> list[str]:
    bases = [*([] if place.user else [place.root]), os.path.dirname(folder())]
    return [os.path.join(base, name) for base in bases for name in SKILLS]


def plugin(launcher: str) -> dict[str, bytes]:
    return {}


def argv(launcher: str) -> list[str]:
    return ["bash", "-c", _COMMAND]


def obstacles(place: Place) -> list[Obstacle]:
    found = command_hooks.unless_in_worktree(place, settings_file(place), TITLE)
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
