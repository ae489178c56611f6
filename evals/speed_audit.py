"""Time `audit light` as whole processes: python3 evals/speed_audit.py [TRANSCRIPT_FOLDER] [--megabytes N].

A first audit is compared with a process that only runs json.loads on the same lines, and an audit with
nothing new with `python -c "import sqlite3, json"`. The runs are interleaved. It exits 1 on a missed target.
The real transcripts are timed as they are, and copied with new IDs as a stand-in for a long history.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import speed_audit_history as history
from harness import LEARNINGS, bare_environment

FIRST_RATIO, IDLE_RATIO, MOST_MEGABYTES, IDLE_TRANSCRIPTS = 3.0, 10.0, 100, 2000

BARE_PARSE = """
import json, os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        if name.endswith(".jsonl"):
            for line in open(os.path.join(folder, name), "rb"):
                try:
                    json.loads(line)
                except ValueError:
                    pass
"""
# Runs the product, and prints each transcript that it opens to standard error.
WATCHED = """
import os, runpy, sys
sys.addaudithook(lambda event, args: event == "open" and ".claude" in str(args[0]) and os.write(2, b"OPEN"))
sys.argv = sys.argv[1:]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@dataclass
class Run:
    wall: float
    cpu: float
    megabytes: float
    out: str


def run(scratch: Path, *arguments: str) -> Run:
    """Run Python with a throw-away home. Its two streams come back as one."""
    environment = bare_environment(scratch / "home")
    with tempfile.TemporaryFile() as out:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], env=environment, stdout=out, stderr=out)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = status
        out.seek(0)
        printed = out.read().decode()
    if status:
        sys.exit(f"a run failed:\n{printed}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Run(wall, usage.ru_utime + usage.ru_stime, peak, printed)


def compare(label: str, ours: list[Run], floor: list[Run], target: float) -> bool:
    """Print the ratios of the medians, and return whether wall and CPU time both meet the target."""
    wall, bare_wall = (statistics.median(each.wall for each in runs) for runs in (ours, floor))
    cpu, bare_cpu = (statistics.median(each.cpu for each in runs) for runs in (ours, floor))
    met = max(wall / bare_wall, cpu / bare_cpu) <= target
    print(
        f"{label}: wall {wall:.3f} s against {bare_wall:.3f} s = {wall / bare_wall:.2f}x,"
        f" CPU {cpu:.3f} s against {bare_cpu:.3f} s = {cpu / bare_cpu:.2f}x"
        f" (median of {len(ours)}; target {target:g}x: {_verdict(met)})",
        flush=True,
    )
    return met


def first_audit(scratch: Path, label: str, folder: Path, rounds: int) -> bool:
    ours, floor = [], []
    for _ in range(rounds):
        root = Path(tempfile.mkdtemp(dir=scratch))  # In a folder that had a store, a new one is refused.
        floor.append(run(scratch, "-c", BARE_PARSE, str(folder)))
        audit = ("audit", "light", "--root", str(root), "--format", "json", "--transcripts", str(folder))
        ours.append(run(scratch, LEARNINGS, *audit))
        shutil.rmtree(root)
    found = json.loads(ours[0].out[ours[0].out.index("{") :])
    size = sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6
    print(f"{label}: {size:,.0f} MB, {found['sessions']:,} sessions, {found['events']:,} events")
    peak = max(each.megabytes for each in ours)
    print(f"  peak memory: {peak:.0f} MB (target under {MOST_MEGABYTES}: {_verdict(peak < MOST_MEGABYTES)})")
    return compare("  first audit", ours, floor, FIRST_RATIO) and peak < MOST_MEGABYTES


def idle_audit(scratch: Path) -> bool:
    root = scratch / "idle"
    root.mkdir()
    folder = scratch / "home" / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root))
    history.write(folder, IDLE_TRANSCRIPTS, 40_000, str(root))
    audit = (LEARNINGS, "audit", "light", "--root", str(root))
    print(f"Before the idle audits: {run(scratch, *audit).out.splitlines()[0]}")
    ours, floor = [], []
    for _ in range(15):
        floor.append(run(scratch, "-c", "import sqlite3, json"))
        ours.append(run(scratch, *audit))
    watched = run(scratch, "-c", WATCHED, *audit).out
    quiet = watched.strip() == "HEARTBEAT_OK"
    print(f"  transcripts opened: {watched.count('OPEN')} (target 0: {_verdict(quiet)})")
    return compare("  nothing new", ours, floor, IDLE_RATIO) and quiet


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="real transcripts to time as well")
    parser.add_argument("--megabytes", type=int, default=1000, help="of synthetic history (default: 1000)")
    parser.add_argument("--copies", type=int, default=12, help="of the real transcripts (default: 12)")
    args = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        met = [idle_audit(scratch)]
        if args.folder:
            met.append(first_audit(scratch, "Real", args.folder.resolve(), 9))
            history.replicate(args.folder, scratch / "copies", args.copies)
            met.append(first_audit(scratch, f"Real, {args.copies} copies", scratch / "copies", 3))
        history.write(scratch / "history", args.megabytes, 1_000_000, "/home/user/project")
        met.append(first_audit(scratch, "Synthetic", scratch / "history", 3))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
