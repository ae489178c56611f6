"""Take back what `setup` did. The lessons, and the rules promoted from them, stay.

It shows its plan first, and without --yes or a terminal it stops there. Whatever else the settings files hold
stays byte for byte, and a file that other projects use stays until the last of them is uninstalled.

Example: learnings uninstall --yes
"""

from __future__ import annotations

import os
from argparse import ArgumentParser

from lessonbook import config
from lessonbook.cli import output
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.cli.shared import schedule_output, setup_plan
from lessonbook.errors import LessonbookError
from lessonbook.upkeep.schedule import install
from lessonbook.upkeep.setup.plan import Step
from lessonbook.upkeep.setup.uninstall import Uninstall

GROUP = UPKEEP


def configure(parser: ArgumentParser) -> None:
    setup_plan.add_flags(parser, "all that were set up")
    parser.add_argument("--everywhere", action="store_true", help="every project, and not only this one")
    parser.add_argument(
        "--sweep",
        action="store_true",
        help="also remove Lessonbook's hooks, skill and gate where they came through git or a moved project",
    )


def run(context: Context) -> int:
    args, workspace = context.args, context.workspace
    uninstall = Uninstall(workspace, args.host, args.everywhere, args.sweep)
    plan, steps = uninstall.plan, uninstall.plan.steps()
    if uninstall.unlisted:
        steps.append(Step("edit", plan.name(config.path()), "the projects in which hooks work"))
    rollouts = install.removals(workspace.project, args.host, args.everywhere)
    steps += schedule_output.planned(rollouts, plan, args.dry_run)
    heading = f"Uninstalling from {'every project' if args.everywhere else workspace.root}:"
    applied = setup_plan.approved(context, heading, plan, steps)
    text, stuck = "", []
    if applied:
        stuck = [problem for problem in map(_unschedule, rollouts) if problem]
        uninstall.apply()
        kept = f" The lessons stay in {workspace.learning}." if os.path.exists(workspace.database) else ""
        text = f"\nDone.{kept}"
        if plan.ledger.installs() and workspace.is_set_up() and not args.host:
            text += (
                f"\n{config.path()} still lists this project, because of `init` or settings of its own,"
                " so hooks that other projects share still work here. Remove its entry to stop them."
            )
    hosts = list(dict.fromkeys(each.host for each in uninstall.installs))
    context.emit({**setup_plan.as_json(plan, steps, applied), "hosts": hosts}, text)
    for problem in stuck:
        output.complain(f"error: {problem}")
    return int(bool(stuck))


def _unschedule(rollout: install.Rollout) -> str:
    """A scheduler that is down must not keep the rest from being uninstalled."""
    try:
        install.apply(rollout)
    except LessonbookError as error:
        return f"the jobs are still in {rollout.backend}: {error}. `learnings schedule remove` tries again"
    return ""
