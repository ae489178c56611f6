"""Carry out an item: write the rule, widen the trigger, add or remove the guard, or apply the edit.

Example: learnings queue approve PROMO-20260301-1a2b3c4d5e --dry-run
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import log_options, rule_options
from lessonbook.errors import UsageError
from lessonbook.promotion import decisions
from lessonbook.store import promotions

_ONLY_FOR = {
    "to": promotions.RULE,
    "text": promotions.RULE,
    "force": promotions.RULE,
    "when": promotions.TRIGGER,
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", type=output.argument, help="the item's ID, or its lesson's")
    rule_options.add_rule_options(parser)
    parser.add_argument(
        "-w", "--when", action="append", default=[], type=output.argument, metavar="WORDS",
        help="for a trigger: comma-separated words that should recall the lesson",
    )  # fmt: skip
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args, store = context.args, rule_options.store(context)
    item = promotions.find(store, args.id)
    for name, kind in _ONLY_FOR.items():
        if getattr(args, name) and item.kind != kind:
            raise UsageError(f"--{name} applies to {kind} items; {item.id} is of the kind {item.kind}")
    when = log_options.phrases(args.when)
    outcome = decisions.approve(store, item, rule_options.request(args), when, args.dry_run)
    if outcome.plan:
        value, text = rule_options.promotion(outcome.plan, "queue", args.dry_run)
    else:
        verb = "Would approve" if args.dry_run else "Approved"
        value, text = {"result": outcome.text}, f"[queue] {verb} {item.id}: {outcome.text}"
    value.update(id=item.id, kind=item.kind, source=item.source)
    rule_options.answer(context, value, text, outcome.change, outcome.warnings)
    return 0
