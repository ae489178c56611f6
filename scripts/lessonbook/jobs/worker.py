"""Running queued jobs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError, StoreBusy
from lessonbook.store import connection, entities, jobs, lessons, topics
from lessonbook.store.connection import Store
from lessonbook.text.redact import redact

KEEP_FINISHED_DAYS = 7

_WAIT_FOR_OTHER_WORKER = 600.0
_LAST_MAINTENANCE = "lifecycle_queued_at"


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
    from lessonbook.rules import maintenance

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
            report = {"id": job.id, "kind": job.kind, **_run(store, job)}
        done += 1
        yield report


def _run(store: Store, job: jobs.Job) -> dict[str, object]:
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
