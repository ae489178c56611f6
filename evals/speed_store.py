"""Compare whole processes on a large store and a small one: python3 evals/speed_store.py [--lessons N].

The runs alternate between the two, and the ratio is that of the medians.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import other_subjects
from harness import LEARNINGS, bare_environment

SMALL = 100
TARGET = 1.5


def run(root: Path, *arguments: str) -> float:
    """Run one command in a bare environment, and return the seconds that it took."""
    environment = bare_environment(root.parent)
    command = [sys.executable, LEARNINGS, *arguments, "--root", str(root)]
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def fill(root: Path, count: int) -> Path:
    root.mkdir()
    with open(root / "lessons.jsonl", "w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in other_subjects.lessons(count))
    print(f"Imported {count:,} lessons in {run(root, 'import', str(root / 'lessons.jsonl')):.1f} s.")
    return root


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=31)
    arguments = parser.parse_args()
    fresh = list(other_subjects.lessons(arguments.runs, seed=2))
    cases: dict[str, Callable[[dict[str, str]], list[str]]] = {
        "search, a sentence": lambda row: ["search", row["summary"]],
        "search, one common word": lambda row: ["search", row["summary"].split()[0]],
        "search, no hit": lambda row: ["search", "kubernetes ingress"],
        "search, a key": lambda row: ["search", f"pk:{row['pattern']}"],
        "log-learning": lambda row: ["log-learning", "-s", row["summary"], "-d", row["details"]],
        "log-learning, a duplicate": lambda row: ["log-learning", "-s", row["summary"]],
    }
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        roots = [fill(Path(folder, "small"), SMALL), fill(Path(folder, "large"), arguments.lessons)]
        print(f"\n| Command | {SMALL} lessons | {arguments.lessons:,} | Ratio |\n|---|---|---|---|")
        for name, command in cases.items():
            times = [[run(root, *command(row)) for root in roots] for row in fresh]
            small, large = map(statistics.median, zip(*times))
            worst = max(worst, large / small)
            print(
                f"| {name} | {small * 1000:.0f} ms | {large * 1000:.0f} ms | {large / small:.2f} |",
                flush=True,
            )
    return 0 if worst <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
