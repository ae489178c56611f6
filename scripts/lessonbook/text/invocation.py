"""Describe each command of a shell line by what a lesson can be about: tool, subcommand, flags, setting."""

from __future__ import annotations

from functools import lru_cache

from lessonbook.text import wordlists
from lessonbook.text.argv import is_assignment, program, unwrap
from lessonbook.text.shell import Command, join, parse

_WORDS = wordlists.sets("command_words")
UTILITIES, INTERPRETERS = _WORDS["utilities"], _WORDS["interpreters"]
_NO_SUBCOMMANDS = UTILITIES | _WORDS["no subcommands"]


class Invocation:
    """One command, with the setting that earlier commands of its line gave it.

    words     The program and its arguments, `typed` the same as written, and `wrappers` what started it.
    launcher  How the tool was started, if not by its bare name: `uv run`, `./gradlew`.
    head      The tool and its subcommands: `("gh", "pr", "view")`.
    flags     The options, without their values; `operands` is the rest.
    env       The variables that were set or unset for it, by name.
    folder    Where a `cd` took the shell before it.
    prelude   Commands that prepared the shell, such as `source .venv/bin/activate`.
    piped     Whether it reads the output of the command before it.
    """

    def __init__(self, command: Command, folder: str, env: list[str], prelude: list[str]) -> None:
        self.words = command.argv
        self.typed = command.typed
        self.wrappers = command.wrappers
        self.folder = folder
        self.prelude = prelude
        self.piped = command.joiner == "|"
        self.env = {word.partition("=")[0]: word for word in (*env, *command.env)}
        start = _tool_at(command.argv)
        self.launcher = " ".join(command.argv[: start or int("/" in command.argv[0])])
        self.head, rest = _split_head(command.argv[start:])
        self.flags = [word.partition("=")[0] for word in rest if is_flag(word) or word == "--"]
        self.operands = [word for word in rest if not is_flag(word) and word != "--"]

    @property
    def tool(self) -> str:
        """The program that does the work: `pytest` in `uv run pytest`."""
        return self.head[0]

    @property
    def asks_for_help(self) -> bool:
        return "--help" in self.flags or "help" in self.head

    def names(self, word: str) -> bool:
        """Whether `word` is one of the command's words, flags or programs."""
        if word in self.words or word in self.flags or word in self.wrappers or word == self.tool:
            return True
        if len(word) == 2 and word[0] == "-":
            return any(word[1] in flag for flag in self.flags if flag[1] != "-")
        return any(word in each.split(",") for each in self.words if "," in each)

    def brief(self, limit: int = 90) -> str:
        """The command for a person to read. The longest arguments go first, so that the flags stay."""
        shown = ["..." if "\n" in word or at == 30 else word for at, word in enumerate(self.typed[:31])]
        for at in sorted(range(1, len(shown)), key=lambda at: (is_flag(shown[at]), -len(shown[at]))):
            if len(" ".join(shown)) > limit and len(shown[at]) > 12:
                name, equals, _ = shown[at].partition("=")
                shown[at] = name + (equals and "=...") if is_flag(shown[at]) else "..."
        kept = (word for at, word in enumerate(shown) if shown[at : at + 2] != ["...", "..."])
        return " ".join(kept)[: 2 * limit]


def invocations(line: str) -> list[Invocation]:
    """The commands of a line that do something, as opposed to printing or preparing the shell.

    Callers share them, since mining and outcomes each read one line several times: change none.
    """
    return list(_read(line))


@lru_cache(maxsize=1024)
def _read(line: str, remote: bool = False) -> list[Invocation]:
    """A script that is handed to `ssh` is read in its place; `remote` says that `line` is such a script."""
    found = []
    folder = ""
    env: list[str] = []
    prelude: list[str] = []
    for command in parse(line)[:60]:
        name, arguments = command.program, command.argv[1:]
        if name in ("cd", "pushd"):
            target = arguments[-1] if arguments else "~"
            folder = target if not folder or target.startswith(("/", "~")) else folder + "/" + target
        elif name in ("export", "unset"):
            env = env + [word for word in arguments if name == "unset" or is_assignment(word)]
        elif command.argv[0] in ("source", ".") or arguments[:1] in (["use"], ["activate"]):
            prelude = [*prelude, join(command.argv)]
        elif name == "ssh" and arguments and " " in arguments[-1] and not remote:
            found.extend(_read(arguments[-1], remote=True))
        elif name and name not in _WORDS["fillers"]:
            found.append(Invocation(command, folder, env, prelude))
    return found


def launched(command: Command) -> list[Command]:
    """The commands that it starts through launchers, outermost first: `pytest` for `uv run pytest`."""
    found: list[Command] = []
    while len(found) < 3 and (start := _launched_at(command.argv) or _bin_at(command.argv)):
        inner = Command(command.joiner, command.nested)
        inner.env, inner.wrappers = [*command.env], [*command.wrappers, command.program]
        inner.argv, _ = unwrap(command.argv[start:], inner.env, inner.wrappers, inner.launches)
        inner.argv[0] = inner.argv[0][:1] + inner.argv[0][1:].partition("@")[0]  # `npx prisma@5`
        inner.launches.append(command.argv[:start])
        found.append(command := inner)
    return found


def _bin_at(argv: list[str]) -> int:
    """1 for `pnpm prisma migrate` and `bash check.sh`, which run what their first argument names."""
    name = program(argv[0])
    runs = name in ("bash", "sh", "zsh") or (name in ("pnpm", "yarn", "bun") and len(argv) > 2)
    return int(runs and len(argv) > 1 and not argv[1].startswith("-"))


def is_flag(word: str) -> bool:
    """Whether the word is an option, as opposed to a number, a lone dash or a sentence."""
    return word[:1] == "-" and word.lstrip("-")[:1].isalpha() and " " not in word.partition("=")[0]


def _tool_at(argv: list[str]) -> int:
    at = _launched_at(argv)
    return at and at + _launched_at(argv[at:])  # `uv run python -m pytest` has two launchers


def _launched_at(argv: list[str]) -> int:
    """Where the command that a launcher starts begins; 0 if there is none."""
    name, launchers = program(argv[0]), wordlists.members("launchers")
    at = 2 if " ".join([name, *argv[1:2]]) in launchers and argv[1:] else int(name in launchers)
    if not at:
        return 0
    if name in _WORDS["fenced launchers"]:
        fences = ("-c", "--command") if name == "nix" else ("--",)
        at = next((place + 1 for place in range(at, len(argv)) if argv[place] in fences), at)
    at += name == "direnv"  # the folder whose environment it loads
    while at < len(argv) and argv[at].startswith("-"):
        at += 2 if argv[at] in _WORDS["global options"] else 1
    return at if at < len(argv) else 0


def _split_head(argv: list[str]) -> tuple[tuple[str, ...], list[str]]:
    head, rest, at = [program(argv[0])], [], 1
    while at < len(argv) and _takes_subcommand(head):
        word = argv[at]
        if word.startswith("-"):
            step = 2 if word in _WORDS["global options"] else 1
            rest.extend(argv[at : at + step])
            at += step
        elif word[:1].isalpha() and word.replace("-", "").replace(":", "").replace("_", "").isalnum():
            if rest and is_flag(rest[-1]) and rest[-1] not in ("--no-pager", "--silent", "-s", "-q", "-r"):
                break  # probably the value of that option
            head.append(word)
            at += 1
        else:
            break
    if head[0] in _WORDS["script runners"] and head[1:2] == ["run"] and len(head) > 2:
        del head[1]  # `pnpm run lint` is `pnpm lint`
    return tuple(head), rest + argv[at:]


def _takes_subcommand(head: list[str]) -> bool:
    if len(head) == 1:
        return head[0] not in _NO_SUBCOMMANDS
    if len(head) > 2 or head[1] == "api":
        return False
    if head[1] == "run":
        return head[0] in _WORDS["script runners"]
    return head[0] in _WORDS["two levels"] or head[1] in _WORDS["groups"]
