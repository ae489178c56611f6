"""Try a guard, or a pattern that might become one, on the recorded tool calls. It changes nothing.

Example: learnings guard test --command 'go test' --unless -tags
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.errors import UsageError
from lessonbook.guard import manage, trial

parse = guard_options.parse


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", type=output.argument, help="a guard that exists")
    guard_options.add(parser)


def run(context: Context) -> int:
    args, store = context.args, context.store()
    if args.id is not None and any((args.command, args.path, args.lesson, args.unless, args.on)):
        raise UsageError("give either a guard's ID or the options that describe one")
    guard = guard_options.draft(store, args)[0] if args.id is None else manage.find(store, args.id)
    tried = trial.run(store, guard)
    context.emit(
        {**guard_options.as_dict(guard), **tried.as_dict()},
        "\n  ".join([f"[guard] {guard_options.title(guard)}", *tried.lines()]),
    )
    return 0
