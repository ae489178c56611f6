"""Running jobs, one at a time and with a record: the recurring ones, and those in the job queue."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from lessonbook import atomic, clock, paths, process
from lessonbook.errors import LessonbookError, StoreBusy
from lessonbook.events import MARKER, TURN
from lessonbook.hosts.schedule import ALL, IDLE, REVIEW, Job, Schedule
from lessonbook.jobs import daily_notes
from lessonbook.reports import health
from lessonbook.rules import maintenance
from lessonbook.store import candidates, connection, entities, events, jobs, lessons, runs, topics
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt
from lessonbook.text.redact import redact

_WOKEN = "review_woken:"
_NOTE_OFFERED = "note_offered:"

KEEP_FINISHED_DAYS = 7

_WAIT_FOR_OTHER_WORKER = 600.0
_LAST_MAINTENANCE = "lifecycle_queued_at"


@dataclass
class RunResult:
    detail: str = ""
    failed: bool = False


@contextmanager
def recorded(store: Store, job: Job) -> Iterator[RunResult]:
    """The caller fills in the result. An exception is recorded as a failure and passed on."""
    with atomic.locked(store.workspace.path("memory_tree", f"{job.slug}.lock"), job.seconds):
        number, result = runs.start(store, job.name), RunResult()
        try:
            yield result
        except BaseException as error:
            # The store is what failed, and the first error says how.
            with suppress(LessonbookError):
                runs.finish(store, number, runs.FAILED, f"Stopped: {str(error) or type(error).__name__}")
            raise
        runs.finish(store, number, runs.FAILED if result.failed else runs.OK, result.detail)


@dataclass
class Delivery:
    """What a scheduled run tells its host. `message` is empty if there is nothing to tell."""

    job: str
    failed: bool
    message: str


def run(store: Store, job: Job, schedule: Schedule | None) -> Delivery:
    if job is REVIEW:
        return _wake_reviewer(store)
    before = runs.last(store, job.name)
    failed, said = _start(store, job, schedule)
    # A command records its own run, unless it was killed, never got that far, or keeps no record.
    last = runs.last(store, job.name)
    own = last if last and (not before or last.num != before.num) else None
    if not own or (failed and own.status == runs.RUNNING):
        number = own.num if own else runs.start(store, job.name)
        runs.finish(store, number, runs.FAILED if failed else runs.OK, " ".join(said.split()))
    return Delivery(job.name, failed, said if failed or (job.announces and said != IDLE) else "")


def overdue(store: Store, schedule: Schedule) -> list[Job]:
    """The jobs whose time passed while the machine was off or asleep. Cron alone would never run them."""
    listed = (job for job in ALL if job.name in schedule.times and job is not REVIEW)
    return [job for job in listed if health.missed_runs(store, job, schedule, health.GRACE)]


def _start(store: Store, job: Job, schedule: Schedule | None) -> tuple[bool, str]:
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


def _wake_reviewer(store: Store) -> Delivery:
    """Ask for a model turn when candidates wait or a day has ended. Undecided ones ask again once a day."""
    name = _WOKEN + store.workspace.key
    with recorded(store, REVIEW) as result:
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
    return Delivery(REVIEW.name, False, " ".join([MARKER, *tasks]) if tasks else "")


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


def _extract(store: Store, payload: dict[str, object]) -> dict[str, object]:
    lesson = lessons.by_uid(store, str(payload["chunk_id"]))
    if lesson:
        entities.link(store, lesson)
    return {
        "chunk_id": payload["chunk_id"],
        "tree_id": payload["topic"],
        "summary": topics.refresh(store, str(payload["topic"])),
        "entities_indexed": len(entities.of_lesson(lesson)) if lesson else 0,
    }


def _maintain(store: Store, payload: dict[str, object]) -> dict[str, object]:
    dry_run = bool(payload.get("dry_run"))
    report = maintenance.run(store, apply=not dry_run)
    if report.failures:
        raise LessonbookError("; ".join(report.failures))
    return {
        "stale_hot": len(report.ageing.stale_hot),
        "stale_warm": len(report.ageing.stale_warm),
        "promote_candidates": len(report.due),
        "dry_run": dry_run,
    }


HANDLERS = {jobs.EXTRACT: _extract, jobs.LIFECYCLE: _maintain}


def queue_maintenance(store: Store, interval: float, apply: bool) -> None:
    """Queue the lifecycle job if none was queued in the last `interval` seconds."""
    name = _LAST_MAINTENANCE if apply else f"dry_{_LAST_MAINTENANCE}"
    with store.transaction():
        last = connection.get_meta(store, name)
        if not last or not 0 <= clock.now() - float(last) < interval:
            jobs.enqueue(store, jobs.LIFECYCLE, {"dry_run": not apply}, name, priority=-50, retries=1)
            connection.set_meta(store, name, str(clock.now()))


def work(
    store: Store, kinds: Sequence[str] = (), limit: int = 0, stopping: Callable[[], bool] = lambda: False
) -> Iterator[dict[str, Any]]:
    """Run due jobs until none is left or `limit` have run, yielding a report of each."""
    if unknown := [kind for kind in kinds if kind not in HANDLERS]:
        raise LessonbookError(f"there is no job kind {unknown[0]!r}; use {' or '.join(HANDLERS)}")
    jobs.prune(store, clock.now() - KEEP_FINISHED_DAYS * clock.DAY)
    done = 0
    path = store.workspace.path("memory_tree", "worker.lock")
    while not stopping() and (not limit or done < limit):
        # The system frees the lock of a worker that is killed, so its job can be taken again at once.
        with atomic.locked(path, _WAIT_FOR_OTHER_WORKER) if store.exists else nullcontext():
            job = jobs.claim(store, kinds)
            if job is None:
                return
            report = {"id": job.id, "kind": job.kind, **_run_queued(store, job)}
        done += 1
        yield report


def _run_queued(store: Store, job: jobs.QueuedJob) -> dict[str, object]:
    try:
        # The lifecycle changes files as well, and commits each change together with its file.
        with nullcontext() if job.kind == jobs.LIFECYCLE else store.transaction():
            result = HANDLERS[job.kind](store, job.payload)
            jobs.complete(store, job)
    except StoreBusy:
        raise
    except Exception as error:  # One bad job must not stop the others.
        message = redact(f"{type(error).__name__}: {error}")
        jobs.fail(store, job, message)
        return {"status": "failed", "error": message}
    return {"status": "completed", "result": result}
