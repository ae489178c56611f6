"""Whether each recurring job runs when it should, going by the record of runs."""

from __future__ import annotations

from dataclasses import dataclass

from lessonbook import clock
from lessonbook.store import runs
from lessonbook.store.connection import Store
from lessonbook.upkeep.schedule import jobs, record, times
from lessonbook.upkeep.schedule.record import Schedule

LATE, NEVER = "late", "never ran"

# A scheduler may be busy, or fire on the hour after the time.
GRACE = 3_900
# Clocks differ a little, so a run just before its time counts for it.
_EARLY = 30


@dataclass
class JobHealth:
    """`problem` is empty unless a person should act, and `missed` is a time that passed without a run."""

    job: str
    state: str
    last: runs.Run | None
    cron: str = ""
    next: float = 0.0
    missed: float = 0.0
    problem: str = ""
    fix: str = ""

    def as_dict(self) -> dict[str, object]:
        return {
            "job": self.job,
            "state": self.state,
            "schedule": self.cron or None,
            "last_run": clock.iso(self.last.started) if self.last else None,
            "last_result": self.last.detail if self.last else None,
            "next_run": clock.iso(self.next) if self.next else None,
            "problem": self.problem or None,
        }


def check(store: Store) -> list[JobHealth]:
    """The scheduled jobs, or without a schedule the standard ones, which then cannot be late."""
    schedule = record.load(store.workspace.project)
    listed = [job for job in jobs.ALL if job.name in schedule.times] if schedule else jobs.STANDARD
    return [_check(store, job, schedule) for job in listed]


def missed(store: Store, job: jobs.Job, schedule: Schedule, grace: float) -> float:
    """The job's last time, at least `grace` seconds ago, if no run has started since; otherwise 0."""
    with times.in_zone(schedule.zone):
        due = times.parse(schedule.times[job.name]).last(clock.now() - grace)
    last = runs.last(store, job.name)
    return due if due > max(schedule.since.get(job.name, 0), last.started + _EARLY if last else 0) else 0.0


def _check(store: Store, job: jobs.Job, schedule: Schedule | None) -> JobHealth:
    last = runs.last(store, job.name)
    found = JobHealth(job.name, last.status if last else NEVER, last)
    if schedule:
        found.cron, found.missed = schedule.times[job.name], missed(store, job, schedule, GRACE)
        with times.in_zone(schedule.zone):
            found.next = times.parse(found.cron).next(clock.now())
    if last and last.status == runs.RUNNING and clock.now() - last.started > job.seconds:
        found.state, last.detail = runs.FAILED, "it was stopped before it finished"
    if last and found.state == runs.FAILED:
        found.problem = f"{job.name} failed at {clock.minute(last.started)}: {last.detail}"
        found.fix = f"Mend the cause, then run `learnings schedule run {job.name}`"
    elif schedule and found.missed:
        since = f"is late: it last ran at {clock.minute(last.started)}" if last else "has never run"
        found.state = LATE if last else NEVER
        found.problem = f"{job.name} {since}, and was due at {clock.minute(found.missed)}"
        found.fix = f"Check that {schedule.backend} is running; `learnings schedule status` tells more"
    return found
