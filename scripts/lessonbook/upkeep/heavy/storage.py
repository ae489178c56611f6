"""Keeping the store sound and bounded: the integrity check, rotating backups and pruning."""

from __future__ import annotations

from lessonbook import clock, config
from lessonbook.errors import LessonbookError, StoreDamaged
from lessonbook.store import backups, cursors, events, jobs, meta, runs, upkeep
from lessonbook.store.connection import Store
from lessonbook.upkeep import worker
from lessonbook.upkeep.heavy import restoring
from lessonbook.upkeep.schedule import record
from lessonbook.upkeep.schedule.jobs import DIGEST

EVENT_DAYS, EVENT_DAYS_SETTING = 30, "event_days"
BACKUPS, BACKUPS_SETTING = 5, "backups"

_PRUNED = "events_pruned_before:"
# How much longer events are kept for a scheduled digest that has fallen behind.
_DIGEST_DAYS = 60


def check(store: Store) -> None:
    workspace = store.workspace
    if problem := backups.damage(workspace.database):
        raise StoreDamaged(
            f"{workspace.database} is damaged ({problem}) and was not changed. {restoring.advice(workspace)}"
        )


def back_up(store: Store) -> str:
    """Make the day's backup unless there is one, and return its path or ""."""
    workspace, kept = store.workspace, _setting(store, BACKUPS_SETTING, BACKUPS)
    daily = [path for path in backups.paths(workspace) if backups.label(path) == backups.DAILY]
    is_due = clock.today() not in (clock.day(backups.made_at(path)) for path in daily)
    path = backups.create(workspace, backups.DAILY) if is_due else ""
    for label in (backups.DAILY, backups.BEFORE_RESTORE):
        backups.rotate(workspace, label, kept)
    return path


def prune(store: Store) -> dict[str, int]:
    """Delete old events, finished jobs and the cursors of deleted transcripts; return how many of each."""
    horizon = _horizon(store)
    with store.transaction():
        counts = {"events": events.prune(store, horizon)}
        if counts["events"]:
            meta.put(store, _PRUNED + store.workspace.key, str(max(horizon, pruned_before(store))))
        counts["jobs"] = jobs.prune(store, clock.now() - worker.KEEP_FINISHED_DAYS * clock.DAY)
    counts["cursors"] = cursors.prune(store)
    upkeep.release_space(store)
    return counts


def pruned_before(store: Store) -> float:
    """The moment before which the record of events may be incomplete."""
    return float(meta.get(store, _PRUNED + store.workspace.key) or 0)


def _horizon(store: Store) -> float:
    """The start of a day, so that no day is left with half its events."""
    oldest = clock.now() - _setting(store, EVENT_DAYS_SETTING, EVENT_DAYS) * clock.DAY
    schedule = record.load(store.workspace.project)
    if schedule and DIGEST.name in schedule.times:
        last = runs.last(store, DIGEST.name, runs.OK)
        digested = last.started if last else schedule.since.get(DIGEST.name, oldest)
        oldest = max(min(oldest, digested), oldest - _DIGEST_DAYS * clock.DAY)
    return clock.start_of(clock.day(max(oldest, clock.DAY)))


def _setting(store: Store, name: str, default: int) -> int:
    value = config.for_project(store.workspace.project).get(name, default)
    if type(value) is not int or not 1 <= value <= 100_000:
        raise LessonbookError(f'"{name}" in {config.path()} is {value!r}; make it a whole number from 1 up')
    return value
