"""Where Claude Code keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import os
from collections.abc import Mapping

from lessonbook.errors import LessonbookError
from lessonbook.hosts.claude_code import HOST, slug
from lessonbook.hosts.installing import NAME, CommandLayout, setting
from lessonbook.hosts.layout import Layout, Obstacle, Place, Project, home
from lessonbook.hosts.rows import listed
from lessonbook.hosts.skills import PLUGIN, UNKNOWN, Provenance, SkillRoot, mapping, section
from lessonbook.text import globs

_IMPORT_HOPS = 4
_OWN = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FALLBACK = ("AGENTS.md", ".claude/AGENTS.md")


class ClaudeCodeLayout(CommandLayout):
    default_file = "CLAUDE.md"
    settings_are_personal = True
    project_skills = (".claude/skills",)
    traces = (".claude", "CLAUDE.md", "CLAUDE.local.md")
    powershell_labels: Mapping[str, str] = {"shell": "powershell"}  # Git Bash is optional there
    if_silent = (
        "Trust the folder when Claude Code asks, and start it without --bare. Under the managed setting"
        " allowManagedHooksOnly or strictPluginOnlyCustomization, only an allowed plugin's hooks run"
    )

    def folder(self) -> str:
        return home("CLAUDE_CONFIG_DIR", ".claude")

    def new_file(self, place: Place) -> str:
        """A rules file, since a new CLAUDE.md would hide every AGENTS.md here and in the folders above."""
        top = self.folder() if place.user else os.path.join(place.root, ".claude")
        return os.path.join(top, "rules", f"{NAME}.md")

    def files(self, project: Project) -> list[str]:
        users = project.existing("CLAUDE.md", folder=self.folder())
        own = self._wanted(project, project.in_each(project.folders_upwards(), *_OWN))
        # One file of its own, even an empty one, hides them all. The user's does not.
        hidden = any(path not in users for path in own)
        shared = [] if hidden else project.in_each(project.folders_upwards(), *_FALLBACK)
        rules = [path for path in self._rules(project) if not project.front_matter(path, "paths")]
        found = self._wanted(project, own + shared + rules + users)
        return project.with_imports(found, _IMPORT_HOPS, self.folder())

    def scoped_files(self, project: Project) -> list[str]:
        rules = [path for path in self._rules(project) if project.front_matter(path, "paths")]
        return self._wanted(project, rules)

    def _rules(self, project: Project) -> list[str]:
        tops = [*(os.path.join(at, ".claude") for at in project.folders_upwards()), self.folder()]
        return [path for top in tops for path in project.under(os.path.join(top, "rules"), ".md")]

    def _wanted(self, project: Project, paths: list[str]) -> list[str]:
        """Leave out what `claudeMdExcludes` names. Its globs are matched against the whole path."""
        layers = (setting(each, "claudeMdExcludes") for each in self._layers(project.root) if paths)
        excluded = [str(glob) for layer in layers for glob in listed(layer)]
        return [
            path
            for path in paths
            if not any(globs.matches_anchored(glob, path, os.sep, anywhere=False) for glob in excluded)
        ]

    def memory_files(self, place: Place) -> list[str]:
        if place.user:
            return []
        local, _, users = self._layers(place.root)  # The shared settings may not move it.
        moved = setting(local, "autoMemoryDirectory") or setting(users, "autoMemoryDirectory")
        usual = os.path.join(self.folder(), "projects", slug(place.main or place.root), "memory")
        folder = os.path.expanduser(moved) if isinstance(moved, str) else usual
        return Project(place.root).under(folder, ".md")

    def skill_roots(self, root: str) -> list[SkillRoot]:
        return [*reversed(super().skill_roots(root)), *self._plugins()]

    def _plugins(self) -> list[SkillRoot]:
        """The installed version of each plugin. The cache also holds versions that are not loaded."""
        path = os.path.join(self.folder(), "plugins", "installed_plugins.json")
        try:
            plugins = section(mapping(path).get("plugins"), path)
        except LessonbookError:
            return []
        return [
            SkillRoot(install["installPath"], PLUGIN, 2, prefix=f"{key.partition('@')[0]}:")
            for key, installs in plugins.items()
            for install in (installs if isinstance(installs, list) else [installs])
            if isinstance(install, dict) and isinstance(install.get("installPath"), str)
        ]

    def provenance(self, skill_root: SkillRoot, name: str, folder: str) -> Provenance:
        return Provenance(PLUGIN if os.path.lexists(os.path.join(folder, ".claude-plugin")) else UNKNOWN)

    def _layers(self, root: str) -> list[str]:
        """Return the settings files, the winning one first."""
        own = (os.path.join(root, ".claude", name) for name in ("settings.local.json", "settings.json"))
        return [*own, os.path.join(self.folder(), "settings.json")]

    def settings_file(self, place: Place) -> str:
        # The project's shared settings.json is not read when a session starts in a subfolder.
        local, _, users = self._layers(place.root)
        return users if place.user else local

    def obstacles(self, place: Place) -> list[Obstacle]:
        found = self.unless_plain_json(self.settings_file(place), byte_order_mark=True)
        for path in self._layers(place.root):
            if (off := setting(path, "disableAllHooks")) is not None:
                if off is True:
                    found.append(Obstacle(f"{path} switches all hooks off", 'Remove "disableAllHooks" there'))
                break
        return found


LAYOUT: Layout = ClaudeCodeLayout(HOST)
