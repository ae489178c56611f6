"""Where Gemini CLI keeps its instructions, skills and settings, and how Lessonbook is installed there."""

from __future__ import annotations

import os
from collections.abc import Mapping

from lessonbook import paths
from lessonbook.hosts.gemini_cli import HOST
from lessonbook.hosts.installing import NAME, CommandLayout, setting
from lessonbook.hosts.layout import Layout, Obstacle, Place, Project, home
from lessonbook.hosts.rows import listed
from lessonbook.hosts.skills import (
    BUNDLED,
    PLUGIN,
    UNKNOWN,
    Provenance,
    SkillRoot,
    program_folder,
    subfolders,
)

_IMPORT_HOPS = 5


class GeminiCliLayout(CommandLayout):
    default_file = "GEMINI.md"
    project_skills = (".agents/skills", ".gemini/skills")
    traces = (".gemini", "GEMINI.md")
    if_silent = (
        "Gemini CLI reads a project's hooks only in its top folder: start it there, or set up with --user"
    )
    timeout_unit = 1000
    shell = "bash"
    powershell_labels: Mapping[str, str] = {}
    labels: Mapping[str, str] = {"name": NAME}

    def folder(self) -> str:
        return folder()

    def files(self, project: Project) -> list[str]:
        layers = (_settings(project.root, user) for user in (False, True))
        named = next(filter(None, (project.strings(path, "fileName") for path in layers)), [])
        found = project.in_each([*project.folders_to_git_root(), folder()], *named, self.default_file)
        return project.with_imports(found, _IMPORT_HOPS, folder())

    def memory_files(self, place: Place) -> list[str]:
        name = setting(os.path.join(folder(), "projects.json"), "projects", place.root)
        if place.user or not isinstance(name, str):
            return []
        return Project(folder()).under(os.path.join("tmp", name, "memory"), ".md")

    def skill_roots(self, root: str) -> list[SkillRoot]:
        found = super().skill_roots(root)
        extensions = subfolders(os.path.join(folder(), "extensions"))
        found += [SkillRoot(os.path.join(extension, "skills"), PLUGIN) for extension in extensions]
        if bundle := program_folder("gemini"):
            found.append(SkillRoot(os.path.join(bundle, "builtin"), BUNDLED))
        return found

    def provenance(self, skill_root: SkillRoot, name: str, folder: str) -> Provenance:
        extension = os.path.join(os.path.dirname(skill_root.path), "gemini-extension.json")
        return Provenance(PLUGIN if os.path.lexists(extension) else UNKNOWN)

    def user_skills(self) -> list[str]:
        return self.skills_in(os.path.dirname(folder()))

    def settings_file(self, place: Place) -> str:
        # A project's file may be committed, and a teammate's bash would take PowerShell's line for a refusal.
        return _settings(place.root, place.user or self.uses_powershell())

    def obstacles(self, place: Place) -> list[Obstacle]:
        found = self.unless_in_worktree(place)
        for path in dict.fromkeys(_settings(place.root, user) for user in (False, True)):
            if setting(path, "hooksConfig", "enabled") is False:
                fix = "Set hooksConfig.enabled to true there"
                found.append(Obstacle(f"{path} switches all hooks off", fix))
            if NAME in listed(setting(path, "hooksConfig", "disabled")):
                fix = f"In Gemini CLI, run /hooks enable {NAME}"
                found.append(Obstacle(f"{path} disables our hooks", fix))
        cache = os.path.join(os.path.dirname(folder()), ".cache")
        if os.path.isdir(os.path.join(cache, ".gemini")) and not paths.state().startswith(cache):
            # Every process must agree on the state folder, so a hook cannot choose another by itself.
            problem = "Under Gemini CLI's macOS sandbox, hooks cannot keep their state"
            found.append(Obstacle(problem, f"Set XDG_STATE_HOME={cache}/state in your shell's profile"))
        if not _is_trusted(place.root):
            fix = f"Start `gemini` in {place.root} and trust the folder, unless your editor does so for it"
            found.append(Obstacle("Gemini CLI runs no hooks in a folder that you have not trusted", fix))
        return found


def folder() -> str:
    return os.path.join(home("GEMINI_CLI_HOME", ""), ".gemini")


def _settings(root: str, user: bool) -> str:
    return os.path.join(folder() if user else os.path.join(root, ".gemini"), "settings.json")


def _is_trusted(root: str) -> bool:
    """The rule for the longest path that holds the workspace decides."""
    if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return forced == "true"
    if setting(_settings(root, user=True), "security", "folderTrust", "enabled") is False:
        return True
    usual = os.path.join(folder(), "trustedFolders.json")
    rules = setting(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual) or {}
    for path in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if os.path.join(root, "").startswith(os.path.join(os.path.realpath(covered), "")):
            return bool(rules[path] != "DO_NOT_TRUST")
    return False


LAYOUT: Layout = GeminiCliLayout(HOST)
