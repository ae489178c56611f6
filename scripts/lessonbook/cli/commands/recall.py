"""Show the lessons that bear on a request or an error: at most three, or nothing.

It is what a hook would show, and it writes nothing. The text is an argument or standard input.
Example: npm test 2>&1 | learnings recall --error
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.cli.parser import parse_with_text
from lessonbook.recall import notes

GROUP = EVERYDAY
parse = parse_with_text


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", nargs="*", help="the request, or the error output")
    parser.add_argument("--error", action="store_true", help="the text is a failed command's output")
    parser.add_argument("--command", default="", type=output.argument, help="with --error, the command line")


def run(context: Context) -> int:
    args = context.args
    text = output.read_stdin("text") if args.text in ([], ["-"]) else output.argument(" ".join(args.text))
    found = notes.choose(context.store(), text, args.error, args.command)
    context.emit([notes.as_dict(lesson) for lesson in found], notes.render(found))
    return 0
