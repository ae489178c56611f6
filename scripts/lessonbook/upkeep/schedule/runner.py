"""Running a job for a scheduler: in the user's environment, within a time limit, and always on record."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from lessonbook import bundle, clock, process
from lessonbook.events import MARKER
from lessonbook.store import candidates, meta, runs, upkeep
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt
from lessonbook.upkeep.schedule import health, jobs, recording
from lessonbook.upkeep.schedule.record import Schedule

_WOKEN = "review_woken:"


@dataclass
class Outcome:
    """`message` is what is worth delivering, if anything is."""

    job: str
    failed: bool
    message: str


def run(store: Store, job: jobs.Job, schedule: Schedule | None) -> Outcome:
    if job is jobs.REVIEW:
        return _gate(store)
    before = upkeep.newest_run(store, job.name)
    failed, said = _start(store, job, schedule)
    # A command records its own run, unless it was killed, never got that far, or keeps no record.
    number, last = upkeep.newest_run(store, job.name), runs.last(store, job.name)
    if number == before or (failed and last and last.status == runs.RUNNING):
        number = runs.start(store, job.name) if number == before else number
        runs.finish(store, number, runs.FAILED if failed else runs.OK, " ".join(said.split()))
    return Outcome(job.name, failed, said if failed or (job.announces and said != jobs.IDLE) else "")


def overdue(store: Store, schedule: Schedule) -> list[jobs.Job]:
    """The jobs whose time passed while the machine was off or asleep. Cron alone would never run them."""
    listed = (job for job in jobs.ALL if job.name in schedule.times and job is not jobs.REVIEW)
    return [job for job in listed if health.missed(store, job, schedule, health.GRACE)]


def _start(store: Store, job: jobs.Job, schedule: Schedule | None) -> tuple[bool, str]:
    workspace = store.workspace
    variables = dict(schedule.environment) if schedule else {}
    if schedule and schedule.zone:
        variables["TZ"] = schedule.zone
    argv = [sys.executable, bundle.path("scripts", "learnings.py"), *job.name.split(), *job.flags]
    argv += ["--root", workspace.root, "--learning-root", workspace.learning]
    argv += schedule.flags.get(job.name, []) if schedule else []
    done = process.run(argv, workspace.root, job.seconds, variables)
    if done.problem or done.code < 0:
        return True, f"it {done.problem or f'was killed by signal {-done.code}'}"
    said = done.out + done.errors if done.code else done.out
    return bool(done.code), excerpt(decode(said)[0].strip(), 3000, 1000)


def _gate(store: Store) -> Outcome:
    """Ask for a model turn when candidates wait. Those that a turn left undecided ask again once a day."""
    name = _WOKEN + store.workspace.key
    with recording.recorded(store, jobs.REVIEW) as result:
        waiting = candidates.listing(store)
        woken = float(meta.get(store, name) or 0)
        news = any(each.queued_at > woken for each in waiting)
        wake = bool(waiting) and (news or not 0 <= clock.now() - woken < clock.DAY)
        count = f"{len(waiting):,} candidate(s) wait for judgement"
        result.detail = f"{count}; the agent was {'woken' if wake else 'not woken'}"
        if wake:
            meta.put(store, name, str(clock.now()))
    return Outcome(jobs.REVIEW.name, False, f"{MARKER} {count}." if wake else "")
