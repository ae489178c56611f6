"""The guard's part in a session's turns."""

from __future__ import annotations

from lessonbook.guard import settings as guard_settings
from lessonbook.guard import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.workspace import Workspace

# The tools with which an agent puts a question to its user.
ASK_TOOLS = frozenset(("AskUserQuestion", "request_user_input", "ask_user", "clarify"))
CONTRADICTION = "contradiction"


def answer(workspace: Workspace, session: str, text: str, unattended: bool = False) -> str:
    return ""


def on_prompt(workspace: Workspace, session: str, text: str, unattended: bool = False) -> str:
    release(workspace, session)
    return ""


def release(workspace: Workspace, session: str) -> None:
    """The user has spoken, so tools may run again."""
    state.Session(workspace, session).clear(CONTRADICTION)


def end(workspace: Workspace, session: str) -> None:
    """Forget the session's pauses and its contradiction."""
    cleared = state.Session(workspace, session).end()
    from lessonbook.guard import trail

    if trail.files(workspace) and guard_settings.load(workspace.project).keeps_trail:
        trail.append(workspace, "session_end", session, cleared=cleared)
