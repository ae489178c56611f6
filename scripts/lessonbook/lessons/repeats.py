"""Which lessons a failed command, or a person's correction, repeats.

Recall may show a lesson that is merely close. A repeat moves it up the ladder, so these tests are strict.
"""

from __future__ import annotations

from lessonbook.detect import mistakes
from lessonbook.detect.mistakes import Mistake
from lessonbook.events import Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import matching
from lessonbook.store import lessons, watches
from lessonbook.store.connection import Store
from lessonbook.text import tokens
from lessonbook.text.digest import digest

_NEIGHBOURS = 6
_POSTINGS = 300


def failed_again(store: Store, call: Event) -> list[Lesson]:
    """The lessons whose mistake this failure is: mined ones, and those that quote its error."""
    from lessonbook.detect.mistakes import read_mistake
    from lessonbook.text.signature import error_line

    mistake = read_mistake(call)
    same = mined_again(store, call, mistake)
    if not (mistake and mistake.finding):
        errors = {error_line(call.output), mistake.error if mistake else ""} - {""}
        same += [lesson for error in sorted(errors) for lesson in _quoting(store, error)]
    return list({lesson.num: lesson for lesson in same}.values())


def mined_again(store: Store, call: Event, mistake: Mistake | None) -> list[Lesson]:
    """The lessons that were mined from this same mistake, by the miner's key or by signature."""
    from lessonbook.text.signature import error_line

    keys = [digest("fix", key) for key in mistake.possible_keys()] if mistake else []
    found = watches.accepted(store, keys) + _signed(store, error_line(call.output), mistake)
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
    from lessonbook.text.signature import names_cause, signature

    if mistake and (mistake.kind == mistakes.ROUTE or (mistake.finding and not names_cause(line))):
        return []
    found = lessons.by_signature(store, signature(line))
    if not (mistake and mistake.kind == mistakes.USAGE):
        return found
    from lessonbook.lessons.situation import situation_of

    heads = {each.head for each in mistake.suspects}
    return [
        each
        for each in found
        if not each.command or any(form.head in heads for form in situation_of(each).mistakes)
    ]


def _is_same_call(call: Event, mistake: Mistake | None, lesson: Lesson) -> bool:
    from lessonbook.lessons.situation import situation_of
    from lessonbook.text.invocation import invocations
    from lessonbook.text.signature import is_particular

    if mistake and mistake.kind in (
        mistakes.DRIFT,
        mistakes.PROGRAM,
        mistakes.SYNTAX,
        mistakes.VARIABLE,
        mistakes.MESSAGE,
    ):
        return True  # the same mistake, whichever tool meets it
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
    near = [lesson for lesson in _near(store, error, in_summary=False) if not lesson.command]
    if not near:
        return []
    from lessonbook.lessons.advice import quotes

    return [lesson for lesson in near if quotes(lesson, error)]


def _near(store: Store, text: str, in_summary: bool) -> list[Lesson]:
    """The few lessons that hold at least two of the text's terms."""
    query = matching.Query(store, tokens.terms(text))
    if len(query.counts) < 2:
        return []
    matches = matching.find(store, query, _NEIGHBOURS, _POSTINGS)
    near = [each for each in matches if len({*each.in_head, *([] if in_summary else each.in_body)}) >= 2]
    return lessons.by_nums(store, [match.num for match in near])
