"""Batches of redacted events. A second process parses a long backlog while this one stores and mines."""

from __future__ import annotations

import os
import sys

from lessonbook.store.events import from_row, make_safe, to_row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import BinaryIO, NoReturn

    from lessonbook.hosts.source import Batch, Source

# Fewer bytes than this are read sooner than a process is started.
WORTH_A_PROCESS = 2 * 2**20

_SIGKILL = 9
_PIPE_BYTES = 2**20
_SET_PIPE_SIZE = 1031  # fcntl.F_SETPIPE_SZ, which Python names only from 3.10


def batches(source: Source, position: str) -> Iterator[Batch]:
    """Read in this process. Redaction is done here so that it does not lengthen the write lock."""
    for batch in source.batches(position):
        make_safe(batch.events)
        yield batch


def core_is_free() -> bool:
    """Whether a second process would run beside this one. If the two take turns, it only adds work."""
    try:
        with open("/proc/loadavg", encoding="ascii") as file:
            # "running/all": the tasks that want a core at this moment, this one among them.
            running = int(file.read().split()[3].partition("/")[0])
    except (OSError, ValueError, IndexError):
        return False
    allowed: set[int] = getattr(os, "sched_getaffinity")(0)  # noqa: B009 (only Linux has it)
    return len(allowed) > 1 and running < (os.cpu_count() or 1)


class ReadAhead:
    """Gives the batches of each (source, position), asked for in that order. Use it with `with`.

    The second process only saves time. If it stops for any reason, this one reads the rest itself,
    starting again at the source on which it stopped, and so meets and reports the same error.
    """

    def __init__(self, work: Sequence[tuple[Source, str]]) -> None:
        self._pipe: BinaryIO | None = None
        self._child = 0
        files = [(source, position) for source, position in work if source.size]
        # Elsewhere a fork is unsafe or absent, and a pipe holds too little to read ahead.
        possible = sys.platform == "linux" and len(sys._current_frames()) == 1
        backlog = sum(source.size for source, position in files if not position)
        if possible and backlog >= WORTH_A_PROCESS and core_is_free():
            self._start(files)

    def batches(self, source: Source, position: str) -> Iterator[Batch]:
        while source.size and self._pipe:
            batch = self._receive(self._pipe)
            if batch:
                yield batch
                if batch.last:
                    return
                position = batch.position or position
        yield from batches(source, position)

    def __enter__(self) -> ReadAhead:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _start(self, files: list[tuple[Source, str]]) -> None:
        import fcntl

        ours, theirs = os.pipe()
        try:
            fcntl.fcntl(theirs, _SET_PIPE_SIZE, _PIPE_BYTES)
            self._child = os.fork()
            if not self._child:
                os.close(ours)
                _send(files, theirs)
            self._pipe = os.fdopen(ours, "rb")
        except OSError:
            os.close(ours)
        finally:
            os.close(theirs)

    def _receive(self, pipe: BinaryIO) -> Batch | None:
        import pickle

        batch: Batch
        try:
            batch, rows = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            self._stop()
            return None
        batch.events = [from_row(row) for row in rows]
        return batch

    def _stop(self) -> None:
        if self._pipe:
            self._pipe.close()
            self._pipe = None
            try:
                if not os.waitpid(self._child, os.WNOHANG)[0]:
                    os.kill(self._child, _SIGKILL)
                    os.waitpid(self._child, 0)
            except (ChildProcessError, ProcessLookupError):
                pass  # A parent that ignores SIGCHLD passes that on, and the system then reaps for us.


def _send(files: list[tuple[Source, str]], descriptor: int) -> NoReturn:
    """The second process. It leaves without clean-up, since the open store belongs to the first."""
    try:
        import pickle

        with os.fdopen(descriptor, "wb") as pipe:
            for source, position in files:
                for batch in batches(source, position):
                    rows, batch.events = [to_row(event) for event in batch.events], []
                    pickle.dump((batch, rows), pipe)
                    pipe.flush()
    finally:
        os._exit(0)
