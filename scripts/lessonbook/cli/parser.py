"""Finding the module of the command that was asked for, and building its parser.

A command is a module in `commands/` with a docstring, `configure(parser)` and `run(context)`. A package
there is a command with subcommands. `GROUP` places a top-level one in the help, and `FORMATS` may
widen --format. A hyphen in a name is an underscore in the file's; a keyword ends with one.
"""

from __future__ import annotations

import argparse
import keyword
import os
from importlib import import_module
from itertools import islice
from types import ModuleType

from lessonbook.cli import commands
from lessonbook.cli.context import GROUPS
from lessonbook.errors import UsageError

PROGRAM = "learnings"
EXIT_CODES = "Exit codes: 0 done, 1 refused or failed, 2 wrong usage."
COMMON_OPTIONS = ("--root", "--learning-root", "--format")


def is_group(module: ModuleType) -> bool:
    return hasattr(module, "__path__")


def names(group: ModuleType) -> list[str]:
    """The commands directly under a package."""
    files = (name.removesuffix(".py") for name in os.listdir(group.__path__[0]))
    return sorted(
        name.rstrip("_").replace("_", "-") for name in files if name.isidentifier() and name[0] != "_"
    )


def load(group: ModuleType, name: str) -> ModuleType:
    return import_module(f"{group.__name__}.{name.replace('-', '_')}{'_' if keyword.iskeyword(name) else ''}")


def summary(module: ModuleType) -> str:
    return (module.__doc__ or "").partition("\n")[0]


def resolve(arguments: list[str]) -> tuple[ModuleType, list[str], list[str]]:
    """Split arguments into the module, the words that named it, and the rest."""
    module: ModuleType = commands
    words: list[str] = []
    options: list[str] = []
    rest = list(arguments)
    while rest and is_group(module):
        if rest[0].partition("=")[0] in COMMON_OPTIONS:
            width = 1 if "=" in rest[0] else 2
            options, rest = options + rest[:width], rest[width:]
        elif rest[0] in names(module):
            words.append(rest.pop(0))
            module = load(module, words[-1])
        elif rest[0].startswith("-"):
            break
        else:
            raise UsageError(_unknown(module, words, rest[0]))
    return module, words, options + rest


def _unknown(group: ModuleType, words: list[str], name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, names(group), 1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown command {name!r}.{guess} `{' '.join([PROGRAM, *words])} --help` lists them"


def build(module: ModuleType, words: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=" ".join([PROGRAM, *words]),
        description=module.__doc__,
        epilog=EXIT_CODES,
        # With a width of its own, argparse does not import shutil to ask the terminal.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
    )
    module.configure(parser)
    formats = getattr(module, "FORMATS", ("text", "json"))
    common = parser.add_argument_group("common options")
    common.add_argument("--root", metavar="DIR", help="the workspace (default: the enclosing project)")
    common.add_argument("--learning-root", metavar="DIR", help="the store's folder (default: ROOT/learning)")
    common.add_argument("--format", choices=formats, default=formats[0], help=f"default: {formats[0]}")
    return parser


def overview(group: ModuleType, words: list[str]) -> str:
    """The help of the program, or of a command that has subcommands."""
    prefix = " ".join([PROGRAM, *words])
    modules = {name: load(group, name) for name in names(group)}
    width = max(map(len, modules)) + 2
    about = group.__doc__ if words else "Lessonbook keeps an agent from making the same mistake twice."
    lines = [
        f"usage: {prefix} COMMAND [--root DIR] [--learning-root DIR] [--format json] ...",
        "",
        about or "",
    ]
    for title in ("Commands",) if words else GROUPS:
        members = [name for name, module in modules.items() if words or title == module.GROUP]
        if members:
            lines += ["", f"{title}:", *(f"  {name:{width}}{summary(modules[name])}" for name in members)]
    return "\n".join([*lines, "", f"`{prefix} COMMAND --help` explains one. {EXIT_CODES}"])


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
