"""What the evals share: where the product is, a bare environment to run it in, cases and scores.

Importing this module makes `lessonbook` importable, so it comes before any import from there.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

EVALS = Path(__file__).resolve().parent
LEARNINGS = str(EVALS.parent / "scripts" / "learnings.py")
sys.path.insert(0, os.path.dirname(LEARNINGS))

from lessonbook.errors import LessonbookError  # noqa: E402
from lessonbook.files.reading import read_text  # noqa: E402

Case = dict[str, Any]


def bare_environment(home: str | Path) -> dict[str, str]:
    """Variables through which the product reaches nothing of the user's."""
    return {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}


def learnings(home: str, *arguments: str) -> Any:
    """What a command prints as JSON, when run in a throw-away home."""
    command = [sys.executable, LEARNINGS, *arguments, "--format", "json"]
    done = subprocess.run(command, env=bare_environment(home), cwd=home, capture_output=True, check=False)
    if done.returncode:
        raise LessonbookError(f"`{' '.join(arguments[:2])}` failed: {done.stderr.decode(errors='replace')}")
    return json.loads(done.stdout)


def numbered_cases(path: str | Path) -> Iterator[tuple[int, Case]]:
    """A JSONL file's rows with their line numbers. A bad line raises, since a partial score misleads."""
    text = read_text(str(path))
    if not text.strip():
        raise LessonbookError(f"{path} has no rows")
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            case = json.loads(line)
        except ValueError as error:
            raise LessonbookError(f"{path}:{number}: not JSON ({error})") from None
        if not isinstance(case, dict):
            raise LessonbookError(f"{path}:{number}: not a JSON object")
        yield number, case


def load_cases(path: str | Path) -> list[Case]:
    return [case for _, case in numbered_cases(path)]


def f1(scored: list[tuple[bool, bool]]) -> str:
    """The score of pairs (labelled true, found)."""
    right = scored.count((True, True))
    named, true = right + scored.count((False, True)), right + scored.count((True, False))
    return (
        f"F1 {2 * right / max(named + true, 1):.2f}, precision {right / max(named, 1):.2f} ({right}/{named}),"
        f" recall {right / max(true, 1):.2f} ({right}/{true})"
    )
