"""Propose what a person says: a correction or preference by its wording, and anything that they repeat."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from lessonbook import clock
from lessonbook.detect import repetition, turns
from lessonbook.events import TOOL, Event
from lessonbook.lessons.prompts import own_words
from lessonbook.review.proposing import MAX_SUMMARY, Proposed, propose
from lessonbook.store import candidates, events, sightings
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import one_line
from lessonbook.text.similar import Clause, same_point

_CONTEXT = 300
# How many earlier turns a turn is compared with.
_COMPARED = 24
# A longer prompt that comes again unchanged was sent again, after a crash or by a timer.
_LONGEST_RETYPED = 400
# For each so many recent repeats that were not kept, a new one has to come up in one more session.
_REJECTIONS_A_STEP = 6
_MOST_STEPS = 2
_LATELY = 90 * clock.DAY


class _Said(NamedTuple):
    turn: Event
    clause: Clause


def propose_turn(store: Store, turn: Event, previous: "Event | None") -> list[tuple[Proposed, bool]]:
    """Queue what a turn teaches, each with whether it is likely to last. `previous` is the event before."""
    words = own_words(store, turn.text, pasted=True)
    evidence = _evidence(turn, words, previous)
    found = turns.judge(Event(turn.kind, text=words, context=turn.context, signal=turn.signal), previous)
    said = _instructions(turn, words)
    if not (previous or turn.context or turn.signal):
        # The words that open a session name its task. What follows them may say how to do it.
        said = [clause for clause in said if not words.startswith(clause.text)]
    earlier = _said_elsewhere(store, turn, said)
    known = sightings.candidates_of(store, {each.turn.num for each in earlier})
    proposed = [(_propose_worded(store, found, evidence, turn.host, known), found.durable)] if found else []
    known += [each.candidate for each, _ in proposed]
    fresh: dict[frozenset[int], list[tuple[Clause, list[_Said]]]] = {}
    for clause in said:
        if not (alike := [each for each in earlier if clause.is_like(each.clause)]):
            continue
        holder = _holding(known, clause, said)
        if holder and holder.lesson is not None:
            # This counts as a repeat of the lesson, for which the same subject is not enough.
            if any(map(clause.is_close, repetition.clauses(holder.summary))):
                proposed += _cite(store, holder, [], evidence)
        elif holder and (found or holder.priority == candidates.HIGH or _has_come_back(store, clause, alike)):
            proposed += _cite(store, holder, alike if holder.sessions < 2 else [], evidence)
        elif _has_come_back(store, clause, alike):
            fresh.setdefault(frozenset(each.turn.num for each in alike), []).append((clause, alike))
    # Clauses that came back together are one instruction.
    for group in fresh.values():
        draft = _repeat([clause for clause, _ in group], turn.host)
        proposed += _cite(store, draft, group[0][1], evidence)
    sightings.index_turn(store, turn, {key for clause in said for key in clause.keys})
    return proposed


def _propose_worded(
    store: Store, found: turns.Judgement, evidence: Evidence, host: str, known: list[Candidate]
) -> Proposed:
    """Queue a correction or a preference, as new evidence if its point was made before."""
    terms = repetition.point_terms(found.point)
    if len(terms) < (1 if found.durable else 2):
        # "That's wrong" in two sessions is two points, and must not lead the queue as one.
        key, terms = digest("turn", evidence.event_key), set()
    else:
        key = digest("point", *sorted(terms))
        if not candidates.has_key(store, key):
            key = _key_of_same_point(store, found.point, terms, known) or key
    draft = Candidate(
        found.kind,
        one_line(found.point, MAX_SUMMARY),
        key=key,
        confidence=found.confidence,
        lasting=found.lasting,
        standing=found.standing,
        source=host,
    )
    return propose(store, draft, evidence, terms)


def _key_of_same_point(store: Store, point: str, terms: set[str], known: list[Candidate]) -> str:
    """Return the key of a candidate that makes the whole of this point in other words, or ""."""
    for key, theirs in candidates.sharing_terms(store, sorted(terms), least=1 if len(terms) <= 2 else 2):
        if same_point(terms, theirs):
            return key
    clauses = repetition.clauses(point)
    whole = (
        each
        for each in known
        if clauses and each.lesson is None and all(_holding([each], clause, clauses) for clause in clauses)
    )
    return next((each.key for each in whole), "")


def _instructions(turn: Event, words: str) -> Sequence[Clause]:
    """The topic of a turn is what the agent has just said, and the name of the project."""
    return repetition.instructions(words, f"{turn.context} {os.path.basename(turn.cwd)}")


def _said_elsewhere(store: Store, turn: Event, said: Sequence[Clause]) -> list[_Said]:
    """Return the clauses of other sessions that are like one of these."""
    nums = sightings.sharing_pairs(store, turn, {key for each in said for key in each.keys}, _COMPARED)
    others = filter(None, (events.get(store, num) for num in sorted(nums)))
    return [
        _Said(other, clause)
        for other in others
        if other.text != turn.text or len(turn.text) <= _LONGEST_RETYPED
        for clause in _instructions(other, own_words(store, other.text, pasted=True))
        if any(map(clause.is_like, said))
    ]


def _holding(known: list[Candidate], clause: Clause, said: Sequence[Clause]) -> "Candidate | None":
    """Return a candidate that has this clause, and of whose words the turn repeats a good part."""
    for candidate in known:
        theirs = repetition.clauses(candidate.summary)
        repeated = sum(any(map(each.is_like, said)) for each in theirs)
        if any(map(clause.is_like, theirs)) and 3 * repeated >= len(theirs):
            return candidate
    return None


def _has_come_back(store: Store, clause: Clause, alike: list[_Said]) -> bool:
    """Two sessions are enough for the very same words, or for a remark on how work is done; else three."""
    is_plain = any(
        clause.is_verbatim(each.clause) or repetition.practice(clause.telling & each.clause.telling)
        for each in alike
    )
    spare = len({each.turn.session for each in alike}) + 1 - (2 if is_plain else 3)
    if not 0 <= spare < _MOST_STEPS:
        return spare >= 0
    return spare >= sightings.unkept_repeats(store, clock.now() - _LATELY) // _REJECTIONS_A_STEP


def _repeat(clauses: list[Clause], host: str) -> Candidate:
    summary = one_line(", ".join(dict.fromkeys(clause.text for clause in clauses)), MAX_SUMMARY)
    key = digest("said", *sorted({term for clause in clauses for term in clause.terms}))
    return Candidate(candidates.PREFERENCE, summary, key=key, lasting=0.5, source=host)


def _cite(
    store: Store, point: Candidate, alike: list[_Said], latest: Evidence
) -> list[tuple[Proposed, bool]]:
    """Add the earlier turns and the latest to a candidate's evidence."""
    earlier = [_evidence(turn, own_words(store, turn.text, pasted=True), None) for turn, _ in alike]
    return [(propose(store, point, item), True) for item in (*earlier, latest)]


def _evidence(turn: Event, words: str, previous: "Event | None") -> Evidence:
    """Cite a turn with what the agent had just done, since "not like that" means nothing without it."""
    before = []
    if previous and previous.kind == TOOL:
        call = f"{previous.tool}: {previous.text or previous.path}".rstrip(": ")
        before.append(f"called {one_line(call, _CONTEXT)}")
    if said := one_line(turn.context):
        before.append(f"said: {said if len(said) <= _CONTEXT else '…' + said[-_CONTEXT:]}")
    if turn.signal:
        before.append(f"was {turn.signal}")
    context = "\n".join(before)
    return Evidence(turn.key, turn.session, turn.at, turn.source, turn.line, words, context, turn.num)
