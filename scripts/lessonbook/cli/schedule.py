"""`schedule`: running the recurring jobs unattended."""

from __future__ import annotations

import os
from argparse import Namespace
from dataclasses import asdict

from lessonbook import clock
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import flag, option, repeatable
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError
from lessonbook.hosts import schedule as schedules
from lessonbook.hosts.schedule import LIGHT
from lessonbook.hosts.scheduling import Steps
from lessonbook.install import scheduling, tasks
from lessonbook.install.plan import Plan, Step
from lessonbook.install.scheduling import Rollout
from lessonbook.jobs import runner
from lessonbook.reports import health


def as_json(rollout: Rollout, applied: bool) -> dict[str, object]:
    times = rollout.schedule.times if rollout.schedule else {}
    return {
        "applied": applied,
        "backend": rollout.backend,
        "jobs": [{"job": name, "schedule": cron} for name, cron in times.items()],
        "notes": rollout.notes(),
    }


def rehearsed(rollout: Rollout) -> tuple[dict[str, object], str]:
    """The JSON and the text of a dry run."""
    preview = rollout.preview()
    steps = [rollout.steps(backend) for backend in rollout.tasks]
    files = {path: data and data.decode() for each in steps for path, data in each.files.items()}
    value = {**as_json(rollout, applied=False), "files": files, "plan": preview}
    heading = f"[schedule] Dry run for {rollout.backend}; nothing was changed."
    lines = [heading, *_table(rollout), "", preview or f"{rollout.backend} needs no change."]
    return value, "\n".join([*lines, *(["", *rollout.notes()] if rollout.schedule else [])])


def planned(rollouts: list[Rollout], plan: Plan, in_full: bool) -> list[Step]:
    """Their lines in the plan of `setup` or `uninstall`. `in_full` adds every file and command to it."""
    plan.remarks += filter(None, (rollout.preview() for rollout in rollouts if in_full))
    return [
        Step(
            "add" if each.schedule else "remove",
            each.backend,
            f"the scheduled jobs of {plan.name(each.project)}",
        )
        for each in rollouts
    ]


def installed(rollout: Rollout) -> str:
    return "\n".join([f"[schedule] Installed in {rollout.backend}:", *_table(rollout), *rollout.notes()])


def _table(rollout: Rollout) -> list[str]:
    times = rollout.schedule.times if rollout.schedule else {}
    return [f"  {name:14}  {cron:15}  {schedules.job_named(name).about}" for name, cron in times.items()]


@command("schedule install")
@option("--backend", "default: the native one", choices=tasks.NAMES, default="")
@flag("--dry-run", "print every file and command; change nothing")
@option("--tz ZONE", "such as Europe/Berlin (default: $TZ, or the system's)")
@repeatable("--at JOB=TIME", "digest=23:30, heavy=09:00,21:00 or light='0 */4 * * *'; may be repeated")
@repeatable(
    "--with JOB",
    f"add a job, with any flags for it; optional: {', '.join(j.name for j in schedules.OPTIONAL)}",
    dest="add",
)
@repeatable("--without JOB", "leave a job out")
@option("--channel", "where a host delivers results, such as telegram; '' for nowhere")
@option("--to RECIPIENT", "the chat or person on that channel")
def run_schedule_install(context: Context, args: Namespace) -> int:
    """Put the recurring jobs into a scheduler, or update them there.

    Other entries are kept, each workspace has its own jobs, and choices from an earlier install stay
    until you change them. The default backend is OpenClaw's or Hermes's where one of them is used;
    otherwise launchd on macOS, systemd where it runs for you, and else cron.

    Example: learnings schedule install --backend cron --at digest=22:30 --dry-run
    """
    asked = scheduling.Options(args.backend, args.tz, args.at, args.add, args.without, args.channel, args.to)
    rollout = scheduling.prepare(context.workspace, asked)
    if args.dry_run:
        return context.emit(*rehearsed(rollout))
    context.store(write=True)
    scheduling.apply(rollout)
    context.changed()
    return context.emit(as_json(rollout, applied=True), installed(rollout))


@command("schedule remove")
@option("--backend", "default: the installed one", choices=tasks.NAMES, default="")
@flag("--dry-run", "print every file and command; change nothing")
def run_schedule_remove(context: Context, args: Namespace) -> int:
    """Take this workspace's jobs out of the scheduler. Other entries, and the record of runs, stay.

    For a workspace that was moved or deleted, give its old path as --root.

    Example: learnings schedule remove
    """
    workspace = context.workspace
    saved = schedules.load(workspace.project)
    backend = args.backend or (saved.backend if saved else tasks.native_backend(workspace.root))
    rollout = scheduling.removal(workspace.project, backend)
    if args.dry_run:
        return context.emit(*rehearsed(rollout))
    found = rollout.steps(backend) != Steps()
    if found or saved:
        scheduling.apply(rollout)
        if os.path.exists(workspace.database):
            context.changed()
    text = f"Removed the jobs of {workspace.project} from" if found else f"{workspace.project} has no job in"
    elsewhere = f" Its schedule is in {saved.backend}." if saved and saved.backend != backend else ""
    result = {**as_json(rollout, applied=True), "removed": found}
    return context.emit(result, f"[schedule] {text} {backend}.{elsewhere}")


@command("schedule run")
@option("job JOB", ", ".join(job.name for job in schedules.ALL), nargs="+")
@flag("--if-due", "only if its time has come since its last run")
@option("--silence TEXT", "what to print when there is no news", default="")
def run_schedule_run(context: Context, args: Namespace) -> int:
    """Run one job as a scheduler does: with the environment saved at install, a time limit and a record.

    It prints only what is worth delivering. After the light audit it runs any job whose time passed while
    the machine was off. `review` prints a line only if an agent should be woken to judge candidates.

    Example: learnings schedule run audit heavy
    """
    job, workspace = schedules.job_named(" ".join(args.job)), context.workspace
    if not os.path.isdir(workspace.root):
        raise LessonbookError(
            f"the workspace {workspace.root} is gone. `learnings schedule remove` with the same --root"
            " removes its jobs"
        )
    store, schedule = context.store(write=True), schedules.load(workspace.project)
    gated = args.if_due and schedule and job.name in schedule.times
    outcomes: list[runner.Delivery] = []
    if not (gated and schedule) or health.missed_runs(store, job, schedule, grace=0):
        outcomes.append(runner.run(store, job, schedule))
        if schedule and job is LIGHT:
            outcomes += [runner.run(store, late, schedule) for late in runner.overdue(store, schedule)]
        context.changed()
    for each in outcomes:
        if each.failed:
            output.complain(f"{each.job} failed: {each.message}")
    news = "\n".join(each.message for each in outcomes if each.message and not each.failed)
    failed = any(each.failed for each in outcomes)
    text = news or ("" if failed else args.silence)
    return context.emit({"runs": list(map(asdict, outcomes))}, text, failed=failed)


@command("schedule status")
@option("--backend", "default: the installed one", choices=tasks.NAMES, default="")
def run_schedule_status(context: Context, args: Namespace) -> int:
    """Show each job's times and last result, and whether its scheduler still holds it.

    It exits 0 whatever it finds; `learnings doctor` exits 1 for the same problems.

    Example: learnings schedule status
    """
    workspace = context.workspace
    saved = schedules.load(workspace.project)
    backend = args.backend or (saved.backend if saved else "")
    found = health.check_jobs(context.store())
    problems = [f"{each.problem}. {each.fix}." for each in scheduling.obstacles(workspace)]
    problems += [f"{each.problem.rstrip('.')}. {each.fix}." for each in found if each.problem]
    installed = bool(saved and saved.backend == backend)
    if saved and installed:
        heading = f"Installed in {backend}, with times in {saved.zone or 'the local time zone'}."
    elif backend and tasks.load_backend(backend).present(schedules.group(workspace.project)):
        heading = f"{backend} holds jobs that are not on record. `learnings schedule install` renews them."
    elif saved:
        heading = f"Not installed in {backend}, but in {saved.backend}."
    else:
        heading = "Not installed. `learnings schedule install` installs it."
    value = {
        "installed": installed,
        "backend": backend or None,
        "zone": (saved.zone or None) if saved else None,
        "jobs": [each.as_dict() for each in found],
        "problems": problems,
    }
    return context.emit(value, f"[schedule] {heading}", *map(_row, found), *problems)


def _row(each: health.JobHealth) -> str:
    cells = [f"{each.job:14}", f"{each.state:9}"]
    cells.append(f"last {clock.minute(each.last.started) if each.last else '-':16}")
    cells += [f"next {clock.minute(each.next)}", f"({each.cron})"] if each.cron else []
    return "  " + "  ".join(cells).rstrip()


@command("schedule template", formats=("json",))
def run_schedule_template(context: Context, args: Namespace) -> int:
    """Print the jobs as prompts for an agent's own cron tool: the content of scripts/setup-cron.json.

    Example: learnings schedule template
    """
    output.write(tasks.render_template())
    return 0
