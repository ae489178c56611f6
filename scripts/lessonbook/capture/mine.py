"""Turn newly stored events into candidates: corrections, preferences, and failures with their fixes.

Hooks call this on every event and most events teach nothing, so each step is loaded only when reached.
"""

from __future__ import annotations

from lessonbook.events import TOOL, TURN
from lessonbook.store import events as stored_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from lessonbook.capture.failures import Fix
    from lessonbook.capture.proposing import Proposed
    from lessonbook.events import Event
    from lessonbook.store.database import Store

# At least `failures.LOOKAHEAD`. Most tool hooks see no failure in it, and are spared loading that module.
WINDOW = 16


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
    """Mine one session's new events, given in order. How they are split into batches makes no difference."""
    mined = Mined()
    with store.transaction():
        fixes = _fixes(store, events)
        for index, event in enumerate(events):
            if event.kind == TURN:
                _mine_turn(store, event, events[index - 1] if index else None, mined)
            elif event.num in fixes:
                from lessonbook.capture import proposing

                for fix in fixes[event.num]:
                    mined.note(proposing.propose_fix(store, fix))
    return mined


def _mine_turn(store: Store, turn: Event, previous: Event | None, mined: Mined) -> None:
    from lessonbook.capture import sift

    if not (turn.signal or sift.may_matter(turn.text)):
        return
    from lessonbook.capture import turns

    previous = previous or next(iter(stored_events.before(store, turn.session, turn.num, 1)), None)
    if found := turns.judge(turn, previous):
        from lessonbook.capture import proposing

        last_call = previous if previous and previous.kind == TOOL else None
        mined.note(proposing.propose_turn(store, turn, found, last_call), found.durable)


def _fixes(store: Store, events: Sequence[Event]) -> dict[int, list[Fix]]:
    """Return the fixes in and just before these events, by the number of the call that fixed each."""
    if not any(event.kind == TOOL for event in events):
        return {}
    window = [*stored_events.before(store, events[0].session, events[0].num, WINDOW), *events]
    fixes: dict[int, list[Fix]] = {}
    if any(event.failed for event in window[:-1]):
        from lessonbook.capture import failures

        for fix in failures.find_fixes(window):
            fixes.setdefault(fix.fixed_by.num, []).append(fix)
    return fixes
