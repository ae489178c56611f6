"""Every test gets its own home, workspace and environment, and cannot reach the real ones."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pytest

from lessonbook.cli.main import main
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace

SCRIPTS = Path(__file__).resolve().parents[1]


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A bare environment in UTC with a throw-away HOME."""
    folder = tmp_path / "home"
    folder.mkdir()
    kept = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder), "LANG": "C.UTF-8", "TZ": "UTC"}
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in kept.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    time.tzset()
    return folder


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty project folder, which is also the current one."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def workspace(root):
    return Workspace(str(root))


@pytest.fixture
def store(workspace):
    with open_store(workspace, write=True) as opened:
        yield opened


@pytest.fixture
def rolled_back():
    """`with rolled_back(store):` undoes its writes, so that many cases can share one store."""

    @contextmanager
    def block(store):
        store.execute("BEGIN IMMEDIATE")
        yield
        store.execute("ROLLBACK")

    return block


@pytest.fixture
def set_time(monkeypatch):
    """`set_time("2026-03-01")` or `set_time("2026-03-01 09:30")`, in the local time zone."""

    def move(moment):
        seconds = int(datetime.fromisoformat(moment).timestamp())
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(seconds))
        return seconds

    return move


@pytest.fixture
def cli(root):
    """Run a command in this process: `cli("search", "npm", stdin="...")`. `entry` is another main()."""

    def run(*arguments, stdin=b"", entry=main):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        streams = [io.TextIOWrapper(io.BytesIO(content), "utf-8") for content in (data, b"", b"")]
        saved = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = streams
        try:
            code = entry([str(argument) for argument in arguments])
        finally:
            sys.stdin, sys.stdout, sys.stderr = saved
        for stream in streams[1:]:
            stream.flush()
        result = Result(code, *(stream.buffer.getvalue().decode() for stream in streams[1:]))
        if "a bug in Lessonbook" in result.err:
            pytest.fail(Path(result.err.rpartition("details are in ")[2].strip()).read_text())
        return result

    return run


@pytest.fixture
def process(root):
    """Run a script of scripts/ as a real process; `env` adds to the bare environment."""

    def run(*arguments, stdin=b"", script="learnings.py", env=None, cwd=None):
        program = "bash" if script.endswith(".sh") else sys.executable
        done = subprocess.run(
            [program, str(SCRIPTS / script), *(a if isinstance(a, bytes) else str(a) for a in arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            timeout=120,
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    return run
