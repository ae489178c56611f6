"""scripts/setup-cron.json: the jobs as prompts, for an agent that installs them with its cron tool."""

from __future__ import annotations

import json

from lessonbook.events import MARKER
from lessonbook.upkeep.schedule import jobs

_CLI = "python3 <skill>/scripts/learnings.py"
_TOOLS = {jobs.DIGEST: ["exec", "read", "write", "edit"]}


def render() -> str:
    document = {
        "description": "Lessonbook's jobs as agent turns. `learnings schedule install` spends fewer tokens;"
        " setup-cron-agent.md explains both. Replace <skill>, <workspace> and tz."
        " Written by `learnings schedule template`.",
        "jobs": [_job(job) for job in jobs.STANDARD],
    }
    return json.dumps(document, indent=2) + "\n"


def _job(job: jobs.Job) -> dict[str, object]:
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
            "timeoutSeconds": jobs.REVIEW.seconds,
            "toolsAllow": _TOOLS.get(job, ["exec", "read"]),
        },
        "delivery": {"mode": "announce", "bestEffort": True},
    }
