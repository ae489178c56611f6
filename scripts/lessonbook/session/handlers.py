"""What happens at each event of a session. `handle` is the whole of it, in order."""

from __future__ import annotations

import os
import time

from lessonbook import state
from lessonbook.events import TURN, Event
from lessonbook.files import spool
from lessonbook.guard import shortcut
from lessonbook.hosts import registry
from lessonbook.hosts.payload import Action, Answer, Moment
from lessonbook.hosts.words import without_ours
from lessonbook.session import delivery
from lessonbook.session.context import HookContext
from lessonbook.store import guards
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt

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
    if payload.moment == Moment.BEFORE_TOOL or guarded.action != Action.NOTE:
        return guarded
    if payload.moment == Moment.STOP:
        _end_turn(context)
        return delivery.reminder(context)
    if payload.moment == Moment.END:
        _end_session(context)
        return Answer("")

    # Recall, and reply.
    return delivery.note(context, mined, guarded.text)


def _is_switched_off(context: HookContext) -> bool:
    """A later audit of the transcript must know that too, so it is recorded."""
    if context.is_off and context.payload.session:
        context.attempt(lambda: state.switch_off(context.payload.session))
    return context.is_off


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
    return payload.fresh or payload.moment == Moment.COMPACTED


def _with_last_words(context: HookContext) -> list[Event]:
    """The payload's events. A turn gets the end of the agent's reply, by which it is judged."""
    for event in context.payload.events:
        if event.kind == TURN:
            event.context = event.context or context.payload.said or context.marks.read(_LAST_WORDS) or ""
            context.marks.clear(_LAST_WORDS)
    return context.payload.events


def _consult_guard(context: HookContext) -> Answer:
    """The guard's part in the event: a refusal, a note to pass on, or nothing. Most sessions have none."""
    payload = context.payload
    always = payload.moment in (Moment.BEFORE_TOOL, Moment.END)
    is_due = always or shortcut.is_in_use(context.workspace, payload.session)
    requiring = context.read(guards.requiring) if payload.moment in (Moment.AFTER_TOOL, Moment.STOP) else None
    if not (is_due or requiring):
        return Answer("")
    from lessonbook.session import guarding

    return guarding.consult(context)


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
