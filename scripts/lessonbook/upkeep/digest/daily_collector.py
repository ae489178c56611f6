"""The daily collector: the user's own command, which prints what else happened on a day."""

from __future__ import annotations

import os

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.text.decode import decode
from lessonbook.text.redact import redact
from lessonbook.upkeep import collector
from lessonbook.workspace import Workspace

VARIABLE = "SELF_IMPROVING_DAILY_COLLECTOR"
SETTING = "daily_collector"
SECONDS = 120


def configured(workspace: Workspace) -> str:
    command = os.environ.get(VARIABLE) or config.for_project(workspace.project).get(SETTING) or ""
    if not isinstance(command, str):
        raise LessonbookError(f'"{SETTING}" in {config.path()} must be a command line in quotes')
    return command.strip()


def run(workspace: Workspace, command: str, day: str, seconds: float) -> str:
    """What the collector prints, redacted."""
    variables = {"DAILY_MEMORY_DATE": day, "OPENCLAW_WORKSPACE": workspace.root}
    return redact(decode(collector.run(command, workspace.root, seconds, variables))[0])


def lines(workspace: Workspace, said: str) -> list[str]:
    """Its statements. If all that it printed is a file's path, that file's."""
    path = os.path.join(workspace.root, said.strip())
    if said.strip() and "\n" not in said.strip() and os.path.isfile(path):
        said = redact(read_text(path)[0])
    found = (line.strip().removeprefix("- ").removeprefix("* ") for line in said.split("\n")[:2000])
    return [line for line in found if any(map(str.isalnum, line))]
