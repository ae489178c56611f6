"""Log a lesson: what to do next time.

Example: learnings log-learning -s "Run make client after editing openapi.yaml" -w "schema, endpoint"
"""

from argparse import ArgumentParser

from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.cli.shared import log_options
from lessonbook.lesson import Lesson

GROUP = EVERYDAY


def configure(parser: ArgumentParser) -> None:
    log_options.add_summary(parser, "what to do, in one sentence")
    log_options.add_options(parser)


def run(context: Context) -> int:
    return log_options.record(
        context, Lesson("LRN", context.args.summary, context.args.details), "log-learning"
    )
