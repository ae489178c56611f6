"""Setting and removing a role's model, in the user's own configuration."""

from __future__ import annotations

from typing import Any

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.models.endpoint import SECTION
from lessonbook.upkeep.initialise import change_config


def change(project: str, role: str, values: dict[str, Any] | None) -> None:
    """Replace the role's settings for one project, or with no `project` for all. None switches it off."""

    def edit(everything: dict[str, Any]) -> None:
        # An entry under "workspaces" switches the hooks on, which only `init` and `setup` may do.
        if project and project not in config.workspaces(everything):
            raise LessonbookError(f"{project} is not set up. Run `learnings init` there, or leave out --here")
        holder = everything["workspaces"][project] if project else everything
        old = holder.pop(SECTION, {})
        section = {**(old if isinstance(old, dict) else {}), role: values}
        if values is None and not project:  # in a project, null stays to overrule the model for all
            del section[role]
        if section:
            holder[SECTION] = section

    change_config(edit)
