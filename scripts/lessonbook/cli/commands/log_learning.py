"""Log a lesson: what to do next time.

Example: learnings log-learning -s "Run make client after editing openapi.yaml" -w "schema, endpoint"
"""

from argparse import ArgumentParser

from lessonbook.cli import logging_commands
from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.lesson import Lesson

GROUP = EVERYDAY


def configure(parser: ArgumentParser) -> None:
    logging_commands.add_summary(parser, "what to do, in one sentence")
    logging_commands.add_options(parser)


def run(context: Context) -> int:
    return logging_commands.record(
        context, Lesson("LRN", context.args.summary, context.args.details), "log-learning"
    )
