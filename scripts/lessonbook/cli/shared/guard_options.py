"""The options that describe a guard, and what else the guard's commands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.errors import UsageError
from lessonbook.events import EDIT, READ, SHELL
from lessonbook.guard import manage, proposals
from lessonbook.lesson import Lesson
from lessonbook.store import guards, lessons
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard


def add(parser: ArgumentParser) -> None:
    text = output.argument
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--command", type=text, metavar="PATTERN", help="words such as 'git push --force|-f'")
    what.add_argument(
        "--path", type=text, metavar="GLOB", help="files, such as 'src/generated/**' or '*.lock'"
    )
    parser.add_argument(
        "--unless", type=text, action="append", default=[], metavar="PATTERN",
        help="flags, words or a glob that spare a call; may be repeated",
    )  # fmt: skip
    parser.add_argument(
        "--on", choices=(EDIT, READ, guards.ANY), help="the file tools that --path applies to (default: edit)"
    )
    parser.add_argument(
        "--lesson", type=text, metavar="ID", help="the lesson behind it; alone, the guard is drafted from it"
    )


def parse(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    """Parse values that look like options, as in `--unless -tags`."""
    joined, words = [], iter(arguments)
    for word in words:
        value = next(words, None) if word in ("--command", "--unless", "--reason") else None
        joined.append(word if value is None else f"{word}={value}")
    return parser.parse_args(joined)


def draft(store: Store, args: Namespace, reason: str = "") -> tuple[Guard, Lesson | None]:
    """The checked guard that the options describe, and its lesson."""
    if args.on and args.path is None:
        raise UsageError("--on goes with --path")
    lesson = lessons.find(store, args.lesson) if args.lesson is not None else None
    if args.command is not None:
        guard = Guard(SHELL, args.command)
    elif args.path is not None:
        guard = Guard(args.on or EDIT, args.path)
    elif lesson:
        guard = proposals.draft_for(store, lesson)
    else:
        raise UsageError("give --command PATTERN, --path GLOB or --lesson ID")
    guard.unless += args.unless
    guard.reason = reason
    manage.check(guard, lesson)
    return guard, lesson


def add_scope(parser: ArgumentParser) -> None:
    parser.add_argument("--global", dest="everywhere", action="store_true", help="for all workspaces")
    parser.add_argument("--dry-run", action="store_true", help="check it, and change nothing")


def scope(context: Context) -> str:
    """The project that a setting is for; empty for all."""
    return "" if context.args.everywhere else context.workspace.project


def warn_unless_set_up(context: Context) -> None:
    if not context.workspace.is_set_up():
        output.warn("hooks do not run in this workspace yet, so nothing enforces it. Run: learnings setup")


def as_dict(guard: Guard) -> dict[str, object]:
    shell = guard.target == SHELL
    return {
        "id": guard.id if guard.num else None,
        "mode": guard.mode,
        "command": guard.pattern if shell else None,
        "path": None if shell else guard.pattern,
        "on": guard.target,
        "unless": guard.unless,
        "reason": guard.reason,
        "lesson": guard.lesson_id or None,
    }


def title(guard: Guard) -> str:
    calls = {SHELL: "", EDIT: "edits of ", READ: "reads of ", guards.ANY: "reads and edits of "}[guard.target]
    return f"{guard.mode} {calls}{guard.rule}"
