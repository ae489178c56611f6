"""Take a lesson one rung down: remove its guard if it has one, and otherwise its rule.

The lesson is kept and recalled as before. It is not queued again for 90 days, and then only if it has
come up twice as often.

Example: learnings demote LRN-20260301-001 --reason 'the linter enforces this now'
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import RULES, Context
from lessonbook.cli.shared import rule_options
from lessonbook.promotion import rules
from lessonbook.store import lessons

GROUP = RULES


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", type=output.argument, help="an ID, or the start of a uid")
    parser.add_argument("--reason", default="", type=output.argument, help="why, for `learnings show ID`")
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args, store = context.args, rule_options.store(context)
    reason = f"demoted by a person: {args.reason}".rstrip(": ")
    done = rules.demote(store, lessons.find(store, args.id), reason, args.dry_run)
    id, verb = done.lesson.id, "Would demote" if args.dry_run else "Demoted"
    if done.files and done.was == done.rung == "rule":
        text = f"{verb} {id} here, removing its line from {', '.join(done.files)}; another workspace keeps it"
    elif done.files:
        text = f"{verb} {id} to {done.rung}, removing its line from {', '.join(done.files)}"
    elif done.was != done.rung or done.warnings:
        text = f"{verb} {id} to {done.rung}"
    else:
        text = f"{id} is at {done.rung} and has no rule in this workspace; nothing to do"
    value: dict[str, object] = {"id": id, "from": done.was, "rung": done.rung, "files": done.files}
    rule_options.answer(context, value, f"[demote] {text}", done.change, done.warnings)
    return 0
