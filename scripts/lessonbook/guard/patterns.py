"""Command patterns, such as `git push --force|-f`, and matching them against a command's words."""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook.errors import LessonbookError
from lessonbook.text.argv import is_assignment, is_wrapper, program
from lessonbook.text.shell import Command

# Programs whose long options take one dash, so that `-tags` is one option and not four.
_ONE_DASH = frozenset((
    "go", "gofmt", "find", "terraform", "tofu", "packer", "vault", "consul", "nomad", "java", "javac", "mvn",
    "mvnw", "gcc", "g++", "cc", "clang", "ffmpeg", "xcodebuild", "openssl", "dotnet", "powershell", "pwsh",
))  # fmt: skip

_NODE = "-C -w -F --prefix --cwd --dir --filter --workspace --registry --loglevel"
_CONTAINERS = (
    "-H -c -l -f -p --context --host --config --log-level --file --project-name --profile --env-file"
)
_CLUSTERS = "-n -s -l -o --namespace --context --kube-context --kubeconfig --cluster --user --server"
# The options that take a value, for a program before its subcommand, or for a program and subcommand.
_VALUED = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "git commit": "-m -F -C -c -t --message --file --author --date",
    "git tag": "-m -F --message",
    "git merge": "-m -F -s -X --message",
    "git stash": "-m --message",
    "git log": "-S -G -n --grep --author",
    "git grep": "-e",
    "git clean": "-e --exclude",
    "git push": "-o --push-option",
    "git checkout": "-b -B",
    "git switch": "-c -C",
    "npm": _NODE,
    "yarn": _NODE,
    "bun": _NODE,
    "pnpm": "-C -F --dir --filter --registry --loglevel",
    "docker": _CONTAINERS,
    "podman": _CONTAINERS,
    "docker-compose": _CONTAINERS,
    "docker compose": "-f -p --file --project-name --profile --env-file --project-directory",
    "kubectl": _CLUSTERS,
    "oc": _CLUSTERS,
    "helm": _CLUSTERS,
    "gh": "-R --repo",
    "gh pr": "-R -t -b --repo --title --body",
    "gh issue": "-R -t -b --repo --title --body",
    "aws": "--profile --region --output --endpoint-url",
    "make": "-C -f --directory --file",
    "go": "-C",
    "grep": "-e -f -m -A -B -C --regexp",
    "rg": "-e -f -g -t -m -A -B -C --regexp --glob",
    "sed": "-e -f --expression",
    "find": "-name -iname -path -regex",
    "curl": "-X -H -d -o -u -A --request --header --data --output",
    "pytest": "-k -m -p -c",
    "python": "-c -m -W -X",
    "python3": "-c -m -W -X",
}
_SWITCHES = frozenset((
    "-q", "-v", "-vv", "-y", "-g", "--quiet", "--silent", "--verbose", "--yes", "--global", "--debug",
    "--force", "--offline", "--dry-run", "--help", "--version", "--recursive", "--json", "--paginate",
    "--bare",
))  # fmt: skip
# After an option that may or may not take a value, one of these is far more likely the subcommand.
_SUBCOMMANDS = frozenset((
    "run", "exec", "help", "install", "uninstall", "add", "remove", "build", "show", "list", "get", "log",
    "logs", "status", "diff", "config", "why", "info", "view", "search", "describe", "update",
))  # fmt: skip

_OPERATORS = frozenset(("|", "||", "&&", ";", "&", ">", ">>", "<"))


def is_option(word: str) -> bool:
    name = word.partition("=")[0]
    return len(name) > 1 and name[0] == "-" and name != "--" and " " not in name


def has_bundles(program: str) -> bool:
    """Whether `-rf` means `-r -f` to this program."""
    return program not in _ONE_DASH


class Arguments:
    """The arguments of one command.

    flags     Each option as written, without its value, and each letter of a bundle as `-x`.
    values    The (option, value) pairs, including those where the value may be an operand instead.
    operands  Each other word, and whether it may instead be the value of the unknown option before it.
    """

    __slots__ = ("flags", "operands", "values")

    def __init__(self, program: str, words: list[str]) -> None:
        self.flags: set[str] = set()
        self.values: set[tuple[str, str]] = set()
        self.operands: list[tuple[str, bool]] = []
        valued = _VALUED.get(program, "").split()
        waiting = ""  # the option that the next word may belong to
        for at, word in enumerate(words):
            if waiting in valued:
                self.values.add((waiting, word))
            elif word == "--":
                self.operands += [(rest, False) for rest in words[at + 1 :]]
                return
            elif is_option(word) or (word[:2] in valued and has_bundles(program)):
                waiting = self._add_option(word, valued, has_bundles(program))
                continue
            else:
                if not self.operands:
                    valued = _valued_after(program, word, valued)
                if waiting:
                    self.values.add((waiting, word))
                self.operands.append((word, _may_take(waiting, word)))
            waiting = ""

    def _add_option(self, word: str, valued: list[str], bundles: bool) -> str:
        """Record an option, and return it if the next word may be its value."""
        name, equals, value = word.partition("=")
        if equals:
            self.values.add((name, value))
            if value.lower() == "false":
                return ""
        self.flags.add(name)
        if bundles and word[1] != "-":
            for at, letter in enumerate(name[1:], 2):
                if not letter.isalpha():
                    self.values.add(("-" + word[at - 2], word[at - 1 :]))
                    return ""
                self.flags.add("-" + letter)
                if "-" + letter in valued and word[at:]:
                    self.values.add(("-" + letter, word[at:].removeprefix("=")))
                    return ""
            name = name if name in _SWITCHES else "-" + name[-1]
        elif not bundles:
            # Go's flag package, which most of these use, takes either number of dashes.
            self.flags.add(name[1:] if name[1] == "-" else "-" + name)
        return "" if equals else name


def _valued_after(program: str, subcommand: str, before: list[str]) -> list[str]:
    """The options that take a value once the subcommand is known, where `-f` may mean something else."""
    if known := _VALUED.get(f"{program} {subcommand}"):
        return known.split()
    if program in ("git", "docker", "podman", "docker-compose"):
        return [option for option in before if option.startswith("--")]
    return before


def _may_take(option: str, word: str) -> bool:
    return bool(option) and not (option in _SWITCHES or option.startswith("--no-") or word in _SUBCOMMANDS)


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
