"""Where Claude Code keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.hosts import installing
from lessonbook.hosts.claude_code.transcripts import slug
from lessonbook.hosts.installing import CommandLayout, setting
from lessonbook.hosts.layout import Obstacle, Place, Project, home
from lessonbook.hosts.skills import PLUGIN, UNKNOWN, Record, Shelf, mapping, section

_IMPORT_HOPS = 4


class ClaudeCodeLayout(CommandLayout):
    default_file = "CLAUDE.md"
    project_skills = (".claude/skills",)
    traces = (".claude", "CLAUDE.md", "CLAUDE.local.md")
    if_silent = "Trust the folder when Claude Code asks, and start it without --bare"

    def folder(self) -> str:
        return folder()

    def files(self, project: Project) -> list[str]:
        own = project.existing("CLAUDE.md", os.path.join(".claude", "CLAUDE.md"), "CLAUDE.local.md")
        found = own or project.existing(
            "AGENTS.md"
        )  # any file of its own, even an empty one, hides AGENTS.md
        rules = project.under(os.path.join(".claude", "rules"), ".md")
        found += [path for path in rules if not _for_some_paths(project.text(path))]
        for parent in project.folders_upwards()[1:]:
            found += project.existing("CLAUDE.md", folder=parent)
        found += project.existing("CLAUDE.md", folder=folder())
        return project.with_imports(found, _IMPORT_HOPS)

    def memory_files(self, place: Place) -> list[str]:
        if place.user:
            return []
        local, own = (self.settings_file(Place(place.root, user)) for user in (False, True))
        moved = setting(local, "autoMemoryDirectory") or setting(own, "autoMemoryDirectory")
        usual = os.path.join(folder(), "projects", slug(place.main or place.root), "memory")
        return Project(place.root).under(
            os.path.expanduser(moved) if isinstance(moved, str) else usual, ".md"
        )

    def shelves(self, root: str) -> list[Shelf]:
        own = [
            os.path.join(folder(), "skills"),
            *(os.path.join(root, *name.split("/")) for name in self.project_skills),
        ]
        return [*map(Shelf, own), *_plugins()]

    def record(self, shelf: Shelf, name: str, folder: str) -> Record:
        return Record(PLUGIN if os.path.lexists(os.path.join(folder, ".claude-plugin")) else UNKNOWN)

    def settings_file(self, place: Place) -> str:
        # The project's shared settings.json is not read when a session starts in a subfolder. This one is.
        local = os.path.join(place.root, ".claude", "settings.local.json")
        return os.path.join(folder(), "settings.json") if place.user else local

    def obstacles(self, place: Place) -> list[Obstacle]:
        found = installing.unless_plain_json(self.settings_file(place), self.host.title, byte_order_mark=True)
        shared = os.path.join(place.root, ".claude", "settings.json")
        for path in (
            self.settings_file(Place(place.root, False)),
            shared,
            self.settings_file(Place(place.root, True)),
        ):
            if (off := setting(path, "disableAllHooks")) is not None:
                if off is True:
                    found.append(Obstacle(f"{path} switches all hooks off", 'Remove "disableAllHooks" there'))
                break
        return found


def folder() -> str:
    return home("CLAUDE_CONFIG_DIR", ".claude")


def _for_some_paths(text: str) -> bool:
    """A rules file with `paths:` in its front matter loads only when a matching file is read."""
    return text.startswith("---") and "\npaths:" in text[3:].partition("\n---")[0]


def _plugins() -> list[Shelf]:
    """The installed version of each plugin. The cache beside it also holds versions that are not loaded."""
    path = os.path.join(folder(), "plugins", "installed_plugins.json")
    try:
        plugins = section(mapping(path).get("plugins"), path)
    except LessonbookError:
        return []
    return [
        Shelf(install["installPath"], PLUGIN, 2, prefix=f"{key.partition('@')[0]}:")
        for key, installs in plugins.items()
        for install in (installs if isinstance(installs, list) else [installs])
        if isinstance(install, dict) and isinstance(install.get("installPath"), str)
    ]
