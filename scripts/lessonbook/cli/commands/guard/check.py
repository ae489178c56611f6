"""Say what the gate would do with a call. It exits 0 whatever the decision, and uses up no pause.

Example: learnings guard check --command 'git -C api push --force'
"""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, ArgumentTypeError

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.errors import UsageError
from lessonbook.events import EDIT, READ, SHELL
from lessonbook.guard import gate
from lessonbook.guard.call import Call

parse = guard_options.parse


def configure(parser: ArgumentParser) -> None:
    text = output.argument
    parser.add_argument("--command", type=text, metavar="TEXT", help="a shell line; - reads standard input")
    parser.add_argument("--path", type=text, action="append", default=[], help="a file that the call edits")
    parser.add_argument("--read", action="store_true", help="the call only reads --path")
    parser.add_argument("--tool", type=text, default="", metavar="NAME", help="the host's name for the tool")
    parser.add_argument("--arguments", type=_object, default={}, metavar="JSON", help="the tool's arguments")
    parser.add_argument("--session", type=text, default="", metavar="ID", help="answer as in this session")


def run(context: Context) -> int:
    args, root = context.args, context.workspace.root
    if args.command is None and not (args.path or args.tool):
        raise UsageError("give --command TEXT, --path FILE or --tool NAME")
    command = output.read_stdin("command") if args.command == "-" else args.command
    kind = SHELL if command is not None else (READ if args.read else EDIT) if args.path else ""
    inside = (os.getcwd() + os.sep).startswith(root + os.sep)
    call = Call(
        args.tool or kind, args.arguments, command or "", args.path, kind, os.getcwd() if inside else root
    )
    decision = gate.rehearse(context.workspace, None, args.session, call)
    for fault in decision.faults:
        output.warn(fault)
    context.emit(decision.as_dict(), f"{decision.decision}\n{decision.reason}".rstrip())
    return 0


def _object(text: str) -> dict[str, object]:
    try:
        value = json.loads(output.argument(text))
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("give a JSON object")
    return value
