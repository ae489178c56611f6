"""One run of a recurring job: it waits for an earlier run to end, and leaves its result on record."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lessonbook.errors import LessonbookError
from lessonbook.files import lock
from lessonbook.store import runs
from lessonbook.store.connection import Store
from lessonbook.upkeep.schedule.jobs import Job


@dataclass
class Result:
    detail: str = ""
    failed: bool = False


@contextmanager
def recorded(store: Store, job: Job) -> Iterator[Result]:
    """The caller fills in the result. An exception is recorded as a failure and passed on."""
    with lock.locked(store.workspace.path("memory_tree", f"{job.slug}.lock"), job.seconds):
        number, result = runs.start(store, job.name), Result()
        try:
            yield result
        except BaseException as error:
            try:
                runs.finish(store, number, runs.FAILED, f"Stopped: {str(error) or type(error).__name__}")
            except LessonbookError:
                pass  # The store is what failed, and the first error says how.
            raise
        runs.finish(store, number, runs.FAILED if result.failed else runs.OK, result.detail)
