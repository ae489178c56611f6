"""Installing into OpenClaw. It finds the plugin in its extensions folder; the settings let it see prompts."""

from __future__ import annotations

import json
import os

from lessonbook import __version__
from lessonbook.hosts.installing import ABOUT, GENERATED, NAME, Obstacle, Place, listed, setting, shim
from lessonbook.hosts.openclaw.instructions import SKILLS, TITLE, config_file, folder
from lessonbook.hosts.settings.syntax import JSON5
from lessonbook.hosts.settings.tree import Notes, Tree

PROGRAM = "openclaw"
AFTERWARDS = "If a gateway is running, run `openclaw gateway restart`"
IF_SILENT = "See `openclaw plugins inspect lessonbook --runtime`, and restart the gateway"
_ENTRY = ("plugins", "entries", NAME)
_SWITCHES = ((*_ENTRY, "enabled"), (*_ENTRY, "hooks", "allowConversationAccess"))
_ALLOW = ("plugins", "allow")

_WRAPPER = """// {generated}
import {{ register }} from "./shim.js";

export default {{ id: "{name}", register: (api) => register(api, {argv}) }};
"""


def settings_file(place: Place) -> str:
    return os.path.expanduser(config_file())


def register(text: str, notes: Notes) -> str:
    tree = Tree(text, JSON5, notes)
    for path in _SWITCHES:
        if tree.get(*path) is not True:
            tree.put(path, True)
    # An empty list allows every plugin, and adding a name to it would shut the others out.
    allowed = listed(tree.get(*_ALLOW))
    if allowed and NAME not in allowed:
        tree.append(_ALLOW, NAME)
    return tree.text


def unregister(text: str, notes: Notes) -> str:
    tree = Tree(text, JSON5, notes)
    allowed = listed(tree.get(*_ALLOW))
    if NAME in allowed and len(allowed) > 1:  # without its last name, the list would allow every plugin
        tree.take([*_ALLOW, allowed.index(NAME)])
    for path in reversed(_SWITCHES):
        tree.take(path)
    return tree.text


def skill_folders(place: Place) -> list[str]:
    own = [] if place.user else [os.path.join(place.root, name) for name in reversed(SKILLS)]
    return [*own, os.path.join(folder(), "skills"), os.path.expanduser("~/.agents/skills")]


def plugin(launcher: str) -> dict[str, bytes]:
    package = {"name": NAME, "version": __version__, "type": "module", "private": True}
    manifest = {
        "id": NAME,
        "description": ABOUT,
        "activation": {"onStartup": True},
        "configSchema": {"type": "object"},
        "contracts": {"agentToolResultMiddleware": ["openclaw"]},
    }
    texts = {
        "package.json": json.dumps({**package, "openclaw": {"extensions": ["./index.js"]}}, indent=2) + "\n",
        "openclaw.plugin.json": json.dumps(manifest, indent=2) + "\n",
        "index.js": _WRAPPER.format(generated=GENERATED, name=NAME, argv=json.dumps(argv(launcher))),
    }
    files = {**{name: text.encode() for name, text in texts.items()}, "shim.js": shim("openclaw", "shim.js")}
    return {os.path.join(folder(), "extensions", NAME, name): data for name, data in files.items()}


def argv(launcher: str) -> list[str]:
    return ["/bin/sh", launcher, "openclaw"]


def obstacles(place: Place) -> list[Obstacle]:
    path, found = settings_file(place), []
    if setting(path, "plugins", "enabled") is False:
        fix = "Run `openclaw config set plugins.enabled true`"
        found.append(Obstacle(f"{path} switches all plugins off", fix))
    if NAME in listed(setting(path, "plugins", "deny")):
        found.append(Obstacle(f"{path} denies the plugin", f"Remove {NAME} from plugins.deny"))
    folders = _workspaces(path)
    if place.root not in folders:
        fix = f'Run `learnings setup --host openclaw --root "{folders[0]}"`'
        found.append(Obstacle(f"{TITLE}'s agent works in {folders[0]}, so it sees no lesson from here", fix))
    return found


def _workspaces(path: str) -> list[str]:
    """Return the folders in which agents work, the default one first."""
    usual = setting(path, "agents", "defaults", "workspace") or os.environ.get("OPENCLAW_WORKSPACE_DIR")
    entries = setting(path, "agents", "entries")
    agents = [
        *(entries.values() if isinstance(entries, dict) else ()),
        *listed(setting(path, "agents", "list")),
    ]
    named = [agent.get("workspace") for agent in agents if isinstance(agent, dict)]
    folders = [usual or os.path.join(folder(), "workspace"), *filter(None, named)]
    return [os.path.realpath(os.path.expanduser(str(each))) for each in folders]
