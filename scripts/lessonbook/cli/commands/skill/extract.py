"""Make a new skill out of related lessons. An existing skill is never overwritten.

Without a name it lists the groups of related lessons that are in no skill yet.

Example: learnings skill extract docker-builds 'docker build cache' --dry-run
"""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import rule_options, skill_options
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files.change import Change
from lessonbook.hosts import registry
from lessonbook.skills import applying, extraction

_GROUPS_SHOWN = 10


def configure(parser: ArgumentParser) -> None:
    text = output.argument
    parser.add_argument("name", nargs="?", type=text, metavar="NAME", help="such as docker-builds")
    parser.add_argument(
        "query", nargs="?", type=text, metavar="QUERY", help="as for `search` (default: NAME)"
    )
    parser.add_argument(
        "--lesson", action="append", default=[], type=text, metavar="ID",
        help="take this lesson instead of searching; may be repeated",
    )  # fmt: skip
    parser.add_argument("--description", type=text, default="", metavar="TEXT", help="when to use the skill")
    about = "where its folder goes (default: where the host looks)"
    parser.add_argument("--skills-dir", type=skill_options.path, default="", metavar="DIR", help=about)
    parser.add_argument("--host", choices=registry.NAMES, default="", help="default: the one used here")
    skill_options.add_limit(parser, extraction.LESSONS_IN_A_SKILL, "lessons to take")
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args = context.args
    if args.name is None:
        if args.lesson:
            raise UsageError("--lesson needs the new skill's NAME")
        return _list_groups(context)
    path = extraction.destination(context.workspace.root, args.name, args.skills_dir, args.host)
    store = rule_options.store(context)
    if args.lesson:
        group = extraction.by_ids(store, args.lesson)
    else:
        group = extraction.by_query(store, args.query or args.name.replace("-", " "))[: args.limit or None]
    edits = [extraction.compose(path, group, args.description)]
    outcome = applying.inspect(edits) if args.dry_run else applying.apply(store, args.name, edits)
    if outcome.message:
        raise LessonbookError(outcome.message)
    value = {
        "skill_name": args.name,
        "path": path,
        "lessons": [lesson.id for lesson in group],
        **outcome.as_dict(),
    }
    text = f"[skill] {'Would create' if args.dry_run else 'Created'} {path} from {len(group)} lesson(s)"
    rule_options.answer(
        context, value, text, Change("", "", edits), [outcome.warning] if outcome.warning else []
    )
    return 0


def _list_groups(context: Context) -> int:
    groups = extraction.clusters(context.store())
    names = [extraction.suggested_name(group) for group in groups]
    lines = [f"[skill] {len(groups)} group(s) of related lessons are in no skill"]
    for name, group in list(zip(names, groups))[:_GROUPS_SHOWN]:
        lines += ["", *(f"  {lesson.id}  {lesson.advice[:90]}" for lesson in group)]
        lines.append(
            f"  learnings skill extract {name} {' '.join(f'--lesson {lesson.id}' for lesson in group)}"
        )
    if len(groups) > _GROUPS_SHOWN:
        lines += ["", f"{len(groups) - _GROUPS_SHOWN} more; --format json lists them all"]
    rows = [{"name": name, "lessons": [lesson.id for lesson in group]} for name, group in zip(names, groups)]
    context.emit(rows, "\n".join(lines))
    return 0
