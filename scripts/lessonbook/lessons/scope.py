"""Where a lesson applies, whether it is in force, and whether a host already loads it as a rule."""

from __future__ import annotations

import os

from lessonbook import config
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.store.connection import Store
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
        domains = config.get(workspace.project, "domains")
        return domains is None or name in (str(domain).lower() for domain in domains)
    if kind == PROJECT:
        # A lesson can be filed for this project from another, but two folders of one name stay apart.
        author = owner or os.path.dirname(workspace.learning)
        return name == os.path.basename(workspace.project).lower() != os.path.basename(author).lower()
    return kind == GLOBAL


def belongs(workspace: Workspace, lesson: Lesson) -> bool:
    """`is_recalled`, for a lesson that has been read in full."""
    return is_recalled(workspace, lesson.workspace, lesson.scope, lesson.area)


def why_void(type: str, superseded_by: str) -> str:
    """Why an entry gives no advice in any workspace, as the rest of a sentence; "" if it does."""
    if superseded_by:
        return f"was superseded by {superseded_by}"
    return "is ingested text" if type == DOCUMENT else ""


def in_force(workspace: Workspace, lesson: Lesson, *, even_wont_fix: bool = False) -> bool:
    """Whether the entry is a lesson that holds here: not replaced, not closed as wont_fix, and in scope."""
    if why_void(lesson.type, lesson.superseded_by) or (lesson.status == "wont_fix" and not even_wont_fix):
        return False
    return belongs(workspace, lesson)


def is_searched(workspace: Workspace, owner: str, scope: str, area: str) -> bool:
    """A search is a deliberate look, so it also finds other workspaces' lessons that have no scope."""
    return not declared(scope, area) or is_recalled(workspace, owner, scope, area)


def is_loaded_as_rule(store: Store, lesson: Lesson, host: str = "") -> bool:
    """Whether the host has the lesson's rule in its prompt.

    The files are asked and not the store: a branch switch, an editor or a size cap can each remove a rule.
    Without a host it is the one that runs this process, or else every host that is used in the workspace.
    """
    if lesson.rung == "recall":
        return False
    from lessonbook.files import block
    from lessonbook.hosts import instructions, registry

    project = instructions.Project(store.workspace.root)

    def holds(text: str) -> bool:
        lines = (line.strip() for line in text.splitlines())
        # Some hosts strip comments, so a rule that was commented out counts as absent.
        return any(block.line_carries(line, lesson.uid) and not line.startswith("<!--") for line in lines)

    def reaches(host: str) -> bool:
        files = (path for path in instructions.loaded(host, project) if holds(project.text(path)))
        return any(holds(instructions.visible(host, project, path)) for path in files)

    host = host or registry.current_host(os.environ)
    hosts = [host] if host else instructions.traced(project.root)
    return all(map(reaches, hosts)) if hosts else any(map(reaches, registry.NAMES))
