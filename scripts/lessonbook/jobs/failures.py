"""Recording failed scheduled jobs, ours and a host's, and a host's failed health checks."""

from __future__ import annotations

import json
import os
import re
import shutil
from dataclasses import dataclass, field

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError
from lessonbook.hosts import instructions, registry, schedule, scheduling
from lessonbook.hosts import schedule as hosts_schedule
from lessonbook.lesson import Lesson
from lessonbook.rules import queue
from lessonbook.store import connection, runs
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

HEALTH_LOG = "system-failure-audit.log"

_SECONDS_FOR_A_CHECK = 120
_OPEN = "open_failures:"
_HARMLESS = re.compile(
    r"\b(?:no|0|zero|without)\s+(?:\w+\s+)?(?:errors?|fail\w+|critical)\b"
    r"|\b(?:errors?|fail\w+|critical)\"?\s*[:=]\s*(?:0|none|null|false|\[\])|[\w.-]*[/_][\w./-]*|--[\w -]+"
)
_FAILURE = re.compile(
    r"[✗✘❌]|\b(?:errors?|failed|failure|fatal|critical|crashed|unhealthy|unreachable|timed out|refused)\b"
)


@dataclass
class Failure:
    """`key` is the pattern key of the entry that counts it, and `id` that entry's ID once it is recorded."""

    key: str
    summary: str
    error: str
    area: str
    id: str = ""
    new: bool = False

    def as_dict(self) -> dict[str, object]:
        return {
            "id": self.id,
            "pattern": self.key,
            "summary": self.summary,
            "error": self.error,
            "new": self.new,
        }


@dataclass
class Found:
    failures: list[Failure] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def hosts_here(store: Store) -> list[str]:
    """The hosts with a scheduler whose failures concern this workspace."""
    schedule = hosts_schedule.load(store.workspace.project)
    used = instructions.traced(store.workspace.root) or instructions.installed() or registry.NAMES
    return [host for host in registry.schedulers() if host in used or (schedule and schedule.backend == host)]


def of_jobs(store: Store, hosts: list[str]) -> Found:
    found = Found([failure for job in schedule.ALL if (failure := _own(store, job))])
    folders = ("", store.workspace.root, store.workspace.project)
    for host in hosts:
        try:
            listed = registry.schedulers()[host].jobs()
        except LessonbookError as error:
            found.unreadable.append(str(error))
            continue
        reported = [
            f"{schedule.group(store.workspace.project)}-{job.slug}"
            for job in schedule.ALL
            if _own(store, job)
        ]
        for job in listed:
            if (
                job.error
                and job.key not in reported
                and (job.folder and os.path.realpath(job.folder)) in folders
            ):
                summary = f"{instructions.title(host)}'s scheduled job {_brief(job.name, 80)!r} failed"
                found.failures.append(Failure(_key(job.name), summary, _brief(job.error), f"domain:{host}"))
    return found


def of_health(store: Store, hosts: list[str]) -> Found:
    """Run each host's own checks, and save what they print."""
    found, saved = Found(), []
    for host in hosts:
        adapter, complaints = registry.schedulers()[host], []
        for arguments in adapter.HEALTH_CHECKS if shutil.which(adapter.PROGRAM) else ():
            argv = [adapter.PROGRAM, *arguments]
            said, complaint = _check(argv, adapter.USUAL_COMPLAINTS)
            saved.append(f"$ {' '.join(argv)}\n{excerpt(said, 20_000, 5_000).strip()}\n")
            complaints += [f"{' '.join(argv[:3])}: {complaint}"] if complaint else []
        if complaints:
            summary = f"{instructions.title(host)}'s health checks report a failure"
            key = f"system:{host}-audit-failure"
            found.failures.append(Failure(key, summary, _brief("; ".join(complaints)), f"domain:{host}"))
    if saved:
        text = "\n".join([f"Checked at {clock.minute(clock.now())}\n", *saved])
        atomic.write_text(store.workspace.path(HEALTH_LOG), text, 0o600)
    return found


def record_all(store: Store, kind: str, found: Found) -> None:
    """Log each failure once for as long as it lasts. One that ends and comes back counts again."""
    name = f"{_OPEN}{kind}:{store.workspace.key}"
    with store.transaction():
        before: dict[str, str] = json.loads(connection.get_meta(store, name) or "{}")
        for failure in found.failures:
            failure.new = failure.key not in before
            failure.id = _log(store, failure).id if failure.new else before[failure.key]
        # What could not be read is not known to have recovered.
        still = {**(before if found.unreadable else {}), **{each.key: each.id for each in found.failures}}
        connection.set_meta(store, name, json.dumps(still))


def _log(store: Store, failure: Failure) -> Lesson:
    draft = Lesson("ERR", failure.summary, failure.error, pattern=failure.key, area=failure.area)
    return queue.log_and_consider(store, draft).lesson


def _own(store: Store, job: schedule.Job) -> Failure | None:
    """The job's latest run that is over, if it failed or was killed."""
    over = [run for run in runs.recent(store, job.name, 2) if _is_over(run, job)]
    if not over or over[0].status == runs.OK:
        return None
    error = over[0].detail or "it was stopped before it finished"
    return Failure(
        _key(job.name), f"Lessonbook's job {job.name!r} failed", _brief(error), "domain:lessonbook"
    )


def _is_over(run: runs.Run, job: schedule.Job) -> bool:
    return run.status != runs.RUNNING or clock.now() - run.started > job.seconds


def _check(argv: list[str], usual: list[str]) -> tuple[str, str]:
    """What a check printed, and its first complaint or ""."""
    try:
        done = scheduling.call(argv, seconds=_SECONDS_FOR_A_CHECK)
    except LessonbookError as error:
        return str(error), str(error)
    said = clean(scheduling.said(done))
    lines = (line for line in said.splitlines() if _FAILURE.search(_HARMLESS.sub(" ", line.lower())))
    lines = (line for line in lines if not any(words in line for words in usual))
    status = f"status {done.code}" if done.code else ""
    return said, _brief(next(lines, status).strip("│| "), 160)


def _key(name: str) -> str:
    words = re.findall(r"\w+", _brief(name, 80).lower())
    return f"cron:{'-'.join(words) or digest(name, length=8)}"


def _brief(text: str, limit: int = 500) -> str:
    return " ".join(excerpt(text, limit, 0).split())
