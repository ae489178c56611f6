"""Running a collector: the user's own command, which exports context that Lessonbook cannot reach."""

from __future__ import annotations

from collections.abc import Mapping

from lessonbook import process
from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt


class Failed(LessonbookError):
    """The collector ran, and ended with a `status` that a shell would report as a failure."""

    def __init__(self, status: int, said: str) -> None:
        super().__init__(f"the collector exited with status {status}" + (f": {said}" if said else ""))
        self.status = status if status > 0 else 128 - status


def run(command: str, cwd: str, seconds: float, variables: Mapping[str, str] | None = None) -> bytes:
    """Return what a shell command prints, or refuse with the reason why it failed or was stopped."""
    done = process.run(command, cwd, seconds, variables)
    if done.problem:
        raise LessonbookError(f"the collector {done.problem}")
    if done.code:
        said = " ".join(excerpt(decode(done.errors or done.out)[0], 0, 300).split())
        raise Failed(done.code, said)
    return done.out
