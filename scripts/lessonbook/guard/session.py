"""The guard's part in a session, apart from the gate: each prompt, finished call and end of a turn."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from lessonbook import state
from lessonbook.events import MARKER, Event
from lessonbook.guard import settings as guard_settings
from lessonbook.guard import trail
from lessonbook.guard.call import Decision, ToolCall
from lessonbook.guard.settings import ANSWER, HOLDING_MODES, OFF, Settings
from lessonbook.state import SessionState
from lessonbook.store import guards
from lessonbook.store.connection import Store
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

if TYPE_CHECKING:
    from lessonbook.guard.preflight.report import Report

# The tools with which an agent puts a question to its user.
ASK_TOOLS = frozenset(("AskUserQuestion", "request_user_input", "ask_user", "clarify"))
_CONTRADICTION = "contradiction"
_HELD = "held"
_QUESTIONED = "questioned"
_RESEND = "Send the request again: reworded or, if you meant it, unchanged."


def marks_of(workspace: Workspace, session: str) -> SessionState:
    return SessionState(workspace, session, state.GUARD)


def contradiction(marks: SessionState) -> str | None:
    """The question that holds back this turn's tools, if there is one."""
    return next(map(state.read, _first_release_marks(marks)), None) or marks.read(_CONTRADICTION)


def _first_release_marks(marks: SessionState) -> list[str]:
    """A turn that began before an upgrade has its mark in the guard's folder."""
    name, files = f"{marks.key}.{_CONTRADICTION}", trail.listing(marks.workspace, "sessions")
    return [path for path in files if path.endswith(name) and not os.path.islink(path)]


def answer(workspace: Workspace, session: str, text: str, unattended: bool = False) -> str:
    """In `answer` mode, the question to show the user in place of a model call; otherwise nothing.

    The same prompt is never turned back twice, so a false alarm costs one more key press.
    """
    settings = guard_settings.load(workspace.project)
    if settings.preflight != ANSWER or unattended or _was_questioned(marks_of(workspace, session), text):
        return ""
    report = _report(text, settings)
    if not report.contradiction:
        return ""
    marks_of(workspace, session).set(_QUESTIONED, digest(text.strip()))
    record(workspace, session, settings, text, report, "answered")
    return f"{MARKER} {report.contradiction.question} {_RESEND}"


def on_prompt(workspace: Workspace, session: str, text: str, unattended: bool = False) -> str:
    """Start a turn. Return the note for the agent, which is empty while preflight is off."""
    marks = marks_of(workspace, session)
    release(workspace, session)
    if MARKER not in text:  # Some hosts send the reason for holding a turn back as a prompt.
        marks.clear(_HELD)
    settings = guard_settings.load(workspace.project)
    if settings.preflight == OFF:
        return ""
    report = _report(text, settings)
    insisted = _was_questioned(marks, text)
    blocking = settings.preflight in HOLDING_MODES and not (unattended or insisted)
    if report.contradiction and blocking:
        try:
            marks.mark(_CONTRADICTION, report.contradiction.question)
        except OSError:
            blocking = False  # the warning is still worth giving, and `doctor` names the folder
    record(workspace, session, settings, text, report, "blocked" if blocking else "advised")
    return report.note(blocking, can_ask=not (unattended or insisted))


def release(workspace: Workspace, session: str) -> None:
    """The user has answered the agent's question, so tools may run again."""
    marks = marks_of(workspace, session)
    marks.clear(_CONTRADICTION)
    for path in _first_release_marks(marks):
        state.remove(path)


def after_tool(store: Store, session: str, call: ToolCall, result: Event) -> None:
    """Note an edit, or the run of a command that a guard requires."""
    if requiring := guards.requiring(store):
        from lessonbook.guard import learned

        learned.follow(store, requiring, call, result, marks_of(store.workspace, session))


def overdue(store: Store, session: str, text: str) -> str:
    """Before `on_prompt`: a note if the last turn was to be held, and the host ended it all the same."""
    marks = marks_of(store.workspace, session)
    if MARKER in text or marks.read(_HELD) is None:
        return ""
    from lessonbook.guard import learned

    return learned.overdue(store, marks)


def at_stop(store: Store, session: str, continued: bool) -> Decision:
    """Whether to hold the end of the turn. One that a hook has already `continued` is never held."""
    if not (requiring := guards.requiring(store)):
        return Decision()
    from lessonbook.guard import learned

    workspace, marks = store.workspace, marks_of(store.workspace, session)
    if continued and marks.read(_HELD) is None:
        return Decision()
    decision = learned.hold(store, requiring, marks, _HELD)
    if decision.guards and guard_settings.load(workspace.project, timezone=False).keeps_trail:
        with suppress(OSError):  # `doctor` names a trail that cannot be written.
            trail.append(workspace, "turn_held", session, guards=decision.guards)
    return decision


def end(workspace: Workspace, session: str) -> None:
    """Forget the session's pauses, its required commands and its contradiction."""
    cleared = marks_of(workspace, session).clear_all()
    release(workspace, session)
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
    # The note matters more than its receipt, and `doctor` names a trail that cannot be written.
    with suppress(OSError):
        trail.append(workspace, "preflight", session, ok=not found, characters=len(text), resolved=kinds)
        if found:
            details = {"kind": found.kind, "halves": [found.first, found.second], "action": action}
            trail.append(workspace, "contradiction_caught", session, **details)


def _report(text: str, settings: Settings) -> Report:
    from lessonbook.guard.preflight.report import Report

    return Report(text, settings)


def _was_questioned(marks: SessionState, text: str) -> bool:
    return marks.read(_QUESTIONED) == digest(text.strip())
