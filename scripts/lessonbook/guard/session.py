"""The guard's part in a session's turns: preflight on each prompt, and clearing up at the end."""

from __future__ import annotations

from lessonbook.events import MARKER
from lessonbook.guard import settings as guard_settings
from lessonbook.guard import state, trail
from lessonbook.guard.preflight.balance import Report
from lessonbook.guard.settings import ANSWER, HOLDING_MODES, OFF, Settings
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

# The tools with which an agent puts a question to its user.
ASK_TOOLS = frozenset(("AskUserQuestion", "request_user_input", "ask_user", "clarify"))
CONTRADICTION = "contradiction"
_QUESTIONED = "questioned"
_RESEND = "Send the request again: reworded or, if you meant it, unchanged."


def answer(workspace: Workspace, session: str, text: str, unattended: bool = False) -> str:
    """In `answer` mode, the question to show the user in place of a model call; otherwise nothing.

    The same prompt is never turned back twice, so a false alarm costs one more key press.
    """
    settings = guard_settings.load(workspace.project)
    if settings.preflight != ANSWER or unattended or _was_questioned(state.Session(workspace, session), text):
        return ""
    report = _report(text, settings)
    if not report.contradiction:
        return ""
    marks = state.Session(workspace, session)
    marks.clear(_QUESTIONED)
    marks.mark(_QUESTIONED, digest(text.strip()))
    record(workspace, session, settings, text, report, "answered")
    return f"{MARKER} {report.contradiction.question} {_RESEND}"


def on_prompt(workspace: Workspace, session: str, text: str, unattended: bool = False) -> str:
    """Start a turn. Return the note for the agent, which is empty while preflight is off."""
    marks = state.Session(workspace, session)
    marks.clear(CONTRADICTION)
    settings = guard_settings.load(workspace.project)
    if settings.preflight == OFF:
        return ""
    report = _report(text, settings)
    insisted = _was_questioned(marks, text)
    blocking = settings.preflight in HOLDING_MODES and not (unattended or insisted)
    if report.contradiction and blocking:
        try:
            marks.mark(CONTRADICTION, report.contradiction.question)
        except OSError:
            blocking = False  # the warning is still worth giving, and `doctor` names the folder
    record(workspace, session, settings, text, report, "blocked" if blocking else "advised")
    return report.note(blocking, can_ask=not (unattended or insisted))


def release(workspace: Workspace, session: str) -> None:
    """The user has answered the agent's question, so tools may run again."""
    state.Session(workspace, session).clear(CONTRADICTION)


def end(workspace: Workspace, session: str) -> None:
    """Forget the session's pauses and its contradiction."""
    cleared = state.Session(workspace, session).end()
    if trail.files(workspace) and guard_settings.load(workspace.project).keeps_trail:
        trail.append(workspace, "session_end", session, cleared=cleared)


def record(
    workspace: Workspace, session: str, settings: Settings, text: str, report: Report, action: str
) -> None:
    """Leave the receipts of one preflight. They describe the prompt and do not hold it."""
    if not settings.keeps_trail:
        return
    found = report.contradiction
    kinds = [each.kind for each in report.resolved]
    try:
        trail.append(workspace, "preflight", session, ok=not found, characters=len(text), resolved=kinds)
        if found:
            halves = [found.first, found.second]
            trail.append(
                workspace, "contradiction_caught", session, kind=found.kind, halves=halves, action=action
            )
    except OSError:
        pass  # the note matters more than its receipt, and `doctor` names a trail that cannot be written


def _report(text: str, settings: Settings) -> Report:

    return Report(text, settings)


def _was_questioned(marks: state.Session, text: str) -> bool:
    return marks.read(_QUESTIONED) == digest(text.strip())
