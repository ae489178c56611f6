"""Log a capability that was asked for and is missing.

Example: learnings log-feature -s "Export the weekly report as CSV"
"""

from argparse import ArgumentParser

from lessonbook.cli.context import LOGGING, Context
from lessonbook.cli.shared import log_options
from lessonbook.lesson import Lesson

GROUP = LOGGING


def configure(parser: ArgumentParser) -> None:
    log_options.add_summary(parser, "what was wanted")
    log_options.add_options(parser)


def run(context: Context) -> int:
    return log_options.record(
        context, Lesson("FTR", context.args.summary, context.args.details), "log-feature"
    )
