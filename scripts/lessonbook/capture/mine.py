"""Turn newly stored events into candidates: corrections, preferences, and failures with their fixes.

Hooks call this on every event and most events teach nothing, so each step is loaded only when reached.
"""

from __future__ import annotations

from lessonbook.events import TOOL, TURN
from lessonbook.store import events as stored_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from lessonbook.capture.corrections.turns import Judgement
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
    """Mine new events, each session's in order. How they are split into batches makes no difference."""
    mined = Mined()
    sessions = by_session(events)
    with store.together():
        # One step at a time for all sessions, which is faster than to alternate between their code.
        fixes = {num: found for each in sessions for num, found in _fixes(store, each).items()}
        remarks = {num: found for each in sessions for num, found in _remarks(store, each).items()}
        if fixes or remarks:
            from lessonbook.capture import proposing

            for event in (event for each in sessions for event in each):
                if event.num in remarks:
                    found, last_call = remarks[event.num]
                    mined.note(proposing.propose_turn(store, event, found, last_call), found.durable)
                for fix in fixes.get(event.num, ()):
                    mined.note(proposing.propose_fix(store, fix))
    return mined


def by_session(events: Iterable[Event]) -> list[list[Event]]:
    """Return the events of each session, in the order given."""
    sessions: dict[str, list[Event]] = {}
    for event in events:
        sessions.setdefault(event.session, []).append(event)
    return list(sessions.values())


def _remarks(store: Store, events: Sequence[Event]) -> dict[int, tuple[Judgement, Event | None]]:
    """Return each correction or preference, with the call just before it, by the number of its turn."""
    remarks = {}
    for index, turn in enumerate(events):
        if turn.kind == TURN and (turn.signal or _may_matter(turn.text)):
            from lessonbook.capture.corrections import turns

            earlier = [events[index - 1]] if index else stored_events.before(store, turn.session, turn.num, 1)
            previous = earlier[0] if earlier else None
            if found := turns.judge(turn, previous):
                remarks[turn.num] = (found, previous if previous and previous.kind == TOOL else None)
    return remarks


def _may_matter(text: str) -> bool:
    from lessonbook.capture import sift

    return sift.may_matter(text)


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
