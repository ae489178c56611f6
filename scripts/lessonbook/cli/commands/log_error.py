"""Log a failure and its fix.

Example: learnings log-error -s "Install libpq-dev before psycopg2" -d "pg_config executable not found"
"""

from argparse import ArgumentParser

from lessonbook.cli.context import LOGGING, Context
from lessonbook.cli.shared import log_options
from lessonbook.lesson import Lesson

GROUP = LOGGING


def configure(parser: ArgumentParser) -> None:
    log_options.add_summary(parser, "what failed and what fixes it")
    log_options.add_options(parser)


def run(context: Context) -> int:
    return log_options.record(context, Lesson("ERR", context.args.summary, context.args.details), "log-error")
