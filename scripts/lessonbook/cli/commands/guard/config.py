"""Show the guard's settings, or change one in your own configuration.

  preflight  off | advise | block | answer      scan   off | audit | warn | block
  trail      on | off                           timezone  a name such as Asia/Riyadh
  referents, defaults, quantities, normalisations  a JSON object
  pairs, allow_rules, deny_rules, block_severities  a JSON list

Example: learnings guard config preflight block
"""

from __future__ import annotations

import json
from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.guard import configure as guard_configure
from lessonbook.guard import settings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", choices=settings.NAMES, metavar="NAME", help="a setting")
    parser.add_argument("value", nargs="?", type=output.argument, metavar="VALUE", help="its new value")
    parser.add_argument("--unset", action="store_true", help="put the setting back to its default")
    guard_options.add_scope(parser)


def run(context: Context) -> int:
    args = context.args
    if args.unset and (args.name is None or args.value is not None):
        raise UsageError("--unset takes the name of a setting and no value")
    project = guard_options.scope(context)
    if args.unset or args.value is not None:
        values = {args.name: None if args.unset else _value(args.name, args.value)}
        if args.dry_run:
            guard_configure.check({} if args.unset else values)
            context.emit(values, f"Would set {args.name}: {'its default' if args.unset else args.value}")
            return 0
        guard_configure.change(project, values)
    chosen = settings.load(project)
    for fault in chosen.faults:
        output.warn(fault)
    shown = {name: getattr(chosen, name) for name in ([args.name] if args.name else settings.NAMES)}
    context.emit(shown, "\n".join(f"{name}: {json.dumps(shown[name], ensure_ascii=False)}" for name in shown))
    return 0


def _value(name: str, text: str) -> object:
    if name in settings.CHOICES or name == "timezone":
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"{name} takes JSON, and this is not: {error}") from None
