"""A command that a scenario starts, and that ends with everything it spawned."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence

_SECONDS = 600


class Broken(Exception):
    """The scenario cannot go on: a command failed, or the host never reached the model."""


class Child:
    """Its streams go to the files `log`.out and `log`.err, which stay for reading after a failure."""

    def __init__(self, argv: Sequence[str], cwd: str, env: dict[str, str], log: str, stdin: str) -> None:
        self._log = log
        with open(f"{log}.out", "wb") as out, open(f"{log}.err", "wb") as err:
            self._process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.send(stdin)

    def send(self, text: str) -> None:
        if self._process.stdin:
            self._process.stdin.write(text.encode())
            self._process.stdin.flush()

    def output(self, stream: str = "out") -> str:
        with open(f"{self._log}.{stream}", encoding="utf-8", errors="replace") as file:
            return file.read()

    def wait(self) -> int:
        try:
            return self._process.wait(_SECONDS)
        except subprocess.TimeoutExpired:
            raise Broken(f"a command ran for over {_SECONDS} s; see {self._log}.err") from None

    def line_with(self, words: str) -> str:
        """Wait for a whole line of output that holds these words, and return it."""
        deadline = time.monotonic() + _SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            for line in self.output().split("\n")[:-1]:
                if words in line:
                    return line
            time.sleep(0.2)
        raise Broken(f"a command never said {words!r}: {(self.output() + self.output('err'))[-800:]}")

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
