"""The workspace files of OpenClaw, which loads one for each layer and cuts the middle out of long ones."""

from __future__ import annotations

import os

from lessonbook.hosts.project import Cap, Project, home

TITLE = "OpenClaw"
DEFAULT = "AGENTS.md"
SKILLS = ("skills", ".agents/skills")
TRACES = (".openclaw", "SOUL.md", "IDENTITY.md", "BOOTSTRAP.md", "HEARTBEAT.md", "USER.md")
_NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")
# The newest release seen to load these two. 2026.9.6 does not, and its `doctor --fix` removes them.
_RETIRED = ("TOOLS.md", "HEARTBEAT.md")
_LAST_WITH_RETIRED = (2026, 5)
_FILE_CHARACTERS, _USER_CHARACTERS, _TOTAL_CHARACTERS = 20_000, 4_000, 60_000


def folder() -> str:
    return home("OPENCLAW_STATE_DIR", ".openclaw")


def files(project: Project) -> list[str]:
    return project.existing(*_NAMES, *(_RETIRED if _is_old_release(project) else ()))


def cap(project: Project, path: str) -> Cap:
    each = project.number(config_file(), "bootstrapMaxChars", _FILE_CHARACTERS)
    total = project.number(config_file(), "bootstrapTotalMaxChars", _TOTAL_CHARACTERS)
    left = total - sum(min(len(project.text(other)), each) for other in files(project) if other != path)
    if path in project.existing("USER.md"):
        each = min(each, _USER_CHARACTERS)
    head, tail = (0.45, 0.15) if path in project.existing("AGENTS.md") else (0.75, 0.25)
    return Cap(min(each, left), head, tail)


def _is_old_release(project: Project) -> bool:
    """An unknown release counts as new, because AGENTS.md reaches the model in every release."""
    version = "".join(project.strings(config_file(), "lastTouchedVersion")).split(".")[:2]
    return all(part.isdecimal() for part in version) and tuple(map(int, version)) <= _LAST_WITH_RETIRED


def config_file() -> str:
    return os.environ.get("OPENCLAW_CONFIG_PATH") or os.path.join(folder(), "openclaw.json")
