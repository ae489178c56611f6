"""The table of commands, finding the one that was asked for, and its parser and help."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.errors import UsageError

PROGRAM = "learnings"
EXIT_CODES = "Exit codes: 0 done, 1 refused or failed, 2 wrong usage."
COMMON_OPTIONS = ("--root", "--learning-root", "--personal", "--format")

# The module of `cli` that defines each command. Only the one that is asked for is imported.
_DEFINED_IN = {
    "audits": ("audit light", "audit heavy", "restore", "process-jobs"),
    "daily": ("digest", "steward"),
    "guard_settings": (
        "guard config", "guard import", "guard preflight", "guard scan",
        "guard policy set", "guard policy show", "guard policy clear",
    ),
    "guards": ("guard add", "guard list", "guard remove", "guard test", "guard check", "guard trail"),
    "lessons": ("edit", "merge", "supersede", "feedback", "forget"),
    "log": ("log-correction", "log-error", "log-learning", "log-feature", "log"),
    "lookup": ("recall", "search", "show", "status"),
    "mcp": ("mcp",),
    "model": ("model set", "model off", "model check", "model index"),
    "reflect": ("reflect", "review batch"),
    "reports": ("dashboard", "backtest", "demo"),
    "review": ("review list", "review accept", "review reject", "review draft", "review mine"),
    "rules": ("queue list", "queue approve", "queue dismiss", "promote", "demote", "undo", "maintain"),
    "schedule": ("schedule install", "schedule remove", "schedule run", "schedule status",
                 "schedule template"),
    "setup": ("init", "setup", "uninstall", "doctor", "hook"),
    "skill_edits": ("skill propose", "skill verify", "skill apply", "skill rollback", "skill restore-drill"),
    "skill_optimize": ("skill optimize", "skill results"),
    "skill_scores": ("skill lint", "skill score"),
    "skills": ("skill report", "skill analyze", "skill candidates", "skill extract", "skill auto-run"),
    "written_rules": ("rules check", "rules set", "rules guard", "rules fix"),
    "transfer": ("import", "ingest", "export", "share export", "share import"),
}  # fmt: skip
MODULES = {name: module for module, names in _DEFINED_IN.items() for name in names}

# The commands that only have subcommands.
GROUPS = {
    "": "Lessonbook keeps an agent from making the same mistake twice.",
    "audit": "Find what hooks missed: `light` mines new transcript rows, `heavy` does the slower upkeep.",
    "guard": "Enforce lessons, check requests for contradictions, and gate tool calls.",
    "guard policy": "Set, show or clear the allowlist of tools.",
    "model": "Set up and test the optional models for semantic search, reranking and drafting.",
    "queue": "Decide on what waits for you: rules, triggers, pauses, guard removals and edits.",
    "review": "Judge what was mined: list candidates, accept or reject them.",
    "rules": "Check the rules in your instruction files against history, and enforce or correct them.",
    "schedule": "Run the audits, the digest and the steward unattended.",
    "share": "Exchange lessons with other people and machines through a folder in git.",
    "skill": "See how skills fare in use, add accepted lessons to them, and measure them.",
}

# What `--help` shows, by task, and what `--help --all` adds.
EVERYDAY = {
    "Start": ("setup", "doctor", "demo"),
    "Record": ("log-correction", "log-error", "log-learning"),
    "Use": ("recall", "search", "show"),
    "Decide": ("reflect", "review", "queue", "undo"),
    "Check": ("rules", "dashboard", "backtest"),
}
FURTHER = {
    "Change lessons": ("log-feature", "log", "edit", "merge", "supersede", "feedback", "forget"),
    "Rules and guards": ("promote", "demote", "guard"),
    "Skills and models": ("skill", "model"),
    "Move lessons": ("import", "ingest", "export", "share"),
    "Upkeep": ("status", "schedule", "audit", "digest", "steward", "maintain", "process-jobs", "restore"),
    "Installation": ("init", "hook", "mcp", "uninstall"),
}

# What replaces the commands of hermes-curator-evolver that are not under `skill`.
_REPLACED_BY = {
    "status": "status",
    "backfill-sessions": "audit light --transcripts DIR",
    "candidates-mine": "review mine",
    "candidates-list": "review list",
    "install-auto": 'schedule install --with "skill auto-run"',
    "uninstall-auto": 'schedule install --without "skill auto-run"',
    "bootstrap": "setup",
}

Run = Callable[[Context], int]
Configure = Callable[[argparse.ArgumentParser], object]
Parse = Callable[[argparse.ArgumentParser, list[str]], argparse.Namespace]


class Command(NamedTuple):
    name: str
    run: Run
    formats: tuple[str, ...]
    parse: Parse

    @property
    def description(self) -> str:
        summary, _, rest = (self.run.__doc__ or "").partition("\n")
        return f"{summary}\n{textwrap.dedent(rest)}".strip()

    def configure(self, parser: argparse.ArgumentParser) -> None:
        for add in reversed(_options.get(self.run, [])):  # Decorators run from the bottom up.
            add(parser)


_loaded: dict[str, Command] = {}
_options: dict[Run, list[Configure]] = {}


def command(
    name: str,
    formats: tuple[str, ...] = ("text", "json"),
    parse: Parse = argparse.ArgumentParser.parse_args,
) -> Callable[[Run], Run]:
    """Declare a function as a command. Its docstring is the help, and the first format is the default."""

    def declare(run: Run) -> Run:
        _loaded[name] = Command(name, run, formats, parse)
        return run

    return declare


def option(*names: str, **details: Any) -> Callable[[Run], Run]:
    """Give a command one argument, described as for `ArgumentParser.add_argument`."""
    return options(lambda parser: parser.add_argument(*names, **details))


def text_option(*names: str, **details: Any) -> Callable[[Run], Run]:
    """An option that takes free text, which may hold bytes that the locale could not read."""
    return option(*names, type=output.argument, **details)


def flag(*names: str, help: str) -> Callable[[Run], Run]:
    return option(*names, action="store_true", help=help)


def options(add: Callable[..., object], *args: object, **named: object) -> Callable[[Run], Run]:
    """Give a command what `add(parser, ...)` adds: shared arguments, or a group of them."""

    def declare(run: Run) -> Run:
        _options.setdefault(run, []).append(lambda parser: add(parser, *args, **named))
        return run

    return declare


def load(name: str) -> Command:
    import_module(f"lessonbook.cli.{MODULES[name]}")
    return _loaded[name]


def members(group: str) -> list[str]:
    """The full names of the commands and groups directly under a group."""
    return sorted(name for name in (*MODULES, *GROUPS) if name and name.rpartition(" ")[0] == group)


def resolve(arguments: list[str]) -> tuple[str, list[str]]:
    """Split arguments into the full name of a command or a group, and the rest."""
    name = ""
    options: list[str] = []
    rest = list(arguments)
    while rest and name in GROUPS:
        if rest[0].partition("=")[0] in COMMON_OPTIONS:
            width = 1 if "=" in rest[0] or rest[0] == "--personal" else 2
            options, rest = options + rest[:width], rest[width:]
        elif (longer := f"{name} {rest[0]}".lstrip()) in members(name):
            name, rest = longer, rest[1:]
        elif rest[0].startswith("-"):
            break
        else:
            raise UsageError(_unknown(name, rest[0]))
    return name, options + rest


def _unknown(group: str, word: str) -> str:
    from difflib import get_close_matches

    ours = f"skill {word}" if f"skill {word}" in MODULES else _REPLACED_BY.get(word)
    if ours and group in ("", "skill"):
        return f"unknown command {word!r}. Here that is `{PROGRAM} {ours}`"
    close = get_close_matches(word, [name.split()[-1] for name in members(group)], 1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    listing = f"{group} --help" if group else "--help --all"
    return f"unknown command {word!r}.{guess} `{PROGRAM} {listing}` lists them"


def build(chosen: Command) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"{PROGRAM} {chosen.name}",
        description=chosen.description,
        epilog=EXIT_CODES,
        # With a width of its own, argparse does not import shutil to ask the terminal.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
    )
    chosen.configure(parser)
    formats = chosen.formats
    common = parser.add_argument_group("common options")
    common.add_argument("--root", metavar="DIR", help="the workspace (default: the enclosing project)")
    common.add_argument("--learning-root", metavar="DIR", help="the store's folder (default: ROOT/learning)")
    common.add_argument("--personal", action="store_true", help="your own store, in place of a project's")
    common.add_argument("--format", choices=formats, default=formats[0], help=f"default: {formats[0]}")
    return parser


def overview(group: str, everything: bool) -> str:
    """The help of the program, or of a command that has subcommands."""
    prefix = f"{PROGRAM} {group}".rstrip()
    sections = (
        {"Commands": tuple(members(group))} if group else {**EVERYDAY, **(FURTHER if everything else {})}
    )
    width = max(len(name.split()[-1]) for names in sections.values() for name in names) + 2
    lines = [
        f"usage: {prefix} COMMAND [--root DIR] [--learning-root DIR] [--format json] ...",
        "",
        GROUPS[group],
    ]
    for title, names in sections.items():
        lines += ["", f"{title}:", *(f"  {name.split()[-1]:{width}}{_summary(name)}" for name in names)]
    if not (group or everything):
        lines += [
            "",
            f"`{PROGRAM} --help --all` adds guards, skills, sharing, scheduling, import and export.",
        ]
    return "\n".join([*lines, "", f"`{prefix} COMMAND --help` explains one. {EXIT_CODES}"])


def _summary(name: str) -> str:
    return GROUPS.get(name) or load(name).description.partition("\n")[0]


def parse_with_text(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """Parse a command whose `text` may look like an option, as in `search --force` or `search "-rf"`.

    An unknown option beside other text is still a usage error, since it is more likely a typing slip.
    """
    options = parser._option_string_actions
    known: list[str] = []
    text: list[str] = []
    words = iter(arguments)
    for word in words:
        name = word.partition("=")[0]
        if word == "--":
            return _with_text(parser, known, [*text, *words])
        if name not in options and not (name[:2] in options and name[2:].isdigit()):
            text.append(word)
        elif word in options and options[word].nargs != 0:
            known += [word, *islice(words, 1)]
        else:
            known.append(word)
    if len(text) > 1 and (unknown := [word for word in text if word.startswith("--") and " " not in word]):
        parser.error(f"unrecognized arguments: {unknown[0]}. Quote the whole text, or put -- before it")
    return _with_text(parser, known, text)


def _with_text(parser: argparse.ArgumentParser, known: list[str], text: list[str]) -> argparse.Namespace:
    args = parser.parse_args(known)
    args.text = text
    return args
