"""Time `review mine` on 10,000 packets against starting Python with sqlite3 and json.

    python3 evals/speed_packets.py

Each run is a whole process with a new store. The packets are synthetic, all different, and four in five
are queued. Runs of the two commands alternate, and the medians are compared.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from harness import LEARNINGS, bare_environment

PACKETS = 10_000
TARGET = 60

_SHAPES: list[dict[str, object]] = [
    {"text": "From now on always run the linter before you commit changes to service-@."},
    {
        "text": '{"exit_code": 1, "output": "make: *** No rule to make target build-@"}',
        "tool_name": "terminal",
    },
    {"text": "To release part @: 1. run `make test` 2. tag the commit 3. run `make publish`"},
    {"text": "First run `db migrate @`, then restart the worker and read its log.", "target_skill": "deploy"},
    {"text": "Looked through ticket @ with the team and agreed to talk about it on Thursday."},
]


def rows(runs: int = 5) -> list[tuple[str, str]]:
    """Return the task with its result."""
    floors, mines = [], []
    with tempfile.TemporaryDirectory() as home:
        path = os.path.join(home, "packets.jsonl")
        with open(path, "w", encoding="utf-8") as file:
            for number in range(PACKETS):
                packet = {**_SHAPES[number % len(_SHAPES)], "evidence_ref": f"session:{number}"}
                file.write(json.dumps(packet).replace("@", str(number)) + "\n")
        for _ in range(runs):
            floors += [_timed(home, "-c", "import sqlite3, json")[0] for _ in range(5)]
            options = ("--input-jsonl", path, "--root", tempfile.mkdtemp(dir=home), "--format", "json")
            seconds, answer = _timed(home, LEARNINGS, "review", "mine", *options)
            if (inserted := json.loads(answer)["inserted"]) != PACKETS * 4 // 5:
                raise SystemExit(f"speed_packets: {inserted} packets were queued, not four in five")
            mines.append(seconds)
    results = []
    for index, clock in enumerate(("wall", "CPU")):
        floor, mine = (statistics.median(run[index] for run in each) for each in (floors, mines))
        results.append(
            f"{mine / floor:.0f} times in {clock} time ({mine * 1e3:.0f} ms, {floor * 1e3:.1f} ms)"
        )
    return [(f"`review mine`, {PACKETS:,} packets, against the floor (target {TARGET})", "; ".join(results))]


def _timed(home: str, *arguments: str) -> tuple[tuple[float, float], bytes]:
    """Return a process's wall and CPU seconds, and its output."""
    start, used = time.perf_counter(), _cpu_of_children()
    answer = subprocess.check_output([sys.executable, *arguments], env=bare_environment(home), cwd=home)
    return (time.perf_counter() - start, _cpu_of_children() - used), answer


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    for task, result in rows():
        print(f"{task}: {result}")


if __name__ == "__main__":
    main()
