"""What was installed for each workspace. It holds commands to run, so it is in the user's configuration."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.text.digest import digest

SETTING = "schedules"


@dataclass
class Schedule:
    """One workspace's schedule.

    times        Each job's cron expression, in `zone`, and `since` when it was given that.
    flags        What the user added to a job's command.
    environment  The variables that the jobs need and a scheduler does not pass on.
    program      The command that starts Lessonbook.
    """

    backend: str
    times: dict[str, str]
    since: dict[str, float] = field(default_factory=dict)
    zone: str = ""
    flags: dict[str, list[str]] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    program: list[str] = field(default_factory=list)
    channel: str = ""
    to: str = ""


def everything() -> dict[str, Schedule]:
    """The schedules by project."""
    try:
        return {project: Schedule(**saved) for project, saved in config.load().get(SETTING, {}).items()}
    except (TypeError, AttributeError) as error:
        raise LessonbookError(
            f'"{SETTING}" in {config.path()} is not as `learnings schedule install` wrote it. Delete that'
            " key and install again"
        ) from error


def load(project: str) -> Schedule | None:
    return everything().get(project)


def group(project: str) -> str:
    """The start of the names of a workspace's jobs, which keeps them apart from another's."""
    name = re.sub(r"[^a-z0-9]+", "-", os.path.basename(project).lower())[:24].strip("-")
    return "-".join(filter(None, ("lessonbook", name, digest(project, length=8))))
