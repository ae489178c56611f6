"""Where Codex keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import hashlib
import json
import os
import re

from lessonbook.hosts import installing
from lessonbook.hosts.installing import Obstacle, Place, setting, text_of
from lessonbook.hosts.instructions import Cap, Project, home
from lessonbook.hosts.json_settings import Notes
from lessonbook.hosts.skills import BUNDLED, PLUGIN, UNKNOWN, Record, Shelf, subfolders

TITLE = "Codex"
DEFAULT = "AGENTS.md"
SKILLS = (".agents/skills", ".codex/skills")
TRACES = (".codex", "AGENTS.override.md")
_NAMES = ("AGENTS.override.md", "AGENTS.md")
_SHARED_BYTES = 32_768

_DEPTH = 6

PROGRAM = "codex"
AFTERWARDS = "Start a new session"
IF_SILENT = "Start `codex` and review the hooks again; any change to one withdraws its approval"
READS_MAIN_WORKTREE = True
# Codex hands the line to the user's own shell, which may be fish or zsh.
_COMMAND = f"sh -c '{installing.hook_command('codex')}'"


def folder() -> str:
    return home("CODEX_HOME", ".codex")


def files(project: Project) -> list[str]:
    return _project_files(project) + project.first(*_NAMES, folder=folder())


def cap(project: Project, path: str) -> Cap | None:
    """The project's files share one allowance, spent from the top folder down. The end is cut."""
    chain = _project_files(project)
    if path not in chain:
        return None
    spent = sum(len(project.data(above)) for above in chain[chain.index(path) + 1 :])
    return Cap(project.number(_config(), "project_doc_max_bytes", _SHARED_BYTES) - spent, 1, 0, "bytes")


def _project_files(project: Project) -> list[str]:
    names = (*_NAMES, *project.strings(_config(), "project_doc_fallback_filenames"))
    return [path for at in project.folders_to_git_root() for path in project.existing(*names, folder=at)[:1]]


def _config() -> str:
    return os.path.join(folder(), "config.toml")


def shelves(root: str) -> list[Shelf]:
    own = [os.path.join(root, *name.split("/")) for name in SKILLS]
    own += [os.path.expanduser("~/.agents/skills"), os.path.join(folder(), "skills")]
    found = [Shelf(path, depth=_DEPTH, nested=True) for path in own]
    found.append(Shelf(os.path.join(folder(), "skills", ".system"), BUNDLED))
    for market in subfolders(os.path.join(folder(), "plugins", "cache")):
        for plugin in subfolders(market):
            if versions := subfolders(plugin):
                newest = os.path.join(max(versions, key=os.path.getmtime), "skills")
                found.append(Shelf(newest, PLUGIN, _DEPTH, prefix=f"{os.path.basename(plugin)}:"))
    return found


def record(shelf: Shelf, name: str, folder: str) -> Record:
    return Record(BUNDLED if os.path.basename(os.path.dirname(folder)) == ".system" else UNKNOWN)


def settings_file(place: Place) -> str:
    return os.path.join(folder() if place.user else os.path.join(place.root, ".codex"), "hooks.json")


def register(text: str, notes: Notes) -> str:
    return installing.register_hooks(text, notes, "codex", _COMMAND)


def unregister(text: str, notes: Notes) -> str:
    return installing.unregister_hooks(text, notes)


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
    found = installing.unless_in_worktree(place, settings_file(place), TITLE)
    found += installing.unless_plain_json(path, TITLE, byte_order_mark=False)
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
    for event, group, place in installing.registered_hooks(path):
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
