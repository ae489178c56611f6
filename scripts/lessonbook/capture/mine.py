"""Turn newly stored events into candidates: corrections, preferences, and failures with their fixes."""

from __future__ import annotations

from lessonbook.events import TOOL, TURN
from lessonbook.store import candidates, lessons
from lessonbook.store import events as stored_events
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.text.digest import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from lessonbook.capture.failures import Fix
    from lessonbook.events import Event
    from lessonbook.store.database import Store

MAX_SUMMARY = 300
_CONTEXT = 300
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


def mine(store: Store, events: Sequence[Event]) -> Mined:
    """Mine one session's new events, given in order. How they are split into batches makes no difference."""
    mined = Mined()
    if not events:
        return mined
    with store.transaction():
        fixes = _fixes(store, events)
        previous = None
        if events[0].kind == TURN:
            previous = next(iter(stored_events.before(store, events[0].session, events[0].num, 1)), None)
        for event in events:
            if event.kind == TURN:
                _mine_turn(store, event, previous if previous and previous.kind == TOOL else None, mined)
            elif event.num in fixes:
                for fix in fixes[event.num]:
                    _mine_fix(store, fix, mined)
            previous = event
    return mined


def propose(
    store: Store, draft: Candidate, item: Evidence, mined: Mined, terms: Iterable[str] = ()
) -> Candidate:
    """Queue a draft, or add its evidence to the candidate that already makes its point."""
    with store.transaction():
        candidate, created = candidates.add(store, draft, terms)
        if created:
            mined.created.append(candidate.num)
        if not candidates.add_evidence(store, candidate, item) or created:
            return candidate
        candidates.strengthen(store, candidate, draft)
        if candidate.lesson is not None:
            _count_recurrence(store, candidate.lesson, item)
        if candidate.status != candidates.REJECTED and candidate.num not in mined.created + mined.seen_again:
            mined.seen_again.append(candidate.num)
    return candidate


def _count_recurrence(store: Store, num: int, item: Evidence) -> None:
    from lessonbook.promotion import queue  # Rarely needed, and too heavy for every hook.

    lesson = lessons.get(store, num)
    if lesson and lessons.recur(store, lesson, item.event_key, item.at, item.session):
        queue.consider(store, lesson)


def _mine_turn(store: Store, turn: Event, last_call: Event | None, mined: Mined) -> None:
    # A prompt hook loads only this detector, and a tool hook only the other.
    from lessonbook.capture import turns

    found = turns.judge(turn, last_call)
    if found is None:
        return
    from lessonbook.capture import point

    terms = point.terms(found.point)
    if len(terms) < (1 if found.durable else 2):
        # "That's wrong" in two sessions is two points, and must not lead the queue as one.
        key, terms = digest("turn", turn.key), set()
    else:
        key = digest("point", *sorted(terms))
        if not candidates.by_key(store, key):
            near = candidates.sharing_terms(store, sorted(terms), least=2)
            key = next((known for known, theirs in near if point.same(terms, theirs)), key)
    draft = Candidate(
        found.kind,
        _one_line(found.point, MAX_SUMMARY),
        key=key,
        confidence=found.confidence,
        lasting=found.lasting,
        standing=found.standing,
        source=turn.host,
    )
    candidate = propose(store, draft, _evidence(turn, _what_went_before(turn, last_call)), mined, terms)
    if found.durable and candidate.status == candidates.PENDING and candidate.num not in mined.durable:
        mined.durable.append(candidate.num)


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


def _mine_fix(store: Store, fix: Fix, mined: Mined) -> None:
    draft = Candidate(
        candidates.FAILURE_FIX,
        fix.summary,
        key=digest("fix", fix.key),
        confidence=fix.confidence,
        # Even a sure fix ranks below a rule that a person stated, until it comes back in another session.
        lasting=round(0.8 * fix.confidence, 2),
        signature=fix.signature,
        command=fix.failure.text,
        error=fix.error,
        fix=fix.fixed_by.text or _describe(fix.fixed_by),
        source=fix.failure.host,
    )
    propose(store, draft, _evidence(fix.failure, ""), mined)


def _evidence(event: Event, context: str) -> Evidence:
    return Evidence(
        event.key, event.session, event.at, event.source, event.line, event.text, context, event.num
    )


def _what_went_before(turn: Event, last_call: Event | None) -> str:
    """Say what the agent had just done, since "not like that" means nothing without it."""
    parts = []
    if last_call:
        parts.append(f"called {_describe(last_call)}")
    if turn.context:
        said = " ".join(turn.context.split())
        parts.append(f"said: {said if len(said) <= _CONTEXT else '…' + said[-_CONTEXT:]}")
    if turn.signal:
        parts.append(f"was {turn.signal}")
    return "\n".join(parts)


def _describe(call: Event) -> str:
    return _one_line(f"{call.tool}: {call.text or call.path}".rstrip(": "), _CONTEXT)


def _one_line(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"
