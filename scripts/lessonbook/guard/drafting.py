"""Drafting a guard from a lesson, and adding and removing guards."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.events import EDIT, SHELL
from lessonbook.lesson import Lesson
from lessonbook.lessons import checks, patterns, scope
from lessonbook.lessons.patterns import Arguments
from lessonbook.store import guards, lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text import advice
from lessonbook.text.decode import clean
from lessonbook.text.excerpt import one_line
from lessonbook.text.invocation import INTERPRETERS, UTILITIES, Invocation, invocations
from lessonbook.text.redact import redact
from lessonbook.text.shell import SUBSTITUTION, Command, join

MAX_REASON = 1_000
MAX_PATTERN = 500

# A longer value is one call's data, such as a query, and will not come again.
_LONGEST_VALUE = 40


def check(guard: Guard, lesson: Lesson | None) -> None:
    """Tidy a draft in place and tie it to its lesson, or refuse it."""
    guard.pattern, guard.unless = _pattern(guard.pattern), [_pattern(text) for text in guard.unless]
    guard.reason = one_line(redact(clean(guard.reason or (lesson.advice if lesson else ""))), MAX_REASON)
    if lesson:
        # A person names the lesson, so it may be another workspace's or closed.
        if what := scope.why_void(lesson.type, lesson.superseded_by):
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
    rule = patterns.Matcher(guard.pattern, guard.unless, guard.reason)
    own_words = {word for part in patterns.split(guard.pattern) if len(part) == 1 for word in part}
    for text, exemption in zip(guard.unless, rule.exemptions):
        if all(own_words.intersection(part) for part in exemption.parts):
            raise LessonbookError(
                f"--unless {text!r} spares all that the pattern matches, so it could never fire"
            )
    fixes = [lesson.fix] if lesson else []
    for text in (guard.reason, *([lesson.correct or lesson.summary] if lesson else ())):
        fixes += [each.command for each in advice.read(text).advises if each.outright]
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
    rules.add_move(store, lesson, lesson.rung, reason)


def draft(store: Store, lesson: Lesson) -> Guard | None:
    """A pause that catches the lesson's mistake and spares its fix, if its words allow one."""
    for guard in chain(_from_failure(lesson), _from_files(lesson), _from_wording(store, lesson)):
        try:
            check(guard, lesson)
        except LessonbookError:
            continue
        return guard
    return None


def _from_failure(lesson: Lesson) -> Iterator[Guard]:
    fixed = invocations(lesson.fix)
    # "Run `x` first" adds a step. The command that failed was not wrong, so no pattern tells the two apart.
    if not fixed or "` first" in lesson.summary:
        return
    # In a line of several commands, the lesson's summary names the one that failed.
    failed = sorted(invocations(lesson.command), key=lambda each: " ".join(each.head) not in lesson.summary)
    mistake = patterns.read(lesson.command)
    for before in failed:
        for guard in _contrasts(before, fixed):
            if guard.pattern not in UTILITIES and _fires(guard, mistake):
                yield guard


def _fires(guard: Guard, commands: list[Command]) -> bool:
    try:
        return SUBSTITUTION not in guard.rule and patterns.Matcher(
            guard.pattern, guard.unless, guard.reason
        ).matches(commands)
    except LessonbookError:
        return False


def _contrasts(before: Invocation, fixed: list[Invocation]) -> Iterator[Guard]:
    """Guards for what sets the failed command apart from the one that worked, most telling first."""
    head = _head(before)
    after = next((each for each in fixed if _head(each) == head), None)
    if after is None:
        yield Guard(SHELL, head)
        return
    head = " ".join([head, *(_shared_script(before, after) or _shared_subcommand(before, after))])
    for flag in before.flags:
        if flag != "--" and not after.names(flag):
            yield Guard(SHELL, f"{head} {flag}")
    added = [flag for flag in after.flags if flag != "--" and not before.names(flag)]
    added += [f"{name}=" for name, word in after.env.items() if name not in before.env and "=" in word]
    added += [name for name in after.wrappers if name not in before.wrappers]
    added += [after.words[0]] if after.words[0] != before.words[0] else []
    for word in added:
        yield Guard(SHELL, head, [join([word])])
    old, new = (Arguments(each.tool, each.words[1:]) for each in (before, after))
    for flag, value in sorted(old.values - new.values):
        if len(value) <= _LONGEST_VALUE:
            yield Guard(SHELL, f"{head} {flag} {join([value])}")
    for word in before.operands[:1]:
        if word not in after.words:
            yield Guard(SHELL, f"{head} {join([word])}")


def _shared_script(before: Invocation, after: Invocation) -> list[str]:
    """The `build.py` of `python3 build.py`. Without it, the guard would stop every use of the interpreter."""
    runs_a_file = before.tool in INTERPRETERS and not {"-c", "-e"}.intersection(before.flags)
    script = before.operands[:1]
    return [join(script)] if runs_a_file and script and script == after.operands[:1] else []


def _shared_subcommand(before: Invocation, after: Invocation) -> list[str]:
    """The `list` of `gh run list`: a plain word that follows the known subcommands in both."""
    at = len(before.head)
    word = before.words[at : at + 1]
    is_shared = at > 1 and before.words[: at + 1] == after.words[: at + 1] and not before.launcher
    return word if is_shared and "".join(word).isalpha() and word[0] not in before.head else []


def _head(invocation: Invocation) -> str:
    """The program and its subcommands as they were typed, a launcher such as `uv run` included."""
    named = {*invocation.head, *invocation.launcher.split(), "run"}
    words = [invocation.words[0].rpartition("/")[2]]
    for word in invocation.words[1:]:
        if word in named:
            words.append(word)
            named.remove(word)
        if words[-1].endswith(invocation.head[-1]):
            break
    return join(words if len(invocation.head) > 1 or invocation.launcher else words[:1])


def _from_files(lesson: Lesson) -> Iterator[Guard]:
    for each in checks.of_lesson(lesson):
        if each.target == EDIT:
            yield Guard(EDIT, each.pattern)


def _from_wording(store: Store, lesson: Lesson) -> Iterator[Guard]:
    forbidden, advised, _ = checks.commands_of(lesson)
    right = [each for line in advised for each in invocations(line)]
    for line in forbidden:
        for wrong in invocations(line)[-1:]:
            words = [*wrong.wrappers, _head(wrong), *wrong.flags]
            yield Guard(SHELL, " ".join(words) if wrong.flags else join(wrong.words))
            yield from _contrasts(wrong, right) if right else ()
