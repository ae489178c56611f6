"""Run one job as a scheduler does: with the environment saved at install, a time limit and a record.

It prints only what is worth delivering. After the light audit it runs any job whose time passed while
the machine was off. `review` prints a line only if an agent should be woken to judge candidates.

Example: learnings schedule run audit heavy
"""

from __future__ import annotations

import os
from argparse import ArgumentParser
from dataclasses import asdict

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.errors import LessonbookError
from lessonbook.upkeep.schedule import health, jobs, record, runner


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("job", nargs="+", metavar="JOB", help=", ".join(job.name for job in jobs.ALL))
    parser.add_argument("--if-due", action="store_true", help="only if its time has come since its last run")
    parser.add_argument("--silence", default="", metavar="TEXT", help="what to print when there is no news")


def run(context: Context) -> int:
    job, workspace = jobs.named(" ".join(context.args.job)), context.workspace
    if not os.path.isdir(workspace.root):
        raise LessonbookError(
            f"the workspace {workspace.root} is gone. `learnings schedule remove` with the same --root"
            " removes its jobs"
        )
    store, schedule = context.store(write=True), record.load(workspace.project)
    gated = context.args.if_due and schedule and job.name in schedule.times
    outcomes: list[runner.Outcome] = []
    if not (gated and schedule) or health.missed(store, job, schedule, grace=0):
        outcomes.append(runner.run(store, job, schedule))
        if schedule and job is jobs.LIGHT:
            outcomes += [runner.run(store, late, schedule) for late in runner.overdue(store, schedule)]
        context.changed(dashboard=True)
    for each in outcomes:
        if each.failed:
            output.complain(f"{each.job} failed: {each.message}")
    news = "\n".join(each.message for each in outcomes if each.message and not each.failed)
    failed = any(each.failed for each in outcomes)
    context.emit({"runs": list(map(asdict, outcomes))}, news or ("" if failed else context.args.silence))
    return int(failed)
