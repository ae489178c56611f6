"""A lesson's record: when it was shown, and whether it was then followed or its mistake repeated.

Only what was seen is counted. That a mistake did not happen is no evidence, so nothing is "prevented".
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lessonbook import clock
from lessonbook.events import SHELL, TOOL, Event
from lessonbook.lesson import Lesson
from lessonbook.store import lessons as stored_lessons
from lessonbook.store import outcomes as stored
from lessonbook.store.connection import Store

if TYPE_CHECKING:
    from lessonbook.detect.mistakes import Mistake

_NOTHING = "Its outcome cannot be observed: it names no command to run and quotes no error."
_ONLY_REPEATS = "Only a repeat can be observed: no command shows that it was followed."
_ONLY_FOLLOWING = "Only following it can be observed: it quotes no error and forbids no command."


class Record:
    """What became of a lesson.

    followed        Sessions whose first matching attempt used the fix; in `followed_shown` of them the
                    lesson had been shown before.
    repeated_shown  Repeats after the lesson was shown in that session; `repeated_unshown` is the rest.
    fixed_at_once   Repeats after which the lesson was in context and the next try was right.
    last_shown      Epoch seconds or 0, like `last_followed` and `last_repeated`.
    unhelpful       How often it was marked so since it was last marked `helpful`.
    """

    def __init__(self, store: Store, lesson: Lesson, since: float) -> None:
        counts = stored.tally(store, lesson.num, since)
        self.shown, unprompted, self.followed_shown, self.repeated_unshown, self.repeated_shown = counts
        self.followed = unprompted + self.followed_shown
        self.fixed_at_once = stored.fixed_at_once(store, lesson.num, since)
        self.last_shown, self.last_followed, self.last_repeated = stored.latest(store, lesson.num)
        marks = stored.feedback(store, lesson.num, since)
        self.helpful = marks[-1:] == [True]
        self.unhelpful = [*reversed(marks), True].index(True)
        self._lesson = lesson

    @property
    def observable(self) -> bool:
        """Whether any outcome of the lesson can be seen."""
        return self.caveat != _NOTHING

    @property
    def caveat(self) -> str:
        """A sentence on what cannot be seen; empty if everything can."""
        from lessonbook.lessons.situation import what_shows

        following, repeats = what_shows(self._lesson)
        following, repeats = following or self.followed > 0, repeats or self.last_repeated > 0
        if following:
            return "" if repeats else _ONLY_FOLLOWING
        return _ONLY_REPEATS if repeats else _NOTHING

    @property
    def came_up(self) -> int:
        """How often the lesson's situation was seen again."""
        return self.followed + self.repeated_shown + self.repeated_unshown

    def as_dict(self) -> dict[str, object]:
        names = (*(name for name in vars(self) if name != "_lesson"), "came_up", "observable", "caveat")
        values = {name: getattr(self, name) for name in names}
        times = {name: at for name, at in values.items() if name.startswith("last_")}
        return {**values, **{name: clock.iso(at) if at else None for name, at in times.items()}}


def record(store: Store, lesson: Lesson, since: float = 0.0) -> Record:
    """The lesson's record; with `since`, its counts from that moment on."""
    return Record(store, lesson, since)


def record_shown(
    store: Store, lessons: Sequence[Lesson], session: str, at: float = 0.0, characters: int = 0
) -> None:
    """Note that the agent was given these lessons, in a note of `characters` in all.

    Store the event that brought them up first, so that it does not count as an attempt made after this.
    """
    if not lessons:
        return
    share, rest = divmod(characters or sum(len(lesson.advice) for lesson in lessons), len(lessons))
    with store.transaction():
        for place, lesson in enumerate(lessons):
            stored.add_showing(
                store, lesson.num, session, at or clock.now(), share + (place < rest), None, True
            )


def mark(store: Store, lesson: Lesson, helpful: bool) -> None:
    """Keep a person's verdict on a lesson. Helpful cancels the unhelpful marks before it."""
    stored.add_feedback(store, lesson.num, helpful, clock.now())


def observe(store: Store, events: Sequence[Event], mistakes: Mapping[int, Mistake]) -> set[int]:
    """Add one session's new events to the record, and return the lessons whose standing may have changed.

    `mistakes` are those read from the events, by number.
    """
    commands = [event for event in events if event.tool == SHELL]
    with store.together():
        stored.count_commands(store, Counter(clock.day(event.at) for event in commands if not event.signal))
        if not (events and stored_lessons.newest(store)):
            return set()
        keywords = _keywords_in(store, commands) if commands else {}
        # Most events are calls that worked and name no lesson's command.
        is_plain = not keywords and all(event.kind == TOOL and not event.output for event in events)
        if is_plain and not stored.awaiting_retry(store, events[0].session):
            return set()
        from lessonbook.outcomes import attempts

        return attempts.follow(store, events, mistakes, keywords)


def _keywords_in(store: Store, commands: Sequence[Event]) -> dict[str, list[str]]:
    """The lessons' keywords in each command line that holds any."""
    # No hook waits for a transcript to be read, so that can work through a backlog.
    for lesson in stored.needing_keywords(
        store, commands[0].session, len(commands) if commands[0].line else 0
    ):
        from lessonbook.lessons import situation

        situation.index(store, lesson)
    words = {event.text: stored.possible_keywords(event.text) for event in commands}
    known = stored.keywords_among(store, list(set().union(*words.values())))
    return {line: sorted(found) for line in words if (found := known.intersection(words[line]))}
