"""Replaying past sessions through the hooks' own code, in time order, in a scratch store.

A candidate becomes a lesson, as it stands, at the moment when it would have been announced. No event is
judged by a later one, so appending sessions changes nothing about the earlier period.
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
from lessonbook.detect.failures import is_failure
from lessonbook.events import SHELL, TURN, Event
from lessonbook.hosts import transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.hosts.source import Problem
from lessonbook.lesson import Lesson
from lessonbook.lessons.prompts import own_words
from lessonbook.recall import briefing, notes
from lessonbook.reports.figures import Cost
from lessonbook.review import verdicts
from lessonbook.session import intake
from lessonbook.store import candidates, lessons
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
    """A failed call or a turn. `known_fix` is the lesson that existed by then, and `at_hand` when it came."""

    source: str
    line: int
    session: str
    at: float
    command: str
    known_fix: str = ""
    at_hand: str = ""

    def as_dict(self) -> dict[str, object]:
        texts = {"known_fix": self.known_fix or None, "at_hand": self.at_hand or None}
        return {**vars(self), "at": clock.iso(self.at), **texts}


@dataclass
class Repeat:
    """A mistake or a remark that came back.

    `again` is its first occurrence in each later session, and `evidence` is all of them. `summary` is its
    wording when it first came back, and `fix` a later one.
    """

    is_failure: bool
    summary: str
    fix: str
    evidence: list[Occurrence]
    again: list[Occurrence]

    def as_dict(self) -> dict[str, object]:
        return {
            "summary": self.summary,
            "sessions": len(self.again) + 1,
            "evidence": [each.as_dict() for each in self.evidence],
        }


@dataclass
class Result:
    """Totals of a replay. `repeats` holds both kinds, the most frequent first.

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
    reminders: int = 0
    noise: int = 0
    briefed: int = 0
    briefed_unused: int = 0
    characters: int = 0
    left_out: str = ""
    problems: list[Problem] = field(default_factory=list)

    def again(self, failures: bool) -> list[Occurrence]:
        return [each for repeat in self.repeats if repeat.is_failure == failures for each in repeat.again]

    @property
    def tokens(self) -> int:
        return Cost(self.reminders, self.sessions, self.characters).tokens

    def as_dict(self) -> dict[str, object]:
        failed, said = self.again(failures=True), self.again(failures=False)
        before = sum(each.at_hand == BEFORE for each in failed)
        totals = ("sessions", "commands", "failures", "lessons", "reminders", "noise", "briefed")
        return {
            **{name: getattr(self, name) for name in (*totals, "briefed_unused", "tokens")},
            "repeats": [repeat.as_dict() for repeat in self.repeats if repeat.is_failure],
            "repeated": len(failed),
            "fix_known": sum(bool(each.known_fix) for each in failed),
            "at_hand": before,
            "at_hand_before": before,
            "corrections": [repeat.as_dict() for repeat in self.repeats if not repeat.is_failure],
            "said_again": len(said),
            "said_again_before": sum(each.at_hand == BEFORE for each in said),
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
    """The state of a replay.

    Its lessons are not linked to their candidates, so mining goes on exactly as in an audit with no review.
    Both `learned` and `wordings` are by candidate; the second has each wording with the last event by then.
    `shown` has, by session and lesson, the last event by then, and whether it was in the briefing.
    """

    def __init__(self, store: Store, result: Result) -> None:
        self.store, self.result = store, result
        self.waiting: list[Event] = []
        self.last = 0
        self.started: set[str] = set()
        self.learned: dict[int, Lesson] = {}
        self.wordings: dict[int, list[tuple[int, str]]] = {}
        self.shown: dict[tuple[str, int], tuple[int, bool]] = {}

    def take(self, event: Event) -> None:
        """Calls that bring up no lesson are stored in batches, which changes only the speed."""
        if event.session not in self.started:
            self._flush()
            self.started.add(event.session)
            brief = briefing.compose([self.store], event.host)
            self._show(event, brief.lessons, brief.text, is_briefing=True)
        if event.kind != TURN and not event.output:
            self.waiting.append(event)
            return
        self._flush()
        self.waiting.append(event)
        self._flush()
        if event.num:
            self.result.failures += is_failure(event)
            self._recall(event)

    def finish(self) -> None:
        self._flush()
        result = self.result
        result.sessions, result.lessons = len(self.started), len(self.learned)
        later: dict[int, set[int]] = {}
        for each in stored.returns(self.store, with_lessons=False):
            later.setdefault(each.candidate, set()).add(each.event)
        result.repeats = [self._repeat(num, events) for num, events in later.items()]
        result.repeats.sort(key=lambda each: (-len(each.again), each.again[0].at))
        came_up = {
            (item.session, lesson.num) for num, lesson in self.learned.items() for item in self._evidence(num)
        }
        for (session, num), (_, is_briefing) in self.shown.items():
            unused = not ((session, num) in came_up or stored.has_attempt(self.store, num, session))
            if is_briefing:
                result.briefed += 1
                result.briefed_unused += unused
            else:
                result.reminders += 1
                result.noise += unused

    def _flush(self) -> None:
        events, self.waiting = self.waiting, []
        if not events:
            return
        mined = intake.take(self.store, events)
        result = self.result
        self.last = max(self.last, *(event.num for event in events))
        result.start, result.end = result.start or events[0].at, events[-1].at
        result.commands += sum(event.tool == SHELL and not event.signal for event in events)
        for num in mined.created + mined.seen_again:
            self._learn(candidates.by_num(self.store, num))

    def _learn(self, candidate: Candidate) -> None:
        """Make a lesson of a candidate that would be announced, or bring its words and count up to date."""
        if candidate.priority != candidates.HIGH:
            return
        wordings = self.wordings.setdefault(candidate.num, [])
        if not wordings or wordings[-1][1] != candidate.summary:
            wordings.append((self.last, candidate.summary))
        draft = lessons.sanitize(verdicts.draft_of(candidate, verdicts.Wording()))
        draft.created_at = self.result.end
        with self.store.transaction():
            lesson = self.learned.get(candidate.num) or lessons.insert(self.store, draft)
            lesson.summary, lesson.details, lesson.fix = draft.summary, draft.details, draft.fix
            lesson.recurrence = candidate.sessions
            lessons.update(self.store, lesson)
        self.learned[candidate.num] = lesson

    def _recall(self, event: Event) -> None:
        def is_shown(lesson: Lesson) -> bool:
            return (event.session, lesson.num) in self.shown

        if event.kind == TURN:
            found = notes.choose(self.store, own_words(self.store, event.text, pasted=True), skip=is_shown)
        else:
            found = notes.choose(self.store, event.output, error=True, command=event.text, skip=is_shown)
        # A lesson is not shown for the event that taught it.
        taught = {self.learned[num].num for num, each in self.wordings.items() if each[0][0] == self.last}
        found = [lesson for lesson in found if lesson.num not in taught]
        self._show(event, found, notes.render(found), is_briefing=False)

    def _show(self, event: Event, found: list[Lesson], note: str, is_briefing: bool) -> None:
        self.result.characters += len(note)
        self.shown.update(((event.session, each.num), (self.last, is_briefing)) for each in found)

    def _evidence(self, num: int) -> list[Evidence]:
        return candidates.evidence(self.store, candidates.by_num(self.store, num))

    def _repeat(self, num: int, later: set[int]) -> Repeat:
        candidate = candidates.by_num(self.store, num)
        self._learn(candidate)
        every = {item.event: self._occurrence(num, item) for item in self._evidence(num)}
        again = [each for event, each in every.items() if event in later]
        wordings = self.wordings[num]
        summary = [wordings[0][1], *(text for last, text in wordings if last <= min(later))][-1]
        fix = candidate.summary if candidate.summary != summary else ""
        return Repeat(candidate.kind == candidates.FAILURE_FIX, summary, fix, list(every.values()), again)

    def _occurrence(self, num: int, item: Evidence) -> Occurrence:
        known = ["", *(text for last, text in self.wordings[num] if last < item.event)][-1]
        shown, _ = self.shown.get((item.session, self.learned[num].num), (item.event + 1, False))
        at_hand = BEFORE if shown < item.event else AFTER if shown == item.event else ""
        return Occurrence(item.source, item.line, item.session, item.at, item.excerpt, known, at_hand)
