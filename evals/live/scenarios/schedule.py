"""A host's own scheduler fires the installed jobs, and spends a model turn only on waiting candidates."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from live.child import Broken
from live.stage import Check, Stage

HOSTS = ("hermes", "openclaw")

_EVERY_MINUTE = ("--at", "heavy=* * * * *", "--at", "review=* * * * *")
_NOTE = "- The deploy failed until we worked around the proxy with NO_PROXY=registry.\n"
_SECONDS = 420


def run(stage: Stage) -> Iterator[Check]:
    with stage.background(stage.program(), "gateway", "run", host=stage.host) as gateway:
        if stage.host == "openclaw":
            gateway.line_with("[gateway] ready")
        _add_failing_job(stage)
        _learnings(
            stage,
            "schedule",
            "install",
            "--backend",
            stage.host,
            "--without",
            "light",
            "--without",
            "steward",
        )
        _learnings(stage, "schedule", "install", *_EVERY_MINUTE, "--without", "digest")
        names = _names(stage)
        ours = [name for name in names if name.startswith("Lessonbook")]
        yield Check("Installing again updates the jobs and adds none", len(ours) == 2, str(names))

        _wait(stage, lambda: _state(stage, "audit heavy") == _state(stage, "review") == "ok")
        yield Check(
            "The scheduler fires the jobs, with no model turn while nothing waits", not stage.model.requests
        )

        script = os.path.join(stage.skill, "scripts", "learnings.py")
        stage.model.play(
            [stage.agent().shell(f"{sys.executable} '{script}' review list --root {stage.project}")]
        )
        stage.write(f"memory/{time.strftime('%Y-%m-%d', time.gmtime())}.md", _NOTE)
        _wait(stage, lambda: len(stage.model.requests) >= 2)
        first, second = (json.dumps(request) for request in stage.model.requests[:2])
        woken = "1 candidate(s) wait" in first and "NO_PROXY=registry" in second
        yield Check("A waiting candidate wakes the agent, which can list it", woken, second[-600:])

        yield Check("The same candidate does not wake it again", _stays_quiet(stage))
        failed = _learnings(stage, "search", "pk:cron:nightly-report")
        counts = [entry["recurrence"] for entry in failed]
        yield Check("A host that works is not logged as unhealthy", not _learnings(stage, "search", "health"))
        yield Check("The host's own failing job is recorded once", counts == [1], str(failed))

        _learnings(stage, "schedule", "install", "--channel", "telegram", "--to", "4242")
        yield Check("The scheduler accepts a delivery channel", _listing(stage).count("4242") >= len(ours))

        _learnings(stage, "schedule", "remove")
        left = _names(stage)
        yield Check(
            "Removing keeps the other jobs", sorted(left) == sorted(set(names) - set(ours)), str(left)
        )


def _add_failing_job(stage: Stage) -> None:
    if stage.host == "hermes":
        stage.write("../.hermes/scripts/report.sh", "echo 'no such report' >&2; exit 3\n")
        options = ["create", "* * * * *", "--script", "report.sh", "--no-agent"]
    else:
        options = ["add", "--cron", "* * * * *", "--command-argv", '["false"]', "--no-deliver"]
    stage.run(stage.program(), "cron", *options, "--name", "Nightly report", host=stage.host)


def _listing(stage: Stage) -> str:
    if stage.host == "openclaw":
        return stage.run(stage.program(), "cron", "list", "--all", "--json")
    with open(os.path.join(stage.home, ".hermes", "cron", "jobs.json"), encoding="utf-8") as file:
        return file.read()


def _names(stage: Stage) -> list[str]:
    return [job["name"] for job in json.loads(_listing(stage))["jobs"]]


def _learnings(stage: Stage, *arguments: str) -> Any:
    """With the host's variables, since the command may start the host."""
    script = os.path.join(stage.skill, "scripts", "learnings.py")
    return json.loads(stage.run(sys.executable, script, *arguments, "--format", "json", host=stage.host))


def _job(stage: Stage, name: str) -> Any:
    return next(job for job in _learnings(stage, "schedule", "status")["jobs"] if job["job"] == name)


def _state(stage: Stage, name: str) -> str:
    return str(_job(stage, name)["state"])


def _stays_quiet(stage: Stage) -> bool:
    _wait(
        stage,
        lambda: (
            "1 candidate(s) wait for judgement; the agent was not" in _job(stage, "review")["last_result"]
        ),
    )
    return len(stage.model.requests) == 2


def _wait(stage: Stage, has_happened: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _SECONDS
    while not has_happened():
        if time.monotonic() > deadline:
            raise Broken(f"nothing more happened in {_SECONDS} s: {_learnings(stage, 'schedule', 'status')}")
        time.sleep(8)
