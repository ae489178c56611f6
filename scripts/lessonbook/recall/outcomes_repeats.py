"""Which lessons a failed command, or a person's correction, repeats.

Recall may show a lesson that is merely close. A repeat moves it up the ladder, so these tests are strict.
"""

from __future__ import annotations

from lessonbook.capture import error_cues as cues
from lessonbook.recall import matching
from lessonbook.store import lessons
from lessonbook.store import outcomes_watches as watches
from lessonbook.text import tokens
from lessonbook.text.digest import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from lessonbook.capture.mistakes import Mistake
    from lessonbook.events import Event
    from lessonbook.lesson import Lesson
    from lessonbook.recall.outcomes_situation import Situation
    from lessonbook.store.connection import Store

_NEIGHBOURS = 6
_POSTINGS = 300


def failed_again(store: Store, call: Event, situation_of: Callable[[Lesson], Situation]) -> list[Lesson]:
    """The lessons whose mistake this failure is: mined ones, and those that quote its error."""
    from lessonbook.capture.mistakes import read_mistake
    from lessonbook.text.signature import error_line

    mistake = read_mistake(call)
    same = mined_again(store, call, mistake, situation_of)
    if not (mistake and mistake.finding):
        errors = {error_line(call.output), mistake.error if mistake else ""} - {""}
        same += [lesson for error in sorted(errors) for lesson in _quoting(store, error)]
    return list({lesson.num: lesson for lesson in same}.values())


def mined_again(
    store: Store, call: Event, mistake: Mistake | None, situation_of: Callable[[Lesson], Situation]
) -> list[Lesson]:
    """The lessons that were mined from this same mistake, by the miner's key or by signature."""
    from lessonbook.text.signature import error_line

    keys = [digest("fix", key) for key in mistake.possible_keys()] if mistake else []
    found = watches.accepted(store, keys) + _signed(store, error_line(call.output), mistake, situation_of)
    return [each for each in found if _is_same_call(call, mistake, each, situation_of(each))]


def said_again(store: Store, remark: str, accepted: int | None) -> list[Lesson]:
    """The lesson that a person's correction or preference states once more."""
    if accepted is not None:
        return lessons.by_nums(store, [accepted])
    from lessonbook.capture import point

    terms = point.terms(remark)
    for lesson in _near(store, remark):
        wordings = (lesson.correct or lesson.summary, *lesson.wordings)
        if any(point.same(terms, point.terms(wording)) for wording in wordings):
            return [lesson]
    return []


def _signed(
    store: Store, line: str, mistake: Mistake | None, situation_of: Callable[[Lesson], Situation]
) -> list[Lesson]:
    """The lessons with this error's signature, unless many different mistakes have it."""
    from lessonbook.text.signature import names_cause, signature

    if mistake and (mistake.kind == cues.ROUTE or (mistake.finding and not names_cause(line))):
        return []
    found = lessons.by_signature(store, signature(line))
    if not (mistake and mistake.kind == cues.USAGE):
        return found
    heads = {each.head for each in mistake.suspects}
    return [
        each
        for each in found
        if not each.command or any(form.head in heads for form in situation_of(each).mistakes)
    ]


def _is_same_call(call: Event, mistake: Mistake | None, lesson: Lesson, situation: Situation) -> bool:
    from lessonbook.text.invocation import invocations
    from lessonbook.text.signature import is_particular

    if mistake and mistake.kind in (cues.DRIFT, cues.PROGRAM, cues.SYNTAX, cues.VARIABLE, cues.MESSAGE):
        return True  # the same mistake, whichever tool meets it
    if not lesson.command:
        return is_particular(lesson.signature)
    tools = {form.head[0] for form in situation.mistakes}
    suspects = [
        each for each in (mistake.suspects if mistake else invocations(call.text)) if each.tool in tools
    ]
    # A call that has the fix and fails all the same did not ignore the lesson.
    return any(not situation.uses_fix(each, call.cwd) for each in suspects)


def _quoting(store: Store, error: str) -> list[Lesson]:
    near = [lesson for lesson in _near(store, error) if not lesson.command]
    if not near:
        return []
    from lessonbook.recall.outcomes_prose import quotes

    return [lesson for lesson in near if quotes(lesson, error)]


def _near(store: Store, text: str) -> list[Lesson]:
    matches = matching.find(store, matching.Query(store, tokens.terms(text)), _NEIGHBOURS, _POSTINGS)
    return lessons.by_nums(store, [match.num for match in matches])
