"""Make Lessonbook work by itself in your agents: hooks, the skill, a capture gate and a first audit.

It shows its plan first, and without --yes or a terminal it stops there. Run it again after an upgrade or a
move; `learnings uninstall` is its inverse.

Example: learnings setup --host claude-code --yes
"""

from __future__ import annotations

import os
import shutil
from argparse import ArgumentParser

from lessonbook import bundle, config
from lessonbook.cli import output
from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.cli.shared import schedule_output, setup_plan
from lessonbook.cli.shared.numbers import count
from lessonbook.errors import LessonbookError
from lessonbook.hosts import instructions
from lessonbook.store import candidates
from lessonbook.text.shell import join
from lessonbook.upkeep.light import audit
from lessonbook.upkeep.schedule import backends, install
from lessonbook.upkeep.setup.install import Setup
from lessonbook.upkeep.setup.plan import Step

GROUP = EVERYDAY
_CANDIDATES_SHOWN = 3


def configure(parser: ArgumentParser) -> None:
    setup_plan.add_flags(parser, "those that are found")
    parser.add_argument(
        "--scope",
        choices=("project", "user"),
        help="register the hooks in this project's settings (the default at first) or in your own;"
        " with user, `learnings init` is all that another project needs",
    )
    parser.add_argument("--user", dest="scope", action="store_const", const="user", help="--scope user")
    parser.add_argument(
        "--days",
        type=count,
        default=audit.DAYS,
        metavar="N",
        help=f"mine the sessions of the last N days; 0 for any age (default: {audit.DAYS})",
    )
    parser.add_argument("--no-history", action="store_true", help="do not mine past sessions")
    parser.add_argument(
        "--schedule",
        nargs="?",
        const="",
        choices=("", *backends.NAMES),
        metavar="BACKEND",
        help=f"also schedule the audits, digest and steward in {', '.join(backends.NAMES)} (default: native)",
    )


def run(context: Context) -> int:
    args, workspace = context.args, context.workspace
    setup = Setup(workspace, args.host, args.scope and args.scope == "user")
    steps = _steps(setup)
    options = install.Options(args.schedule, hosts=args.host)
    rollouts = [] if args.schedule is None else [install.prepare(workspace, options)]
    steps += schedule_output.planned(rollouts, setup.plan, args.dry_run)
    names = [instructions.title(each.host) + " (all projects)" * each.user for each in setup.installs]
    heading = f"Setting up {workspace.root} for {', '.join(names) or 'no agent'}:"
    applied = setup_plan.approved(context, heading, setup.plan, steps)
    result = setup_plan.as_json(setup.plan, steps, applied)
    result.update(hosts=[each.host for each in setup.installs], learning_root=workspace.learning)
    if not applied:
        context.emit(result, "")
        return 0
    setup.apply(context.store(write=True))
    history, found = (None, []) if args.no_history else _mine(context)
    for rollout in rollouts:
        _schedule(rollout)
        found.append(schedule_output.installed(rollout))
    context.changed(dashboard=True)
    to_do = setup.left_to_do()
    lines = [
        "",
        "Done.",
        *found,
        *(["", "Left for you:"] if to_do else []),
        *(f"  - {each}" for each in to_do),
    ]
    lines += ["", "`learnings doctor` checks that it all works."]
    if not shutil.which("learnings"):
        lines.append(f"`learnings` stands for: {join(['python3', bundle.path('scripts', 'learnings.py')])}")
    context.emit({**result, "history": history, "to_do": to_do}, "\n".join(lines))
    return 0


def _steps(setup: Setup) -> list[Step]:
    plan, workspace = setup.plan, setup.plan.workspace
    steps = plan.steps()
    if not os.path.exists(workspace.database):
        steps.insert(0, Step("create", plan.name(workspace.path("")), "the lessons"))
    if not workspace.is_set_up():
        action = "edit" if os.path.exists(config.path()) else "create"
        steps.append(Step(action, plan.name(config.path()), "the projects in which hooks work"))
    return steps


def _schedule(rollout: install.Rollout) -> None:
    try:
        install.apply(rollout)
    except LessonbookError as error:
        raise LessonbookError(
            f"all else is set up, but the jobs are not scheduled: {error}."
            " `learnings schedule install` tries again"
        ) from error


def _mine(context: Context) -> tuple[dict[str, object] | None, list[str]]:
    """Audit recent sessions. The hooks are in place by now, so a failure here is a warning."""
    store = context.store(write=True)
    try:
        with output.Progress("Reading past sessions") as progress:
            report = audit.light(store, days=context.args.days, collector="", progress=progress)
    except LessonbookError as error:
        output.warn(f"past sessions were not mined: {error}. `learnings audit light` tries again")
        return None, []
    waiting = candidates.counts(store)[candidates.PENDING]
    lines = [f"Past sessions: {report.summary()}", *(f"  {each}" for each in report.problems[:3])]
    if waiting:
        lines.append(f"Waiting for review ({waiting:,}; `learnings review list` shows them):")
        first = candidates.listing(store, limit=_CANDIDATES_SHOWN)
        lines += [f"  {each.id}  {' '.join(each.summary.split())[:100]}" for each in first]
    counts = {"sessions": report.sessions, "events": report.events, "new_candidates": len(report.created)}
    return {**counts, "waiting": waiting, "unreadable": list(map(str, report.problems))}, lines
