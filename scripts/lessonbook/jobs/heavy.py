"""The steps of the heavy audit, in order. One that fails does not stop the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lessonbook import clock
from lessonbook.errors import LessonbookError, StoreDamaged
from lessonbook.hosts import schedule
from lessonbook.jobs import failures, missed, runner, storage, worker
from lessonbook.jobs.forget import forget
from lessonbook.rules import maintenance
from lessonbook.share import importing
from lessonbook.store import runs
from lessonbook.store.connection import Store
from lessonbook.text.redact import redact

_MOST_DAYS_CAUGHT_UP = 30


@dataclass
class Report:
    """`news` is what was found or done, `problems` what the audit itself could not do, `values` its JSON."""

    news: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)

    def summary(self) -> str:
        return "; ".join(self.problems or self.news) or "Nothing to do"


class Audit:
    """`days` of notes are read; 0 is the usual two, and any more since the last audit."""

    def __init__(self, store: Store, days: int = 0, hosts: Sequence[str] = ()) -> None:
        self._store, self._days = store, days
        self._hosts = list(hosts) or failures.hosts_here(store)
        self._report = Report()

    def run(self, only: Sequence[str] = ()) -> Report:
        """Take every step and record the run, or take `only` some, which is no run of the job."""
        if only:
            return self._take(only)
        with runner.recorded(self._store, schedule.HEAVY) as result:
            report = self._take(list(STEPS))
            result.detail, result.failed = report.summary(), bool(report.problems)
        return report

    def _take(self, names: Sequence[str]) -> Report:
        for name in (name for name in STEPS if name in names):
            try:
                STEPS[name](self)
            except StoreDamaged:
                raise  # Going on would write to it, and rotate the good backups away.
            except (LessonbookError, OSError) as error:
                self._report.problems.append(redact(f"{name}: {error}"))
        return self._report

    def _tell(self, count: int, what: str) -> None:
        if count:
            self._report.news.append(f"{count:,} {what}")

    def _integrity(self) -> None:
        storage.check(self._store)
        self._report.values["integrity"] = "ok"

    def _shared(self) -> None:
        reports = importing.import_trusted(self._store, forget)
        self._report.values["shared"] = [each.as_dict() for each in reports]
        self._tell(sum(len(each.changes.new) for each in reports), "lesson(s) imported from trusted folders")
        self._report.news += [warning for each in reports for warning in each.warnings]
        unread = [remark for each in reports for remark in each.skipped if remark.file == each.folder]
        self._report.problems += [f"shared: {remark.reason}" for remark in unread]

    def _notes(self) -> None:
        last = runs.last(self._store, schedule.HEAVY.name, runs.OK)
        gap = clock.days_between(clock.day(last.started), clock.today()) if last else 0
        found = missed.find(self._store, self._days or missed.DAYS + max(0, min(gap, _MOST_DAYS_CAUGHT_UP)))
        created = missed.propose(self._store, found)
        missed.write_report(self._store, found)
        self._report.values.update(missed=found.as_dict(), new_candidates=created)
        self._report.problems += [f"notes: {problem}" for problem in found.unreadable]
        self._tell(created, "candidate(s) from daily notes; see `learnings review list`")

    def _schedulers(self) -> None:
        self._record("failed_jobs", failures.of_jobs(self._store, self._hosts))

    def _health(self) -> None:
        self._record("failed_checks", failures.of_health(self._store, self._hosts))

    def _record(self, kind: str, found: failures.Found) -> None:
        failures.record_all(self._store, kind, found)
        self._report.values[kind] = [each.as_dict() for each in found.failures]
        self._report.news += [
            f"{each.summary} ({each.id}): {each.error}" for each in found.failures if each.new
        ]
        self._report.problems += found.unreadable

    def _jobs(self) -> None:
        done = list(worker.work(self._store))
        errors = [f"job {each['id']} ({each['kind']}): {each['error']}" for each in done if "error" in each]
        self._report.values["jobs"] = {"processed": len(done), "failed": len(errors)}
        self._report.problems += errors[:3]
        self._tell(len(done) - len(errors), "queued job(s) run")

    def _lifecycle(self) -> None:
        done = maintenance.run(self._store, apply=True)
        self._report.values["maintenance"] = done.as_dict()
        self._report.problems += done.failures
        self._tell(len(done.actions()), "lesson(s) aged or moved on the ladder")
        self._tell(len(done.waiting), "lesson(s) wait to become rules; see `learnings queue list`")

    def _backup(self) -> None:
        path = storage.back_up(self._store)
        self._report.values["backup"] = path or None
        self._report.news += [f"Backed up to {path}"] if path else []

    def _prune(self) -> None:
        counts = storage.prune(self._store)
        self._report.values["pruned"] = counts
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
