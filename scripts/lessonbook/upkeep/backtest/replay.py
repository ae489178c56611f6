"""Replay past sessions through the hooks' own code, in time order, in a scratch store.

Each fix becomes a lesson at the moment when it was found, as if its candidate had been accepted as it stood.
No event is judged by a later one, so appending sessions changes nothing about the earlier period.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence

from lessonbook.capture import error_cues as cues
from lessonbook.capture import intake, review
from lessonbook.capture.failures import is_failure
from lessonbook.capture.fixes.wording import name_failure
from lessonbook.capture.mistakes import Mistake, read_mistake
from lessonbook.events import SHELL, TURN, Event
from lessonbook.hooks import briefing
from lessonbook.hosts import transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.lesson import Lesson
from lessonbook.recall import notes, outcomes
from lessonbook.recall.outcomes_repeats import failed_again
from lessonbook.store import candidates
from lessonbook.store import events as stored_events
from lessonbook.store import outcomes as stored
from lessonbook.store.database import Store, scratch_store
from lessonbook.upkeep.backtest.history import History
from lessonbook.upkeep.backtest.result import AFTER, BEFORE, Occurrence, Repeat, Result
from lessonbook.workspace import Workspace

# With no fix to prove it a lesson, only an error that plainly blames the call is taken for a mistake.
_PLAIN = (
    cues.PROGRAM,
    cues.USAGE,
    cues.FOLDER,
    cues.VARIABLE,
    cues.SYNTAX,
    cues.MESSAGE,
    cues.DRIFT,
    cues.ROUTE,
)


def run(workspace: Workspace, paths: Sequence[str], progress: Callable[[int, int], None]) -> Result:
    """Replay the named transcripts, or else this workspace's sessions in every host."""
    result = Result()
    scope = None if paths else Scope(workspace)
    found = transcripts.discover(os.environ, scope, result.problems) if scope else paths
    history = History(_counted(transcripts.events(found, result.problems, scope), progress, 0))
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
        lessons = briefing.choose(self.store, first.host)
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
        for num in mined.created:
            candidate = candidates.by_num(self.store, num)
            if candidate.kind == candidates.FAILURE_FIX:
                self._learn(candidate)

    def _learn(self, candidate: candidates.Candidate) -> None:
        lesson = review.accept(self.store, candidate.id).lesson
        failure = stored_events.get(self.store, candidates.evidence(self.store, candidate)[0].event or 0)
        mistake = read_mistake(failure) if failure else None
        if lesson and mistake:
            family = self.family_of.setdefault(lesson.num, mistake.family)
            repeat = self.mistakes.setdefault(family, _first(mistake))
            repeat.learn(lesson.summary)

    def _fail(self, call: Event) -> None:
        self.result.failures += 1
        known = failed_again(self.store, call)
        seen = self._seen_in(call.session)
        before = any(map(seen, known))
        shown = notes.choose(self.store, call.output, error=True, command=call.text, skip=seen, cwd=call.cwd)
        self._remind(call, shown)
        for lesson in filter(self._seen_in(call.session), known):
            self.reminders[call.session, lesson.num] = True
        after = {each.num for each in known} & {each.num for each in shown}
        at_hand = BEFORE if before else AFTER if after else ""
        occurrence = Occurrence.of(call, known[0].summary if known else "", at_hand)
        mistake = read_mistake(call)
        family = next((self.family_of[each.num] for each in known if each.num in self.family_of), "")
        if not family and mistake and mistake.kind in _PLAIN and not mistake.finding:
            family = mistake.family
            self.mistakes.setdefault(family, _first(mistake))
        if family:
            self.mistakes[family].add(occurrence)

    def _seen_in(self, session: str) -> Callable[[Lesson], bool]:
        nums = outcomes.shown_in(self.store, session)
        return lambda lesson: lesson.num in nums

    def _remind(self, event: Event, lessons: list[Lesson]) -> None:
        characters = len(notes.render(lessons))
        outcomes.record_shown(self.store, lessons, event.session, event.at, characters)
        self.result.characters += characters
        self.reminders.update({(event.session, lesson.num): False for lesson in lessons})


def _first(mistake: Mistake) -> Repeat:
    return Repeat(name_failure(mistake), [Occurrence.of(mistake.event)])
