"""Running a recurring job: one run at a time, within a time limit, leaving a record."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from lessonbook import atomic, clock, paths, process
from lessonbook.errors import LessonbookError
from lessonbook.events import MARKER, TURN
from lessonbook.hosts import schedule
from lessonbook.hosts.schedule import ALL, IDLE, REVIEW, Job, Schedule
from lessonbook.jobs import daily_notes
from lessonbook.reports import health
from lessonbook.store import candidates, connection, events, runs
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt

_WOKEN = "review_woken:"
_NOTE_OFFERED = "note_offered:"


@dataclass
class Result:
    detail: str = ""
    failed: bool = False


@contextmanager
def recorded(store: Store, job: Job) -> Iterator[Result]:
    """The caller fills in the result. An exception is recorded as a failure and passed on."""
    with atomic.locked(store.workspace.path("memory_tree", f"{job.slug}.lock"), job.seconds):
        number, result = runs.start(store, job.name), Result()
        try:
            yield result
        except BaseException as error:
            # The store is what failed, and the first error says how.
            with suppress(LessonbookError):
                runs.finish(store, number, runs.FAILED, f"Stopped: {str(error) or type(error).__name__}")
            raise
        runs.finish(store, number, runs.FAILED if result.failed else runs.OK, result.detail)


@dataclass
class Outcome:
    """`message` is what is worth delivering, if anything is."""

    job: str
    failed: bool
    message: str


def run(store: Store, job: schedule.Job, schedule: Schedule | None) -> Outcome:
    if job is REVIEW:
        return _gate(store)
    before = runs.newest(store, job.name)
    failed, said = _start(store, job, schedule)
    # A command records its own run, unless it was killed, never got that far, or keeps no record.
    number, last = runs.newest(store, job.name), runs.last(store, job.name)
    if number == before or (failed and last and last.status == runs.RUNNING):
        number = runs.start(store, job.name) if number == before else number
        runs.finish(store, number, runs.FAILED if failed else runs.OK, " ".join(said.split()))
    return Outcome(job.name, failed, said if failed or (job.announces and said != IDLE) else "")


def overdue(store: Store, schedule: Schedule) -> list[schedule.Job]:
    """The jobs whose time passed while the machine was off or asleep. Cron alone would never run them."""
    listed = (job for job in ALL if job.name in schedule.times and job is not REVIEW)
    return [job for job in listed if health.missed_runs(store, job, schedule, health.GRACE)]


def _start(store: Store, job: schedule.Job, schedule: Schedule | None) -> tuple[bool, str]:
    workspace = store.workspace
    variables = dict(schedule.environment) if schedule else {}
    if schedule and schedule.zone:
        variables["TZ"] = schedule.zone
    argv = [sys.executable, paths.bundled("scripts", "learnings.py"), *job.name.split(), *job.flags]
    argv += ["--root", workspace.root, "--learning-root", workspace.learning]
    argv += schedule.flags.get(job.name, []) if schedule else []
    done = process.run(argv, workspace.root, job.seconds, variables)
    if done.problem or done.code < 0:
        return True, f"it {done.problem or f'was killed by signal {-done.code}'}"
    said = done.out + done.errors if done.code else done.out
    return bool(done.code), excerpt(decode(said).strip(), 3000, 1000)


def _gate(store: Store) -> Outcome:
    """Ask for a model turn when candidates wait or a day has ended. Undecided ones ask again once a day."""
    name = _WOKEN + store.workspace.key
    with recorded(store, schedule.REVIEW) as result:
        waiting = candidates.announced(store)
        woken = float(connection.get_meta(store, name) or 0)
        news = any(each.queued_at > woken for each in waiting)
        wake = bool(waiting) and (news or not 0 <= clock.now() - woken < clock.DAY)
        note = _note_to_complete(store)
        count = f"{len(waiting):,} candidate(s) wait for judgement"
        result.detail = f"{count}; the agent was {'woken' if wake or note else 'not woken'}"
        if wake:
            connection.set_meta(store, name, str(clock.now()))
        tasks = [f"{count}."] * wake + [f"The note {note} may be added to."] * bool(note)
    return Outcome(schedule.REVIEW.name, False, " ".join([MARKER, *tasks]) if tasks else "")


def _note_to_complete(store: Store) -> str:
    """The path of yesterday's note, once. The agent's own scheduled turns do not make a day active."""
    name, day = _NOTE_OFFERED + store.workspace.key, clock.add_days(clock.today(), -1)
    path = os.path.join(daily_notes.folder(store.workspace), f"{day}.md")
    if connection.get_meta(store, name) == day or not os.path.isfile(path):
        return ""
    happened = events.between(store, clock.start_of(day), clock.start_of(clock.today()))
    if all(event.kind != TURN for event in happened):
        return ""
    connection.set_meta(store, name, day)
    return path
