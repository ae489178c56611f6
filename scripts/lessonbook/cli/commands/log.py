"""Log an entry of any type in short form.

Example: learnings log "Apply migrations before loading sample data" -p db:migration-order
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import LOGGING, Context
from lessonbook.cli.shared import log_options
from lessonbook.lesson import MAX_SUMMARY, TYPES, Lesson
from lessonbook.text.redact import redact

GROUP = LOGGING


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "content", metavar="CONTENT", type=output.argument, help="the lesson; for COR, the mistake"
    )
    parser.add_argument("-t", "--type", default="LRN", type=str.upper, choices=TYPES, help="default: LRN")
    parser.add_argument(
        "-c", "--correct", default="", type=output.argument, help="what is right; needed for COR"
    )
    log_options.add_options(parser)


def run(context: Context) -> int:
    args = context.args
    if args.type == "COR":
        draft = log_options.correction(args.content, args.correct)
    else:
        draft = Lesson(args.type, redact(args.content)[:MAX_SUMMARY], args.content)
    return log_options.record(context, draft, "log", f"{args.type} logged")
