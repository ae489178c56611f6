"""Hermes's scheduler. It runs a script from its own folder, without arguments, so each job gets one."""

from __future__ import annotations

import json
import os
import shlex

from lessonbook.errors import LessonbookError
from lessonbook.hosts.hermes.layout import folder
from lessonbook.hosts.installing import text_of
from lessonbook.hosts.layout import Project
from lessonbook.hosts.scheduling import GENERATED, Command, HostJob, Steps, Task

PROGRAM = "hermes"
AFTERWARDS = "Jobs fire only while the Hermes gateway runs; `hermes cron status` tells."
SILENCE = ""
HEALTH_CHECKS = [["doctor"]]
USUAL_COMPLAINTS = [".env file missing"]  # a key may as well come from the environment

# A script that fails would wake the model to report it. The failure is on Lessonbook's record instead.
_GATE = """if message=$({command}) && [ -n "$message" ]; then
    printf '%s\\n' "$message"
else
    echo '{{"wakeAgent": false}}'
fi"""


def zone(wanted: str) -> str:
    value = Project(folder()).setting(os.path.join(folder(), "config.yaml"), "timezone")
    return os.environ.get("HERMES_TIMEZONE", "").strip() or value.partition("#")[0].strip().strip("'\"")


def jobs() -> list[HostJob]:
    path = os.path.join(folder(), "cron", "jobs.json")
    try:
        document = json.loads(text_of(path).strip() or "[]", strict=False)
        return [_job(row) for row in (document["jobs"] if isinstance(document, dict) else document)]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise LessonbookError(f"cannot read Hermes's jobs in {path}: {error!r}") from error


def present(group: str) -> list[str]:
    return [job.key for job in _ours(group) if job.enabled and os.path.isfile(_script(job.key))]


def plan(group: str, tasks: list[Task]) -> Steps:
    steps, known = Steps(), dict[str, HostJob]()
    for job in _ours(group):
        if job.key in known or job.key not in [task.key for task in tasks]:
            steps.before.append(Command([PROGRAM, "cron", "remove", job.id], expect="Removed job"))
            steps.files[_script(job.key)] = None
        else:
            known[job.key] = job
    for task in tasks:
        command = shlex.join(task.command)
        body = _GATE.format(command=command) if task.prompt else f"exec {command}"
        steps.files[_script(task.key)] = os.fsencode(f"#!/bin/sh\n# {GENERATED}\n{body}\n")
        steps.after += _declare(task, known.get(task.key))
    return steps


def _declare(task: Task, known: HostJob | None) -> list[Command]:
    """Hermes makes a second job of the same name, and exits 0 when it fails."""
    deliver = ":".join(filter(None, (task.channel, task.to))) or "local"
    options = ["--name", task.title, "--script", f"{task.key}.sh", "--deliver", deliver]
    options += ["--workdir", task.root] if task.prompt else ["--no-agent"]
    prompt = [task.prompt] if task.prompt else []
    if known is None:
        return [Command([PROGRAM, "cron", "create", task.when.cron, *prompt, *options], expect="Created job")]
    options += ["--schedule", task.when.cron, *(["--prompt", *prompt] if prompt else [])]
    edit = Command([PROGRAM, "cron", "edit", known.id, *options], expect="Updated job")
    resume = Command([PROGRAM, "cron", "resume", known.id], expect="Resumed job")
    return [edit] if known.enabled else [edit, resume]


def _job(row: dict[str, object]) -> HostJob:
    failed = row.get("last_status") == "error"
    return HostJob(
        id=str(row["id"]),
        name=str(row.get("name") or row["id"]),
        key=str(row.get("script") or "").removesuffix(".sh"),
        enabled=row.get("enabled") is not False,
        error=str(row.get("last_error") or "it failed" if failed else row.get("last_delivery_error") or ""),
        folder=str(row.get("workdir") or ""),
    )


def _ours(group: str) -> list[HostJob]:
    return [job for job in jobs() if job.key.startswith(f"{group}-") and os.sep not in job.key]


def _script(key: str) -> str:
    return os.path.join(folder(), "scripts", f"{key}.sh")
