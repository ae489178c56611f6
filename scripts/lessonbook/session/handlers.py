"""What happens at each event of a session. `handle` is the whole of it, in order."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from lessonbook import state
from lessonbook.events import TURN, Event
from lessonbook.files import spool
from lessonbook.guard import session as guard
from lessonbook.guard.call import ALLOW, Decision, ToolCall
from lessonbook.guard.call import ASK as ASK_USER
from lessonbook.hosts import registry
from lessonbook.hosts.payload import (
    AFTER_TOOL,
    ASK,
    BEFORE_TOOL,
    COMPACTED,
    CONTINUE,
    END,
    NOTE,
    PROMPT,
    REFUSE,
    STOP,
    Answer,
    Payload,
)
from lessonbook.hosts.words import without_ours
from lessonbook.session import delivery
from lessonbook.session.context import HookContext
from lessonbook.store import guards, lessons
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt
from lessonbook.workspace import Workspace

OFF_VARIABLE = "LESSONBOOK_OFF"

# Hosts give a session's last hook between one and three seconds.
_CATCH_UP_SECONDS = 0.6
_LAST_WORDS = "last-words"
_LONGEST_LAST_WORDS = 500


def handle(context: HookContext) -> Answer:
    """Take one event from the store to the reply. Each step passes if the moment has no work for it."""
    payload = context.payload
    if _is_switched_off(context) or _is_aside(context):
        return context.attempt(lambda: _consult_guard(context)) or Answer("")
    if _was_compacted(context):
        context.empty_context()

    # Store the events, detect what they teach, propose candidates, observe outcomes, queue promotions.
    mined = context.take(_with_last_words(context)) if payload.events else None

    guarded = context.attempt(lambda: _consult_guard(context)) or Answer("")
    if payload.moment == BEFORE_TOOL or guarded.action != NOTE:
        return guarded
    if payload.moment == STOP:
        _end_turn(context)
        return delivery.reminder(context)
    if payload.moment == END:
        _end_session(context)
        return Answer("")

    # Recall, and reply.
    return delivery.note(context, mined, guarded.text)


def answer_of(decision: Decision) -> Answer:
    return Answer(decision.reason, {ALLOW: NOTE, ASK_USER: ASK}.get(decision.decision, REFUSE))


def _is_off() -> bool:
    return os.environ.get(OFF_VARIABLE, "").strip().lower() not in ("", "0", "false", "no", "off")


def _is_switched_off(context: HookContext) -> bool:
    """Whether the user wants no capture and no notes. A later audit of the transcript must know that too."""
    if _is_off() and context.payload.session:
        context.attempt(lambda: state.switch_off(context.payload.session))
    return _is_off()


def _is_aside(context: HookContext) -> bool:
    """Whether the host gave itself this turn. It has the session's ID, but neither its context nor a user."""
    payload = context.payload
    if payload.aside and payload.turn:
        context.attempt(lambda: context.marks.set("aside", payload.turn))
    elif not (payload.aside or (payload.turn and context.marks.read("aside") == payload.turn)):
        return False
    payload.unattended = True
    return True


def _was_compacted(context: HookContext) -> bool:
    payload = context.payload
    if payload.summary:
        return bool(context.attempt(lambda: context.marks.mark(f"summary-{payload.summary}")))
    return payload.fresh or payload.moment == COMPACTED


def _with_last_words(context: HookContext) -> list[Event]:
    """The payload's events. A turn gets the end of the agent's reply, by which it is judged."""
    for event in context.payload.events:
        if event.kind == TURN:
            event.context = event.context or context.payload.said or context.marks.read(_LAST_WORDS) or ""
            context.marks.clear(_LAST_WORDS)
    return context.payload.events


def _consult_guard(context: HookContext) -> Answer:
    """The guard's part in the event: a refusal, a note to pass on, or nothing."""
    payload, workspace = context.payload, context.workspace
    # Only the user's next message may lift what the guard holds against a turn.
    if payload.moment == PROMPT and payload.request and not payload.agent:
        turn = (workspace, payload.session, payload.request, payload.unattended)
        if payload.answers and (question := guard.answer(*turn)):
            return Answer(question, REFUSE)
        overdue = context.read(lambda store: guard.overdue(store, payload.session, payload.request))
        return Answer("\n".join(filter(None, (overdue, guard.on_prompt(*turn)))))
    if payload.moment == BEFORE_TOOL:
        return _gate(context)
    if payload.moment == STOP and not payload.agent:
        held = context.read(lambda store: guard.at_stop(store, payload.session, payload.continued))
        return Answer(_noted(context, held).reason, CONTINUE) if held and held.reason else Answer("")
    if payload.moment == AFTER_TOOL and payload.events:
        result = payload.events[0]
        if payload.tool in guard.ASK_TOOLS and not (result.failed or result.signal):
            guard.release(workspace, payload.session)
        context.read(
            lambda store: guard.after_tool(store, payload.session, _tool_call(context.payload), result)
        )
    elif payload.moment == END:
        guard.end(workspace, payload.session)
    return Answer("")


def _gate(context: HookContext) -> Answer:
    from lessonbook.guard import gate

    payload = context.payload
    call = _tool_call(context.payload)
    decision = gate.decide(context.workspace, call, session=payload.session, unattended=payload.unattended)
    return answer_of(_noted(context, decision))


def _noted(context: HookContext, decision: Decision) -> Decision:
    """Log a decision's faults, and count the lessons that it shows."""
    for fault in decision.faults:
        context.fault(fault)
    if decision.guards and decision.decision != ALLOW and context.payload.explains and not _is_off():
        context.read(lambda store: _count_as_shown(context, store, decision.guards, decision.reason))
    return decision


def policy_alone(workspace: Workspace, payload: Payload) -> Answer:
    from lessonbook.guard import gate

    return answer_of(gate.policy_alone(workspace, _tool_call(payload), unattended=payload.unattended))


def _tool_call(payload: Payload) -> ToolCall:
    return ToolCall(
        payload.tool, payload.arguments, payload.command, payload.paths, payload.kind, payload.cwd
    )


def _count_as_shown(context: HookContext, store: Store, guard_ids: Sequence[str], reason: str) -> None:
    """The lessons behind the guards that refused a call were shown, since they are its reason."""
    nums = {each.lesson for each in guards.everything(store) if each.id in guard_ids and each.lesson}
    behind = lessons.by_nums(store, sorted(nums))
    context.record_shown([lesson for lesson in behind if not context.was_shown(lesson)], len(reason))


def _end_turn(context: HookContext) -> None:
    if said := excerpt(without_ours(context.payload.said), 0, _LONGEST_LAST_WORDS):
        context.attempt(lambda: context.marks.set(_LAST_WORDS, said))
    if spool.waiting(context.workspace):
        context.open()


def _end_session(context: HookContext) -> None:
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    context.marks.clear(_LAST_WORDS)
    if context.drain(_CATCH_UP_SECONDS / 2):
        context.read(lambda store: _catch_up(context, store, deadline))
    context.attempt(lambda: state.prune_sessions(context.workspace))


def _catch_up(context: HookContext, store: Store, deadline: float) -> None:
    """Read what only the transcript has."""
    from lessonbook.hosts.scope import Scope
    from lessonbook.session import audit

    # A host that names no transcript keeps all its sessions in a database.
    adapter = registry.get(context.host)
    named = context.payload.transcript
    for path in [named] if named else adapter.locations(os.environ, Scope(context.workspace)):
        if (seconds := deadline - time.monotonic()) > 0:
            audit.catch_up(store, path, seconds)
