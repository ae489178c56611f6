"""The instruction files of Gemini CLI: GEMINI.md, or the names in its `context.fileName` setting."""

from __future__ import annotations

import os

from lessonbook.hosts.project import Project, home

TITLE = "Gemini CLI"
DEFAULT = "GEMINI.md"
SKILLS = (".agents/skills", ".gemini/skills")
TRACES = (".gemini", "GEMINI.md")
_IMPORT_HOPS = 5


def folder() -> str:
    return os.path.join(home("GEMINI_CLI_HOME", ""), ".gemini")


def files(project: Project) -> list[str]:
    names = (
        project.strings(os.path.join(project.root, ".gemini", "settings.json"), "fileName")
        or project.strings(os.path.join(folder(), "settings.json"), "fileName")
        or [DEFAULT]
    )
    found = project.existing(*names) + project.existing(*names, folder=folder())
    return project.with_imports(found, _IMPORT_HOPS)
