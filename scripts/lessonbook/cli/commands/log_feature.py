"""Log a capability that was asked for and is missing.

Example: learnings log-feature -s "Export the weekly report as CSV"
"""

from argparse import ArgumentParser

from lessonbook.cli import logging_commands
from lessonbook.cli.context import LOGGING, Context
from lessonbook.lesson import Lesson

GROUP = LOGGING


def configure(parser: ArgumentParser) -> None:
    logging_commands.add_summary(parser, "what was wanted")
    logging_commands.add_options(parser)


def run(context: Context) -> int:
    return logging_commands.record(
        context, Lesson("FTR", context.args.summary, context.args.details), "log-feature"
    )
