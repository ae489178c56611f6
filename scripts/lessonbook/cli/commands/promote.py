"""Write a lesson as one line in the instruction file that the agent loads.

Without --to, the file is chosen by the kind of lesson among those that the hosts here load. Running it
again brings the line up to date with the lesson. `learnings undo` takes the change back.

Example: learnings promote LRN-20260301-001 --to AGENTS.md --dry-run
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
    rule_options.add_rule_options(parser)
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args = context.args
    request = rule_options.request(args)
    store = rule_options.store(context)
    plan = rules.promote(store, lessons.find(store, args.id), request, args.dry_run)
    rule_options.answer(
        context, *rule_options.promotion(plan, "promote", args.dry_run), plan.change, plan.warnings
    )
    return 0
