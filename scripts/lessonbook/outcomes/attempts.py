"""Go through a session's new events, and record each one that follows a lesson or repeats its mistake.

Every hook runs this, so a module that parses is loaded only once a lookup says that there is cause.
"""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook.events import NOTE, SHELL, TURN, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import scope
from lessonbook.store import lessons, outcomes, watches
from lessonbook.store.connection import Store

_LESSONS_FOR_A_SIGN = 8


def follow(store: Store, events: Sequence[Event]) -> set[int]:
    """Record the attempts in one session's events. Return the numbers of the lessons that were repeated."""
    session = _Session(store, events[0].session)
    lines = {event.text for event in events if event.tool == SHELL}
    if lines:
        # A transcript is read off the hooks' path, so it can afford to work through a backlog.
        session.look_for_signs(lines, more=len(events) if events[0].line else 0)
    for event in events:
        if event.tool == SHELL:
            if not event.signal and (event.failed or event.text in session.signs):
                session.take_call(event)
        elif event.kind == TURN:
            session.take_turn(event)
        elif event.kind == NOTE:
            session.take_note(event)
    return session.repeated


class _Session:
    """What has been looked up for one session's events.

    signs     Those of each command line that has any.
    followed  The lessons whose fix was used since their last repeat, so that using it again says nothing.
    """

    __slots__ = ("followed", "id", "repeated", "signs", "store", "watching")

    def __init__(self, store: Store, id: str) -> None:
        self.store, self.id = store, id
        self.signs: dict[str, list[str]] = {}
        self.watching: dict[str, list[Lesson]] = {}
        self.followed: set[int] = set()
        self.repeated: set[int] = set()

    def look_for_signs(self, lines: set[str], more: int) -> None:
        for lesson in watches.stale(self.store, self.id, more):
            from lessonbook.lessons.situation import situation_of

            watches.put(self.store, lesson, situation_of(lesson).signs)
        if watches.any_sign(self.store):
            words = {line: watches.words_of(line) for line in lines}
            known = watches.signs_among(self.store, list(set().union(*words.values())))
            self.signs = {line: sorted(found) for line in lines if (found := known.intersection(words[line]))}

    def take_note(self, note: Event) -> None:
        """Count our own text in a transcript, unless the hook that wrote it already has."""
        for id in note.text.split():
            lesson = lessons.by_id(self.store, id)
            if lesson and not outcomes.was_shown(self.store, lesson.num, self.id):
                outcomes.add_showing(
                    self.store, lesson.num, self.id, note.at, len(lesson.advice), note.num, False
                )

    def take_turn(self, turn: Event) -> None:
        remark = watches.remark(self.store, turn.key)
        if remark:
            from lessonbook.lessons.repeats import said_again

            for lesson in said_again(self.store, *remark):
                self._repeat(lesson, turn)

    def take_call(self, call: Event) -> None:
        watched = {each.num: each for sign in self.signs.get(call.text, ()) for each in self._watching(sign)}
        if call.failed:
            from lessonbook.lessons.repeats import failed_again

            for lesson in failed_again(self.store, call):
                watched.pop(lesson.num, None)
                self._repeat(lesson, call)
        if watched:
            self._compare(call, list(watched.values()))

    def _compare(self, call: Event, watched: list[Lesson]) -> None:
        from lessonbook.lessons.situation import situation_of
        from lessonbook.text.invocation import invocations

        words, commands = set(watches.words_of(call.text)), None
        for lesson in watched:
            situation = situation_of(lesson)
            may_repeat = situation.outright or call.failed
            if (lesson.num in self.followed and not may_repeat) or not situation.may_bear_on(words):
                continue
            commands = commands or invocations(call.text)
            if not lesson.command and any(situation.is_mistake(each, call.cwd) for each in commands):
                if situation.outright or (call.failed and _blames_call(call, lesson)):
                    self._repeat(lesson, call)
            elif any(situation.uses_fix(each, call.cwd) for each in commands):
                self._follow(lesson, call)

    def _watching(self, sign: str) -> list[Lesson]:
        if sign not in self.watching:
            self.watching[sign] = watches.watching(self.store, sign, self.id, _LESSONS_FOR_A_SIGN)
        return self.watching[sign]

    def _follow(self, lesson: Lesson, call: Event) -> None:
        store, num = self.store, lesson.num
        self.followed.add(num)
        if outcomes.has_attempt(store, num, self.id):
            outcomes.mend(store, num, self.id)
        # In the session that taught it, the agent has the fix before its eyes.
        elif self._counts(lesson, call) and not outcomes.came_up_in(store, num, self.id):
            outcomes.add_attempt(store, num, call, False, self._was_shown(lesson, call))

    def _repeat(self, lesson: Lesson, event: Event) -> None:
        """Count a repeat. Tries in a row are one stumble, unless the lesson was shown between them."""
        if not self._counts(lesson, event):
            return
        self.followed.discard(lesson.num)
        store, shown = self.store, self._was_shown(lesson, event)
        if outcomes.is_unmended(store, lesson.num, event, shown):
            return
        fresh = lessons.get(store, lesson.num)
        if fresh and outcomes.add_attempt(store, lesson.num, event, True, shown):
            # The miner counts its evidence under the same key, so whichever comes second adds nothing.
            lessons.recur(store, fresh, event.key, event.at, event.session)
            self.repeated.add(fresh.num)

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
        from lessonbook.lessons.loaded import is_loaded_as_rule
        from lessonbook.store import rules

        # A host reads its instruction files when the session starts.
        start = outcomes.session_start(self.store, event)
        placed = any(int(rule.placed_at) <= start for rule in rules.of_lesson(self.store, lesson))
        if not (placed and is_loaded_as_rule(self.store, lesson, event.host)):
            return False
        outcomes.add_showing(self.store, lesson.num, self.id, start, 0, 0, False)
        return True


def _blames_call(call: Event, lesson: Lesson) -> bool:
    """Whether the failure may be the one meant by a lesson that warns of a command and quotes no error."""
    from lessonbook.detect.mistakes import read_mistake
    from lessonbook.lessons.advice import quotes_error

    mistake = read_mistake(call)
    return bool(mistake and not mistake.finding and not quotes_error(lesson))
