"""Log a mistake that a person corrected.

Example: learnings log-correction -s "Ran npm install" -c "Use pnpm in this repository" -p deps:pnpm
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import LOGGING, Context
from lessonbook.cli.shared import log_options

GROUP = LOGGING


def configure(parser: ArgumentParser) -> None:
    log_options.add_summary(parser, "what was wrong", details=False)
    parser.add_argument("-c", "--correct", required=True, type=output.argument, help="what is right")
    log_options.add_options(parser)


def run(context: Context) -> int:
    draft = log_options.correction(context.args.summary, context.args.correct)
    return log_options.record(context, draft, "log-correction")
