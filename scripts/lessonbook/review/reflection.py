"""What the person typed and what failed since the last reflection, in pages for an agent to read.

No word list decides what is a lesson here. The agent reads, in any language, and answers with a batch.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lessonbook.detect import mistakes, repetition, turns
from lessonbook.events import TURN, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import repeats, restating
from lessonbook.lessons.prompts import own_words
from lessonbook.store import candidates, connection, events, lessons, sightings
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import one_line
from lessonbook.text.similar import Clause

TOKENS = 12_000
# Older events than the latest so many turns and failures are left out.
MAX_EVENTS = 10_000

REPEATED = "Came back in several sessions"
WAITING = "Other candidates"
SAID = "Also typed by the person, likeliest lessons first"
FAILED = "Also failed"

_SHOWN, _ANSWERED = "reflection shown:", "reflection answered:"
_WIDTH = 240
_SHORT = 110
_FRAGMENT = 60


class Item(NamedTuple):
    section: str
    text: str


Ranked = tuple[float, Item]


class Reflection(NamedTuple):
    """The items in reading order, from so many `sessions`. `newest` is the number of the last event."""

    items: list[Item]
    sessions: int
    newest: int


def gather(store: Store, everything: bool = False) -> Reflection:
    """Return what has happened since a batch last answered a reflection, or `everything` on record."""
    since = 0 if everything else int(connection.get_meta(store, _ANSWERED + store.workspace.key) or 0)
    happened = sightings.turns_and_failures(store, since, MAX_EVENTS)
    ranked, covered = _candidates(store, {event.num for event in happened})
    spoken = {each: one_line(own_words(store, each.text)) for each in happened if each.kind == TURN}
    ranked += _remarks(store, spoken, covered)
    ranked += _failures(store, [each for each in happened if each.failed and each.num not in covered])
    order = (REPEATED, WAITING, SAID, FAILED)
    items = [item for _, item in sorted(ranked, key=lambda pair: (order.index(pair[1].section), -pair[0]))]
    return Reflection(items, len({event.session for event in happened}), events.newest(store))


def mark_shown(store: Store, reflection: Reflection) -> None:
    connection.set_meta(store, _SHOWN + store.workspace.key, str(reflection.newest))


def finish(store: Store) -> None:
    """Let the next reflection start after the one that was last shown."""
    if shown := connection.get_meta(store, _SHOWN + store.workspace.key):
        connection.set_meta(store, _ANSWERED + store.workspace.key, shown)


def pages(items: list[Item], tokens: int) -> list[list[Item]]:
    """Split the items into pages of about so many tokens. A page holds at least one."""
    found: list[list[Item]] = [[]]
    room = tokens
    for item in items:
        if found[-1] and count_tokens(item.text) > room:
            found.append([])
            room = tokens
        found[-1].append(item)
        room -= count_tokens(item.text)
    return found


def count_tokens(text: str) -> int:
    """Estimate: four ASCII characters make a token, and so does any other character."""
    plain = len(text.encode("ascii", "ignore"))
    return plain // 4 + len(text) - plain + 1


def _candidates(store: Store, happened: set[int]) -> tuple[list[Ranked], dict[int, list[Clause]]]:
    """Return the candidates to judge, and the lessons that came up. Also what they cover of each event."""
    items: list[Ranked] = []
    covered: dict[int, list[Clause]] = {}
    for candidate in candidates.listing(store, None):
        evidence = candidates.evidence(store, candidate)
        recent = [item.event for item in evidence if item.event in happened]
        lesson = lessons.get(store, candidate.lesson) if candidate.lesson and recent else None
        is_due = candidate.status == candidates.PENDING and candidate.priority == candidates.HIGH
        if not (is_due or lesson or candidate.status == candidates.REJECTED):
            continue
        text = _candidate_text(candidate, lesson, evidence)
        clauses = [] if candidate.error else repetition.clauses(candidate.summary)
        for num in recent:
            covered.setdefault(num, []).extend(clauses)
        if is_due or lesson:
            items.append((candidate.sessions, Item(REPEATED if candidate.sessions > 1 else WAITING, text)))
    return items, covered


def _candidate_text(candidate: Candidate, lesson: Lesson | None, evidence: list[Evidence]) -> str:
    if lesson:
        return _line(lesson.advice, candidate.sessions, lesson)
    text = f"- {candidate.id} {_line(candidate.summary, candidate.sessions)[2:]}"
    if candidate.error:
        is_quoted = candidate.error[:40] in candidate.summary
        return text if is_quoted else f"{text}\n  error: {one_line(candidate.error, _SHORT)}"
    # A few words out of a turn may not make sense alone.
    turn = min((item.excerpt for item in evidence if candidate.summary in item.excerpt), key=len, default="")
    is_fragment = len(candidate.summary) < _FRAGMENT and len(candidate.summary) + 20 < len(turn) <= _WIDTH
    return f"{text}\n  as in: {one_line(turn)}" if is_fragment else text


def _remarks(store: Store, spoken: dict[Event, str], covered: dict[int, list[Clause]]) -> Iterator[Ranked]:
    """Yield what the turns say beyond steering and the candidates: repeats once, and then the other turns."""
    left = {
        turn: [
            each
            for each in repetition.clauses(words)
            if not any(map(each.is_close, covered.get(turn.num, ())))
        ]
        for turn, words in spoken.items()
    }
    for group in _alike({turn: clauses for turn, clauses in left.items() if len(spoken[turn]) <= 4 * _WIDTH}):
        sessions = len({turn.session for turn, _ in group})
        wordings = sorted({spoken[turn] for turn, _ in group}, key=lambda words: (len(words), words))
        if sessions > (2 if wordings[1:] else 1) and any(left[turn] for turn, _ in group):
            quoted = wordings[0] if len(wordings[0]) <= _WIDTH else group[0][1].text
            yield sessions - 0.5, Item(REPEATED, _line(quoted, sessions, _known(store, quoted)))
            for turn, clause in group:
                left[turn] = [each for each in left[turn] if each != clause and spoken[turn] != quoted]
    for words, turn in {spoken[turn]: turn for turn, clauses in left.items() if clauses}.items():
        found = turns.judge(Event(TURN, text=words, context=turn.context, signal=turn.signal))
        is_practice = any(repetition.practice(clause.telling) for clause in left[turn])
        signs = (found, turn.signal, is_practice, turn.context, not words.endswith(("?", "？")))
        rank = sum(map(bool, signs)) - min(len(words) / _WIDTH, 2)
        quoted = found.point if found and len(words) > _WIDTH else words
        yield rank, Item(SAID, _line(quoted, 1, _known(store, quoted)))


def _alike(said: dict[Event, list[Clause]]) -> list[list[tuple[Event, Clause]]]:
    """Group the clauses: each joins the first earlier one that it is like."""
    groups: list[list[tuple[Event, Clause]]] = []
    by_pair: dict[str, list[int]] = {}
    for turn, clauses in said.items():
        for clause in clauses:
            near = sorted({at for pair in clause.pairs for at in by_pair.get(pair, ())})
            at = next((at for at in near if clause.is_close(groups[at][0][1])), len(groups))
            if at == len(groups):
                groups.append([])
                for pair in clause.pairs:
                    by_pair.setdefault(pair, []).append(at)
            groups[at].append((turn, clause))
    return groups


def _failures(store: Store, calls: list[Event]) -> Iterator[Ranked]:
    """Yield one item for each error, other than ordinary work such as a red test."""
    groups: dict[str, list[mistakes.Mistake]] = {}
    for call in calls:
        if (mistake := mistakes.read_mistake(call)) and not mistake.is_work:
            groups.setdefault(mistake.family, []).append(mistake)
    for group in groups.values():
        mistake = min(group, key=lambda each: len(each.event.text))
        call, error, sessions = mistake.event, mistake.error, len({each.event.session for each in group})
        text = f"`{one_line(call.text or f'{call.tool} {call.path}', _SHORT)}` -> {one_line(error, _SHORT)}"
        line = _line(text, sessions, next(iter(repeats.failed_again(store, call, mistake)), None))
        yield (sessions, Item(REPEATED, line)) if sessions > 1 else (len(group), Item(FAILED, line))


def _known(store: Store, words: str) -> Lesson | None:
    return restating.said_again(store, words, is_remark=True)


def _line(text: str, sessions: int, known: Lesson | None = None) -> str:
    mark = f"[known: {known.id}] " if known else ""
    return f"- {mark}{f'({sessions} sessions) ' if sessions > 1 else ''}{one_line(text, _WIDTH)}"
