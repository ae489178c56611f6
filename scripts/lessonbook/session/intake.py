"""The one way in for events, from a hook or an audit: store, detect, propose, observe, queue.

Hooks call this on every event and most events teach nothing, so each step is loaded only when reached.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from lessonbook import state
from lessonbook.events import NOTE, TURN, Event
from lessonbook.outcomes import record
from lessonbook.store import events as stored_events
from lessonbook.store import lessons
from lessonbook.store.connection import Store

if TYPE_CHECKING:
    from lessonbook.detect.failures import Fix
    from lessonbook.detect.mistakes import Mistake
    from lessonbook.review.proposing import Proposed

# `failures.LOOKAHEAD`, as a test holds. Most hooks see no failure in it, and are spared loading that module.
WINDOW = 12


def take(store: Store, events: Iterable[Event], *, reread: bool = False, safe: bool = False) -> Mined:
    """Take events in order, all or none. Each new one gets its `num`; one that was seen before keeps 0.

    `reread` and `safe` are those of `store.events.add`.
    """
    is_switched_off = cache(state.is_switched_off)
    wanted = (event for event in events if not is_switched_off(event.session))
    with store.transaction():
        new = stored_events.add(store, wanted, reread=reread, safe=safe)
        mined = mine(store, [event for event in new if event.kind != NOTE])
        if mined.created:
            _close_covered(store, mined)
        changed = {
            num for session in by_session(new) for num in record.observe(store, session, mined.mistakes)
        }
        if changed:
            from lessonbook.rules import queue

            for lesson in lessons.by_nums(store, sorted(changed)):
                queue.consider(store, lesson)
    return mined


def _close_covered(store: Store, mined: Mined) -> None:
    from lessonbook.lessons import restating

    for num in [num for num in mined.created if restating.close_if_covered(store, num)]:
        mined.created.remove(num)
        mined.durable = [other for other in mined.durable if other != num]


class Mined:
    """The numbers of the candidates that were created, and of older ones that gained evidence.

    `durable` names those of either sort that came from a turn worth telling the agent about, and still wait.
    `mistakes` is what was read from each failed call, by the event's number.
    """

    def __init__(self) -> None:
        self.created: list[int] = []
        self.seen_again: list[int] = []
        self.durable: list[int] = []
        self.mistakes: dict[int, Mistake] = {}

    def note(self, proposed: Proposed | None, durable: bool = False) -> None:
        if proposed is None:
            return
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
        fixes = {num: found for each in sessions for num, found in _fixes(store, each, mined).items()}
        for each in sessions:
            for index, event in enumerate(each):
                if event.kind == TURN:
                    _mine_turn(store, event, each[index - 1] if index else None, mined)
                if event.num in fixes or event.num in mined.mistakes:
                    _mine_call(store, event, fixes.get(event.num, []), mined)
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


def _mine_call(store: Store, event: Event, fixes: list[Fix], mined: Mined) -> None:
    from lessonbook.review import proposing

    if event.num in mined.mistakes:
        mined.note(proposing.propose_failure(store, mined.mistakes[event.num]))
    for fix in fixes:
        mined.note(proposing.propose_fix(store, fix))


def _fixes(store: Store, events: Sequence[Event], mined: Mined) -> dict[int, list[Fix]]:
    """Read the failures in and just before these events, and return the fixes that each event settles."""
    before = stored_events.before(store, events[0].session, events[0].num, WINDOW)
    fixes: dict[int, list[Fix]] = {}
    if any(event.output for event in (*before, *events)):
        from lessonbook.detect import failures

        new = failures.read_failures(events)
        mined.mistakes.update((each.event.num, each) for each in new)
        for event, fix in failures.find_fixes([*before, *events], failures.read_failures(before) + new):
            fixes.setdefault(event.num, []).append(fix)
    return fixes
