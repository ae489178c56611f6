"""Hooks in projects that were not set up: those of the plugin, and of `setup --everywhere`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from lessonbook import projects, state
from lessonbook.events import MARKER
from lessonbook.hosts.rows import Row
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import counted
from lessonbook.workspace import Workspace

# `setup` puts the like of this into an instruction file. Without it, the briefing has to say it.
GATE = (
    f"{MARKER} Before your final reply, consider whether the user corrected you or a failure taught you"
    " something that will come up again. If so, record it with the `lessonbook` skill."
)

_TWIN_SECONDS = 30  # Some hosts run an event's hooks one after another.
_RECENT_CALLS_BYTES = 8_192
_HISTORY_SECONDS = 1.5


def workspace_of(located: Sequence[Workspace]) -> Workspace | None:
    """The workspace of a session in which no folder was set up. None if hooks must keep out.

    The last folder is the one in which the session began, which stays the same when the agent changes folder.
    """
    workspace = located[-1]
    if any(each.is_excluded() for each in located) or not os.path.isdir(workspace.root):
        return None
    if not workspace.has_store():
        return workspace if workspace.key else workspace.outside()
    if workspace.key or workspace.is_outside or projects.load(projects.StoreRecord, workspace.data).id:
        return workspace
    # This user has never written to it, so it may have arrived in an archive.
    workspace.notice = f"Hooks leave {workspace.database} alone. If you trust it, run `learnings init`"
    return None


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
    """In a project's first session, read its past ones and say what they hold. After that, ""."""
    try:
        state.write(state.path(store.workspace, "welcomed"), "", os.O_EXCL)
    except OSError:
        return ""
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
