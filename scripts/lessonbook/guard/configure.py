"""Changing the guard's settings and its policy, in the user's own configuration."""

from __future__ import annotations

import json
from typing import Any

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.files import atomic
from lessonbook.guard import policy, settings
from lessonbook.upkeep.initialise import change_config


def check(values: dict[str, Any]) -> None:
    """Refuse a setting that is not valid."""
    for name, value in values.items():
        if fault := settings.problem(name, value):
            raise LessonbookError(fault)


def change(project: str, values: dict[str, Any]) -> None:
    """Set values for one project, or with no `project` for all. None puts a setting back to its default."""
    check({name: value for name, value in values.items() if value is not None or name not in settings.NAMES})

    def edit(everything: dict[str, Any]) -> None:
        # An entry under "workspaces" switches the hooks on, which only `init` and `setup` may do.
        if project and project not in config.workspaces(everything):
            raise LessonbookError(f"{project} is not set up. Run `learnings init` there, or pass --global")
        holder = everything["workspaces"][project] if project else everything
        old = holder.pop("guard", {})
        merged = {**(old if isinstance(old, dict) else {}), **values}
        if kept := {name: value for name, value in merged.items() if value is not None}:
            holder["guard"] = kept

    change_config(edit)


def set_policy(project: str, given: object) -> str:
    """Put a policy in force for one project, or for all, and return its file."""
    policy.Policy(given)
    path = settings.policy_path(project)
    atomic.write_text(path, json.dumps(given, indent=2, ensure_ascii=False) + "\n", 0o600)
    return path
