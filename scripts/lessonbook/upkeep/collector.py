"""Running a collector: the user's own command, which exports context that Lessonbook cannot reach."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt

MAX_OUTPUT = 64 * 2**20


def run(command: str, cwd: str, seconds: float, variables: Mapping[str, str] | None = None) -> bytes:
    """Return what a shell command prints, or refuse with the reason why it failed or was stopped."""
    shell = "/bin/bash" if os.path.exists("/bin/bash") else None
    # Files and not pipes: a child left in the background would hold a pipe open, and us with it.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                command, shell=True, executable=shell, cwd=cwd, env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL, stdout=out, stderr=errors, start_new_session=True,
            )  # fmt: skip
        except (OSError, ValueError) as error:
            raise LessonbookError(f"the collector could not be started: {error}") from error
        try:
            code = _wait(process, seconds, (out, errors))
        except BaseException:
            _stop(process)
            raise
        out.seek(0)
        errors.seek(0)
        if code:
            said = " ".join(excerpt(decode(errors.read() or out.read())[0], 0, 300).split())
            raise LessonbookError(f"the collector exited with status {code}" + (f": {said}" if said else ""))
        return out.read()


def _wait(process: subprocess.Popen[bytes], seconds: float, files: tuple[IO[bytes], ...]) -> int:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
        if any(os.fstat(file.fileno()).st_size > MAX_OUTPUT for file in files):
            raise LessonbookError(f"the collector printed more than {MAX_OUTPUT // 2**20} MB and was stopped")
        if process.returncode is not None:
            return process.returncode
        if time.monotonic() >= deadline:
            raise LessonbookError(f"the collector did not finish in {seconds:g} s and was stopped")


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":  # pragma: no cover - the test machines are not Windows
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
