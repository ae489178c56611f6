"""What `setup` and `uninstall` share: their flags, showing the plan, and asking whether to go on."""

from __future__ import annotations

import sys
from argparse import ArgumentParser
from dataclasses import asdict

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.hosts import registry
from lessonbook.upkeep.setup.plan import Plan, Step


def add_flags(parser: ArgumentParser, default_hosts: str) -> None:
    parser.add_argument(
        "--host",
        action="append",
        default=[],
        choices=registry.NAMES,
        metavar="HOST",
        help=f"{', '.join(registry.NAMES)}; may be repeated (default: {default_hosts})",
    )
    parser.add_argument("-y", "--yes", action="store_true", help="make the changes without asking")
    parser.add_argument("--dry-run", action="store_true", help="show the plan and its diff; change nothing")


def as_json(plan: Plan, steps: list[Step], applied: bool) -> dict[str, object]:
    return {"applied": applied, "plan": list(map(asdict, steps)), "diff": plan.diff(), "notes": plan.remarks}


def approved(context: Context, heading: str, plan: Plan, steps: list[Step]) -> bool:
    """Show the plan, and tell whether to carry it out. Without --yes, only a terminal can say so."""
    args = context.args
    if context.json:
        return bool(args.yes and not args.dry_run)
    width = max((len(step.path) for step in steps), default=0)
    lines = [f"  {step.action:6}  {step.path:{width}}  {step.purpose}" for step in steps]
    output.say("\n".join([heading, *(lines or ["  No file needs to change."]), *plan.remarks]))
    if args.dry_run:
        output.say(f"\n{plan.diff()}Nothing was changed.")
        return False
    if args.yes or _ask(plan):
        return True
    output.say("\nNothing was changed. Add --yes to go ahead, or --dry-run to see the diff.")
    return False


def _ask(plan: Plan) -> bool:
    while sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty():
        output.write("\nGo ahead? [y]es, [N]o, [d]iff: ")
        answer = sys.stdin.readline().strip().lower()
        if answer not in ("d", "diff"):
            return answer in ("y", "yes")
        output.say(plan.diff())
    return False
