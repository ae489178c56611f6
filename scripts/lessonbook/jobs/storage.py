"""Keeping the store sound and bounded: the integrity check, backups, pruning, and restoring a backup."""

from __future__ import annotations

import os

from lessonbook import clock, config
from lessonbook.errors import LessonbookError, StoreDamaged
from lessonbook.files import hook_log, journal
from lessonbook.hosts import schedule
from lessonbook.hosts.schedule import DIGEST
from lessonbook.jobs import runner
from lessonbook.store import backups, connection, cursors, database, events, jobs, migrations, mirror, runs
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace

LATEST = "latest"

_PRUNED = "events_pruned_before:"
# How much longer events are kept for a scheduled digest that has fallen behind.
_DIGEST_DAYS = 60


def restore_advice(workspace: Workspace) -> str:
    """What to do about a damaged or lost store."""
    if backup := backups.newest_sound(backups.paths(workspace)):
        return f"`{mirror.command(workspace, 'restore')}` puts back {backup} and keeps what it replaces"
    return (
        "There is no sound backup. To start afresh, move the file away and run"
        f" `{mirror.command(workspace, 'init --adopt')}`;"
        f" then `{mirror.command(workspace, 'import')}` an export"
    )


def choose_backup(workspace: Workspace, name: str) -> str:
    if name and name != LATEST:
        return _named(workspace, name)
    is_sound, found = _is_sound(workspace), backups.paths(workspace)
    # Going back to the recent copy of a sound store would change nothing.
    skipped = mirror.path(workspace) if is_sound else ""
    backup = backups.newest_sound([each for each in found if each != skipped])
    if is_sound and not name:
        raise LessonbookError(
            "the store is not damaged, and a backup lacks what was learned since it was made. To go back"
            f" all the same, run `learnings restore {LATEST}` or name one from `learnings restore --list`"
        )
    if not backup:
        raise LessonbookError(f"there is no sound backup in {backups.folder(workspace)}; nothing was changed")
    return backup


def restore(workspace: Workspace, backup: str) -> str:
    """Make a backup the store, less what was forgotten since. Return where the old one is kept, or ""."""
    if backup != mirror.path(workspace) and not _is_sound(workspace):
        keep_recent_copy(workspace)
    migrations.furnish(workspace)
    if earlier := workspace.left_in_tree():
        journal.move(earlier, workspace)
    if _is_database(workspace):
        database.erase_forgotten(workspace)
        kept = backups.go_back(workspace, backup)
    else:
        kept = backups.replace(workspace, backup)
    database.adopt_store(workspace).close()
    hook_log.clear_faults(workspace)  # They were about the store that has just been replaced.
    return kept


def keep_recent_copy(workspace: Workspace) -> str:
    """Turn the recent copy into a backup that the next store will not write over."""
    recent = mirror.path(workspace)
    usable = os.path.exists(recent) and not backups.damage(recent)
    return backups.create(workspace, backups.REPLACED, recent) if usable else ""


def _is_database(workspace: Workspace) -> bool:
    return os.path.exists(workspace.database) and not backups.damage(workspace.database)


def _is_sound(workspace: Workspace) -> bool:
    return _is_database(workspace) and not database.loss(workspace)


def _named(workspace: Workspace, name: str) -> str:
    places = [path for path in backups.paths(workspace) if os.path.basename(path) == name]
    places.append(os.path.expanduser(name))
    path = next((os.path.realpath(place) for place in places if os.path.isfile(place)), "")
    if not path:
        raise LessonbookError(f"there is no backup {name!r}; `learnings restore --list` shows them")
    if path == os.path.realpath(workspace.database):
        raise LessonbookError(f"{name} is the store itself; `learnings restore --list` shows its backups")
    if problem := backups.damage(path):
        raise LessonbookError(f"{path} cannot be restored ({problem}); nothing was changed")
    return path


def check(store: Store) -> None:
    workspace = store.workspace
    if problem := backups.damage(workspace.database):
        raise StoreDamaged(
            f"{workspace.database} is damaged ({problem}) and was not changed. {restore_advice(workspace)}"
        )


def back_up(store: Store) -> str:
    """Make the day's backup unless there is one, and return its path or ""."""
    workspace, kept = store.workspace, config.get(store.workspace.project, "backups")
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
            connection.set_meta(store, _PRUNED + store.workspace.key, str(max(horizon, pruned_before(store))))
        counts["jobs"] = jobs.prune(store, clock.now() - runner.KEEP_FINISHED_DAYS * clock.DAY)
    counts["cursors"] = cursors.prune(store)
    connection.release_space(store)
    return counts


def pruned_before(store: Store) -> float:
    """The moment before which the record of events may be incomplete."""
    return float(connection.get_meta(store, _PRUNED + store.workspace.key) or 0)


def _horizon(store: Store) -> float:
    """The start of a day, so that no day is left with half its events."""
    oldest = clock.now() - config.get(store.workspace.project, "event_days") * clock.DAY
    plan = schedule.load(store.workspace.project)
    if plan and DIGEST.name in plan.times:
        last = runs.last(store, DIGEST.name, runs.OK)
        digested = last.started if last else plan.since.get(DIGEST.name, oldest)
        oldest = max(min(oldest, digested), oldest - _DIGEST_DAYS * clock.DAY)
    return clock.start_of(clock.day(max(oldest, clock.DAY)))
