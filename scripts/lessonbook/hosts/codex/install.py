"""Installing into Codex, which runs a hook only once the user has approved it."""

from __future__ import annotations

import hashlib
import json
import os
import re

from lessonbook.hosts import command_hooks
from lessonbook.hosts.codex.instructions import SKILLS, TITLE, folder
from lessonbook.hosts.command_hooks import unregister as unregister
from lessonbook.hosts.installing import Obstacle, Place, setting, text_of
from lessonbook.hosts.settings.tree import Notes

PROGRAM = "codex"
AFTERWARDS = "Start a new session"
IF_SILENT = "Start `codex` and review the hooks again; any change to one withdraws its approval"
READS_MAIN_WORKTREE = True
# Codex hands the line to the user's own shell, which may be fish or zsh.
_COMMAND = f"sh -c '{command_hooks.command('codex')}'"


def settings_file(place: Place) -> str:
    return os.path.join(folder() if place.user else os.path.join(place.root, ".codex"), "hooks.json")


def register(text: str, notes: Notes) -> str:
    return command_hooks.register(text, notes, "codex", _COMMAND)


def skill_folders(place: Place) -> list[str]:
    own = [] if place.user else [os.path.join(place.root, name) for name in SKILLS]
    return [*own, os.path.expanduser("~/.agents/skills"), os.path.join(folder(), "skills")]


def plugin(launcher: str) -> dict[str, bytes]:
    return {}


def argv(launcher: str) -> list[str]:
    return ["sh", "-c", _COMMAND]


def obstacles(place: Place) -> list[Obstacle]:
    root = place.main or place.root
    path, config = settings_file(Place(root, place.user)), os.path.join(folder(), "config.toml")
    text = text_of(config)
    found = command_hooks.unless_in_worktree(place, settings_file(place), TITLE)
    found += command_hooks.unless_plain_json(path, TITLE, byte_order_mark=False)
    for key in sorted(set(setting(path) or ()) - {"hooks", "description"}):
        found.append(Obstacle(f"{TITLE} ignores {path}, because of its key {key!r}", "Remove that key"))
    if re.search(r"(?m)^\s*(?:codex_)?hooks\s*=\s*false", _table(text, "features")):
        found.append(Obstacle(f"{config} switches hooks off", "Remove `hooks = false` from [features]"))
    if not place.user and not re.search(r"""["']trusted""", _table(text, f"projects.{root}")):
        fix = f"Start `codex` in {root} and say that you trust the folder"
        found.append(Obstacle(f"{TITLE} runs no hooks in a project that you have not trusted", fix))
    if waiting := _unapproved(text, path):
        problem = f"{waiting} of the hooks are not approved, and {TITLE} skips those without a warning"
        found.append(Obstacle(problem, "Start `codex` and trust Lessonbook's hooks in the review it offers"))
    return found


def _unapproved(config: str, path: str) -> int:
    """Approval is kept under a hook's position, with a hash of its definition."""
    states = []
    for event, group, place in command_hooks.registered(path):
        name = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
        headers = {f"hooks.state.{each}:{name}:{group}:{place}" for each in (path, os.path.realpath(path))}
        state = "".join(_table(config, header) for header in headers)
        handler = {"async": False, **setting(path, "hooks", event, group, "hooks", place)}
        states.append((state, _hash(name, handler) in state))
    # If no hash fits, this release may make them another way, and then any approval has to count.
    exact = any(fits for _, fits in states)
    return sum(
        not (fits if exact else "trusted_hash" in state) or bool(re.search(r"enabled\s*=\s*false", state))
        for state, fits in states
    )


def _hash(event: str, handler: dict[str, object]) -> str:
    """As Codex makes it. `setting` gives numbers as they were written."""
    timeout = str(handler.get("timeout"))
    definition = {
        "event_name": event,
        "hooks": [{**handler, "timeout": int(timeout) if timeout.isdecimal() else 0}],
    }
    return hashlib.sha256(json.dumps(definition, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _table(config: str, name: str) -> str:
    """Return the lines of a TOML table. `name` is its header without the quotes."""
    pieces = re.split(r"(?m)^[ \t]*\[(.*)\][ \t]*(?:#.*)?\r?$", config)
    headers = (re.sub("[\"']", "", header).strip() for header in pieces[1::2])
    return "".join(body for header, body in zip(headers, pieces[2::2]) if header == re.sub("[\"']", "", name))
