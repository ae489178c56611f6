"""OpenClaw's scheduler. Its command jobs need no model, and a trigger script gates the one that does."""

from __future__ import annotations

import json
import os
import shlex
import shutil
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.events import MARKER
from lessonbook.hosts import scheduling, source
from lessonbook.hosts.installing import text_of
from lessonbook.hosts.openclaw.layout import folder
from lessonbook.hosts.scheduling import Command, HostJob, Steps, Task
from lessonbook.hosts.source import Unreadable

PROGRAM = "openclaw"
AFTERWARDS = "Jobs fire only while the OpenClaw gateway runs; `openclaw gateway status` tells."
SILENCE = "NO_REPLY"
# With --lint, doctor asks nothing and repairs nothing.
HEALTH_CHECKS = [["status"], ["gateway", "status"], ["doctor", "--lint", "--severity-min", "error"]]
USUAL_COMPLAINTS = ["no supported service manager"]  # said of every gateway that was started by hand

_TRIGGER = (
    "const result = await exec({{ command: {command} }});"
    ' const message = String(result?.aggregated ?? "").trim();'
    " json({{ fire: message.startsWith({marker}), message }});"
)


def zone(wanted: str) -> str:
    return wanted


def jobs() -> list[HostJob]:
    """The files are read where they are on this machine, since the command takes seconds and a gateway."""
    try:
        return [_job(row) for row in _rows()]
    except (Unreadable, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise LessonbookError(f"cannot read OpenClaw's jobs: {error}") from error


def present(group: str) -> list[str]:
    return [job.key for job in _ours(group) if job.enabled]


def plan(group: str, tasks: list[Task]) -> Steps:
    unwanted = [job for job in _ours(group) if job.key not in [task.key for task in tasks]]
    # Adding a job whose declaration key is known updates it.
    add = [PROGRAM, "gateway", "call", "cron.add", "--timeout", "60000", "--params"]
    return Steps(
        before=[Command([PROGRAM, "cron", "rm", job.id]) for job in unwanted],
        after=[Command([*add, json.dumps(declaration(task))]) for task in tasks],
    )


def declaration(task: Task) -> dict[str, Any]:
    job: dict[str, Any] = {
        "declarationKey": task.key,
        "name": task.title,
        "description": task.about,
        "enabled": True,
        "schedule": {"kind": "cron", "expr": task.when.cron, **({"tz": task.zone} if task.zone else {})},
        "sessionTarget": "isolated",
        "wakeMode": "now",
        # Left out, delivery goes to the last channel, and where there is none every run counts as failed.
        "delivery": {"mode": "none"},
    }
    if task.channel:
        recipient = {"to": task.to} if task.to else {}
        job["delivery"] = {"mode": "announce", "channel": task.channel, **recipient, "bestEffort": True}
    if task.prompt:
        script = _TRIGGER.format(command=json.dumps(shlex.join(task.command)), marker=json.dumps(MARKER))
        job["trigger"] = {"script": script}
        job["payload"] = {"kind": "agentTurn", "message": task.prompt}
    else:
        job["payload"] = {"kind": "command", "argv": task.argv, "cwd": task.root, "env": task.variables}
    job["payload"]["timeoutSeconds"] = task.seconds
    return job


def _ours(group: str) -> list[HostJob]:
    return [job for job in jobs() if job.key.startswith(f"{group}-")]


def _rows() -> list[dict[str, Any]]:
    current = os.path.join(folder(), "state", "openclaw.sqlite")
    old = os.path.join(folder(), "cron", "jobs.json")
    if os.path.isfile(current) and {"job_json", "state_json"} <= source.columns(current, "cron_jobs"):
        rows = source.query(current, "SELECT job_id, enabled, job_json, state_json FROM cron_jobs")
        return [
            {**json.loads(job), "id": id, "enabled": bool(enabled), "state": json.loads(state)}
            for id, enabled, job, state in rows
        ]
    if os.path.isfile(old):
        return list(json.loads(text_of(old))["jobs"])
    if not shutil.which(PROGRAM):
        return []
    listing = scheduling.run(Command([PROGRAM, "cron", "list", "--all", "--json"], may_fail=True))
    return (
        list(json.JSONDecoder().raw_decode(listing, listing.find("{"))[0]["jobs"]) if "{" in listing else []
    )


def _job(row: dict[str, Any]) -> HostJob:
    state = row.get("state") or {}
    failed = "error" in (state.get("lastRunStatus"), state.get("lastStatus"))
    return HostJob(
        id=str(row["id"]),
        name=str(row.get("name") or row["id"]),
        key=str(row.get("declarationKey") or ""),
        enabled=row.get("enabled") is not False,
        error=str(state.get("lastError") or "it failed") if failed else "",
        folder=str((row.get("payload") or {}).get("cwd") or ""),
    )
