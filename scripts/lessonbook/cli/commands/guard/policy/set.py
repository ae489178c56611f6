"""Put a policy in force. It is checked, then copied into your own configuration.

  {"allow": ["read", {"tool": "edit", "paths": ["src/**"]},
             {"tool": "shell", "commands": ["git status|diff", "npm test"]}],
   "otherwise": "ask"}

Example: learnings guard policy set policy.json
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.guard import configure as guard_configure
from lessonbook.guard import policy, settings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the policy in JSON; - is standard input")
    guard_options.add_scope(parser)


def run(context: Context) -> int:
    args, project = context.args, guard_options.scope(context)
    text, warning = (
        (output.read_stdin("policy"), "") if args.file == "-" else read_text(args.file, policy.MAX_BYTES)
    )
    if warning:
        output.warn(warning)
    try:
        given = policy.parse(text)
    except LessonbookError as error:
        raise LessonbookError(f"{args.file} is not a policy: {error}. Nothing was changed") from None
    path = settings.policy_path(project) if args.dry_run else guard_configure.set_policy(project, given)
    others = "refused" if policy.Policy(given).otherwise == "block" else "put to the user"
    context.emit(
        {"path": path, "policy": given, "dry_run": args.dry_run},
        f"[guard] {'Would write' if args.dry_run else 'Wrote'} {path}\n"
        f"  Allowed cases: {len(given['allow'])}. Any other call is {others}",
    )
    if project:
        guard_options.warn_unless_set_up(context)
    return 0
