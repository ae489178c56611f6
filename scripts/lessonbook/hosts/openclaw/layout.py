"""Where OpenClaw keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import json
import os

from lessonbook import __version__
from lessonbook.hosts.installing import ABOUT, GENERATED, NAME, listed, setting, shim
from lessonbook.hosts.json_settings import JSON5, Notes, Tree
from lessonbook.hosts.layout import Cap, Layout, Obstacle, Place, Project, home
from lessonbook.hosts.skills import (
    AGENT,
    BUNDLED,
    EXTERNAL,
    HUB,
    LOCAL,
    PLUGIN,
    UNKNOWN,
    Record,
    Shelf,
    program_folder,
    section,
    subfolders,
)

_NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")
# The newest release seen to load these two. 2026.9.6 does not, and its `doctor --fix` removes them.
_RETIRED = ("TOOLS.md", "HEARTBEAT.md")
_LAST_WITH_RETIRED = (2026, 5)
_FILE_CHARACTERS, _USER_CHARACTERS, _TOTAL_CHARACTERS = 20_000, 4_000, 60_000

_DEPTH = 6
_HUB_FOLDERS = (".clawhub", ".clawdhub")

_ENTRY = ("plugins", "entries", NAME)
_SWITCHES = ((*_ENTRY, "enabled"), (*_ENTRY, "hooks", "allowConversationAccess"))
_ALLOW = ("plugins", "allow")


class OpenClawLayout(Layout):
    default_file = "AGENTS.md"
    project_skills = ("skills", ".agents/skills")
    traces = (".openclaw", "SOUL.md", "IDENTITY.md", "BOOTSTRAP.md", "HEARTBEAT.md", "USER.md")
    afterwards = "If a gateway is running, run `openclaw gateway restart`"
    if_silent = "See `openclaw plugins inspect lessonbook --runtime`, and restart the gateway"

    def folder(self) -> str:
        return folder()

    def files(self, project: Project) -> list[str]:
        return project.existing(*_NAMES, *(_RETIRED if _is_old_release(project) else ()))

    def cap(self, project: Project, path: str) -> Cap:
        each = project.number(config_file(), "bootstrapMaxChars", _FILE_CHARACTERS)
        total = project.number(config_file(), "bootstrapTotalMaxChars", _TOTAL_CHARACTERS)
        left = total - sum(
            min(len(project.text(other)), each) for other in self.files(project) if other != path
        )
        if path in project.existing("USER.md"):
            each = min(each, _USER_CHARACTERS)
        head, tail = (0.45, 0.15) if path in project.existing("AGENTS.md") else (0.75, 0.25)
        return Cap(max(min(each, left), 0), head, tail)

    def memory_files(self, place: Place) -> list[str]:
        return [] if place.user else Project(place.root).existing("MEMORY.md")

    def shelves(self, root: str) -> list[Shelf]:
        own = [os.path.join(root, *name.split("/")) for name in self.project_skills]
        own += [os.path.expanduser("~/.agents/skills"), os.path.join(folder(), "skills")]
        agents = subfolders(os.path.join(folder(), "agents"))
        package = program_folder("openclaw")
        bundled = os.environ.get("OPENCLAW_BUNDLED_SKILLS_DIR") or (
            package and os.path.join(package, "skills")
        )
        extra = Project(root).strings(config_file(), "extraDirs")
        sources = (
            (LOCAL, own),
            (AGENT, [os.path.join(agent, "agent", "workshop-skills") for agent in agents]),
            (BUNDLED, [bundled] if bundled else []),
            (EXTERNAL, [os.path.abspath(os.path.expanduser(path)) for path in extra if "\0" not in path]),
            (PLUGIN, [os.path.join(folder(), "plugin-skills")]),
        )
        return [Shelf(path, source, _DEPTH) for source, paths in sources for path in paths]

    def record(self, shelf: Shelf, name: str, folder: str) -> Record:
        markers = [(hub, "origin.json") for hub in _HUB_FOLDERS] + [(".openclaw", "source-origin.json")]
        installed = any(os.path.lexists(os.path.join(folder, *marker)) for marker in markers)
        pinned = False
        for hub in _HUB_FOLDERS:
            lock = os.path.join(os.path.dirname(shelf.path), hub, "lock.json")
            for key, entry in section(shelf.load(lock).get("skills"), lock).items():
                if key.rpartition("/")[2] in (name, os.path.basename(folder)):
                    installed, pinned = True, pinned or bool(section(entry, lock).get("pinned"))
        return Record(HUB if installed else UNKNOWN, pinned)

    def skill_folders(self, place: Place) -> list[str]:
        own = [] if place.user else [os.path.join(place.root, name) for name in reversed(self.project_skills)]
        return [*own, os.path.join(folder(), "skills"), os.path.expanduser("~/.agents/skills")]

    def settings_file(self, place: Place) -> str:
        return os.path.expanduser(config_file())

    def register(self, text: str, notes: Notes) -> str:
        tree = Tree(text, JSON5, notes)
        for path in _SWITCHES:
            if tree.get(*path) is not True:
                tree.put(path, True)
        # An empty list allows every plugin, and adding a name to it would shut the others out.
        allowed = listed(tree.get(*_ALLOW))
        if allowed and NAME not in allowed:
            tree.append(_ALLOW, NAME)
        return tree.text

    def unregister(self, text: str, notes: Notes) -> str:
        tree = Tree(text, JSON5, notes)
        allowed = listed(tree.get(*_ALLOW))
        if NAME in allowed and len(allowed) > 1:  # without its last name, the list would allow every plugin
            tree.take([*_ALLOW, allowed.index(NAME)])
        for path in reversed(_SWITCHES):
            tree.take(path)
        return tree.text

    def plugin(self, launcher: str) -> dict[str, bytes]:
        package = {"name": NAME, "version": __version__, "type": "module", "private": True}
        manifest = {
            "id": NAME,
            "description": ABOUT,
            "activation": {"onStartup": True},
            "configSchema": {"type": "object"},
            "contracts": {"agentToolResultMiddleware": ["openclaw"]},
        }
        texts = {
            "package.json": json.dumps({**package, "openclaw": {"extensions": ["./index.js"]}}, indent=2)
            + "\n",
            "openclaw.plugin.json": json.dumps(manifest, indent=2) + "\n",
            "index.js": _WRAPPER.format(generated=GENERATED, name=NAME, argv=json.dumps(self.argv(launcher))),
        }
        files = {
            **{name: text.encode() for name, text in texts.items()},
            "shim.js": shim("openclaw", "shim.js"),
        }
        return {os.path.join(folder(), "extensions", NAME, name): data for name, data in files.items()}

    def argv(self, launcher: str) -> list[str]:
        return ["/bin/sh", launcher, "openclaw"]

    def obstacles(self, place: Place) -> list[Obstacle]:
        path, found = self.settings_file(place), []
        if setting(path, "plugins", "enabled") is False:
            fix = "Run `openclaw config set plugins.enabled true`"
            found.append(Obstacle(f"{path} switches all plugins off", fix))
        if NAME in listed(setting(path, "plugins", "deny")):
            found.append(Obstacle(f"{path} denies the plugin", f"Remove {NAME} from plugins.deny"))
        folders = _workspaces(path)
        if place.root not in folders:
            fix = f'Run `learnings setup --host openclaw --root "{folders[0]}"`'
            found.append(
                Obstacle(f"OpenClaw's agent works in {folders[0]}, so it sees no lesson from here", fix)
            )
        return found


def folder() -> str:
    return home("OPENCLAW_STATE_DIR", ".openclaw")


def _is_old_release(project: Project) -> bool:
    """An unknown release counts as new, because AGENTS.md reaches the model in every release."""
    version = "".join(project.strings(config_file(), "lastTouchedVersion")).split(".")[:2]
    return all(part.isdecimal() for part in version) and tuple(map(int, version)) <= _LAST_WITH_RETIRED


def config_file() -> str:
    return os.environ.get("OPENCLAW_CONFIG_PATH") or os.path.join(folder(), "openclaw.json")


_WRAPPER = """// {generated}
import {{ register }} from "./shim.js";

export default {{ id: "{name}", register: (api) => register(api, {argv}) }};
"""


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
