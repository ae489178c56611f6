"""The record of each run of a recurring job, and of the spool files that were stored."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt

AUDIT_LIGHT = "audit light"

RUNNING = "running"
OK = "ok"
FAILED = "failed"

KEPT_FOR_EACH_JOB = 200

_CLAIM_DAYS = 90


class Run:
    """One run. `finished` is None while it is RUNNING, or if it was killed; `detail` is for people."""

    __slots__ = ("detail", "finished", "job", "started", "status")

    def __init__(self, job: str, started: float, finished: float | None, status: str, detail: str) -> None:
        self.job = job
        self.started = started
        self.finished = finished
        self.status = status
        self.detail = detail


def start(store: Store, job: str) -> int:
    """Record that a job has begun, drop its oldest records, and return the number for `finish`."""
    mine = (store.workspace.key, job)
    with store.transaction():
        store.execute(
            "DELETE FROM runs WHERE num IN"
            " (SELECT num FROM runs WHERE workspace = ? AND job = ? ORDER BY num DESC LIMIT -1 OFFSET ?)",
            (*mine, KEPT_FOR_EACH_JOB - 1),
        )
        store.execute(
            "INSERT INTO runs (workspace, job, started, status) VALUES (?, ?, ?, ?)",
            (*mine, clock.now(), RUNNING),
        )
        return int(store.value("SELECT last_insert_rowid()"))


def finish(store: Store, num: int, status: str, detail: str = "") -> None:
    """Record that a run ended as OK or FAILED."""
    with store.transaction():
        store.execute(
            "UPDATE runs SET finished = ?, status = ?, detail = ? WHERE num = ?",
            (clock.now(), status, excerpt(detail, 1000, 0), num),
        )


def last(store: Store, job: str, status: str = "") -> Run | None:
    """Return this workspace's latest run of a job, or its latest with the given status."""
    row = store.row(
        "SELECT job, started, finished, status, detail FROM runs"
        " WHERE workspace = ? AND job = ? AND ? IN ('', status) ORDER BY num DESC LIMIT 1",
        (store.workspace.key, job, status),
    )
    return Run(*row) if row else None


def newest(store: Store, job: str) -> int:
    sql = "SELECT max(num) FROM runs WHERE workspace = ? AND job = ?"
    return int(store.value(sql, (store.workspace.key, job)) or 0)


def recent(store: Store, job: str, limit: int) -> list[Run]:
    """A job's last runs, newest first."""
    sql = "SELECT job, started, finished, status, detail FROM runs WHERE workspace = ? AND job = ?"
    rows = store.rows(f"{sql} ORDER BY num DESC LIMIT ?", (store.workspace.key, job, limit))
    return [Run(*row) for row in rows]


def claim_spool_file(store: Store, name: str) -> bool:
    """Note that a spool file is being stored. Return False if it was before."""
    now = clock.now()
    store.execute("DELETE FROM drained_files WHERE at < ?", (now - _CLAIM_DAYS * clock.DAY,))
    return bool(store.execute("INSERT OR IGNORE INTO drained_files VALUES (?, ?)", (name, now)).rowcount)
