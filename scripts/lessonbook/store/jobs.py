"""The job queue. A worker holds a lock from claiming a job to closing it, so no two are ever running."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from lessonbook import clock
from lessonbook.store.connection import Store, marks

EXTRACT = "extract_chunk"
LIFECYCLE = "maintain_lifecycle"

RETRY_DELAY = 60


class QueuedJob(NamedTuple):
    id: int
    kind: str
    payload: dict[str, object]
    attempts: int


def enqueue(
    store: Store, kind: str, payload: dict[str, object], key: str, priority: int = 0, retries: int = 3
) -> None:
    """Queue a job, unless one with the same key is already waiting for its first run."""
    store.execute(
        "INSERT OR IGNORE INTO jobs (kind, payload, dedupe_key, priority, max_attempts, due_at)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (kind, json.dumps(payload, ensure_ascii=False), key, priority, retries + 1, clock.now()),
    )


def claim(store: Store, kinds: Sequence[str] = ()) -> "QueuedJob | None":
    """Take the most urgent job that is due. One that is marked as running has lost its worker."""
    now = clock.now()
    only = f"AND kind IN ({marks(kinds)})" if kinds else ""
    due = f"""SELECT id, kind, payload, attempts, max_attempts FROM jobs
              WHERE status IN ('pending', 'running') AND due_at <= ? {only}
              ORDER BY priority DESC, id LIMIT 1"""
    with store.transaction():
        while row := store.row(due, (now, *kinds)):
            job = QueuedJob(row[0], row[1], json.loads(row[2]), row[3])
            if job.attempts >= row[4]:
                fail(store, job, "its worker stopped before it finished")
                continue
            sql = "UPDATE jobs SET status = 'running', attempts = attempts + 1 WHERE id = ?"
            store.execute(sql, (job.id,))
            return job._replace(attempts=job.attempts + 1)
    return None


def complete(store: Store, job: QueuedJob) -> None:
    sql = "UPDATE jobs SET status = 'completed', finished_at = ?, error = '' WHERE id = ?"
    store.execute(sql, (clock.now(), job.id))


def fail(store: Store, job: QueuedJob, error: str) -> None:
    """Retry later, each time after twice as long, until the attempts are used up."""
    now = clock.now()
    store.execute(
        """UPDATE jobs SET status = CASE WHEN attempts < max_attempts THEN 'pending' ELSE 'failed' END,
           due_at = ?, finished_at = ?, error = ? WHERE id = ?""",
        (now + RETRY_DELAY * 2 ** (job.attempts - 1), now, error, job.id),
    )


def count_by_status(store: Store) -> dict[str, int]:
    return dict(store.tuples("SELECT status, count(*) FROM jobs GROUP BY status"))


def prune(store: Store, before: float) -> int:
    """Delete jobs that finished before a moment."""
    sql = "DELETE FROM jobs WHERE status IN ('completed', 'failed') AND finished_at < ?"
    return store.execute(sql, (before,)).rowcount
