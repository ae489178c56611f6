"""Replaying past sessions through the hooks' own code, in time order, in a scratch store.

Each fix becomes a lesson at the moment when it was found, as if its candidate had been accepted as it stood.
No event is judged by a later one, so appending sessions changes nothing about the earlier period.
"""

from __future__ import annotations

import heapq
import marshal
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from lessonbook import clock
from lessonbook.detect import mistakes
from lessonbook.detect.failures import is_failure
from lessonbook.detect.fixes import name_failure
from lessonbook.detect.mistakes import Mistake, read_mistake
from lessonbook.events import SHELL, TURN, Event
from lessonbook.hosts import transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.hosts.source import Problem
from lessonbook.lesson import Lesson
from lessonbook.lessons.repeats import failed_again
from lessonbook.outcomes import record
from lessonbook.recall import briefing, notes
from lessonbook.reports.figures import Cost
from lessonbook.review import verdicts
from lessonbook.session import intake
from lessonbook.store import candidates
from lessonbook.store import events as stored_events
from lessonbook.store import outcomes as stored
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.store.database import scratch_store
from lessonbook.store.events import from_row, to_row
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

_PACKED_TOGETHER = 500

BEFORE = "before"  # a reminder came earlier in the session
AFTER = "on_error"  # the failure itself brought the reminder

# With no fix to prove it a lesson, only an error that plainly blames the call is taken for a mistake.
_PLAIN = (
    mistakes.PROGRAM,
    mistakes.USAGE,
    mistakes.FOLDER,
    mistakes.VARIABLE,
    mistakes.SYNTAX,
    mistakes.MESSAGE,
    mistakes.DRIFT,
    mistakes.ROUTE,
)


class History:
    """Overlapping sessions are interleaved. Each transcript keeps its own order, whatever its clock did."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.count = 0
        # The time and the place in the whole of each pack's first event, and the pack.
        self._packs: list[tuple[float, int, bytes]] = []
        latest: dict[str, float] = {}
        for source, run in groupby(events, lambda event: event.source):
            while some := list(islice(run, _PACKED_TOGETHER)):
                for event in some:
                    event.at = latest[source] = max(event.at, latest.get(source, 0.0))
                pack = zlib.compress(marshal.dumps([to_row(event) for event in some]), 1)
                self._packs.append((some[0].at, self.count, pack))
                self.count += len(some)

    def __iter__(self) -> Iterator[Event]:
        """A pack is opened only when its time has come."""
        due: list[tuple[float, int, Event]] = []
        for at, first, pack in sorted(self._packs):
            while due and due[0][:2] < (at, first):
                yield heapq.heappop(due)[2]
            for place, event in enumerate(map(from_row, marshal.loads(zlib.decompress(pack))), first):
                heapq.heappush(due, (event.at, place, event))
        yield from (event for _, _, event in sorted(due))


@dataclass
class Occurrence:
    """One failed command. `known_fix` is the lesson that existed by then, and `at_hand` when it was shown."""

    source: str
    line: int
    session: str
    at: float
    command: str
    known_fix: str = ""
    at_hand: str = ""

    @classmethod
    def of(cls, call: Event, known_fix: str = "", at_hand: str = "") -> Occurrence:
        return cls(call.source, call.line, call.session, call.at, call.text, known_fix, at_hand)

    def as_dict(self) -> dict[str, object]:
        texts = {"known_fix": self.known_fix or None, "at_hand": self.at_hand or None}
        return {**vars(self), "at": clock.iso(self.at), **texts}


@dataclass
class Repeat:
    """A mistake. `again` holds its first failure in each later session, and `evidence` the retries too."""

    summary: str
    evidence: list[Occurrence]
    again: list[Occurrence] = field(default_factory=list)
    fix: str = ""

    def learn(self, fix: str) -> None:
        """Take the first fix. One that comes after a repeat leaves the summary as that period knew it."""
        if not (self.fix or self.again):
            self.summary = fix
        self.fix = self.fix or fix

    def add(self, occurrence: Occurrence) -> None:
        if all(occurrence.session != each.session for each in (self.evidence[0], *self.again)):
            self.again.append(occurrence)
        if self.again:
            self.evidence.append(occurrence)

    def as_dict(self) -> dict[str, object]:
        return {
            "summary": self.summary,
            "sessions": len(self.again) + 1,
            "evidence": [each.as_dict() for each in self.evidence],
        }


@dataclass
class Result:
    """Totals of a replay.

    reminders  Lessons that a prompt or an error brought up. The situation of `noise` of them never came up
               in that session.
    briefed    Lessons given at the start of a session, with `briefed_unused` as their noise.
    """

    sessions: int = 0
    commands: int = 0
    failures: int = 0
    lessons: int = 0
    start: float = 0.0
    end: float = 0.0
    repeats: list[Repeat] = field(default_factory=list)
    corrections: list[tuple[Candidate, list[Evidence]]] = field(default_factory=list)
    reminders: int = 0
    noise: int = 0
    briefed: int = 0
    briefed_unused: int = 0
    characters: int = 0
    left_out: str = ""
    problems: list[Problem] = field(default_factory=list)

    @property
    def again(self) -> list[Occurrence]:
        return [occurrence for repeat in self.repeats for occurrence in repeat.again]

    @property
    def tokens(self) -> int:
        return Cost(self.reminders, self.sessions, self.characters).tokens

    def as_dict(self) -> dict[str, object]:
        return {
            "sessions": self.sessions,
            "commands": self.commands,
            "failures": self.failures,
            "lessons": self.lessons,
            "repeats": [repeat.as_dict() for repeat in self.repeats],
            "repeated": len(self.again),
            "fix_known": sum(bool(each.known_fix) for each in self.again),
            "at_hand": sum(bool(each.at_hand) for each in self.again),
            "at_hand_before": sum(each.at_hand == BEFORE for each in self.again),
            "reminders": self.reminders,
            "noise": self.noise,
            "briefed": self.briefed,
            "briefed_unused": self.briefed_unused,
            "tokens": self.tokens,
            "corrections": [
                {
                    "summary": each.summary,
                    "evidence": [{"source": e.source, "line": e.line} for e in evidence],
                }
                for each, evidence in self.corrections
            ],
            "unreadable": [
                {"file": p.file, "line": p.line, "reason": redact(p.reason)} for p in self.problems
            ],
        }


def run(workspace: Workspace, paths: Sequence[str], progress: Callable[[int, int], None]) -> Result:
    """Replay the named transcripts, or else this workspace's sessions in every host."""
    result = Result()
    scope = None if paths else Scope(workspace)
    found = transcripts.discover(os.environ, scope, result.problems) if scope else paths
    history = History(_counted(transcripts.events(found, result.problems, scope), progress, 0))
    result.left_out = transcripts.left_out_notice(scope)
    with scratch_store(workspace) as store:
        replay = _Replay(store, result)
        for event in _counted(history, progress, history.count):
            replay.take(event)
        replay.finish()
    return result


def _counted(events: Iterable[Event], progress: Callable[[int, int], None], total: int) -> Iterator[Event]:
    for done, event in enumerate(events, 1):
        yield event
        progress(done, total)


class _Replay:
    """The state of a replay. `mistakes` is by family, and `reminders` tells whether each was to the point."""

    def __init__(self, store: Store, result: Result) -> None:
        self.store, self.result = store, result
        self.waiting: list[Event] = []
        self.started: set[str] = set()
        self.briefed: set[tuple[str, int]] = set()
        self.mistakes: dict[str, Repeat] = {}
        self.family_of: dict[int, str] = {}
        self.reminders: dict[tuple[str, int], bool] = {}

    def take(self, event: Event) -> None:
        """Calls that bring up no lesson are stored in batches, which changes only the speed."""
        if event.session not in self.started:
            self._brief(event)
        if event.kind != TURN and not event.failed:
            self.waiting.append(event)
            return
        self._flush()
        self.waiting.append(event)
        self._flush()
        if event.num and event.kind == TURN:
            self._remind(event, notes.choose(self.store, event.text, skip=self._seen_in(event.session)))
        elif event.num and is_failure(event):
            self._fail(event)

    def finish(self) -> None:
        self._flush()
        result = self.result
        result.sessions, result.lessons = len(self.started), len(self.family_of)
        result.repeats = [each for each in self.mistakes.values() if each.again]
        result.repeats.sort(key=lambda each: (-len(each.again), each.again[0].at))
        for (session, num), apt in self.reminders.items():
            unused = not (apt or stored.has_attempt(self.store, num, session))
            if (session, num) in self.briefed:
                result.briefed += 1
                result.briefed_unused += unused
            else:
                result.reminders += 1
                result.noise += unused
        for candidate in candidates.listing(self.store):
            evidence = candidates.evidence(self.store, candidate)
            if len({item.session for item in evidence}) > 1:
                result.corrections.append((candidate, evidence))

    def _brief(self, first: Event) -> None:
        self._flush()
        self.started.add(first.session)
        lessons = briefing.compose([self.store], first.host).lessons
        self._remind(first, lessons)
        self.briefed.update((first.session, lesson.num) for lesson in lessons)

    def _flush(self) -> None:
        events, self.waiting = self.waiting, []
        if not events:
            return
        mined = intake.take(self.store, events)
        result = self.result
        result.start, result.end = result.start or events[0].at, events[-1].at
        result.commands += sum(event.tool == SHELL and not event.signal for event in events)
        for num in mined.created + mined.seen_again:
            candidate = candidates.by_num(self.store, num)
            if candidate.fix and candidate.status == candidates.PENDING:
                self._learn(candidate)

    def _learn(self, candidate: candidates.Candidate) -> None:
        lesson = verdicts.accept(self.store, candidate.id).lesson
        failure = stored_events.get(self.store, candidates.evidence(self.store, candidate)[0].event or 0)
        mistake = read_mistake(failure) if failure else None
        if lesson and mistake:
            family = self.family_of.setdefault(lesson.num, mistake.family)
            repeat = self.mistakes.setdefault(family, _first(mistake))
            repeat.learn(lesson.summary)

    def _fail(self, call: Event) -> None:
        self.result.failures += 1
        mistake = read_mistake(call)
        known = failed_again(self.store, call, mistake)
        seen = self._seen_in(call.session)
        before = any(map(seen, known))
        shown = notes.choose(self.store, call.output, error=True, command=call.text, skip=seen, cwd=call.cwd)
        self._remind(call, shown)
        for lesson in filter(self._seen_in(call.session), known):
            self.reminders[call.session, lesson.num] = True
        after = {each.num for each in known} & {each.num for each in shown}
        at_hand = BEFORE if before else AFTER if after else ""
        occurrence = Occurrence.of(call, known[0].summary if known else "", at_hand)
        family = next((self.family_of[each.num] for each in known if each.num in self.family_of), "")
        if not family and mistake and mistake.kind in _PLAIN and not mistake.finding:
            family = mistake.family
            self.mistakes.setdefault(family, _first(mistake))
        if family:
            self.mistakes[family].add(occurrence)

    def _seen_in(self, session: str) -> Callable[[Lesson], bool]:
        nums = record.shown_in(self.store, session)
        return lambda lesson: lesson.num in nums

    def _remind(self, event: Event, lessons: list[Lesson]) -> None:
        characters = len(notes.render(lessons))
        record.record_shown(self.store, lessons, event.session, event.at, characters)
        self.result.characters += characters
        self.reminders.update({(event.session, lesson.num): False for lesson in lessons})


def _first(mistake: Mistake) -> Repeat:
    return Repeat(name_failure(mistake), [Occurrence.of(mistake.event)])
