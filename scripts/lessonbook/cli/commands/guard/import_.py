"""Take over the settings and the allowlist of a khwarizmi plugin's config.yaml.

It switches preflight to `block`, which is what the plugin does.

Example: learnings guard import config.yaml --dry-run
"""

import json
import os
from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.guard import configure as guard_configure
from lessonbook.guard import khwarizmi, policy, settings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the plugin's config.yaml")
    parser.add_argument("--force", action="store_true", help="replace a different policy that is already set")
    guard_options.add_scope(parser)


def run(context: Context) -> int:
    args, project = context.args, guard_options.scope(context)
    text, warning = read_text(args.file, policy.MAX_BYTES)
    if warning:
        output.warn(warning)
    imported = khwarizmi.translate(text, args.file)
    path = settings.policy_path(project)
    if imported.policy and os.path.lexists(path) and not args.force and not _holds(path, imported.policy):
        raise LessonbookError(f"another policy is set in {path}. Pass --force to replace it")
    if not args.dry_run:
        guard_configure.change(project, imported.settings)
        if imported.policy:
            guard_configure.set_policy(project, imported.policy)
    for name in imported.skipped:
        output.warn(f"{name} has no counterpart here and was left out")
    shown = {**imported.settings, **({"policy": imported.policy} if imported.policy else {})}
    lines = [f"  {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in shown.items()]
    context.emit(
        {
            "settings": imported.settings,
            "policy": imported.policy,
            "skipped": imported.skipped,
            "dry_run": args.dry_run,
        },
        "\n".join([f"[guard] {'Would import' if args.dry_run else 'Imported'} {args.file}", *lines]),
    )
    return 0


def _holds(path: str, wanted: object) -> bool:
    try:
        return bool(policy.parse(read_text(path)[0]) == wanted)
    except LessonbookError:
        return False
