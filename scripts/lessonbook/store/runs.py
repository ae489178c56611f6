"""The record of each run of a recurring job."""

from typing import NamedTuple, Optional

from lessonbook import clock
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt

AUDIT_LIGHT = "audit light"

RUNNING, OK, FAILED = "running", "ok", "failed"
KEPT_FOR_EACH_JOB = 200


class Run(NamedTuple):
    """One run. `finished` is None while it is RUNNING, or if it was killed; `detail` is for people."""

    num: int
    job: str
    started: float
    finished: Optional[float]
    status: str
    detail: str


def start(store: Store, job: str) -> int:
    """Record that a job has begun, drop its oldest records, and return the number for `finish`."""
    mine = (store.workspace.key, job)
    with store.transaction():
        store.execute(
            "DELETE FROM runs WHERE num IN"
            " (SELECT num FROM runs WHERE workspace = ? AND job = ? ORDER BY num DESC LIMIT -1 OFFSET ?)",
            (*mine, KEPT_FOR_EACH_JOB - 1),
        )
        sql = "INSERT INTO runs (workspace, job, started, status) VALUES (?, ?, ?, ?)"
        return store.execute(sql, (*mine, clock.now(), RUNNING)).lastrowid or 0


def finish(store: Store, num: int, status: str, detail: str = "") -> None:
    """Record that a run ended as OK or FAILED."""
    with store.transaction():
        store.execute(
            "UPDATE runs SET finished = ?, status = ?, detail = ? WHERE num = ?",
            (clock.now(), status, excerpt(detail, 1000, 0), num),
        )


def last(store: Store, job: str, status: str = "") -> "Run | None":
    """Return this workspace's latest run of a job, or its latest with the given status."""
    return next(iter(recent(store, job, 1, status)), None)


def recent(store: Store, job: str, limit: int, status: str = "") -> list[Run]:
    """A job's last runs, newest first."""
    sql = f"SELECT {', '.join(Run._fields)} FROM runs WHERE workspace = ? AND job = ? AND ? IN ('', status)"
    rows = store.rows(f"{sql} ORDER BY num DESC LIMIT ?", (store.workspace.key, job, status, limit))
    return [Run(*row) for row in rows]
