"""Drafting a guard from a lesson, and adding and removing guards."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.events import SHELL, TOOL, Event
from lessonbook.lesson import FINISH, Check, Lesson
from lessonbook.lessons import checks, patterns, scope
from lessonbook.lessons.judge import BROKEN, Judge
from lessonbook.lessons.patterns import Arguments
from lessonbook.store import guards, lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text import advice
from lessonbook.text.decode import clean
from lessonbook.text.excerpt import one_line
from lessonbook.text.invocation import INTERPRETERS, UTILITIES, Invocation, invocations
from lessonbook.text.redact import redact
from lessonbook.text.shell import SUBSTITUTION, join

MAX_REASON = 1_000

# A longer value is one call's data, such as a query, and will not come again.
_LONGEST_VALUE = 40


def prepare(guard: Guard, lesson: Lesson | None) -> Guard:
    """Tidy a draft and tie it to its lesson, or refuse it."""
    reason = one_line(redact(clean(guard.reason or (lesson.advice if lesson else ""))), MAX_REASON)
    guard = guard._replace(check=checks.tidy(guard.check), reason=reason)
    if guard.check.target == FINISH:  # A turn that was always held could never end.
        guard = guard._replace(mode=guards.PAUSE)
    if lesson:
        if why := scope.why_void(lesson.type, lesson.superseded_by):
            raise LessonbookError(f"{lesson.id} {why}, so it cannot have a guard")
        guard = guard._replace(lesson=lesson.num, lesson_id=lesson.id)
    if guard.check.target == SHELL:
        _check_command(guard, lesson)
    return guard


def _check_command(guard: Guard, lesson: Lesson | None) -> None:
    if guard.check.requires:
        if not any(_fires(guard, line) for line in checks.examples(guard.check.pattern)):
            raise LessonbookError("every such command is the required one too, so the guard could never fire")
        return
    fixes = [lesson.fix] if lesson else []
    for text in (guard.reason, *([lesson.correct or lesson.summary] if lesson else ())):
        fixes += [each.command for each in advice.read(text).advises if each.outright]
    for fix in fixes:
        if _fires(guard, fix):
            raise LessonbookError(
                f"{guard.text} would refuse its own lesson's fix, `{' '.join(fix.split())[:200]}`."
                " Narrow the pattern, or spare the right form with --unless"
            )


def _fires(guard: Guard, line: str) -> bool:
    """Whether it would refuse the line as the first call of a session."""
    return Judge(guard.check, ["/"], guard.reason).verdict(Event(TOOL, tool=SHELL, text=line)) in BROKEN


def _refuse_dead_end(added: Guard, others: list[Guard]) -> None:
    """No block may require a command that blocks keep from ever running."""
    blocks = [each for each in (*others, added) if each.mode != guards.PAUSE and each.check.target == SHELL]

    def is_reachable(guard: Guard, waiting: frozenset[Guard]) -> bool:
        return bool(guard.check.requires and guard not in waiting) and any(
            all(is_reachable(each, waiting | {guard}) for each in blocks if _fires(each, line))
            for line in checks.examples(guard.check.requires)
        )

    for guard in blocks:
        if guard.check.requires and not is_reachable(guard, frozenset()):
            raise LessonbookError(
                f"another block would refuse `{guard.check.requires}`, so `{guard.check.pattern}` could never"
                " run. Make one of them a pause; `learnings guard list` shows them"
            )


def add(store: Store, draft: Guard, lesson: Lesson | None) -> tuple[Guard, bool]:
    """Switch on a guard that a person approved. Return it, and False if it replaced its twin."""
    guard = prepare(draft, lesson)
    if not guard.reason:
        raise LessonbookError("a guard needs a reason that tells the agent what to do instead; give --reason")
    programs = patterns.Pattern(guard.check.pattern).programs if guard.check.target == SHELL else ()
    with store.transaction():
        stored = guards.everything(store)
        twin = next((each for each in stored if is_same(each, guard)), None)
        if twin:
            owner = guard if guard.lesson else twin
            guard = guard._replace(num=twin.num, lesson=owner.lesson, lesson_id=owner.lesson_id)
        _refuse_dead_end(guard, [each for each in stored if each is not twin])
        guard = guards.save(store, guard, programs, clock.now())
        _update_rung(store, guard.lesson, f"{guard.id} was approved: {guard.mode} on {guard.text}")
        item = promotions.of_lesson(store, lesson, promotions.PAUSE) if lesson else None
        if item and item.is_open:
            promotions.mark(store, item, promotions.APPLIED)
    return guard, twin is None


def remove(store: Store, guard: Guard, why: str = "was removed") -> None:
    with store.transaction():
        guards.delete(store, guard)
        _update_rung(store, guard.lesson, f"{guard.id} {why}")
        item = promotions.by_key(store, promotions.GUARD_REMOVAL, guard.id)
        if item and item.is_open:
            promotions.mark(store, item, promotions.APPLIED)


def find(store: Store, reference: str) -> Guard:
    """The guard with this ID or number, or the one guard of the lesson with this ID; or a refusal."""
    name = clean(reference).strip().upper()
    stored = guards.everything(store) if name else []
    found = [each for each in stored if name in (each.id, str(each.num), each.lesson_id)]
    if len(found) > 1:
        raise LessonbookError(f"{name} has several guards; name one: {', '.join(each.id for each in found)}")
    if not found:
        raise LessonbookError(f"there is no guard {reference!r}. `learnings guard list` shows the IDs")
    return found[0]


def is_same(stored: Guard, draft: Guard) -> bool:
    same_calls = stored.check._replace(instead="") == draft.check._replace(instead="")
    return same_calls and (stored.lesson == draft.lesson or None in (stored.lesson, draft.lesson))


def _update_rung(store: Store, num: int | None, reason: str) -> None:
    """Put the lesson on the rung of its strictest guard, or with none back where it was."""
    lesson = lessons.get(store, num) if num else None
    if lesson is None:
        return
    modes = guards.modes_of(store, lesson.num)
    unguarded = "rule" if rules.everywhere(store, lesson) else "recall"
    lesson.rung = max(modes, key=guards.MODES.index, default=unguarded)
    lessons.update(store, lesson)
    rules.add_move(store, lesson, lesson.rung, reason)


def drafts(lesson: Lesson) -> list[Guard]:
    """The pauses that catch the lesson's mistakes and spare its fix; none if its words allow none."""
    read = checks.of_lesson(lesson)
    if checks.STATED in lesson.extra:
        return list(_usable(lesson, read))
    if mined := next(_usable(lesson, _from_failure(lesson)), None):
        return [mined]
    found = list(_usable(lesson, (each for each in read if each.requires or each.target != SHELL)))
    forbidden, advised, _ = checks.commands_of(lesson)
    for line in forbidden:
        found += islice(_usable(lesson, _from_wording(line, advised)), 1)
    return list(dict.fromkeys(found))


def require_drafts(lesson: Lesson) -> list[Guard]:
    """The guards drafted from a lesson, or a refusal that says how to write one."""
    if found := drafts(lesson):
        return found
    raise LessonbookError(
        f"no guard can be drafted from {lesson.id}: its wording names no wrong command, step or file."
        f" Write one: learnings guard add --lesson {lesson.id} --command PATTERN --approve"
    )


def _usable(lesson: Lesson, candidates: Iterable[Check]) -> Iterator[Guard]:
    for check in candidates:
        with suppress(LessonbookError):
            if check.pattern not in UTILITIES and SUBSTITUTION not in check.text:
                yield prepare(Guard(check), lesson)


def _from_failure(lesson: Lesson) -> Iterator[Check]:
    # In a line of several commands, the lesson's summary names the one that failed.
    failed = sorted(invocations(lesson.command), key=lambda each: " ".join(each.head) not in lesson.summary)
    fixed = invocations(lesson.fix)
    # If the fix adds a step, the command that failed was not wrong: it came too early.
    adds_step = re.search(r"(?i)\b(?:first|before)\b|先", lesson.summary)
    named = [each for line in advice.read(lesson.summary).commands for each in invocations(line)]
    for before in failed:
        steps = [each for each in named or fixed if each.head != before.head] if adds_step else []
        required = [checks.without_options(join(each.words)) for each in steps[:1]]
        step = [Check(SHELL, _head(before), requires=each) for each in required]
        for check in step or (_contrasts(before, fixed) if fixed else ()):
            with suppress(LessonbookError):
                if _fires(Guard(check), lesson.command):
                    yield check


def _contrasts(before: Invocation, fixed: list[Invocation]) -> Iterator[Check]:
    """Checks for what sets the failed command apart from the one that worked, most distinctive first."""
    head = _head(before)
    after = next((each for each in fixed if _head(each) == head), None)
    if after is None:
        yield Check(SHELL, head)
        for launched in (each for each in fixed if each.launcher):
            yield Check(SHELL, head, (launched.words[0],))
        return
    head = " ".join([head, *(_shared_script(before, after) or _shared_subcommand(before, after))])
    for flag in before.flags:
        if flag != "--" and not after.names(flag):
            yield Check(SHELL, f"{head} {flag}")
    added = [flag for flag in after.flags if flag != "--" and not before.names(flag)]
    added += [f"{name}=" for name, word in after.env.items() if name not in before.env and "=" in word]
    added += [name for name in after.wrappers if name not in before.wrappers]
    added += [after.words[0]] if after.words[0] != before.words[0] else []
    for word in added:
        yield Check(SHELL, head, (join([word]),))
    old, new = (Arguments(each.tool, each.words[1:]) for each in (before, after))
    for flag, value in sorted(old.values - new.values):
        if len(value) <= _LONGEST_VALUE:
            yield Check(SHELL, f"{head} {flag} {join([value])}")
    for word in before.operands[:1]:
        if word not in after.words:
            yield Check(SHELL, f"{head} {join([word])}")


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


def _from_wording(line: str, advised: list[str]) -> Iterator[Check]:
    right = [each for text in advised for each in invocations(text)]
    for wrong in invocations(line)[-1:]:
        words = [*wrong.wrappers, _head(wrong), *wrong.flags]
        yield Check(SHELL, " ".join(words) if wrong.flags else join(wrong.words))
        yield from _contrasts(wrong, right) if right else ()
