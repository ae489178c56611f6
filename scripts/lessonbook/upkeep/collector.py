"""Running a collector: the user's own command, which exports context that Lessonbook cannot reach."""

from __future__ import annotations

from collections.abc import Mapping

from lessonbook import process
from lessonbook.errors import LessonbookError


class Failed(LessonbookError):
    """The collector ran, and ended with a `status` that a shell would report as a failure."""

    def __init__(self, done: process.Finished) -> None:
        super().__init__(f"the collector {done.failure}")
        self.status = done.code if done.code > 0 else 128 - done.code


def run(command: str, cwd: str, seconds: float, variables: Mapping[str, str] | None = None) -> bytes:
    """Return what a shell command prints, or refuse with the reason why it failed or was stopped."""
    done = process.run(command, cwd, seconds, variables)
    if done.problem:
        raise LessonbookError(f"the collector {done.problem}")
    if done.code:
        raise Failed(done)
    return done.out
