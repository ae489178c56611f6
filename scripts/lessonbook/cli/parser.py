"""The table of commands, finding the one that was asked for, and its parser and help."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable
from importlib import import_module
from itertools import islice
from typing import NamedTuple

from lessonbook.cli.context import Context
from lessonbook.cli.options import ROOTS, declared_for, flag, option, section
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
    "model": ("model set", "model off", "model check", "model index", "review draft"),
    "reports": ("dashboard", "backtest", "demo"),
    "reflect": ("reflect", "review batch"),
    "review": ("review list", "review accept", "review reject", "review mine"),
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

Run = Callable[[Context, argparse.Namespace], int]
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


_loaded: dict[str, Command] = {}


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
    declared_for(chosen.run).add_to(parser)
    personal = flag("--personal", "your own store, in place of a project's")
    form = option("--format", "default: %(default)s", choices=chosen.formats, default=chosen.formats[0])
    section("common options", ROOTS, personal, form).add_to(parser)
    return parser


def overview(group: str, everything: bool) -> str:
    """The help of the program, or of a command that has subcommands."""
    prefix = f"{PROGRAM} {group}".rstrip()
    listed = {**EVERYDAY, **FURTHER} if everything else EVERYDAY
    sections = {"Commands": tuple(members(group))} if group else listed
    width = max(len(name.split()[-1]) for names in sections.values() for name in names) + 2
    usage = f"usage: {prefix} COMMAND [--root DIR] [--learning-root DIR] [--format json] ..."
    lines = [usage, "", GROUPS[group]]
    for title, names in sections.items():
        lines += ["", f"{title}:", *(f"  {name.split()[-1]:{width}}{_summary(name)}" for name in names)]
    if not (group or everything):
        more = "guards, skills, sharing, scheduling, import and export"
        lines += ["", f"`{PROGRAM} --help --all` adds {more}."]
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
            text += words
            break
        if name not in options and not (name[:2] in options and name[2:].isdigit()):
            text.append(word)
        elif word in options and options[word].nargs != 0:
            known += [word, *islice(words, 1)]
        else:
            known.append(word)
    else:
        unknown = [word for word in text if word.startswith("--") and " " not in word]
        if unknown and len(text) > 1:
            parser.error(f"unrecognized arguments: {unknown[0]}. Quote the whole text, or put -- before it")
    args = parser.parse_args(known)
    args.text = text
    return args
