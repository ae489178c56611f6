"""Command patterns: words such as `git push --force|-f`, matched against what the shell would run."""

from __future__ import annotations

from lessonbook.errors import LessonbookError
from lessonbook.guard.options import Arguments, has_bundles, is_option
from lessonbook.text.argv import is_assignment, is_wrapper, program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from lessonbook.text.shell import Command

_OPERATORS = frozenset(("|", "||", "&&", ";", "&", ">", ">>", "<"))


class Pattern:
    """A compiled pattern. Each of its words is a tuple of alternatives.

    env       Assignments that must stand before the command; `NAME=` stands for any value.
    wrappers  Programs that must start it, as `sudo` does in `sudo pip install`.
    words     The leading arguments, each with the flags just before it, whose value it may be instead.
    """

    __slots__ = ("env", "flags", "programs", "words", "wrappers")

    def __init__(self, text: str) -> None:
        parts = split(text)
        self.env: list[tuple[str, ...]] = []
        self.wrappers: list[tuple[str, ...]] = []
        while parts and is_assignment(parts[0][0]):
            self.env.append(parts.pop(0))
        if not parts or any(name.startswith("-") for name in parts[0]):
            raise LessonbookError(f"the pattern {text!r} must start with a program, as in 'git push --force'")
        while len(parts) > 1 and all(map(is_wrapper, parts[0])) and not _is_setting(parts[1][0]):
            self.wrappers.append(parts.pop(0))
        self.programs = frozenset(map(program, parts[0]))
        self.flags = [part for part in parts[1:] if is_option(part[0])]
        self.words = [
            (part, before if is_option(before[0]) else ())
            for before, part in zip(parts, parts[1:])
            if not is_option(part[0]) and part != ("--",)
        ]

    def matches(self, command: Command) -> bool:
        """Whether the command, or one of the wrappers that start it, has this form."""
        return self._has_setting(command) and any(map(self._fits, (command.argv, *command.launches)))

    def covers(self, command: Command) -> bool:
        """Whether the command itself has this form. An allowlist asks this: `timeout` must not allow all."""
        return self._has_setting(command) and self._fits(command.argv, certain=True)

    def _has_setting(self, command: Command) -> bool:
        return all(any(_assigns(command, word) for word in part) for part in self.env) and all(
            any(name in command.wrappers for name in part) for part in self.wrappers
        )

    def _fits(self, argv: list[str], certain: bool = False) -> bool:
        name = program(argv[0])
        if name not in self.programs:
            return False
        arguments = Arguments(name, argv[1:])
        if not all(any(_holds(name, arguments, flag) for flag in part) for part in self.flags):
            return False
        wanted = [part for part, flags in self.words if not _is_value(arguments, flags, part)]
        for operand, may_be_value in arguments.operands:
            if wanted and operand in wanted[0]:
                del wanted[0]
            elif certain or not may_be_value:
                break
        return not wanted


class Exemption:
    """An `--unless` pattern. It need not repeat the program, and its words may stand anywhere."""

    __slots__ = ("parts",)

    def __init__(self, text: str) -> None:
        self.parts = split(text)

    def matches(self, command: Command) -> bool:
        name = command.program
        arguments = Arguments(name, command.argv[1:])
        words = {name, command.argv[0], *command.wrappers, *command.argv[1:]}
        for _, value in arguments.values:
            words.update((value, *value.split(",")))

        def has(word: str) -> bool:
            if is_option(word):
                return _holds(name, arguments, word)
            return word in words or (is_assignment(word) and _assigns(command, word))

        return all(any(map(has, part)) for part in self.parts)


class Rule:
    """A pattern with its exemptions."""

    __slots__ = ("exemptions", "pattern")

    def __init__(self, pattern: str, unless: Sequence[str] = ()) -> None:
        self.pattern = Pattern(pattern)
        self.exemptions = [Exemption(text) for text in unless]

    def matches(self, commands: Sequence[Command]) -> bool:
        return any(
            self.pattern.matches(command) and not any(each.matches(command) for each in self.exemptions)
            for command in commands
        )


def read(line: str) -> list[Command]:
    """The commands of a line, each with the variables that an earlier `export` in it has set."""
    from lessonbook.text.shell import parse

    commands = parse(line)
    exported: list[str] = []
    for command in commands:
        command.env[:0] = exported
        if command.argv[0] == "export":
            exported = [*exported, *filter(is_assignment, command.argv[1:])][-32:]
    return commands


def programs_in(commands: Sequence[Command]) -> set[str]:
    return {name for command in commands for name in (command.program, *command.wrappers)}


def split(text: str) -> list[tuple[str, ...]]:
    """A pattern's words as tuples of alternatives. Quotes keep a space or a `|` inside a word."""
    if operator := next((word for word in _unquoted(text).split() if word in _OPERATORS), ""):
        raise LessonbookError(
            f"the pattern {text!r} holds `{operator}`, but a pattern describes one simple command."
            " Write alternatives without spaces, as in --force|-f"
        )
    parts: list[tuple[str, ...]] = []
    choices, quote = [""], ""
    for char in text + " ":
        if char == quote or (not quote and char in "'\""):
            quote = "" if quote else char
        elif quote or not (char.isspace() or char == "|"):
            choices[-1] += char
        elif char == "|":
            choices.append("")
        elif choices != [""]:
            parts.append(tuple(choices))
            choices = [""]
    if quote or not parts or not all(map(all, parts)):
        problem = "has a quote that is not closed" if quote else "has an empty word or alternative"
        raise LessonbookError(f"the pattern {text!r} {problem}; write it as in 'git push --force|-f'")
    return parts


def _unquoted(text: str) -> str:
    return "_".join("_".join(text.split("'")[::2]).split('"')[::2])


def _is_setting(word: str) -> bool:
    """Whether a word after a wrapper is the wrapper's own, such as `-u` or the 5 of `timeout 5`."""
    return word[0] == "-" or word[0].isdigit() or is_assignment(word)


def _assigns(command: Command, wanted: str) -> bool:
    return any(word == wanted or (wanted.endswith("=") and word.startswith(wanted)) for word in command.env)


def _holds(name: str, arguments: Arguments, flag: str) -> bool:
    option, equals, value = flag.partition("=")
    if equals and value:
        return (option, value) in arguments.values
    if option in arguments.flags:
        return True
    letters = option[1:]
    return has_bundles(name) and letters.isalpha() and all("-" + each in arguments.flags for each in letters)


def _is_value(arguments: Arguments, flags: tuple[str, ...], words: tuple[str, ...]) -> bool:
    return any((flag, word) in arguments.values for flag in flags for word in words)
