"""The few lessons that a session should know before anyone has asked for anything."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.lesson import COLD
from lessonbook.recall import notes, recall
from lessonbook.store import hook_records, lessons

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store

_CONSIDERED = 40
_RECENT_DAYS = 14
# A lesson with an error or a file of its own is shown when that comes up, unless many sessions meet it.
_PERSISTENT = 3
# It leaves the briefing again once this many sessions in a row had it and did not need it.
_PATIENCE = 3


def choose(store: Store, host: str) -> list[Lesson]:
    """Standing preferences, then what recurs, then fresh corrections; none that the host loads as a rule."""
    since = clock.add_days(clock.today(), -_RECENT_DAYS)
    found = [
        *sorted(lessons.standing(store, _CONSIDERED), key=lambda lesson: -lesson.recurrence),
        *lessons.recurring(store, limit=_CONSIDERED),
        *hook_records.recent_corrections(store, since, _CONSIDERED),
    ]
    mattering = (lesson for lesson in found if _matters(store, lesson))
    return recall.settle(store, mattering, lambda lesson: notes.is_loaded(store, lesson, host))


def _matters(store: Store, lesson: Lesson) -> bool:
    if lesson.type == "FTR" or (lesson.tier == COLD and not lesson.standing):
        return False
    if not (lesson.signature or lesson.globs):
        return True
    is_persistent = lessons.spread(store, lesson) >= _PERSISTENT
    return is_persistent and hook_records.idle_showings(store, lesson, _PATIENCE) < _PATIENCE
