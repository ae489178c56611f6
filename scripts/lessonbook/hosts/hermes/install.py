"""Installing into Hermes. Its plugins and skills belong to the user, so every project shares them."""

from __future__ import annotations

import os

from lessonbook.hosts.hermes.instructions import TITLE, folder
from lessonbook.hosts.installing import ABOUT, GENERATED, NAME, Obstacle, Place, shim, text_of
from lessonbook.hosts.settings import yaml_list
from lessonbook.hosts.settings.syntax import BadSettings
from lessonbook.hosts.settings.tree import Notes

PROGRAM = "hermes"
AFTERWARDS = "Start a new session, and restart the gateway if one is running"
IF_SILENT = "See that `hermes plugins list` shows it enabled, and restart the gateway"
_ENABLED = ("plugins", "enabled")

_WRAPPER = '''"""{generated}"""

from . import shim


def register(ctx):
    shim.register(ctx, {argv})
    shim.offer(ctx, {argv}, {tool})
'''
_TOOL = {
    "name": "curator_evidence_report",
    "description": "Report how skills fared in this project: loads, error rates, the failures and corrections"
    " that followed, and unused or overlapping skills. Changes nothing.",
    "parameters": {
        "type": "object",
        "properties": {
            "days": {"type": "integer", "description": "How far back to look. The default is 7."},
            "skill": {"type": "string", "description": "Report on this skill alone."},
            "format": {"type": "string", "enum": ["markdown", "json"]},
        },
    },
}


def settings_file(place: Place) -> str:
    return os.path.join(folder(), "config.yaml")


def register(text: str, notes: Notes) -> str:
    return yaml_list.add(text, _ENABLED, NAME, notes)


def unregister(text: str, notes: Notes) -> str:
    return yaml_list.take(text, _ENABLED, NAME, notes)


def skill_folders(place: Place) -> list[str]:
    return [os.path.join(folder(), "skills")]


def plugin(launcher: str) -> dict[str, bytes]:
    files = {
        "plugin.yaml": f"name: {NAME}\ndescription: {ABOUT}\nkind: standalone\n".encode(),
        "__init__.py": _WRAPPER.format(generated=GENERATED, argv=ascii(argv(launcher)), tool=_TOOL).encode(),
        "shim.py": shim("hermes", "shim.py"),
    }
    return {os.path.join(folder(), "plugins", NAME, name): data for name, data in files.items()}


def argv(launcher: str) -> list[str]:
    return ["/bin/sh", launcher, "hermes"]


def obstacles(place: Place) -> list[Obstacle]:
    try:
        disabled = yaml_list.items(text_of(settings_file(place)), ("plugins", "disabled"))
    except BadSettings:
        return []
    if NAME in disabled:
        return [Obstacle(f"{TITLE} has the plugin disabled", f"Run `hermes plugins enable {NAME}`")]
    return []
