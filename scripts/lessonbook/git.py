"""Running git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping

from lessonbook.errors import LessonbookError


class Failed(LessonbookError):
    """Git ran and ended with a failing status, which for many questions is an answer."""


def run(
    folder: str,
    *arguments: str,
    seconds: float,
    options: tuple[str, ...] = (),
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """What a git command prints in a folder. `options` are git's own, and come before the command."""
    command = ["git", "-C", folder, *options, *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=seconds)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LessonbookError(f"git could not be run: {error}") from None
    if done.returncode:
        raise Failed(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout
