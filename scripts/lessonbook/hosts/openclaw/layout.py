"""Where OpenClaw keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import json
import os
from typing import Any

from lessonbook import __version__
from lessonbook.hosts.installing import ABOUT, GENERATED, NAME, plugin_argv, setting, shim
from lessonbook.hosts.json_settings import JSON5, BadSettings, Notes, Tree
from lessonbook.hosts.layout import Cap, Layout, Obstacle, Place, Project
from lessonbook.hosts.openclaw import HOST, state_folder
from lessonbook.hosts.rows import Row, listed, mapping, objects, string
from lessonbook.hosts.skills import (
    AGENT,
    BUNDLED,
    EXTERNAL,
    HUB,
    LOCAL,
    PLUGIN,
    UNKNOWN,
    Provenance,
    SkillRoot,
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

# Within the section `plugins`.
_SWITCHES = (("entries", NAME, "enabled"), ("entries", NAME, "hooks", "allowConversationAccess"))
_INCLUDE = "$include"
_INCLUDE_DEPTH = 10
_WRAPPER = """// {generated}
import {{ register }} from "./shim.js";

export default {{ id: "{name}", register: (api) => register(api, {argv}) }};
"""


class OpenClawLayout(Layout):
    default_file = "AGENTS.md"
    project_skills = ("skills", ".agents/skills")
    shared_skills = ("~/.agents/skills",)
    traces = (".openclaw", "SOUL.md", "IDENTITY.md", "BOOTSTRAP.md", "HEARTBEAT.md", "USER.md")
    afterwards = "If a gateway is running, run `openclaw gateway restart`"
    if_silent = "See `openclaw plugins inspect lessonbook --runtime`, and restart the gateway"

    def folder(self) -> str:
        return folder()

    def files(self, project: Project) -> list[str]:
        old = project.release(_config_file(), "lastTouchedVersion") <= _LAST_WITH_RETIRED
        return project.existing(*_NAMES, *(_RETIRED if old else ()))

    def cap(self, project: Project, path: str) -> Cap:
        defaults = mapping(_configured("agents", "defaults"))
        each = _number(defaults.get("bootstrapMaxChars"), _FILE_CHARACTERS)
        left = _number(defaults.get("bootstrapTotalMaxChars"), _TOTAL_CHARACTERS)
        left -= sum(min(len(project.text(other)), each) for other in self.files(project) if other != path)
        if path in project.existing("USER.md"):
            each = min(each, _USER_CHARACTERS)
        head, tail = (0.45, 0.15) if path in project.existing("AGENTS.md") else (0.75, 0.25)
        return Cap(max(min(each, left), 0), head, tail)

    def memory_files(self, place: Place) -> list[str]:
        return [] if place.user else Project(place.root).existing("MEMORY.md")

    def skill_roots(self, root: str) -> list[SkillRoot]:
        agents = subfolders(os.path.join(folder(), "agents"))
        package = program_folder("openclaw")
        usual = package and os.path.join(package, "skills")
        bundled = os.environ.get("OPENCLAW_BUNDLED_SKILLS_DIR") or usual
        extra = map(str, listed(_configured("skills", "load", "extraDirs")))
        sources = (
            (LOCAL, self.skills_in(root) + self.user_skills()),
            (AGENT, [os.path.join(agent, "agent", "workshop-skills") for agent in agents]),
            (BUNDLED, [bundled] if bundled else []),
            (EXTERNAL, [_expanded(path) for path in extra if "\0" not in path]),
            (PLUGIN, [os.path.join(folder(), "plugin-skills")]),
        )
        return [SkillRoot(path, source, _DEPTH) for source, paths in sources for path in paths]

    def provenance(self, skill_root: SkillRoot, name: str, folder: str) -> Provenance:
        markers = [(hub, "origin.json") for hub in _HUB_FOLDERS] + [(".openclaw", "source-origin.json")]
        installed = any(os.path.lexists(os.path.join(folder, *marker)) for marker in markers)
        pinned = False
        for hub in _HUB_FOLDERS:
            lock = os.path.join(os.path.dirname(skill_root.path), hub, "lock.json")
            for key, entry in section(skill_root.load(lock).get("skills"), lock).items():
                if key.rpartition("/")[2] in (name, os.path.basename(folder)):
                    installed, pinned = True, pinned or bool(section(entry, lock).get("pinned"))
        return Provenance(HUB if installed else UNKNOWN, pinned)

    def skill_folders(self, place: Place) -> list[str]:
        return ([] if place.user else self.skills_in(place.root)[::-1]) + self.user_skills()[::-1]

    def settings_file(self, place: Place) -> str:
        return _plugins_file() or _config_file()

    def register(self, text: str, notes: Notes) -> str:
        tree, top = Tree(text, JSON5, notes), () if _plugins_file() else ("plugins",)
        for path in _SWITCHES:
            if tree.get(*top, *path) is True:
                continue
            # A key beside an include would keep the host from saving that section.
            if not any(tree.get(*top, *path[:length], _INCLUDE) for length in range(len(path))):
                tree.put((*top, *path), True)
            elif _configured("plugins", *path) is not True:
                raise BadSettings(f"set plugins.{'.'.join(path)} to true in the file that it includes")
        # An empty list allows every plugin, and adding a name to it would shut the others out.
        allowed = listed(tree.get(*top, "allow"))
        if allowed and NAME not in allowed:
            tree.append((*top, "allow"), NAME)
        return tree.text

    def unregister(self, text: str, notes: Notes) -> str:
        tree = Tree(text, JSON5, notes)
        top = ("plugins",) if tree.get("plugins") else ()
        allowed = listed(tree.get(*top, "allow"))
        if NAME in allowed and len(allowed) > 1:  # without its last name, the list would allow every plugin
            tree.take([*top, "allow", allowed.index(NAME)])
        for path in reversed(_SWITCHES):
            tree.take((*top, *path))
        return tree.text

    def plugin(self, launcher: str) -> dict[str, bytes]:
        package = {"name": NAME, "version": __version__, "type": "module", "private": True}
        package["openclaw"] = {"extensions": ["./index.js"]}
        manifest = {
            "id": NAME,
            "description": ABOUT,
            "activation": {"onStartup": True},
            "configSchema": {"type": "object"},
            "contracts": {"agentToolResultMiddleware": ["openclaw", "codex"]},
        }
        texts = {
            "package.json": json.dumps(package, indent=2) + "\n",
            "openclaw.plugin.json": json.dumps(manifest, indent=2) + "\n",
            "index.js": _WRAPPER.format(generated=GENERATED, name=NAME, argv=json.dumps(self.argv(launcher))),
        }
        files = {name: text.encode() for name, text in texts.items()}
        files["shim.js"] = shim("openclaw", "shim.js")
        return {os.path.join(folder(), "extensions", NAME, name): data for name, data in files.items()}

    def argv(self, launcher: str) -> list[str]:
        return plugin_argv(launcher, "openclaw")

    def obstacles(self, place: Place) -> list[Obstacle]:
        path, plugins, found = _config_file(), mapping(_configured("plugins")), []
        if plugins.get("enabled") is False:
            fix = "Run `openclaw config set plugins.enabled true`"
            found.append(Obstacle(f"{path} switches all plugins off", fix))
        if NAME in listed(plugins.get("deny")):
            found.append(Obstacle(f"{path} denies the plugin", f"Remove {NAME} from plugins.deny"))
        if NAME not in (listed(plugins.get("allow")) or [NAME]):
            found.append(Obstacle(f"{path} does not allow the plugin", f"Add {NAME} to plugins.allow"))
        if place.root not in (folders := _workspaces()):
            problem = f"OpenClaw's agent works in {folders[0]}, so it sees no lesson from here"
            found.append(Obstacle(problem, f'Run `learnings setup --host openclaw --root "{folders[0]}"`'))
        return found


def folder() -> str:
    return state_folder(os.environ) or os.path.expanduser("~/.openclaw")


def _expanded(path: str) -> str:
    if path == "~" or path.startswith("~/"):
        path = (os.environ.get("OPENCLAW_HOME") or "~") + path[1:]
    return os.path.abspath(os.path.expanduser(path))


def _config_file() -> str:
    return _expanded(os.environ.get("OPENCLAW_CONFIG_PATH") or os.path.join(folder(), "openclaw.json"))


def _plugins_file() -> str:
    """Return the file that holds the section `plugins`, if the configuration includes just one for it."""
    name = string(setting(_config_file(), "plugins", _INCLUDE))
    path = os.path.join(os.path.dirname(_config_file()), name)
    return path if os.path.isfile(path) else ""


def _configured(*keys: str) -> Any:
    """Return a value of the configuration as the host reads it, or None."""
    value = _resolved(setting(_config_file()), _config_file(), _INCLUDE_DEPTH)
    for key in keys:
        value = mapping(value).get(key)
    return value


def _resolved(value: object, path: str, depth: int) -> Any:
    """Replace each `$include` in a value of the file at `path`. Keys beside it win."""
    if not isinstance(value, dict):
        return value
    names, merged = value.get(_INCLUDE) if depth else None, None
    for name in filter(string, listed(names) or [names]):
        other = os.path.join(os.path.dirname(path), name)
        merged = _merged(merged, _resolved(setting(other), other, depth - 1))
    own = {key: _resolved(each, path, depth) for key, each in value.items() if key != _INCLUDE}
    return _merged(merged, own) if own or merged is None else merged


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return {**under, **{key: _merged(under.get(key), each) for key, each in over.items()}}
    return over


def _number(value: object, default: int) -> int:
    return int(str(value)[:12]) if str(value).isdecimal() else default


def _workspaces() -> list[str]:
    """Return the folders in which agents work, the default one first."""
    agents = mapping(_configured("agents"))
    base = string(mapping(agents.get("defaults")).get("workspace"))
    entries: list[Row] = [{**mapping(each), "id": id} for id, each in mapping(agents.get("entries")).items()]
    folders = [base or os.environ.get("OPENCLAW_WORKSPACE_DIR") or os.path.join(folder(), "workspace")]
    for agent in entries + objects(agents.get("list")):
        name = str(agent.get("id"))
        usual = os.path.join(base, name) if base else os.path.join(folder(), f"workspace-{name}")
        folders.append(string(agent.get("workspace")) or usual)
    return [os.path.realpath(_expanded(each)) for each in folders if "\0" not in each]


LAYOUT: Layout = OpenClawLayout(HOST)
