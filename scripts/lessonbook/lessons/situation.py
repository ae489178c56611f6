"""How to tell, from a command line, that a lesson's fix was used or its mistake made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lessonbook.events import SHELL, TOOL, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import checks, details, patterns
from lessonbook.store.outcomes import possible_keywords
from lessonbook.text.invocation import UTILITIES, Invocation, invocations

if TYPE_CHECKING:
    from lessonbook.detect.mistakes import Mistake

_MOST_KNOWN = 1000
_KNOWN: dict[tuple[str, ...], Situation] = {}


class Form:
    """A way of calling a tool: what a command must have, and lack, to be called that way.

    head      The tool and the subcommands that it starts with.
    launcher  How it is started; None for any way.
    words     Flags, operands, `NAME=` for a variable, and commands that prepared the shell.
    """

    def __init__(self, head: tuple[str, ...]) -> None:
        self.head = head
        self.launcher: str | None = None
        self.words: list[str] = []
        self.without: list[str] = []
        self.folder = ""

    def needs(self) -> list[str]:
        """Words that every such command line holds, with the rarest-looking last."""
        # A short flag may be run together with others, and an operand may be one of a list.
        spelled = [word for word in self.words if (word[:1] == "-" and len(word) > 2) or word.endswith("=")]
        spelled = [word for word in spelled if not patterns.has_other_spellings(self.head, word)]
        return possible_keywords(" ".join([self.launcher or "", *self.head, *spelled])) or [self.head[0]]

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

    def __init__(self, lesson: Lesson) -> None:
        if lesson.command:
            error = lesson.details.partition("\nError: ")[2].partition("\n")[0] or lesson.signature
            mistake = _read(lesson.command, error)
            self.fixes = _mined_fixes(lesson, mistake) or _worded_fixes(lesson)
            self.mistakes = [Form(command.head) for command in invocations(lesson.command)]
            self.failing, self.outright = _failing_forms(mistake) if mistake else [], False
        else:
            wrong, right, outright = checks.commands_of(lesson)
            self.mistakes, self.fixes = _written_forms(wrong, right)
            self.failing = self.mistakes if lesson.type == "ERR" and details.quotes_error(lesson) else []
            self.outright = outright and not self.failing
        # A mined mistake is found by its error, whatever the command.
        watched = self.fixes + (self.failing if lesson.command else self.mistakes)
        self.steps = [each for each in checks.of_lesson(lesson) if each.requires and each.target == SHELL]
        self.needs = [form.needs() for form in watched]
        self.needs += [[name] for each in self.steps for name in patterns.Pattern(each.pattern).programs]

    @property
    def keywords(self) -> set[str]:
        """Words of which a command line must hold one."""
        return {words[-1] for words in self.needs}

    def may_bear_on(self, words: set[str]) -> bool:
        """Whether a line of these words is worth parsing."""
        return any(words.issuperset(needed) for needed in self.needs)

    def uses_fix(self, command: Invocation, cwd: str) -> bool:
        return any(form.fits(command, cwd) for form in self.fixes)

    def is_mistake(self, command: Invocation, cwd: str) -> bool:
        """Whether it is called as the lesson warns. Where a fix fits too, the more detailed form decides."""
        fixes = [form for form in self.fixes if form.fits(command, cwd)]
        return any(
            form.fits(command, cwd) and all(_detail(form) > _detail(fix) for fix in fixes)
            for form in self.mistakes
        )


def situation_of(lesson: Lesson) -> Situation:
    """The lesson's situation. An audit meets the same few lessons in every session, so they are kept."""
    key = (
        lesson.summary,
        lesson.details,
        lesson.correct,
        lesson.command,
        lesson.fix,
        lesson.signature,
        lesson.extra.get(checks.STATED, ""),
        *lesson.globs,
    )
    if key not in _KNOWN:
        if len(_KNOWN) >= _MOST_KNOWN:
            _KNOWN.clear()
        _KNOWN[key] = Situation(lesson)
    return _KNOWN[key]


def what_shows(lesson: Lesson) -> tuple[bool, bool]:
    """Whether following the lesson can be seen, and whether repeating its mistake can."""
    situation = situation_of(lesson)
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


def _written_forms(*sides: list[str]) -> tuple[list[Form], list[Form]]:
    """The mistakes and the fixes that a lesson's own words name."""
    wrong, right = ([each for each in map(_main, lines) if each] for lines in sides)
    fixes = [_as_written(command) for command in right]
    for form, command in zip(fixes, right):
        flags = [flag for each in wrong if each.head == form.head for flag in each.flags]
        form.without = [flag for flag in flags if flag not in command.flags]
    return [_as_written(command) for command in wrong], fixes


def _as_written(command: Invocation) -> Form:
    form = Form(command.head)
    form.launcher = command.launcher
    form.words = [*command.flags, *command.prelude, *(f"{name}=" for name in command.env)]
    if len(command.head) == 1 and not command.flags and not command.launcher:
        form.words += command.operands[:1]  # `python manage.py` is not about every use of `python`
    form.folder = _last_folder(command.folder)
    return form


def _read(command: str, error: str) -> Mistake | None:
    from lessonbook.detect.mistakes import read_mistake  # Only a mined lesson needs the detector.

    return read_mistake(Event(TOOL, text=command, output=error))


def _failing_forms(mistake: Mistake) -> list[Form]:
    """The call that failed, where its words alone decided that: not its quoting, folder or input."""
    from lessonbook.detect import mistakes

    if (
        mistake.kind in (mistakes.DRIFT, mistakes.PATH, mistakes.SYNTAX, mistakes.MESSAGE)
        or not mistake.suspects
    ):
        return []
    command, culprit = mistake.suspects[0], mistake.culprit
    form = Form(command.head)
    form.launcher, form.words = command.launcher, [*command.flags, *command.operands]
    if mistake.kind in (mistakes.PROGRAM, mistakes.USAGE) and command.names(culprit):
        form.head = command.head[:1] if culprit == command.tool else command.head
        form.words = [] if culprit in form.head else [culprit]
    return [form]


def _worded_fixes(lesson: Lesson) -> list[Form]:
    """The commands that a mined lesson's wording advises, unless the call that failed is one of them."""
    failed = invocations(lesson.command)
    forms = _written_forms([], checks.commands_of(lesson)[1])[1]
    return [form for form in forms if not any(form.fits(command, "") for command in failed)]


def _mined_fixes(lesson: Lesson, mistake: Mistake | None) -> list[Form]:
    """What set the call that worked apart from the one that failed."""
    from lessonbook.detect import mistakes
    from lessonbook.detect.changes import closest

    worked = invocations(lesson.fix)
    suspects, culprit = (mistake.suspects, mistake.culprit) if mistake else (invocations(lesson.command), "")
    change = next(iter(closest(suspects, worked, culprit)), None)
    if change is None or not change.anything:
        return [] if change or _worded_fixes(lesson) else [_as_written(step) for step in worked[-1:]]
    form = Form(change.after.head)
    if change.program:
        form.launcher = change.after.launcher
    elif change.setting:
        form.words = [*change.prelude, *(word.partition("=")[0] + "=" for word in change.env)]
        form.folder = "" if form.words else _last_folder(change.folder)
    elif change.added or change.dropped:
        form.words, form.without = (
            change.added[:1],
            [culprit] if culprit in change.dropped else change.dropped,
        )
    else:
        form.words = [word for word in change.after.operands if word not in change.before.operands]
        if any(" " in word for word in form.words):
            return []  # a query or a script, which is never typed the same way again
    # A path or an address is another each time, so no later call can be seen to use the same fix.
    by_path = (
        mistake and mistake.kind in (mistakes.PATH, mistakes.ROUTE) and not (change.setting or change.program)
    )
    vague = not (change.program or form.words or form.folder) and (
        form.head[0] in UTILITIES or not form.without
    )
    return [] if by_path or vague else [form]


def _last_folder(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2].strip(".")
