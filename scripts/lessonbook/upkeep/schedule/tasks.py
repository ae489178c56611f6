"""Turning a workspace's schedule into the tasks that its scheduler is given."""

from __future__ import annotations

import os
import shlex

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.events import MARKER
from lessonbook.hosts.scheduling import Task
from lessonbook.upkeep.schedule import backends, jobs, record, times
from lessonbook.upkeep.schedule.record import Schedule
from lessonbook.workspace import Workspace

# A job's own limit is enforced by its runner, which may go on to catch up on the other jobs.
_SCHEDULERS_LIMIT = sum(job.seconds for job in jobs.ALL)


def build(workspace: Workspace, schedule: Schedule) -> list[Task]:
    tasks = [_task(workspace, schedule, job) for job in jobs.ALL if job.name in schedule.times]
    for word in (word for task in tasks for word in task.command):
        if any(character < " " or "\ud800" <= character <= "\udfff" for character in word):
            raise LessonbookError(
                f"{word!a} holds a control character or a byte that is not text, which schedulers cannot"
                " take. Rename the folder"
            )
    return tasks


def is_gated(schedule: Schedule) -> bool:
    """Whether the scheduler keeps another time than the user, so that it must fire hourly and ask."""
    return _shifts(schedule) != {0}


def _scheduler_zone(schedule: Schedule) -> str:
    wanted = schedule.zone if times.is_named_zone(schedule.zone) else ""
    return str(backends.load(schedule.backend).zone(wanted))


def _shifts(schedule: Schedule) -> set[int]:
    return times.shifts(schedule.zone, _scheduler_zone(schedule))


def _task(workspace: Workspace, schedule: Schedule, job: jobs.Job) -> Task:
    when, place = times.parse(schedule.times[job.name]), ["--root", workspace.project]
    place += ["--learning-root", workspace.learning] if workspace.key else []
    argv = [*schedule.program, "schedule", "run", *job.name.split(), *place]
    if is_gated(schedule):
        when = when.hourly(_shifts(schedule))
        argv.append("--if-due")
    gate = job is jobs.REVIEW
    if not gate and (silence := getattr(backends.load(schedule.backend), "SILENCE", "")):
        argv += ["--silence", silence]
    return Task(
        key=f"{record.group(workspace.project)}-{job.slug}",
        title=f"Lessonbook {job.name} ({os.path.basename(workspace.project)})",
        about=job.about,
        cron=when.cron,
        minutes=when.minutes,
        hours=when.hours,
        zone=_scheduler_zone(schedule),
        argv=argv,
        variables=_variables(schedule),
        root=workspace.project,
        seconds=job.seconds if gate else _SCHEDULERS_LIMIT,
        prompt=_prompt(job, shlex.join([*schedule.program, *place])) if gate else "",
        channel=schedule.channel,
        to=schedule.to,
    )


def _variables(schedule: Schedule) -> dict[str, str]:
    """Only what finds the user's configuration, which holds the rest: a crontab's line is short."""
    home, base = os.path.expanduser("~"), os.path.dirname(config.folder())
    variables = {"HOME": home, "TZ": schedule.zone}
    variables["XDG_CONFIG_HOME"] = "" if base == os.path.join(home, ".config") else base
    return {name: value for name, value in variables.items() if value}


def _prompt(job: jobs.Job, command: str) -> str:
    return f"{MARKER} Below, `learnings` stands for: {command}\n{job.judgement.format(cli='learnings')}"
