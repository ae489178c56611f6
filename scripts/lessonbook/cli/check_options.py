"""The flags that state a check, for a lesson or a written rule whose wording does not give one."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from lessonbook.cli import output
from lessonbook.errors import UsageError
from lessonbook.events import EDIT, SHELL
from lessonbook.lesson import FINISH, Check
from lessonbook.lessons import checks

_REPEATABLE = (
    ("--never", "PATTERN", "a command that must not be run, such as 'git push --force'"),
    ("--never-edit", "GLOB", "files that must not be edited"),
    ("--requires", "PATTERN", "a command that must succeed first; goes with --before or --finish"),
    ("--before", "PATTERN", "the command that needs --requires"),
    ("--edited", "GLOB", "with --finish: only after an edit of such a file"),
    ("--unless", "PATTERN", "flags, words or a glob that spare a call; write a flag as --unless=-x"),
)


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what can be checked (default: read from the wording)")
    for flag, metavar, help in _REPEATABLE:
        group.add_argument(
            flag, action="append", default=[], type=output.argument, metavar=metavar, help=help
        )
    group.add_argument("--finish", action="store_true", help="the end of a turn needs --requires")
    group.add_argument(
        "--use", default="", type=output.argument, metavar="PATTERN", help="the command in place of --never"
    )
    group.add_argument("--no-check", action="store_true", help="the wording is misread: check nothing")


def stated(args: Namespace) -> list[Check] | None:
    """The checks that the flags state; None if none of them was given."""
    if bool(args.requires) != bool(args.before or args.finish):
        raise UsageError("--requires goes with --before PATTERN or --finish, and each of those needs it")
    if (args.edited and not args.finish) or (args.use and not args.never):
        raise UsageError("--edited goes with --finish, and --use with --never")
    unless = tuple(args.unless)
    found = [Check(SHELL, pattern, unless, instead=args.use) for pattern in args.never]
    found += [Check(EDIT, glob, unless) for glob in args.never_edit]
    for required in args.requires:
        found += [Check(SHELL, pattern, unless, required) for pattern in args.before]
        found += [Check(FINISH, glob, unless, required) for glob in args.edited or [""] if args.finish]
    if (found and args.no_check) or (unless and not found):
        raise UsageError("--unless needs a check to go with, and --no-check takes none")
    return [checks.tidy(check) for check in found] if found or args.no_check else None


def as_extra(args: Namespace) -> dict[str, str]:
    """What the flags add to `Lesson.extra`."""
    found = stated(args)
    return {} if found is None else {checks.STATED: checks.dumps(found)}
