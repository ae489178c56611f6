"""The instruction files of Claude Code. It has no size cap and no scanner."""

from __future__ import annotations

import os

from lessonbook.hosts.project import Project, home

TITLE = "Claude Code"
DEFAULT = "CLAUDE.md"
SKILLS = (".claude/skills",)
TRACES = (".claude", "CLAUDE.md", "CLAUDE.local.md")
_IMPORT_HOPS = 4


def folder() -> str:
    return home("CLAUDE_CONFIG_DIR", ".claude")


def files(project: Project) -> list[str]:
    own = project.existing("CLAUDE.md", os.path.join(".claude", "CLAUDE.md"), "CLAUDE.local.md")
    found = own or project.existing("AGENTS.md")  # any file of its own, even an empty one, hides AGENTS.md
    rules = project.under(os.path.join(".claude", "rules"), ".md")
    found += [path for path in rules if not _for_some_paths(project.text(path))]
    for parent in project.folders_upwards()[1:]:
        found += project.existing("CLAUDE.md", folder=parent)
    found += project.existing("CLAUDE.md", folder=folder())
    return project.with_imports(found, _IMPORT_HOPS)


def _for_some_paths(text: str) -> bool:
    """A rules file with `paths:` in its front matter loads only when a matching file is read."""
    return text.startswith("---") and "\npaths:" in text[3:].partition("\n---")[0]
