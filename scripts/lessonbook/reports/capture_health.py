"""Whether capture is alive: the hooks, the audits and the scheduled jobs, as lines of the dashboard."""

from __future__ import annotations

from dataclasses import dataclass

from lessonbook import clock
from lessonbook.hooks import health
from lessonbook.reports.markdown import literal
from lessonbook.store import hook_records, runs
from lessonbook.store.connection import Store
from lessonbook.upkeep.schedule import health as job_health

QUIET_DAYS = 7


@dataclass
class Health:
    """`state` is "alive", "quiet", "failing" or "off". `problems` and `facts` are Markdown."""

    state: str
    problems: list[str]
    facts: list[str]


def check(store: Store) -> Health:
    since = clock.now() - QUIET_DAYS * clock.DAY
    hooks = {host: max(events.values()) for host, events in health.fired(store.workspace).items() if events}
    audit, good_audit = runs.last(store, runs.AUDIT_LIGHT), runs.last(store, runs.AUDIT_LIGHT, runs.OK)
    fired = ", ".join(f"{literal(host, 20)} {clock.minute(at)}" for host, at in sorted(hooks.items()))
    facts = [
        f"Hooks last fired: {fired}." if fired else "Only audits run here; `learnings setup` adds the hooks.",
        f"Last audit: {clock.minute(audit.started)}, {audit.status}." if audit else "No audit has run.",
    ]
    jobs = job_health.check(store)
    facts.append(_jobs(jobs))
    if not (hooks or any(job.last or job.cron for job in jobs)):
        facts = ["No hook has fired here, and no job has run."]
    problems = [f"Job {literal(job.problem, 260)}" for job in jobs if job.problem]
    problems += _hook_problems(store, since, bool(hooks))
    latest = max([*hooks.values(), good_audit.started if good_audit else 0])
    state = "failing" if problems else "alive" if latest >= since else "quiet" if latest else "off"
    return Health(state, problems, facts)


def _jobs(jobs: list[job_health.JobHealth]) -> str:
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
    if faults := health.faults(store.workspace, since):
        problems.append(f"{len(faults)} hook fault(s) this week, the last {literal(faults[0].message, 160)}")
    unseen = hook_records.unseen_sessions(store, since) if has_hooks else {}
    problems += [
        f"{count} session(s) in {literal(host, 20)} that no hook saw" for host, count in unseen.items()
    ]
    return problems
