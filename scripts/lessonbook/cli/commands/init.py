"""Create the learning root and mark this workspace as set up.

With --learning-root, later commands and hooks in this workspace use that shared folder without the flag.
"""

from argparse import ArgumentParser

from lessonbook import config
from lessonbook.cli import output
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.errors import LessonbookError
from lessonbook.upkeep import initialise

GROUP = UPKEEP


def configure(parser: ArgumentParser) -> None:
    """It has only the common options."""


def run(context: Context) -> int:
    workspace = context.workspace
    initialise.initialise(context.store(write=True))
    registered = True
    try:
        initialise.register(workspace)
    except (OSError, LessonbookError) as error:
        registered = False
        output.warn(f"hooks stay off here, because {config.path()} cannot be written: {error}")
    context.changed(dashboard=True)
    context.emit(
        {"learning_root": workspace.learning, "database": workspace.database, "registered": registered},
        f"[init] Learning root: {workspace.learning}\n[init] Database: {workspace.database}",
    )
    return 0
