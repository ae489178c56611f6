"""Installing into Claude Code."""

from __future__ import annotations

import os

from lessonbook.hosts import command_hooks
from lessonbook.hosts.claude_code.instructions import SKILLS, TITLE, folder
from lessonbook.hosts.command_hooks import unregister as unregister
from lessonbook.hosts.installing import Obstacle, Place, setting
from lessonbook.hosts.settings.tree import Notes

PROGRAM = "claude"
AFTERWARDS = "Start a new session"
IF_SILENT = "Trust the folder when Claude Code asks, and start it without --bare"
_COMMAND = command_hooks.command("claude-code")


def settings_file(place: Place) -> str:
    # The project's shared settings.json is not read when a session starts in a subfolder. This one is.
    local = os.path.join(place.root, ".claude", "settings.local.json")
    return os.path.join(folder(), "settings.json") if place.user else local


def register(text: str, notes: Notes) -> str:
    return command_hooks.register(text, notes, "claude-code", _COMMAND)


def skill_folders(place: Place) -> list[str]:
    own = [] if place.user else [os.path.join(place.root, name) for name in SKILLS]
    return [*own, os.path.join(folder(), "skills")]


def plugin(launcher: str) -> dict[str, bytes]:
    return {}


def argv(launcher: str) -> list[str]:
    return ["sh", "-c", _COMMAND]


def obstacles(place: Place) -> list[Obstacle]:
    found = command_hooks.unless_plain_json(settings_file(place), TITLE, byte_order_mark=True)
    shared = os.path.join(place.root, ".claude", "settings.json")
    for path in (settings_file(Place(place.root, False)), shared, settings_file(Place(place.root, True))):
        if (off := setting(path, "disableAllHooks")) is not None:
            if off is True:
                found.append(Obstacle(f"{path} switches all hooks off", 'Remove "disableAllHooks" there'))
            break
    return found
