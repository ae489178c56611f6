"""Log a failure and its fix.

Example: learnings log-error -s "Install libpq-dev before psycopg2" -d "pg_config executable not found"
"""

from argparse import ArgumentParser

from lessonbook.cli import logging_commands
from lessonbook.cli.context import LOGGING, Context
from lessonbook.lesson import Lesson

GROUP = LOGGING


def configure(parser: ArgumentParser) -> None:
    logging_commands.add_summary(parser, "what failed and what fixes it")
    logging_commands.add_options(parser)


def run(context: Context) -> int:
    return logging_commands.record(
        context, Lesson("ERR", context.args.summary, context.args.details), "log-error"
    )
