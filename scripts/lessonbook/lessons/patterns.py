"""Command patterns, such as `git push --force|-f`, and matching them against a command's words."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from lessonbook.errors import LessonbookError
from lessonbook.text import wordlists
from lessonbook.text.argv import is_assignment, is_wrapper, program
from lessonbook.text.invocation import launched
from lessonbook.text.shell import Command, parse

# Only so much of a line is judged, which keeps the worst line inside a hook's time limit.
LONGEST_LINE, MOST_COMMANDS = 100_000, 1_000

_WORDS = wordlists.sets("command_words")
# With one of these a command only describes what it would do.
_HARMLESS = ("--help", "--dry-run")
# `git push origin +main` forces, and `git push origin :main` deletes.
_REFSPEC_SIGNS = {"--force": "+", "-f": "+", "--delete": ":", "-d": ":"}
_OPERATORS = frozenset(("|", "||", "&&", ";", "&", ">", ">>", "<"))


class _Options(NamedTuple):
    """A program's options that take a value, and all the spellings of each option or subcommand."""

    valued: frozenset[str]
    spellings: dict[str, list[str]]


@cache
def _options(name: str, subcommand: str = "") -> _Options:
    groups: list[str] = []
    for line in wordlists.load("command_options"):
        heading, _, listed = line.partition(": ")
        if name in heading and (name, subcommand) in product(
            *(w.split("|") for w in f"{heading} ".split(" ")[:2])
        ):
            groups += listed.split()
    spellings = {
        word: group.rstrip("=").split("|") for group in groups for word in group.rstrip("=").split("|")
    }
    valued = frozenset(word for group in groups if group[-1] == "=" for word in group[:-1].split("|"))
    return _Options(valued, spellings)


def is_option(word: str) -> bool:
    name = word.partition("=")[0]
    return len(name) > 1 and name[0] == "-" and name != "--" and " " not in name


def has_bundles(program: str) -> bool:
    """Whether `-rf` means `-r -f` to this program."""
    return program not in _WORDS["one dash"]


def names_toolchain(argv: Sequence[str]) -> bool:
    """Whether a word such as the `+nightly` of `cargo +nightly fmt` stands before the subcommand."""
    return argv[0] in ("cargo", "rustup") and "".join(argv[1:2]).startswith("+")


class Arguments:
    """The arguments of one command.

    flags     Each option without its value, in all its spellings, and each letter of a bundle as `-x`.
    values    The (option, value) pairs, including those where the value may be an operand instead.
    operands  Each other word, and whether it may instead be the value of the unknown option before it.
    """

    def __init__(self, program: str, words: list[str]) -> None:
        self.flags: set[str] = set()
        self.values: set[tuple[str, str]] = set()
        self.operands: list[tuple[str, bool]] = []
        self._options = _options(program)
        waiting = ""  # the option that the next word may belong to
        has_toolchain = names_toolchain([program, *words[:1]])
        for at, word in enumerate(words):
            if waiting in self._options.valued:
                self._add(waiting, word)
            elif word == "--":
                self.operands += [(rest, False) for rest in words[at + 1 :]]
                return
            elif is_option(word) or (word[:2] in self._options.valued and has_bundles(program)):
                waiting = self._add_option(word, has_bundles(program))
                continue
            else:
                if waiting:
                    self._add(waiting, word)
                if len(self.operands) == has_toolchain:
                    self._options = _options_after(program, word)
                self.operands.append((word, at < has_toolchain or _may_take(waiting, word)))
            waiting = ""

    def _add(self, option: str, value: "str | None" = None) -> None:
        spellings = self._options.spellings.get(option, [option])
        self.flags.update(spellings)
        self.values.update((each, value) for each in spellings if value is not None)

    def _add_option(self, word: str, bundles: bool) -> str:
        """Record an option, and return it if the next word may be its value."""
        name, equals, value = word.partition("=")
        if value.lower() == "false" or word == "--dry-run=none":
            self.values.add((name, value))
            return ""
        self._add(name, value if equals else None)
        if bundles and word[1] != "-":
            for at, letter in enumerate(name[1:], 2):
                if not letter.isalpha():
                    self.values.add(("-" + word[at - 2], word[at - 1 :]))
                    return ""
                self._add("-" + letter)
                if "-" + letter in self._options.valued and word[at:]:
                    self._add("-" + letter, word[at:].removeprefix("="))
                    return ""
            name = name if name in _WORDS["switches"] else "-" + name[-1]
        elif not bundles:
            # Go's flag package, which most of these use, takes either number of dashes.
            self.flags.add(name[1:] if name[1] == "-" else "-" + name)
        return "" if equals else name


def _options_after(program: str, subcommand: str) -> _Options:
    """The options once the subcommand is known, where `-f` may mean something else."""
    before, own = _options(program), _options(program, subcommand) if subcommand.isalpha() else _options("")
    if program in ("git", "docker", "podman", "docker-compose"):
        long = frozenset(option for option in before.valued if option.startswith("--"))
        before = _Options(long, {"-h": ["-h", "--help"]} if program == "git" else {})
    return _Options(before.valued | own.valued, {**before.spellings, **own.spellings})


def _may_take(option: str, word: str) -> bool:
    return bool(option) and not (
        option in _WORDS["switches"] or option.startswith("--no-") or word in _WORDS["subcommands"]
    )


class Pattern:
    """A compiled pattern. Each of its words is a tuple of alternatives.

    env       Assignments that must stand before the command; `NAME=` stands for any value.
    wrappers  Programs that must start it, as `sudo` does in `sudo pip install`.
    words     The leading arguments, each with the flags just before it, whose value it may be instead.
    """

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

    def is_about(self, command: Command) -> bool:
        """Whether it has this program and subcommand, whatever its flags: `git push` for `git push -f`."""
        return command.program in self.programs and self._has_words(
            command.program, Arguments(command.program, command.argv[1:]), False
        )

    def is_done_by(self, command: Command) -> bool:
        """Whether the command matches, and is no query or dry run that the pattern does not name."""
        if not self.matches(command):
            return False
        if command.argv[1:] == ["--version"] or command.argv[1:3] in (["stash", "list"], ["stash", "show"]):
            return bool(self.flags or self.words[1:])
        return not any(map(self._is_dry_run, (command, *launched(command))))

    def _is_dry_run(self, command: Command) -> bool:
        flags = Arguments(command.program, command.argv[1:]).flags
        named = {word for part in self.flags for word in part}
        return not flags.isdisjoint(_HARMLESS) and not any(
            flag in flags and _names_option(command, named, flag) for flag in _HARMLESS
        )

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
        return self._has_words(name, arguments, certain)

    def _has_words(self, name: str, arguments: Arguments, certain: bool) -> bool:
        wanted = [part for part, flags in self.words if not _is_value(arguments, flags, part)]
        operands = arguments.operands
        if len(wanted) > 1 and wanted[0] == ("run",) and _needs_no_run(name, wanted[1][0]):
            del wanted[0]
        if wanted and "run" not in wanted[0] and _needs_no_run(name, wanted[0][0]):
            operands = [each for each in operands if each[0] != "run"]
        if name in _WORDS["builders"] and not certain:
            return all(any(operand in part for operand, _ in operands) for part in wanted)
        aliases = _options(name).spellings
        for operand, may_be_value in operands:
            if wanted and any(each in wanted[0] for each in aliases.get(operand, [operand])):
                del wanted[0]
                aliases = {}
            elif certain or not may_be_value:
                break
        return not wanted


def _needs_no_run(name: str, script: str) -> bool:
    """Whether `NAME run SCRIPT` and `NAME SCRIPT` do the same."""
    if name in ("pnpm", "yarn"):
        return script not in ("install", "add", "remove", "publish", "deploy", "update", "version", "audit")
    return name == "npm" and script in ("test", "start", "stop")


def has_option(argv: list[str], option: str) -> bool:
    """Whether a command has the option, in any spelling."""
    name = program(argv[0])
    return is_option(option) and _holds(name, Arguments(name, argv[1:]), option)


def has_other_spellings(head: Sequence[str], option: str) -> bool:
    """Whether a program and its subcommands also take the option written another way."""
    return len(Arguments(head[0], [*head[1:], option]).flags) > 1


def _names_option(command: Command, named: set[str], option: str) -> bool:
    subcommand = [word for word in command.argv[1:] if not is_option(word) and word[:1] != "+"][:1]
    return option in Arguments(command.program, [*subcommand, *named]).flags


class Exemption:
    """An `--unless` pattern. It need not repeat the program, and its words may stand anywhere."""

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


class Matcher:
    """A pattern with its exemptions, which also finds the command behind a launcher such as `npx`.

    A launcher that the `advice` names is the way that it should be run, and so is spared.
    """

    def __init__(self, pattern: str, unless: Sequence[str] = (), advice: str = "") -> None:
        self.pattern, self.advice = Pattern(pattern), advice
        self.exemptions = [Exemption(text) for text in unless]

    def matches(self, commands: Sequence[Command]) -> bool:
        return any(map(self.fits, commands))

    def fits(self, command: Command) -> bool:
        for each in (command, *launched(command)):
            if any(exemption.matches(each) for exemption in self.exemptions):
                return False
            if each is not command and self._spares(each.launches[-1]):
                return False
            if self.pattern.is_done_by(each):
                return True
        return False

    def _spares(self, launcher: list[str]) -> bool:
        name = program(launcher[0])
        # To forbid a bare `pytest` is to ask for `uv run pytest`. `rtk` and its like choose no other program.
        is_bare = not (self.pattern.flags or self.pattern.words) and name not in ("rtk", "mise", "direnv")
        return is_bare or name in self.advice.replace("`", " ").split()


def unjudged(line: str) -> str:
    """The part of a line that is past the limits; empty for an ordinary line."""
    if len(line) < 2 * MOST_COMMANDS:
        return ""
    words = [word for each in read(line)[MOST_COMMANDS:] for word in (*each.wrappers, *each.argv)]
    # A command that starts shortly before the cut may have its flags after it.
    return " ".join([*words, line[LONGEST_LINE - 1000 :]] if len(line) > LONGEST_LINE else words)


@lru_cache(maxsize=8)
def read(line: str) -> list[Command]:
    """The commands of a line, each with the variables that an earlier `export` has set. Change none."""
    commands = parse(line[:LONGEST_LINE])
    exported: list[str] = []
    for command in commands:
        command.env[:0] = exported
        if command.argv[0] == "export":
            exported = [*exported, *filter(is_assignment, command.argv[1:])][-32:]
    return commands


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
    if (name, option) == ("git", "-D"):
        return {"--delete", "--force"} <= arguments.flags
    operands = [word for word, _ in arguments.operands]
    if name == "git" and operands[:1] == ["push"] and option in _REFSPEC_SIGNS:
        return any(word.startswith(_REFSPEC_SIGNS[option]) for word in operands[1:])
    letters = option[1:]
    return has_bundles(name) and letters.isalpha() and all("-" + each in arguments.flags for each in letters)


def _is_value(arguments: Arguments, flags: tuple[str, ...], words: tuple[str, ...]) -> bool:
    return any((flag, word) in arguments.values for flag in flags for word in words)
