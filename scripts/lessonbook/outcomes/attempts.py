"""Go through a session's new events, and record each one that follows a lesson or repeats its mistake.

A hook has either a turn or a call, so what reads the one is not loaded for the other.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lessonbook.events import NOTE, SHELL, TOOL, TURN, Event
from lessonbook.lesson import Check, Lesson
from lessonbook.lessons import scope
from lessonbook.store import events as stored_events
from lessonbook.store import lessons, outcomes
from lessonbook.store.connection import Store

if TYPE_CHECKING:
    from lessonbook.detect.mistakes import Mistake

_LESSONS_FOR_A_KEYWORD = 8
_EVENTS_SEARCHED = 500  # for a required step


def follow(
    store: Store, events: Sequence[Event], mistakes: Mapping[int, Mistake], keywords: dict[str, list[str]]
) -> set[int]:
    """Record the attempts in one session's events, and return the lessons whose standing may have changed.

    `keywords` has, for each command line, its words that are a lesson's keywords.
    """
    session = _Session(store, events[0].session)
    for event in events:
        if event.kind == TOOL and (event.output or not event.signal):
            session.take_call(event, mistakes.get(event.num), keywords.get(event.text, ()))
        elif event.kind == TURN:
            session.take_turn(event)
        elif event.kind == NOTE:
            session.take_note(event)
    return session.changed


class _Session:
    """What has been looked up for one session's events.

    `open` has the calls that just repeated a lesson's mistake and have not been tried again, by lesson.
    """

    def __init__(self, store: Store, id: str) -> None:
        self.store, self.id = store, id
        self.by_keyword: dict[str, list[Lesson]] = {}
        self.open = outcomes.awaiting_retry(store, id)
        self.changed: set[int] = set()

    def take_note(self, note: Event) -> None:
        """Count our own text in a transcript, unless the hook that wrote it already has."""
        for id in note.text.split():
            lesson = lessons.by_id(self.store, id)
            if lesson and not outcomes.was_shown(self.store, lesson.num, self.id):
                outcomes.add_showing(
                    self.store, lesson.num, self.id, note.at, len(lesson.advice), note.num, False
                )

    def take_turn(self, turn: Event) -> None:
        from lessonbook.lessons.restating import said_again

        remark = outcomes.remark_of(self.store, turn.key)
        words, accepted = remark or (turn.text, None)
        lesson = (
            lessons.get(self.store, accepted) if accepted else said_again(self.store, words, bool(remark))
        )
        if lesson:
            self._repeat(lesson, turn)

    def take_call(self, call: Event, mistake: Mistake | None, keywords: Sequence[str]) -> None:
        repeated = []
        if call.output:
            from lessonbook.lessons.repeats import failed_again

            repeated = failed_again(self.store, call, mistake)
        nums = {lesson.num for lesson in repeated}
        self.open = {
            num: each for num, each in self.open.items() if call.at - each.at < outcomes.RETRY_SECONDS
        }
        retried = list(self.open)
        for num in retried:
            self._judge_retry(num, call, failed_again=num in nums)
        for lesson in repeated:
            self._repeat(lesson, call)
            if lesson.num in retried and lesson.num in self.open:
                del self.open[lesson.num]  # A second failure in a row is past fixing at once.
                outcomes.add_retry(self.store, lesson.num, call, fixed=False, credited=False)
        concerned = {each.num: each for word in keywords for each in self._lessons_with(word)}
        for num, lesson in concerned.items():
            if num not in nums and not call.signal:
                self._compare(lesson, call, mistake)

    def _compare(self, lesson: Lesson, call: Event, mistake: Mistake | None) -> None:
        """Judge a command line that holds one of the lesson's keywords."""
        from lessonbook.lessons.details import quotes_error
        from lessonbook.lessons.situation import situation_of
        from lessonbook.text.invocation import invocations

        situation = situation_of(self.store, lesson)
        commands = invocations(call.text)
        if any(self._skips(check, call) for check in situation.steps):
            self._repeat(lesson, call)
        elif not lesson.command and any(situation.is_mistake(each, call.cwd) for each in commands):
            # A lesson that quotes its error is repeated only by that error.
            if situation.outright or (mistake and not mistake.finding and not quotes_error(lesson)):
                self._repeat(lesson, call)
            elif situation.failing:
                self._note_success(lesson, call)
        elif any(situation.uses_fix(each, call.cwd) for each in commands):
            self._follow(lesson, call)
        elif any(form.fits(each, call.cwd) for form in situation.failing for each in commands):
            self._note_success(lesson, call)

    def _skips(self, step: Check, call: Event) -> bool:
        """Whether the call needs a step that the session has not run at all."""
        from lessonbook.lessons.judge import MISSING, Judge

        judge = Judge(step, [self.store.workspace.root])
        if judge.verdict(call) != MISSING:
            return False
        earlier = stored_events.before(self.store, self.id, call.num, _EVENTS_SEARCHED)
        for event in earlier:
            judge.advance(judge.effects(event))
        return len(earlier) < _EVENTS_SEARCHED and judge.verdict(call) == MISSING

    def _judge_retry(self, num: int, call: Event, failed_again: bool) -> None:
        """Credit a lesson if it was shown, and the next try at the job that had just failed was right."""
        from lessonbook.detect.changes import closest
        from lessonbook.lessons.situation import situation_of
        from lessonbook.text.invocation import invocations

        failure, lesson = self.open[num], lessons.get(self.store, num)
        if lesson is None or call.tool != failure.tool:
            return
        situation, commands = situation_of(self.store, lesson), invocations(call.text)
        uses_fix = any(situation.uses_fix(each, call.cwd) for each in commands)
        if call.tool == SHELL and not (
            uses_fix or failed_again or closest(invocations(failure.text), commands, "")
        ):
            return
        has_forms = call.tool == SHELL and situation.fixes
        fixed = not failed_again and (uses_fix if has_forms else not (call.failed or call.signal))
        outcomes.add_retry(self.store, num, failure, fixed, fixed and self._was_shown(lesson, call))
        del self.open[num]

    def _note_success(self, lesson: Lesson, call: Event) -> None:
        """Note that a command worked which the lesson says will fail, with nothing done to prepare it."""
        store, num = self.store, lesson.num
        unsure = call.failed or "||" in call.text or ("|" in call.text and "2>/dev/null" in call.text)
        prepared = outcomes.has_attempt(store, num, self.id) or outcomes.came_up_in(store, num, self.id)
        if not (unsure or prepared) and self._counts(lesson, call):
            outcomes.add_success(store, num, call)
            self.changed.add(num)

    def _lessons_with(self, word: str) -> list[Lesson]:
        if word not in self.by_keyword:
            self.by_keyword[word] = outcomes.with_keyword(self.store, word, self.id, _LESSONS_FOR_A_KEYWORD)
        return self.by_keyword[word]

    def _follow(self, lesson: Lesson, call: Event) -> None:
        store, num = self.store, lesson.num
        if outcomes.has_attempt(store, num, self.id):
            outcomes.mark_fixed(store, num, self.id)
        # In the session that taught it, the agent has just seen the fix, so using it proves nothing.
        elif self._counts(lesson, call) and not outcomes.came_up_in(store, num, self.id):
            outcomes.add_attempt(store, num, call, False, self._was_shown(lesson, call))

    def _repeat(self, lesson: Lesson, event: Event) -> None:
        """Count a repeat. Consecutive retries count as one, unless the lesson was shown between them."""
        if not self._counts(lesson, event):
            return
        store, shown = self.store, self._was_shown(lesson, event)
        if outcomes.is_retry(store, lesson.num, event, shown):
            return
        fresh = lessons.get(store, lesson.num)
        if fresh and outcomes.add_attempt(store, lesson.num, event, True, shown):
            # The miner counts its evidence under the same key, so whichever comes second adds nothing.
            lessons.recur(store, fresh, event.key, event.at, event.session)
            self.changed.add(fresh.num)
            if event.tool:
                self.open[fresh.num] = event

    def _counts(self, lesson: Lesson, event: Event) -> bool:
        """Whether the lesson is in force here, and the event came after what taught it."""
        # A feature request gives nothing to follow. A wont_fix lesson keeps counting what that choice costs.
        if lesson.type == "FTR" or not scope.in_force(self.store.workspace, lesson, even_wont_fix=True):
            return False
        since = min(lesson.created_at, outcomes.first_met(self.store, lesson.num) or lesson.created_at)
        # Some hosts give times in whole seconds.
        return event.at >= since or event.at == int(since)

    def _was_shown(self, lesson: Lesson, event: Event) -> bool:
        if outcomes.was_shown_before(self.store, lesson.num, event):
            return True
        if lesson.rung == "recall":
            return False
        from lessonbook.store import rules

        # A host reads its instruction files when the session starts.
        start = outcomes.session_start(self.store, event)
        placed = any(int(rule.placed_at) <= start for rule in rules.of_lesson(self.store, lesson))
        if not (placed and scope.is_loaded_as_rule(self.store, lesson, event.host)):
            return False
        outcomes.add_showing(self.store, lesson.num, self.id, start, 0, 0, False)
        return True
