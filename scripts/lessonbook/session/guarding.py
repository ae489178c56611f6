"""What the guard is told at each event of a session, and its decisions as a hook's answers."""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook.guard import gate
from lessonbook.guard import session as guard
from lessonbook.guard.call import ALLOW, ASK, Decision, ToolCall
from lessonbook.hosts.payload import Action, Answer, Moment, Payload
from lessonbook.session.context import HookContext
from lessonbook.store import guards, lessons
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace


def consult(context: HookContext) -> Answer:
    """The guard's part in the event: a refusal, a note to pass on, or nothing."""
    payload, workspace = context.payload, context.workspace
    # Only the user's next message may lift what the guard holds against a turn.
    if payload.moment == Moment.PROMPT and payload.request and not payload.agent:
        turn = (workspace, payload.session, payload.request, payload.unattended)
        if payload.answers and (question := guard.answer(*turn)):
            return Answer(question, Action.REFUSE)
        overdue = context.read(lambda store: guard.overdue(store, payload.session, payload.request))
        return Answer("\n".join(filter(None, (overdue, guard.on_prompt(*turn)))))
    if payload.moment == Moment.BEFORE_TOOL:
        return _gate(context)
    if payload.moment == Moment.STOP and not payload.agent:
        held = context.read(lambda store: guard.at_stop(store, payload.session, payload.continued))
        return Answer(_noted(context, held).reason, Action.CONTINUE) if held and held.reason else Answer("")
    if payload.moment == Moment.AFTER_TOOL and payload.events:
        result = payload.events[0]
        if payload.tool in guard.ASK_TOOLS and not (result.failed or result.signal):
            guard.release(workspace, payload.session)
        context.read(lambda store: guard.after_tool(store, payload.session, _tool_call(payload), result))
    elif payload.moment == Moment.END:
        guard.end(workspace, payload.session)
    return Answer("")


def _gate(context: HookContext) -> Answer:
    payload = context.payload
    decision = gate.decide(
        context.workspace, _tool_call(payload), session=payload.session, unattended=payload.unattended
    )
    return _answer(_noted(context, decision))


def _noted(context: HookContext, decision: Decision) -> Decision:
    """Log a decision's faults, and count the lessons that it shows."""
    for fault in decision.faults:
        context.fault(fault)
    if decision.guards and decision.decision != ALLOW and context.payload.explains and not context.is_off:
        context.read(lambda store: _count_as_shown(context, store, decision.guards, decision.reason))
    return decision


def without_config(error: Exception, payload: Payload) -> Answer:
    return _answer(gate.without_config(error, payload.cwd))


def policy_alone(workspace: Workspace, payload: Payload) -> Answer:
    return _answer(gate.policy_alone(workspace, _tool_call(payload), unattended=payload.unattended))


def _tool_call(payload: Payload) -> ToolCall:
    return ToolCall(
        payload.tool, payload.arguments, payload.command, payload.paths, payload.kind, payload.cwd
    )


def _count_as_shown(context: HookContext, store: Store, guard_ids: Sequence[str], reason: str) -> None:
    """The lessons behind the guards that refused a call were shown, since they are its reason."""
    nums = {each.lesson for each in guards.everything(store) if each.id in guard_ids and each.lesson}
    behind = lessons.by_nums(store, sorted(nums))
    context.record_shown([lesson for lesson in behind if not context.was_shown(lesson)], len(reason))


def _answer(decision: Decision) -> Answer:
    action = {ALLOW: Action.NOTE, ASK: Action.ASK}.get(decision.decision, Action.REFUSE)
    return Answer(decision.reason, action)
