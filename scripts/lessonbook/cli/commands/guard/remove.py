"""Remove a guard. Its lesson stays, as a rule if it is one and otherwise for recall.

Example: learnings guard remove GRD-001
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.guard import manage


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", type=output.argument, help="the guard's ID, or its lesson's")


def run(context: Context) -> int:
    store = context.existing_store()
    guard = manage.find(store, context.args.id)
    manage.remove(store, guard)
    context.changed(dashboard=True)
    context.emit(
        {**guard_options.as_dict(guard), "removed": True},
        f"[guard] Removed {guard.id}: {guard_options.title(guard)}",
    )
    return 0
