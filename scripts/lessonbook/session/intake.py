"""The one way in for events, from a hook or an audit: store them, mine them, count their outcomes.

Hooks call this on every event and most events teach nothing, so each step is loaded only when reached.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from lessonbook import state
from lessonbook.events import NOTE, TOOL, TURN, Event
from lessonbook.outcomes import record
from lessonbook.store import events as stored_events
from lessonbook.store import lessons
from lessonbook.store.connection import Store

if TYPE_CHECKING:
    from lessonbook.detect.failures import Fix
    from lessonbook.review.proposing import Proposed

# At least `failures.LOOKAHEAD`. Most tool hooks see no failure in it, and are spared loading that module.
WINDOW = 16


def take(store: Store, events: Iterable[Event], *, reread: bool = False, safe: bool = False) -> Mined:
    """Take events in order, all or none. Each new one gets its `num`; one that was seen before keeps 0.

    `reread` and `safe` are those of `store.events.add`.
    """
    is_switched_off = cache(state.is_switched_off)
    wanted = (event for event in events if not is_switched_off(event.session))
    with store.transaction():
        new = stored_events.add(store, wanted, reread=reread, safe=safe)
        mined = mine(store, [event for event in new if event.kind != NOTE])
        repeated = {num for session in by_session(new) for num in record.observe(store, session)}
        if repeated:
            from lessonbook.rules import queue

            for lesson in lessons.by_nums(store, sorted(repeated)):
                queue.consider(store, lesson)
    return mined


class Mined:
    """The numbers of the candidates that were created, and of older ones that gained evidence.

    `durable` names those of either sort that came from a turn worth telling the agent about, and still wait.
    """

    __slots__ = ("created", "durable", "seen_again")

    def __init__(self) -> None:
        self.created: list[int] = []
        self.seen_again: list[int] = []
        self.durable: list[int] = []

    def note(self, proposed: Proposed, durable: bool = False) -> None:
        num = proposed.candidate.num
        if proposed.created:
            self.created.append(num)
        elif proposed.seen_again and num not in self.created + self.seen_again:
            self.seen_again.append(num)
        if durable and proposed.waits and num not in self.durable:
            self.durable.append(num)


def mine(store: Store, events: Sequence[Event]) -> Mined:
    """Mine new events, each session's in order. How they are split into batches makes no difference."""
    mined = Mined()
    sessions = by_session(events)
    with store.together():
        # One step at a time for all sessions, which is faster than to alternate between their code.
        fixes = {num: found for each in sessions for num, found in _fixes(store, each).items()}
        for each in sessions:
            for index, event in enumerate(each):
                if event.kind == TURN:
                    _mine_turn(store, event, each[index - 1] if index else None, mined)
                for fix in fixes.get(event.num, ()):
                    from lessonbook.review import proposing

                    mined.note(proposing.propose_fix(store, fix))
    return mined


def by_session(events: Iterable[Event]) -> list[list[Event]]:
    """Return the events of each session, in the order given."""
    sessions: dict[str, list[Event]] = {}
    for event in events:
        sessions.setdefault(event.session, []).append(event)
    return list(sessions.values())


def _mine_turn(store: Store, turn: Event, previous: Event | None, mined: Mined) -> None:
    from lessonbook.review import remarks  # A tool hook has no use for it.

    previous = previous or next(iter(stored_events.before(store, turn.session, turn.num, 1)), None)
    for proposed, lasts in remarks.propose_turn(store, turn, previous):
        mined.note(proposed, lasts)


def _fixes(store: Store, events: Sequence[Event]) -> dict[int, list[Fix]]:
    """Return the fixes in and just before these events, by the number of the call that fixed each."""
    if not any(event.kind == TOOL for event in events):
        return {}
    window = [*stored_events.before(store, events[0].session, events[0].num, WINDOW), *events]
    fixes: dict[int, list[Fix]] = {}
    if any(event.failed for event in window[:-1]):
        from lessonbook.detect import failures

        for fix in failures.find_fixes(window):
            fixes.setdefault(fix.fixed_by.num, []).append(fix)
    return fixes
