"""Hooks in projects that were not set up: those of the plugin, and of `setup --everywhere`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from lessonbook import projects, state
from lessonbook.events import MARKER
from lessonbook.hosts.rows import Row
from lessonbook.store import mirror
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import counted
from lessonbook.workspace import Workspace, enclosing_project, locate

# `setup` puts the like of this into an instruction file. Without it, the briefing has to say it.
GATE = (
    f"{MARKER} Before your final reply, consider whether the user corrected you or a failure taught you"
    " something that will come up again. If so, record it with the `lessonbook` skill."
)

_TWIN_SECONDS = 30  # Some hosts run an event's hooks one after another.
_RECENT_CALLS_BYTES = 8_192
_HISTORY_SECONDS = 1.5
_PROJECT_FILES = (".git", ".hg", ".jj", ".svn", "package.json", "pyproject.toml", "Cargo.toml", "go.mod")


def workspace_of(located: Sequence[Workspace]) -> Workspace | None:
    """The workspace of a session in which no folder was set up. None if hooks must keep out.

    The last folder is the one in which the session began, which stays the same when the agent changes folder.
    """
    workspace = located[-1]
    if any(each.is_excluded() for each in located) or not os.path.isdir(workspace.root):
        return None
    if workspace.notice and workspace.is_outside:
        return None
    if not workspace.has_store():
        return workspace if workspace.key else workspace.outside()
    if workspace.key or workspace.is_outside or projects.load(projects.StoreRecord, workspace.data).id:
        return workspace
    # This user has never written to it, so it may have arrived in an archive.
    workspace.notice = f"Hooks leave {workspace.database} alone. If you trust it, run `learnings init`"
    return None


def split_off(workspace: Workspace, session: str, folders: Sequence[str]) -> bool:
    """Make a new session's folder a project, if the one above is one only because a session began there."""
    start = os.path.realpath([workspace.root, *filter(None, folders)][-1])
    is_below = workspace.is_outside and start.startswith(workspace.project + os.sep) and os.path.isdir(start)
    if not is_below or any(os.path.exists(os.path.join(workspace.root, each)) for each in _PROJECT_FILES):
        return False
    if is_new := state.SessionState(workspace, session, "calls").is_empty():
        projects.remember(locate(start).project)
    return is_new


def stranded(store: Store) -> dict[str, str]:
    """For each project that this one may have been, how to take its lessons. Only the user can tell."""
    workspace, said = store.workspace, {}
    is_used = projects.load(projects.StoreRecord, workspace.data).revision
    relatives = projects.relatives(workspace.project)
    above = enclosing_project(os.path.dirname(workspace.project))
    if not (
        workspace.is_set_up()
        or os.path.exists(os.path.join(above, ".git"))
        or above == os.path.expanduser("~")
    ):
        relatives.setdefault(above, False)
    for path, is_probable in relatives.items():
        copy = mirror.path(Workspace(path))
        if (is_probable or not is_used) and os.path.exists(copy):
            from lessonbook.store.backups import left_behind
            from lessonbook.text.shell import join

            lessons, guards = left_behind(store, copy)
            verb, what = ("import", "the lessons") if is_used else ("restore", "them")
            if lessons or (guards and not is_used):
                held = f"{counted(lessons, 'lesson')} and {counted(guards, 'guard')}"
                said[f"{path} {is_probable}"] = (
                    f"{held} of {path} are not used here."
                    f" If that is this project, `{join(['learnings', verb, copy])}` brings {what} along"
                )
    return said


def create_store(workspace: Workspace) -> None:
    """Give a project its store, which from now on tells commands to look outside the project."""
    if not workspace.has_store():
        open_store(workspace, write=True, wait=1.0).close()
        projects.remember(workspace.project)


def is_twin(workspace: Workspace, session: str, data: Row, is_plugin: bool) -> bool:
    """Whether the other of a plugin's hook and `setup`'s has taken this event.

    Each call adds a line to one file, whose order decides. The n-th call from one side is the twin of the
    n-th from the other, so an event that really comes twice counts twice, and either side works alone.
    """
    event, now = digest(repr({**data, "timestamp": None})), int(time.time())
    line = f"{event} {is_plugin:d} {now} {os.urandom(4).hex()}"
    calls = state.SessionState(workspace, session, "calls")
    with suppress(OSError, ValueError):
        calls.append("recent", line)
        earlier = calls.tail("recent", _RECENT_CALLS_BYTES).partition(line)[0].splitlines()
        same = [each.split() for each in earlier if each.startswith(event)]
        sides = [int(side) for _, side, at, _ in same if now - int(at) < _TWIN_SECONDS]
        return sides.count(not is_plugin) > sides.count(is_plugin)
    return False


def welcome(store: Store, session: str) -> str:
    """What the user has not yet been told of this project, or ""."""
    news = [f"{said}." for key, said in stranded(store).items() if _is_first(store, f"told-{digest(key)}")]
    return " ".join([_history(store, session), *news] if _is_first(store, "welcomed") else news)


def _is_first(store: Store, mark: str) -> bool:
    with suppress(OSError):
        state.write(state.path(store.workspace, mark), "", os.O_EXCL)
        return True
    return False


def _history(store: Store, session: str) -> str:
    """Read a project's past sessions, and say what they hold."""
    from lessonbook.session import audit
    from lessonbook.store import candidates

    report, is_whole = audit.newest_first(store, _HISTORY_SECONDS, session)
    found = counted(len(candidates.announced(store)), "candidate lesson")
    read = f"It read {counted(report.sessions, 'past session')} and found {found}."
    said = [
        "Lessonbook is now on in this project.",
        read if report.events or not is_whole else "It found no past sessions.",
        "`learnings review list` shows what it finds.",
        "" if is_whole else "Its `audit light` reads the remaining sessions.",
        "Its `setup --exclude` switches it off here.",
    ]
    return " ".join(filter(None, said))
