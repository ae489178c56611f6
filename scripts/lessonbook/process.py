"""Running a shell command that the user gave, such as a collector, within limits of time and output."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt

MAX_OUTPUT = 64 * 2**20
STOPPED, NOT_STARTED = 124, 125


@dataclass(frozen=True)
class Finished:
    """`problem` is set, as the end of a sentence, when the command never reached an exit of its own."""

    code: int
    out: bytes = b""
    errors: bytes = b""
    problem: str = ""

    @property
    def failure(self) -> str:
        """The problem, or else a failing status with the end of what was printed; "" after a success."""
        if self.problem or not self.code:
            return self.problem
        said = " ".join(excerpt(decode(self.errors or self.out), 0, 300).split())
        return f"exited with status {self.code}" + (f": {said}" if said else "")


def run(
    command: str | list[str],
    cwd: str,
    seconds: float,
    variables: Mapping[str, str] | None = None,
    stdin: bytes = b"",
) -> Finished:
    """Run a shell line, or a list of words with no shell. Past a limit it is ended, with its children."""
    is_line = isinstance(command, str)
    shell = "/bin/bash" if is_line and os.name != "nt" and os.path.exists("/bin/bash") else None
    # Files and not pipes: a child left in the background would hold a pipe open, and us with it.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as errors,
    ):
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                command, shell=is_line, executable=shell, cwd=cwd, env={**os.environ, **(variables or {})},
                stdin=given, stdout=out, stderr=errors, start_new_session=True,
            )  # fmt: skip
        except (OSError, ValueError) as error:
            return Finished(NOT_STARTED, problem=f"could not be started: {error}")
        try:
            problem = _wait(process, seconds, (out, errors))
        except BaseException:
            _stop(process)
            raise
        if problem:
            _stop(process)
        out.seek(0)
        errors.seek(0)
        code = STOPPED if problem else process.returncode
        return Finished(code, out.read(MAX_OUTPUT), errors.read(MAX_OUTPUT), problem)


def _wait(process: subprocess.Popen[bytes], seconds: float, files: tuple[IO[bytes], ...]) -> str:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
        if any(os.fstat(file.fileno()).st_size > MAX_OUTPUT for file in files):
            return f"printed more than {MAX_OUTPUT // 2**20} MB and was stopped"
        if process.returncode is not None:
            return ""
        if time.monotonic() >= deadline:
            return f"did not finish in {seconds:g} s and was stopped"


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":  # pragma: no cover - the test machines are not Windows
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Failed(LessonbookError):
    """The collector ran, and ended with a `status` that a shell would report as a failure."""

    def __init__(self, done: Finished) -> None:
        super().__init__(f"the collector {done.failure}")
        self.status = done.code if done.code > 0 else 128 - done.code


def collect(command: str, cwd: str, seconds: float, variables: Mapping[str, str] | None = None) -> bytes:
    """Return what a shell command prints, or refuse with the reason why it failed or was stopped."""
    done = run(command, cwd, seconds, variables)
    if done.problem:
        raise LessonbookError(f"the collector {done.problem}")
    if done.code:
        raise Failed(done)
    return done.out
