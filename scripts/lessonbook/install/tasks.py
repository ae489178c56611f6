"""Choosing a scheduler, and turning a workspace's schedule into its tasks or into prompts for an agent."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from collections.abc import Sequence

from lessonbook import paths
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.events import MARKER
from lessonbook.hosts import instructions, registry
from lessonbook.hosts import schedule as schedules
from lessonbook.hosts.schedule import ALL, REVIEW, Schedule, is_named_zone, parse_times
from lessonbook.hosts.scheduling import Scheduler, Task
from lessonbook.install import cron, launchd, systemd
from lessonbook.workspace import Workspace

_SYSTEM: dict[str, Scheduler] = {"cron": cron, "systemd": systemd, "launchd": launchd}
NAMES = (*_SYSTEM, *registry.schedulers())

# A job's own limit is enforced by its runner, which may go on to catch up on the other jobs.
_SCHEDULERS_LIMIT = sum(job.seconds for job in ALL)

_CLI = "python3 <skill>/scripts/learnings.py"
_TOOLS = {schedules.DIGEST: ["exec", "read", "write", "edit"]}


def load_backend(name: str) -> Scheduler:
    if name not in NAMES:
        raise UsageError(f"there is no backend {name!r}; use {', '.join(NAMES)}")
    return _SYSTEM.get(name) or registry.schedulers()[name]


def native_backend(root: str, hosts: Sequence[str] = ()) -> str:
    """The scheduler of the host that asks, of one of `hosts` or of one used in `root`; else the system's."""
    for host in (registry.current_host(os.environ), *(hosts or instructions.traced(root))):
        if host in registry.schedulers() and shutil.which(load_backend(host).PROGRAM):
            return host
    if sys.platform == "darwin":  # pragma: no cover - the test machines are not macOS
        return "launchd"
    if sys.platform == "win32":  # pragma: no cover - the test machines are not Windows
        raise LessonbookError(
            "Windows has no backend. Have Task Scheduler start `learnings schedule run JOB --root DIR`;"
            " `learnings schedule template` gives the jobs and their times"
        )
    return "systemd" if systemd.is_running() else "cron"


def build(workspace: Workspace, schedule: Schedule) -> list[Task]:
    tasks = [_task(workspace, schedule, job) for job in ALL if job.name in schedule.times]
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
    wanted = schedule.zone if is_named_zone(schedule.zone) else ""
    return load_backend(schedule.backend).zone(wanted)


def _shifts(schedule: Schedule) -> set[int]:
    return schedules.shifts(schedule.zone, _scheduler_zone(schedule))


def _task(workspace: Workspace, schedule: Schedule, job: schedules.Job) -> Task:
    when, place = parse_times(schedule.times[job.name]), ["--root", workspace.project]
    place += ["--learning-root", workspace.learning] if workspace.key else []
    argv = [*schedule.program, "schedule", "run", *job.name.split(), *place]
    if is_gated(schedule):
        when = when.hourly(_shifts(schedule))
        argv.append("--if-due")
    gate = job is REVIEW
    host = registry.schedulers().get(schedule.backend)
    if host and host.SILENCE and not gate:
        argv += ["--silence", host.SILENCE]
    return Task(
        key=f"{schedules.group(workspace.project)}-{job.slug}",
        title=f"Lessonbook {job.name} ({os.path.basename(workspace.project)})",
        about=job.about,
        when=when,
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
    """Only what finds the store and the configuration, which holds the rest: a crontab's line is short."""
    home = os.path.expanduser("~")
    variables = {"HOME": home, "TZ": schedule.zone}
    for kind, usual in (("config", ".config"), ("data", ".local/share")):
        if paths.user_base(kind) != os.path.join(home, *usual.split("/")):
            variables[f"XDG_{kind.upper()}_HOME"] = paths.user_base(kind)
    return {name: value for name, value in variables.items() if value}


def _prompt(job: schedules.Job, command: str) -> str:
    return f"{MARKER} Below, `learnings` stands for: {command}\n{job.judgement.format(cli='learnings')}"


def render_template() -> str:
    document = {
        "description": "Lessonbook's jobs as agent turns. `learnings schedule install` spends fewer tokens;"
        " setup-cron-agent.md explains both. Replace <skill>, <workspace> and tz."
        " Written by `learnings schedule template`.",
        "jobs": [_job(job) for job in schedules.STANDARD],
    }
    return json.dumps(document, indent=2) + "\n"


def _job(job: schedules.Job) -> dict[str, object]:
    message = (
        f"{MARKER} In <workspace>, run `{_CLI} {job.name}`. If it prints HEARTBEAT_OK, reply with only that."
        f" If it exits 1, report its output as it is. {job.judgement.format(cli=_CLI)}"
    )
    return {
        "name": job.title,
        "enabled": True,
        "schedule": {"kind": "cron", "expr": job.cron, "tz": "UTC"},
        "sessionTarget": "isolated",
        "wakeMode": "now",
        "payload": {
            "kind": "agentTurn",
            "message": message,
            "timeoutSeconds": REVIEW.seconds,
            "toolsAllow": _TOOLS.get(job, ["exec", "read"]),
        },
        "delivery": {"mode": "announce", "bestEffort": True},
    }
