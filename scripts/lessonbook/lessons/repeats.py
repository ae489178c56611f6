"""Which lessons a failed call, or a person's correction, repeats.

Recall may show a lesson that is merely close. A repeat moves it up the ladder, so these tests are strict.
"""

from __future__ import annotations

from lessonbook.detect import mistakes
from lessonbook.detect.mistakes import Mistake
from lessonbook.events import SHELL, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import details, matching
from lessonbook.lessons.situation import situation_of
from lessonbook.store import lessons, sightings
from lessonbook.store.connection import Store
from lessonbook.text import tokens
from lessonbook.text.invocation import invocations
from lessonbook.text.signature import error_line, is_particular, names_cause, signature

_NEIGHBOURS = 6
_POSTINGS = 300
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


def said_again(store: Store, remark: str, accepted: int | None) -> list[Lesson]:
    """The lesson that a person's correction or preference states once more."""
    if accepted is not None:
        return lessons.by_nums(store, [accepted])
    from lessonbook.detect import remarks

    near = _near(store, remark, in_summary=True)
    terms = remarks.terms(remark) if near else set()
    for lesson in near:
        wordings = (lesson.correct or lesson.summary, *lesson.wordings)
        if any(remarks.same(terms, remarks.terms(wording)) for wording in wordings):
            return [lesson]
    return []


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
        for each in _near(store, error, in_summary=False)
        if not each.command and details.quotes(each, error)
    ]


def _near(store: Store, text: str, in_summary: bool) -> list[Lesson]:
    """The few lessons that hold at least two of the text's terms."""
    query = matching.Query(store, tokens.terms(text))
    if len(query.counts) < 2:
        return []
    matches = matching.find(store, query, _NEIGHBOURS, _POSTINGS)
    near = [each for each in matches if len({*each.in_head, *([] if in_summary else each.in_body)}) >= 2]
    return lessons.by_nums(store, [match.num for match in near])
