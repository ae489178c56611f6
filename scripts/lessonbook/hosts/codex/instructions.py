"""The instruction files of Codex: one for each folder from the repository's root down, and no imports."""

from __future__ import annotations

import os

from lessonbook.hosts.project import Cap, Project, home

TITLE = "Codex"
DEFAULT = "AGENTS.md"
SKILLS = (".agents/skills", ".codex/skills")
TRACES = (".codex", "AGENTS.override.md")
_NAMES = ("AGENTS.override.md", "AGENTS.md")
_SHARED_BYTES = 32_768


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
