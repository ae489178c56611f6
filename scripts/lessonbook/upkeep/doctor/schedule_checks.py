"""Checks of the recurring jobs: whether their scheduler holds them, and whether they run."""

from __future__ import annotations

from collections.abc import Iterator

from lessonbook import clock
from lessonbook.upkeep.doctor.case import OK, PROBLEM, Case, Finding
from lessonbook.upkeep.schedule import health, install


def jobs(case: Case) -> Iterator[Finding]:
    for obstacle in install.obstacles(case.workspace):
        yield Finding("jobs", PROBLEM, obstacle.problem, obstacle.fix)
    found = health.check(case.store) if case.store else []
    for job in found:
        if job.problem:
            yield Finding("jobs", PROBLEM, job.problem, job.fix)
        elif job.cron:
            last = f"last ran at {clock.minute(job.last.started)}" if job.last else "has never run yet"
            yield Finding("jobs", OK, f"{job.job} {last}, and is next due at {clock.minute(job.next)}")
    if found and not any(job.cron for job in found):
        never = ", ".join(job.job for job in found if job.last is None)
        message = "none is scheduled, which is optional (`learnings schedule install`)"
        yield Finding("jobs", OK, message + (f"; never ran: {never}" if never else ""))
