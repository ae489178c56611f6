"""Which lessons a failed call repeats.

Recall may show a lesson that is merely close. A repeat moves it up the ladder, so these tests are strict.
"""

from __future__ import annotations

from lessonbook.detect import mistakes
from lessonbook.detect.mistakes import Mistake
from lessonbook.events import SHELL, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import details, restating
from lessonbook.lessons.situation import situation_of
from lessonbook.store import lessons, sightings
from lessonbook.store.connection import Store
from lessonbook.text.invocation import invocations
from lessonbook.text.signature import error_line, is_particular, names_cause, signature

# The same mistake, whichever program meets it.
_OF_ANY_PROGRAM = (mistakes.DRIFT, mistakes.PROGRAM, mistakes.SYNTAX, mistakes.VARIABLE, mistakes.MESSAGE)


def failed_again(store: Store, call: Event, mistake: Mistake | None) -> list[Lesson]:
    """The lessons whose mistake this failure is: mined ones, and those that quote its error."""
    same = mined_again(store, call, mistake)
    if not (mistake and mistake.finding):
        errors = {error_line(call.output), mistake.error if mistake else ""} - {""}
        same += [lesson for error in sorted(errors) for lesson in _quoting(store, error)]
    return list({lesson.num: lesson for lesson in same}.values())


def mined_again(store: Store, call: Event, mistake: Mistake | None) -> list[Lesson]:
    """The lessons that were mined from this same mistake, by its family, key or signature."""
    known = sightings.known(store, mistake.family, mistake.possible_keys()) if mistake else {}
    found = lessons.by_nums(store, [num for num in known.values() if num])
    if call.tool != SHELL or (mistake and mistake.kind == mistakes.REFUSAL):
        return found
    found += _signed(store, error_line(call.output), mistake)
    return [each for each in found if _is_same_call(call, mistake, each)]


def _signed(store: Store, line: str, mistake: Mistake | None) -> list[Lesson]:
    """The lessons with this error's signature, unless many different mistakes have it."""
    if mistake and (mistake.kind == mistakes.ROUTE or (mistake.finding and not names_cause(line))):
        return []
    found = lessons.by_signature(store, signature(line))
    if not (mistake and mistake.kind == mistakes.USAGE):
        return found
    heads = {each.head for each in mistake.suspects}
    return [
        each
        for each in found
        if not each.command or any(form.head in heads for form in situation_of(each).mistakes)
    ]


def _is_same_call(call: Event, mistake: Mistake | None, lesson: Lesson) -> bool:
    if mistake and mistake.kind in _OF_ANY_PROGRAM:
        return True
    if not lesson.command:
        return is_particular(lesson.signature)
    situation = situation_of(lesson)
    tools = {form.head[0] for form in situation.mistakes}
    suspects = [
        each for each in (mistake.suspects if mistake else invocations(call.text)) if each.tool in tools
    ]
    # A call that has the fix and fails all the same did not ignore the lesson.
    return any(not situation.uses_fix(each, call.cwd) for each in suspects)


def _quoting(store: Store, error: str) -> list[Lesson]:
    return [
        each
        for each in restating.near(store, error, in_summary=False)
        if not each.command and details.quotes(each, error)
    ]
