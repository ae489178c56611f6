"""How to tell, from a command line, that a lesson's fix was used or its mistake made.

Reading a lesson's wording costs a hook as much as all its other work, so the result is kept in the store.

A `Form` is not a `patterns.Pattern`, though it uses that module's reading of options. A pattern says what a
guard stops, so it matches widely: through any launcher, in any folder. A form tells a fix from its mistake,
and those often differ in just the launcher, the folder, a sourced file or a flag that is left out.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from lessonbook.events import SHELL, TOOL, Event
from lessonbook.lesson import Check, Lesson
from lessonbook.lessons import details, patterns
from lessonbook.store import outcomes
from lessonbook.store.connection import Store
from lessonbook.text.invocation import UTILITIES, Invocation, invocations

if TYPE_CHECKING:
    from lessonbook.detect.changes import Change


class Form:
    """A way of calling a tool: what a command must have, and lack, to be called that way.

    head      The tool and the subcommands that it starts with.
    launcher  How it is started; None for any way.
    words     Flags, operands, `NAME=` for a variable, and commands that prepared the shell.
    """

    def __init__(
        self,
        head: Sequence[str],
        launcher: str | None = None,
        words: Sequence[str] = (),
        without: Sequence[str] = (),
        folder: str = "",
    ) -> None:
        self.head, self.launcher, self.folder = tuple(head), launcher, folder
        self.words, self.without = list(words), list(without)

    def keyword(self) -> str:
        """The rarest-looking word that every such command line holds."""
        # A short flag may be run together with others, and an operand may be one of a list.
        spelled = [word for word in self.words if (word[:1] == "-" and len(word) > 2) or word.endswith("=")]
        spelled = [word for word in spelled if not patterns.has_other_spellings(self.head, word)]
        words = outcomes.possible_keywords(" ".join([self.launcher or "", *self.head, *spelled]))
        return words[-1] if words else self.head[0]

    def fits(self, command: Invocation, cwd: str) -> bool:
        if command.head[: len(self.head)] != self.head or self.launcher not in (None, command.launcher):
            return False
        setting = [*command.prelude, *(f"{name}=" for name in command.env)]
        return (
            all(word in setting or _names(command, word) for word in self.words)
            and not any(_names(command, word) for word in self.without)
            and self.folder in ("", _last_folder(command.folder or cwd))
        )


class Situation:
    """The forms of a lesson's fix, and of its mistake.

    outright  Whether the mistake is one even when the command works.
    failing   The forms that the lesson says will fail, so that their success is evidence against it.
    steps     The lesson's checks that require one command before another.
    """

    def __init__(
        self, fixes: list[Form], mistakes: list[Form], failing: list[Form], outright: bool, steps: list[Check]
    ) -> None:
        self.fixes, self.mistakes, self.failing = fixes, mistakes, failing
        self.outright, self.steps = outright, steps

    def uses_fix(self, command: Invocation, cwd: str) -> bool:
        return any(form.fits(command, cwd) for form in self.fixes)

    def is_mistake(self, command: Invocation, cwd: str) -> bool:
        """Whether it is called as the lesson warns. Where a fix fits too, the more detailed form decides."""
        fixes = [form for form in self.fixes if form.fits(command, cwd)]
        return any(
            form.fits(command, cwd) and all(_detail(form) > _detail(fix) for fix in fixes)
            for form in self.mistakes
        )


def situation_of(store: Store, lesson: Lesson) -> Situation:
    """The lesson's situation, from the store if `index` has put it there."""
    with suppress(ValueError):
        kept = json.loads(outcomes.situation(store, lesson))
        forms = {name: [Form(**each) for each in kept[name]] for name in ("fixes", "mistakes", "failing")}
        steps = [
            Check(target, pattern, tuple(unless), *rest) for target, pattern, unless, *rest in kept["steps"]
        ]
        return Situation(**forms, outright=kept["outright"], steps=steps)
    return _situation(lesson)


def index(store: Store, lesson: Lesson) -> None:
    """Store the lesson's situation, and the keywords by which a command line finds it."""
    situation = _situation(lesson)
    # A mined mistake is found by its error, whatever the command.
    watched = situation.fixes + (situation.failing if lesson.command else situation.mistakes)
    keywords = {form.keyword() for form in watched}
    keywords.update(name for step in situation.steps for name in patterns.Pattern(step.pattern).programs)
    outcomes.set_situation(store, lesson, json.dumps(situation, default=vars, ensure_ascii=False), keywords)


def _situation(lesson: Lesson) -> Situation:
    from lessonbook.lessons import checks

    steps = [each for each in checks.of_lesson(lesson) if each.requires and each.target == SHELL]
    wrong, right, outright = checks.commands_of(lesson)
    if lesson.command:
        return _mined_situation(lesson, _written_forms([], right)[1], steps)
    mistakes, fixes = _written_forms(wrong, right)
    failing = mistakes if lesson.type == "ERR" and details.quotes_error(lesson) else []
    return Situation(fixes, mistakes, failing, outright and not failing, steps)


def what_shows(lesson: Lesson) -> tuple[bool, bool]:
    """Whether following the lesson can be seen, and whether repeating its mistake can."""
    situation = _situation(lesson)
    quoted = lesson.signature or details.quotes_error(lesson)
    # A person who has to say it again shows a repeat.
    spoken = lesson.type == "COR" or lesson.standing
    return bool(situation.fixes), bool(quoted or spoken or situation.mistakes or situation.steps)


def _names(command: Invocation, word: str) -> bool:
    return command.names(word) or patterns.has_option(command.words, word)


def _detail(form: Form) -> int:
    return len(form.head) + len(form.words) + len(form.without) + bool(form.launcher) + bool(form.folder)


def _main(line: str) -> Invocation | None:
    return next((command for command in reversed(invocations(line)) if not command.piped), None)


def _written_forms(against: list[str], advised: list[str]) -> tuple[list[Form], list[Form]]:
    """The mistakes and the fixes that a lesson's own words name."""
    wrong, right = ([each for each in map(_main, lines) if each] for lines in (against, advised))
    fixes = [_as_written(command) for command in right]
    for form, command in zip(fixes, right):
        flags = [flag for each in wrong if each.head == form.head for flag in each.flags]
        form.without = [flag for flag in flags if flag not in command.flags]
    return [_as_written(command) for command in wrong], fixes


def _as_written(command: Invocation) -> Form:
    words = [*command.flags, *command.prelude, *(f"{name}=" for name in command.env)]
    if len(command.head) == 1 and not command.flags and not command.launcher:
        words += command.operands[:1]  # `python manage.py` is not about every use of `python`
    return Form(command.head, command.launcher, words, folder=_last_folder(command.folder))


def _mined_situation(lesson: Lesson, advised: list[Form], steps: list[Check]) -> Situation:
    """What its wording advises stands in for a fix that cannot be told from the call that failed."""
    from lessonbook.detect import mistakes
    from lessonbook.detect.changes import closest

    error = lesson.details.partition("\nError: ")[2].partition("\n")[0] or lesson.signature
    mistake = mistakes.read_mistake(Event(TOOL, text=lesson.command, output=error))
    failed, worked = invocations(lesson.command), invocations(lesson.fix)
    suspects, culprit, kind = (
        (mistake.suspects, mistake.culprit, mistake.kind) if mistake else (failed, "", "")
    )
    fixes = [form for form in advised if not any(form.fits(command, "") for command in failed)]
    change = next(iter(closest(suspects, worked, culprit)), None)
    if change is None:
        fixes = fixes or [_as_written(step) for step in worked[-1:]]
    # A path or an address is another each time, so no later call can be seen to use the same fix.
    elif change.anything and (
        kind not in (mistakes.PATH, mistakes.ROUTE) or change.setting or change.program
    ):
        fixes = _changed_forms(change, culprit) or fixes
    # Its success says something only where its words alone made it fail: not its quoting, folder or input.
    failing = []
    is_in_the_words = kind not in (mistakes.DRIFT, mistakes.PATH, mistakes.SYNTAX, mistakes.MESSAGE)
    if mistake and suspects and is_in_the_words:
        failing = [_failing_form(suspects[0], culprit if kind in (mistakes.PROGRAM, mistakes.USAGE) else "")]
    return Situation(fixes, [Form(command.head) for command in failed], failing, False, steps)


def _failing_form(command: Invocation, culprit: str) -> Form:
    if not (culprit and command.names(culprit)):
        return Form(command.head, command.launcher, [*command.flags, *command.operands])
    head = command.head[:1] if culprit == command.tool else command.head
    return Form(head, command.launcher, [] if culprit in head else [culprit])


def _changed_forms(change: Change, culprit: str) -> list[Form]:
    """What set the call that worked apart from the one that failed, unless that is too vague."""
    form = Form(change.after.head)
    if change.program:
        form.launcher = change.after.launcher
    elif change.setting:
        form.words = [*change.prelude, *(word.partition("=")[0] + "=" for word in change.env)]
        form.folder = "" if form.words else _last_folder(change.folder)
    elif change.added or change.dropped:
        form.words = change.added[:1]
        form.without = [culprit] if culprit in change.dropped else change.dropped
    else:
        form.words = [word for word in change.after.operands if word not in change.before.operands]
        if any(" " in word for word in form.words):
            return []  # a query or a script, which is never typed the same way again
    is_telling = (
        change.program or form.words or form.folder or (form.without and form.head[0] not in UTILITIES)
    )
    return [form] if is_telling else []


def _last_folder(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2].strip(".")
