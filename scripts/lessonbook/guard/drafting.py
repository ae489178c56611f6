"""Drafting a guard from a lesson: from its failed command and its fix, or else from its wording."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from lessonbook.errors import LessonbookError
from lessonbook.events import EDIT, SHELL
from lessonbook.guard import advice, manage, patterns, trial
from lessonbook.guard.options import Arguments, is_option
from lessonbook.lesson import Lesson
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text.invocation import INTERPRETERS, UTILITIES, Invocation, invocations
from lessonbook.text.shell import SUBSTITUTION, Command, join

# A longer value is one call's data, such as a query, and will not come again.
_LONGEST_VALUE = 40


def draft(store: Store, lesson: Lesson) -> Guard | None:
    """A pause that catches the lesson's mistake and spares its fix, if its words allow one."""
    for guard in chain(_from_failure(lesson), _from_files(lesson), _from_wording(store, lesson)):
        try:
            manage.check(guard, lesson)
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
        return SUBSTITUTION not in guard.rule and patterns.Rule(guard.pattern, guard.unless).matches(commands)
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
    if advice.forbids_editing(lesson.correct or lesson.summary):
        quoted = [text for text in advice.quoted(lesson.advice) if " " not in text and set(text) & set("./")]
        for glob in (*lesson.globs, *quoted):
            yield Guard(EDIT, glob)


def _from_wording(store: Store, lesson: Lesson) -> Iterator[Guard]:
    text = lesson.correct or lesson.summary
    right = [each for line in advice.recommended(text) for each in invocations(line)]
    for line in (*advice.warned_against(text), *(advice.quoted(lesson.summary) if lesson.correct else ())):
        for wrong in invocations(line)[-1:]:
            yield Guard(
                SHELL,
                " ".join([*wrong.wrappers, _head(wrong), *wrong.flags]) if wrong.flags else join(wrong.words),
            )
            yield from _contrasts(wrong, right) if right else ()
    # Unquoted words count as a command only as far as history shows that they were run.
    for phrase in advice.warned_against_in_prose(text):
        words = phrase.split()
        shortest = max((at + 1 for at, word in enumerate(words) if is_option(word)), default=1)
        for length in range(len(words), shortest - 1, -1):
            guard = Guard(SHELL, " ".join(words[:length]))
            if guard.pattern not in UTILITIES and trial.run(store, guard).fired:
                yield guard
