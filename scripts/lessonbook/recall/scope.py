"""Which lessons of a shared learning root belong in this workspace."""

from __future__ import annotations

import os

from lessonbook import config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.lesson import Lesson
    from lessonbook.workspace import Workspace

PROJECT, DOMAIN, GLOBAL = "project", "domain", "global"
SCOPES = (PROJECT, DOMAIN, GLOBAL)  # narrowest first


def declared(scope: str, area: str) -> str:
    """The scope that was given, outright or through the area; empty when there was none."""
    kind = area.partition(":")[0].strip().lower()
    return scope or (kind if kind in SCOPES else "")


def breadth(scope: str, area: str) -> int:
    """Lower for a narrower lesson. One with no scope belongs to its project."""
    return SCOPES.index(declared(scope, area) or PROJECT)


def is_recalled(workspace: Workspace, owner: str, scope: str, area: str) -> bool:
    """Whether a lesson learned in the workspace `owner` may be shown here unasked."""
    if owner == workspace.key:
        return True
    kind, name = declared(scope, area), area.partition(":")[2].strip().lower()
    if kind == DOMAIN:
        domains = config.for_project(workspace.project).get("domains")
        return not isinstance(domains, list) or name in (str(domain).lower() for domain in domains)
    if kind == PROJECT:
        # A lesson can be filed for this project from another, but two folders of one name stay apart.
        author = owner or os.path.dirname(workspace.learning)
        return name == os.path.basename(workspace.project).lower() != os.path.basename(author).lower()
    return kind == GLOBAL


def belongs(workspace: Workspace, lesson: Lesson) -> bool:
    """`is_recalled`, for a lesson that has been read in full."""
    return is_recalled(workspace, lesson.workspace, lesson.scope, lesson.area)


def is_searched(workspace: Workspace, owner: str, scope: str, area: str) -> bool:
    """A search is a deliberate look, so it also finds other workspaces' lessons that have no scope."""
    return not declared(scope, area) or is_recalled(workspace, owner, scope, area)
