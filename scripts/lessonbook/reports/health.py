"""Whether capture is alive: the hooks, the audits, and each recurring job against its schedule."""

from __future__ import annotations

import os
from dataclasses import dataclass

from lessonbook import clock, paths
from lessonbook.files import hook_log
from lessonbook.hosts import schedule as schedules
from lessonbook.hosts.schedule import ALL, STANDARD, Job, Schedule, parse_times
from lessonbook.store import events, runs
from lessonbook.store.connection import Store
from lessonbook.text.markdown import literal

LATE, NEVER = "late", "never ran"

# A scheduler may be busy, or fire on the hour after the time.
GRACE = 3_900
# Clocks differ a little, so a run just before its time counts for it.
_EARLY = 30

QUIET_DAYS = 7
_NO_HOOKS = "Only audits run here; `learnings setup` adds the hooks."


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


def check_jobs(store: Store) -> list[JobHealth]:
    """The scheduled jobs, or without a schedule the standard ones, which then cannot be late."""
    schedule = schedules.load(store.workspace.project)
    listed = [job for job in ALL if job.name in schedule.times] if schedule else STANDARD
    return [_check(store, job, schedule) for job in listed]


def missed_runs(store: Store, job: Job, schedule: Schedule, grace: float) -> float:
    """The job's last time, at least `grace` seconds ago, if no run has started since; otherwise 0."""
    with schedules.in_zone(schedule.zone):
        due = parse_times(schedule.times[job.name]).last(clock.now() - grace)
    last = runs.last(store, job.name)
    return due if due > max(schedule.since.get(job.name, 0), last.started + _EARLY if last else 0) else 0.0


def _check(store: Store, job: Job, schedule: Schedule | None) -> JobHealth:
    last = runs.last(store, job.name)
    found = JobHealth(job.name, last.status if last else NEVER, last)
    if schedule:
        found.cron, found.missed = schedule.times[job.name], missed_runs(store, job, schedule, GRACE)
        with schedules.in_zone(schedule.zone):
            found.next = parse_times(found.cron).next(clock.now())
    if last and last.status == runs.RUNNING and clock.now() - last.started > job.seconds:
        last = found.last = last._replace(detail="it was stopped before it finished")
        found.state = runs.FAILED
    if last and found.state == runs.FAILED:
        found.problem = f"{job.name} failed at {clock.minute(last.started)}: {last.detail}"
        found.fix = f"Fix the cause, then run `learnings schedule run {job.name}`"
    elif schedule and found.missed:
        since = f"is late: it last ran at {clock.minute(last.started)}" if last else "has never run"
        found.state = LATE if last else NEVER
        found.problem = f"{job.name} {since}, and was due at {clock.minute(found.missed)}"
        found.fix = f"Check that {schedule.backend} is running; `learnings schedule status` tells more"
    return found


@dataclass
class Health:
    """`state` is "alive", "quiet", "failing" or "off". `problems` and `facts` are Markdown."""

    state: str
    problems: list[str]
    facts: list[str]


def check_capture(store: Store) -> Health:
    since = clock.now() - QUIET_DAYS * clock.DAY
    hooks = {host: max(events.values()) for host, events in hook_log.fired(store.workspace).items() if events}
    audit, good_audit = runs.last(store, runs.AUDIT_LIGHT), runs.last(store, runs.AUDIT_LIGHT, runs.OK)
    fired = ", ".join(f"{literal(host, 20)} {clock.minute(at)}" for host, at in sorted(hooks.items()))
    has_hooks = store.workspace.is_set_up() and os.path.exists(paths.user_file("hook.sh"))
    silent = "No hook has fired here yet." if has_hooks else _NO_HOOKS
    jobs = check_jobs(store)
    facts = [
        f"Hooks last fired: {fired}." if fired else silent,
        f"Last audit: {clock.minute(audit.started)}, {audit.status}." if audit else "No audit has run.",
        _jobs(jobs),
    ]
    if not (hooks or any(job.last or job.cron for job in jobs)):
        facts = ["No hook has fired here, and no job has run."]
    problems = [f"Job {literal(job.problem, 260)}" for job in jobs if job.problem]
    problems += _hook_problems(store, since, bool(hooks))
    latest = max([*hooks.values(), good_audit.started if good_audit else 0])
    state = "failing" if problems else "alive" if latest >= since else "quiet" if latest else "off"
    return Health(state, problems, facts)


def _jobs(jobs: list[JobHealth]) -> str:
    states = ", ".join(
        f"{job.job} {job.state}" + (f" ({clock.minute(job.last.started)})" if job.last else "")
        for job in jobs
        if job.cron or (job.last and job.last.job != runs.AUDIT_LIGHT)
    )
    if any(job.cron for job in jobs):
        return f"Scheduled jobs: {states}."
    by_hand = f"Run by hand: {states}. " if states else ""
    return f"{by_hand}No job is scheduled; `learnings schedule install` does that."


def _hook_problems(store: Store, since: float, has_hooks: bool) -> list[str]:
    problems = []
    if faults := hook_log.faults(store.workspace, since):
        problems.append(f"{len(faults)} hook fault(s) this week, the last {literal(faults[0].message, 160)}")
    unseen = events.unseen_sessions(store, since) if has_hooks else {}
    for host, count in unseen.items():
        problems.append(f"{count} session(s) in {literal(host, 20)} that no hook saw")
    return problems
