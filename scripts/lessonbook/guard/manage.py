"""Adding and removing guards. The lesson behind a guard moves on the ladder with it."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.events import SHELL
from lessonbook.guard import advice, patterns
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.store import guards, lessons, moves, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text.brief import one_line
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

MAX_REASON = 1_000
MAX_PATTERN = 500


def check(guard: Guard, lesson: Lesson | None) -> None:
    """Tidy a draft in place and tie it to its lesson, or refuse it."""
    guard.pattern, guard.unless = _pattern(guard.pattern), [_pattern(text) for text in guard.unless]
    guard.reason = one_line(redact(clean(guard.reason or (lesson.advice if lesson else ""))), MAX_REASON)
    if lesson:
        if lesson.superseded_by or lesson.type == DOCUMENT:
            what = f"was superseded by {lesson.superseded_by}" if lesson.superseded_by else "is ingested text"
            raise LessonbookError(f"{lesson.id} {what}, so it cannot have a guard")
        guard.lesson, guard.lesson_id = lesson.num, lesson.id
    if guard.target == SHELL:
        _check_command(guard, lesson)


def _pattern(text: str) -> str:
    tidy = " ".join(clean(text).split())
    if not tidy or len(tidy) > MAX_PATTERN:
        raise LessonbookError(f"a pattern must have from 1 to {MAX_PATTERN} characters; this has {len(tidy)}")
    if redact(tidy) != tidy:
        raise LessonbookError(
            "the pattern holds what looks like a secret, which is never stored; leave it out"
        )
    return tidy


def _check_command(guard: Guard, lesson: Lesson | None) -> None:
    rule = patterns.Rule(guard.pattern, guard.unless)
    own_words = {word for part in patterns.split(guard.pattern) if len(part) == 1 for word in part}
    for text, exemption in zip(guard.unless, rule.exemptions):
        if all(own_words.intersection(part) for part in exemption.parts):
            raise LessonbookError(
                f"--unless {text!r} spares all that the pattern matches, so it could never fire"
            )
    fixes = [lesson.fix] if lesson else []
    for text in (guard.reason, *([lesson.correct or lesson.summary] if lesson else ())):
        fixes += advice.recommended(text) + advice.recommended_in_prose(text)
    for fix in fixes:
        if rule.matches(patterns.read(fix)):
            raise LessonbookError(
                f"{guard.rule} would refuse its own lesson's fix, `{' '.join(fix.split())[:200]}`."
                " Narrow the pattern, or spare the right form with --unless"
            )


def add(store: Store, draft: Guard, lesson: Lesson | None) -> tuple[Guard, bool]:
    """Switch on a guard that a person approved. Return it, and False if it replaced its twin."""
    check(draft, lesson)
    if not draft.reason:
        raise LessonbookError("a guard needs a reason that tells the agent what to do instead; give --reason")
    programs = patterns.Pattern(draft.pattern).programs if draft.target == SHELL else frozenset()
    with store.transaction():
        twin = next((each for each in guards.everything(store) if _is_same(each, draft)), None)
        if twin:
            draft.num = twin.num
            draft.lesson, draft.lesson_id = draft.lesson or twin.lesson, draft.lesson_id or twin.lesson_id
        guards.save(store, draft, programs, clock.now())
        _settle(store, draft.lesson, f"{draft.id} was approved: {draft.mode} on {draft.rule}")
        item = promotions.of_lesson(store, lesson, promotions.PAUSE) if lesson else None
        if item and item.is_open:
            promotions.mark(store, item, promotions.APPLIED)
    return draft, twin is None


def remove(store: Store, guard: Guard, why: str = "was removed") -> None:
    with store.transaction():
        guards.delete(store, guard)
        _settle(store, guard.lesson, f"{guard.id} {why}")
        item = promotions.by_key(store, promotions.GUARD_REMOVAL, guard.id)
        if item and item.is_open:
            promotions.mark(store, item, promotions.APPLIED)


def find(store: Store, reference: str) -> Guard:
    """The guard with this ID or number, or the one guard of the lesson with this ID; or a refusal."""
    name = clean(reference).strip().upper()
    found = [
        each for each in guards.everything(store) if name and name in (each.id, str(each.num), each.lesson_id)
    ]
    if len(found) > 1:
        raise LessonbookError(f"{name} has several guards; name one: {', '.join(each.id for each in found)}")
    if not found:
        raise LessonbookError(f"there is no guard {reference!r}. `learnings guard list` shows the IDs")
    return found[0]


def _is_same(stored: Guard, draft: Guard) -> bool:
    same_calls = (stored.target, stored.pattern, stored.unless) == (draft.target, draft.pattern, draft.unless)
    return same_calls and (stored.lesson == draft.lesson or None in (stored.lesson, draft.lesson))


def _settle(store: Store, num: int | None, reason: str) -> None:
    """Put the lesson on the rung of its strictest guard, or with none back where it was."""
    lesson = lessons.get(store, num) if num else None
    if lesson is None:
        return
    modes = guards.modes_of(store, lesson.num)
    unguarded = "rule" if rules.everywhere(store, lesson) else "recall"
    lesson.rung = max(modes, key=guards.MODES.index, default=unguarded)
    lessons.update(store, lesson)
    moves.add(store, lesson, lesson.rung, reason)
