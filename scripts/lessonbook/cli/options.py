"""Declaring a command's arguments, and the kinds of argument that several commands share."""

from __future__ import annotations

from argparse import ArgumentTypeError, _ActionsContainer
from collections.abc import Callable
from typing import Any, TypeVar

from lessonbook.cli import output
from lessonbook.llm import LONGEST_TIMEOUT

_Function = TypeVar("_Function", bound=Callable[..., object])
_declared: dict[object, list[Option]] = {}


class Option:
    """One argument or a group of them. As a decorator it declares that a command takes it."""

    def __init__(self, add_to: Callable[[_ActionsContainer], object]) -> None:
        self.add_to = add_to

    def __call__(self, run: _Function) -> _Function:
        _declared.setdefault(run, []).insert(0, self)  # Decorators run from the bottom up.
        return run


def declared_for(run: object) -> Option:
    return together(*_declared.get(run, []))


def option(form: str, help: str | None = None, **details: Any) -> Option:
    """`form` is the names and then any metavar, as in "-l --limit N". `details` go to `add_argument`."""
    names = form.split()
    if names[-1][0].isupper():
        details["metavar"] = names.pop()
    return Option(lambda parser: parser.add_argument(*names, help=help, **details))


def text_option(form: str, help: str | None = None, **details: Any) -> Option:
    """An option that takes free text, which may hold bytes that the locale could not read."""
    return option(form, help, type=output.argument, **details)


def flag(form: str, help: str, **details: Any) -> Option:
    return option(form, help, action="store_true", **details)


def repeatable(form: str, help: str, **details: Any) -> Option:
    return option(form, help, action="append", default=[], **details)


def repeatable_text(form: str, help: str) -> Option:
    return repeatable(form, help, type=output.argument)


def count_option(form: str, help: str, default: int | None = None) -> Option:
    """An option that takes any whole number that SQLite can hold and add to."""
    return option(form, help, type=number_between(0, 10**9), default=default)


def together(*members: Option) -> Option:
    return Option(lambda parser: [member.add_to(parser) for member in members])


def one_of(*members: Option, required: bool = False) -> Option:
    add_to = together(*members).add_to
    return Option(lambda parser: add_to(parser.add_mutually_exclusive_group(required=required)))


def section(title: str, *members: Option) -> Option:
    """Options that --help lists under a heading of their own."""
    return Option(lambda parser: together(*members).add_to(parser.add_argument_group(title)))


def transcripts(help: str) -> Option:
    return option("--transcripts PATH", help, nargs="+", action="extend", default=[])


def model_timeout(default: int) -> Option:
    about = f"how long to wait for a model (default: its own setting, or {default})"
    return option("--model-timeout SECONDS", about, type=seconds(LONGEST_TIMEOUT))


DRY_RUN = flag("--dry-run", "show the diff and change nothing")
ROOTS = together(
    option("--root DIR", "the workspace (default: the enclosing project)"),
    option("--learning-root DIR", "the store's folder (default: ROOT/learning)"),
)


def number_between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= float(text) <= most):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least:,} to {most:,}")
        return int(text)

    return number


def seconds(most: int | None = None) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = float(text) if text.isascii() and text.replace(".", "", 1).isdigit() else 0.0
        if not value or (most and value > most):
            bound = f" and at most {most:,}" if most else ""
            raise ArgumentTypeError(f"{text!r} is not a number of seconds above 0{bound}")
        return value

    return number
