"""Log a mistake that a person corrected.

Example: learnings log-correction -s "Ran npm install" -c "Use pnpm in this repository" -p deps:pnpm
"""

from argparse import ArgumentParser

from lessonbook.cli import logging_commands, output
from lessonbook.cli.context import LOGGING, Context

GROUP = LOGGING


def configure(parser: ArgumentParser) -> None:
    logging_commands.add_summary(parser, "what was wrong", details=False)
    parser.add_argument("-c", "--correct", required=True, type=output.argument, help="what is right")
    logging_commands.add_options(parser)


def run(context: Context) -> int:
    draft = logging_commands.correction(context.args.summary, context.args.correct)
    return logging_commands.record(context, draft, "log-correction")
