"""Where Codex keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import hashlib
import json
import os
import re

from lessonbook.hosts.codex import HOST
from lessonbook.hosts.installing import CommandLayout, registered_hooks, setting, text_of
from lessonbook.hosts.layout import Cap, Layout, Obstacle, Place, Project, home
from lessonbook.hosts.skills import BUNDLED, PLUGIN, UNKNOWN, Provenance, SkillRoot, subfolders

_NAMES = ("AGENTS.override.md", "AGENTS.md")
_LIMIT, _FALLBACKS = "project_doc_max_bytes", "project_doc_fallback_filenames"
_SHARED_BYTES = 32_768
_DEPTH = 6


class CodexLayout(CommandLayout):
    needs_approval = True
    default_file = "AGENTS.md"
    project_skills = (".agents/skills", ".codex/skills")
    shared_skills = ("~/.agents/skills",)
    traces = (".codex", "AGENTS.override.md")
    if_silent = (
        "Start `codex` and review the hooks again; any change to one withdraws its approval. Under the"
        " managed setting allow_managed_hooks_only, only your administrator's hooks run"
    )
    reads_main_worktree = True

    def folder(self) -> str:
        return home("CODEX_HOME", ".codex")

    def files(self, project: Project) -> list[str]:
        return self._project_files(project) + project.first(*_NAMES, folder=self.folder())

    def cap(self, project: Project, path: str) -> Cap | None:
        """The project's files share one allowance, spent from the top folder down. The end is cut."""
        chain = self._project_files(project)
        if path not in chain:
            return None
        spent = sum(len(project.data(above)) for above in chain[chain.index(path) + 1 :])
        limit = project.number(self._config(project, _LIMIT), _LIMIT, _SHARED_BYTES)
        return Cap(max(limit - spent, 0), 1, 0, "bytes")

    def _project_files(self, project: Project) -> list[str]:
        names = (*_NAMES, *project.strings(self._config(project, _FALLBACKS), _FALLBACKS))
        return project.in_each(project.folders_to_git_root(), *names, most=1)

    def _config(self, project: Project, key: str) -> str:
        """Return the file that decides a key: a trusted project's nearest that sets it, or the user's."""
        users, folders = os.path.join(self.folder(), "config.toml"), project.folders_to_git_root()
        trusted = any(_is_trusted(project.text(users), at) for at in folders)
        own = [os.path.join(at, ".codex", "config.toml") for at in folders if trusted]
        return next((path for path in own if project.setting(path, key)), users)

    def memory_files(self, place: Place) -> list[str]:
        return Project(self.folder()).existing(os.path.join("memories", "MEMORY.md")) if place.user else []

    def skill_roots(self, root: str) -> list[SkillRoot]:
        own = self.skill_folders(Place(root, user=False))
        found = [SkillRoot(path, depth=_DEPTH, nested=True) for path in own]
        found.append(SkillRoot(os.path.join(self.folder(), "skills", ".system"), BUNDLED))
        for market in subfolders(os.path.join(self.folder(), "plugins", "cache")):
            for plugin in subfolders(market):
                if versions := subfolders(plugin):
                    newest = os.path.join(max(versions, key=os.path.getmtime), "skills")
                    found.append(SkillRoot(newest, PLUGIN, _DEPTH, prefix=f"{os.path.basename(plugin)}:"))
        return found

    def provenance(self, skill_root: SkillRoot, name: str, folder: str) -> Provenance:
        return Provenance(BUNDLED if os.path.basename(os.path.dirname(folder)) == ".system" else UNKNOWN)

    def settings_file(self, place: Place) -> str:
        return os.path.join(self.folder() if place.user else os.path.join(place.root, ".codex"), "hooks.json")

    def command(self, event: str = "") -> str:
        # Codex hands the line to the user's own shell, which may be fish or zsh.
        return f"sh -c '{super().command(event)}'"

    def obstacles(self, place: Place) -> list[Obstacle]:
        root = place.main or place.root
        path, config = self.settings_file(Place(root, place.user)), os.path.join(self.folder(), "config.toml")
        text = text_of(config)
        found = self.unless_in_worktree(place) + self.unless_plain_json(path, byte_order_mark=False)
        for key in sorted(set(setting(path) or ()) - {"hooks", "description"}):
            found.append(Obstacle(f"Codex ignores {path}, because of its key {key!r}", "Remove that key"))
        if re.search(r"(?m)^\s*(?:codex_)?hooks\s*=\s*false", _table(text, "features")):
            found.append(Obstacle(f"{config} switches hooks off", "Remove `hooks = false` from [features]"))
        if not place.user and not _is_trusted(text, root):
            fix = f"Start `codex` in {root} and say that you trust the folder"
            found.append(Obstacle("Codex runs no hooks in a project that you have not trusted", fix))
        if waiting := _unapproved(text, path):
            problem = f"{waiting} of the hooks are not approved, and Codex skips those without a warning"
            fix = "Start `codex` and trust Lessonbook's hooks in the review it offers"
            found.append(Obstacle(problem, fix))
        return found


def _is_trusted(config: str, root: str) -> bool:
    return bool(re.search(r"""["']trusted""", _table(config, f"projects.{root}")))


def _unapproved(config: str, path: str) -> int:
    """Approval is kept under a hook's position, with a hash of its definition."""
    states = []
    for event, group, place in registered_hooks(path):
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


LAYOUT: Layout = CodexLayout(HOST)
