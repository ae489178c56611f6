"""The steps of the heavy audit, in order. One that fails does not stop the rest.

Two of them log failures as lessons: those of scheduled jobs, ours or a host's, and of a host's health checks.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError, StoreDamaged
from lessonbook.hosts import instructions, registry, schedule, scheduling
from lessonbook.jobs import missed, runner, storage
from lessonbook.lesson import Lesson
from lessonbook.rules import maintenance, queue
from lessonbook.store import connection, runs
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt
from lessonbook.text.redact import redact

_MOST_DAYS_CAUGHT_UP = 30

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


class Audit:
    """One run. `days` of notes are read; 0 is the usual two, and any more since the last audit.

    `news` is what was found or done, `problems` what the audit itself could not do, and `values` its JSON.
    """

    def __init__(self, store: Store, days: int = 0, hosts: Sequence[str] = ()) -> None:
        self._store, self._days = store, days
        self._hosts = list(hosts) or _hosts_here(store)
        self.news: list[str] = []
        self.problems: list[str] = []
        self.values: dict[str, object] = {}

    def run(self, only: Sequence[str] = ()) -> None:
        """Take every step and record the run. Taking `only` some is not recorded."""
        if only:
            self._take(only)
            return
        with runner.recorded(self._store, schedule.HEAVY) as result:
            self._take(list(STEPS))
            result.detail = "; ".join(self.problems or self.news) or "Nothing to do"
            result.failed = bool(self.problems)

    def _take(self, names: Sequence[str]) -> None:
        for name in (name for name in STEPS if name in names):
            try:
                STEPS[name](self)
            except StoreDamaged:
                raise  # Going on would write to it, and rotate the good backups away.
            except (LessonbookError, OSError) as error:
                self.problems.append(redact(f"{name}: {error}"))

    def _tell(self, count: int, what: str) -> None:
        if count:
            self.news.append(f"{count:,} {what}")

    def _integrity(self) -> None:
        storage.check(self._store)
        self.values["integrity"] = "ok"

    def _shared(self) -> None:
        # The light audit loads this module too, and these two are most of what that would cost.
        from lessonbook.jobs.forget import forget
        from lessonbook.share import folder

        reports = folder.import_trusted(self._store, forget)
        self.values["shared"] = [each.as_dict() for each in reports]
        self._tell(sum(len(each.changes.new) for each in reports), "lesson(s) imported from trusted folders")
        self.news += [warning for each in reports for warning in each.warnings]
        unread = [remark for each in reports for remark in each.skipped if remark.file == each.folder]
        self.problems += [f"shared: {remark.reason}" for remark in unread]

    def _notes(self) -> None:
        last = runs.last(self._store, schedule.HEAVY.name, runs.OK)
        gap = clock.days_between(clock.day(last.started), clock.today()) if last else 0
        found = missed.find(self._store, self._days or missed.DAYS + max(0, min(gap, _MOST_DAYS_CAUGHT_UP)))
        created = missed.propose(self._store, found)
        missed.write_report(self._store, found)
        self.values.update(missed=found.as_dict(), new_candidates=created)
        self.problems += [f"notes: {problem}" for problem in found.unreadable]
        self._tell(created, "candidate(s) from daily notes; see `learnings review list`")

    def _schedulers(self) -> None:
        self._record("failed_jobs", *_failed_jobs(self._store, self._hosts))

    def _health(self) -> None:
        self._record("failed_checks", _failed_checks(self._store, self._hosts), [])

    def _record(self, kind: str, failures: list[_Failure], unreadable: list[str]) -> None:
        """Log each failure once for as long as it lasts. One that ends and comes back counts again."""
        store, name, rows = self._store, f"{_OPEN}{kind}:{self._store.workspace.key}", []
        with store.transaction():
            before: dict[str, str] = json.loads(connection.get_meta(store, name) or "{}")
            # What could not be read is not known to have recovered.
            still = dict(before) if unreadable else {}
            for key, summary, error, area in failures:
                draft, new = Lesson("ERR", summary, error, pattern=key, area=area), key not in before
                still[key] = queue.log_and_consider(store, draft).lesson.id if new else before[key]
                rows.append(
                    {"id": still[key], "pattern": key, "summary": summary, "error": error, "new": new}
                )
            connection.set_meta(store, name, json.dumps(still))
        self.values[kind] = rows
        self.news += [f"{row['summary']} ({row['id']}): {row['error']}" for row in rows if row["new"]]
        self.problems += unreadable

    def _jobs(self) -> None:
        done = list(runner.work(self._store))
        errors = [f"job {each['id']} ({each['kind']}): {each['error']}" for each in done if "error" in each]
        self.values["jobs"] = {"processed": len(done), "failed": len(errors)}
        self.problems += errors[:3]
        self._tell(len(done) - len(errors), "queued job(s) run")

    def _lifecycle(self) -> None:
        done = maintenance.run(self._store, apply=True)
        self.values["maintenance"] = done.as_dict()
        self.problems += done.failures
        self._tell(len(done.actions()), "lesson(s) aged or moved on the ladder")
        self._tell(len(done.waiting), "lesson(s) wait to become rules; see `learnings queue list`")

    def _backup(self) -> None:
        path = storage.back_up(self._store)
        self.values["backup"] = path or None
        self.news += [f"Backed up to {path}"] if path else []

    def _prune(self) -> None:
        counts = storage.prune(self._store)
        self.values["pruned"] = counts
        self._tell(counts["events"], "old event(s) pruned")


STEPS: dict[str, Callable[[Audit], None]] = {
    "integrity": Audit._integrity,
    "shared": Audit._shared,
    "notes": Audit._notes,
    "schedulers": Audit._schedulers,
    "health": Audit._health,
    "jobs": Audit._jobs,
    "lifecycle": Audit._lifecycle,
    "backup": Audit._backup,
    "prune": Audit._prune,
}


class _Failure(NamedTuple):
    """`key` is the pattern key of the lesson that counts it."""

    key: str
    summary: str
    error: str
    area: str


def _hosts_here(store: Store) -> list[str]:
    """The hosts with a scheduler whose failures concern this workspace."""
    own = schedule.load(store.workspace.project)
    used = instructions.traced(store.workspace.root) or instructions.installed() or registry.NAMES
    return [host for host in registry.schedulers() if host in used or (own and own.backend == host)]


def _failed_jobs(store: Store, hosts: list[str]) -> tuple[list[_Failure], list[str]]:
    """Our failed jobs and the hosts', and why any host's could not be read."""
    own = {job.slug: failure for job in schedule.ALL if (failure := _own(store, job))}
    reported = [f"{schedule.group(store.workspace.project)}-{slug}" for slug in own]
    folders = ("", store.workspace.root, store.workspace.project)
    failures, unreadable = list(own.values()), []
    for host in hosts:
        try:
            listed = registry.schedulers()[host].jobs()
        except LessonbookError as error:
            unreadable.append(str(error))
            continue
        for job in listed:
            is_here = (job.folder and os.path.realpath(job.folder)) in folders
            if job.error and is_here and job.key not in reported:
                summary = f"{instructions.title(host)}'s scheduled job {_brief(job.name, 80)!r} failed"
                failures.append(_Failure(_key(job.name), summary, _brief(job.error), f"domain:{host}"))
    return failures, unreadable


def _failed_checks(store: Store, hosts: list[str]) -> list[_Failure]:
    """Run each host's own checks, and save what they print."""
    found, saved = [], []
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
            found.append(_Failure(key, summary, _brief("; ".join(complaints)), f"domain:{host}"))
    if saved:
        text = "\n".join([f"Checked at {clock.minute(clock.now())}\n", *saved])
        atomic.write_text(store.workspace.path(HEALTH_LOG), text)
    return found


def _own(store: Store, job: schedule.Job) -> _Failure | None:
    """The job's latest run that is over, if it failed or was killed."""
    last = runs.recent(store, job.name, 2)
    over = [run for run in last if run.status != runs.RUNNING or clock.now() - run.started > job.seconds]
    if not over or over[0].status == runs.OK:
        return None
    error = _brief(over[0].detail or "it was stopped before it finished")
    return _Failure(_key(job.name), f"Lessonbook's job {job.name!r} failed", error, "domain:lessonbook")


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
