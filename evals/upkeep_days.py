"""Ninety days of upkeep on a moving clock, with two changes of the clocks, a week offline and random kills.

    python3 evals/upkeep_days.py [--days N] [--seed N] [--kills SHARE]

Each job is a forked process at its scheduled time, in a throw-away HOME. It exits 1 if a check fails.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from lessonbook import clock
from lessonbook.cli import parser
from lessonbook.cli.main import main as learnings
from lessonbook.hosts import schedule

# Morocco changes its clocks twice within five weeks, which few zones do.
ZONE, FIRST_DAY = "Africa/Casablanca", "2026-01-20"
OFFLINE = range(40, 47)
_CALLS = 40
_CORRECTIONS = ("No, use pnpm here, not npm.", "Never push to main, open a pull request.")
_CRONTAB = '#!/bin/sh\nif [ "$1" = -l ]; then cat ~/table; else cat >~/table; fi\n'


class World:
    """A project, its history so far, and what the jobs have made of it."""

    def __init__(self, folder: Path, seed: int, kills: float) -> None:
        self.home, self.root = folder / "home", folder / "shop"
        self.transcripts = self.home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.root))
        self.database = self.root / "learning" / "memory_tree" / "chunks.db"
        self.chance, self.kills = random.Random(seed), kills
        self.requests: dict[str, list[str]] = {}
        self.versions: dict[str, list[str]] = {}
        self.late_days: set[str] = set()
        self.tally: Counter[str] = Counter()
        self.seconds: dict[str, float] = {}
        for each in (self.transcripts, self.root, self.home / "bin"):
            each.mkdir(parents=True)
        (self.home / "table").touch()
        (self.home / "bin" / "crontab").write_text(_CRONTAB)
        (self.home / "bin" / "crontab").chmod(0o755)
        os.environ.clear()
        os.environ.update(HOME=str(self.home), PATH=f"{self.home}/bin:/usr/bin:/bin", TZ=ZONE)
        time.tzset()
        subprocess.run(["git", "init", "-q", str(self.root)], check=True)

    def work(self, at: float) -> None:
        """A session of about two minutes that ends at this moment."""
        self.tally["sessions"] += 1
        name, rows = f"session-{self.tally['sessions']}", list[tuple[str, object]]()
        request = f"Please tidy the checkout module for ticket T{self.tally['sessions']}x"
        self.requests.setdefault(clock.day(at), []).append(request)
        rows.append(("user", request))
        calls = [("python build.py", "bash: python: command not found"), ("python3 build.py", "")]
        calls += [(f"grep -rn item_{self.chance.random()} src/shop tests", "") for _ in range(_CALLS)]
        for number, (command, error) in enumerate(calls):
            call = {
                "type": "tool_use",
                "id": f"{name}-{number}",
                "name": "Bash",
                "input": {"command": command},
            }
            result = {
                "type": "tool_result",
                "tool_use_id": call["id"],
                "content": error,
                "is_error": bool(error),
            }
            rows += [("assistant", [call]), ("user", [result])]
        rows.append(("user", self.chance.choice(_CORRECTIONS)))
        self.tally["events"] += len(calls) + 2
        with open(self.transcripts / f"{name}.jsonl", "w", encoding="utf-8") as file:
            for number, (role, content) in enumerate(rows):
                row = {"type": role, "uuid": f"{name}-row-{number}", "sessionId": name, "cwd": str(self.root)}
                stamp = clock.iso(at - len(rows) + number)
                print(
                    json.dumps({**row, "timestamp": stamp, "message": {"role": role, "content": content}}),
                    file=file,
                )

    def run(self, at: float, name: str, may_die: bool = True, root: Path | None = None) -> None:
        os.environ["SOURCE_DATE_EPOCH"] = str(int(at))
        sys.stdout.flush()
        started = time.monotonic()
        if not (child := os.fork()):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            os._exit(learnings([*name.split(), "--root", str(root or self.root)]))
        if may_die and self.chance.random() < self.kills:
            time.sleep(self.chance.random() * self.seconds.get(name, 0))
            os.kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        self.tally["runs"] += 1
        self.tally["killed" if os.WIFSIGNALED(status) else "failed" if status else "ok"] += 1
        if not status:
            self.seconds[name] = time.monotonic() - started
        for note in self.root.glob("memory/*.md") if name == schedule.DIGEST.name else ():
            seen = self.versions.setdefault(note.stem, [])
            if (text := note.read_text(encoding="utf-8")) not in seen[-1:]:
                seen.append(text)

    def live(self, number: int) -> None:
        """One day. Offline, no job fires; the person still works on some of those days."""
        day, agenda = clock.add_days(FIRST_DAY, number), list[tuple[float, str]]()
        if self.chance.random() < 0.8:
            late = self.chance.random() < 0.15
            self.late_days.update([day] * late)
            hours = "9:30,14:30,22:30"
            moments = schedule.parse_times(hours).on(day) + schedule.parse_times("23:58").on(day) * late
            agenda += [(at, "") for at in moments]
        if number not in OFFLINE:
            agenda += [
                (at, job.name) for job in schedule.STANDARD for at in schedule.parse_times(job.cron).on(day)
            ]
        for at, name in sorted(agenda):
            self.run(at, name) if name else self.work(at)

    def value(self, sql: str, database: Path | None = None) -> object:
        with closing(sqlite3.connect(database or self.database)) as connection:
            return connection.execute(sql).fetchall()

    def dashboard(self, at: float) -> str:
        self.run(at, "dashboard", may_die=False)
        return (self.root / "learning" / "dashboard.md").read_text(encoding="utf-8")


def simulate(world: World, days: int) -> dict[str, bool]:
    world.run(clock.start_of(FIRST_DAY), "schedule install --backend cron", may_die=False)
    sizes, checks = {}, {}
    for number in range(days):
        world.live(number)
        end = clock.start_of(clock.add_days(FIRST_DAY, number + 1))
        sizes[number + 1] = world.database.stat().st_size
        if number == OFFLINE[-1]:
            checks["The dashboard shows late jobs after the week offline"] = "is late" in world.dashboard(end)
    for job in schedule.STANDARD:
        world.run(end + 60, job.name, may_die=False)
    print("Database size in kB by day:", {day: size // 1000 for day, size in sizes.items() if day % 10 == 0})
    third = days // 3
    early, late = sizes[third] - sizes[1], sizes[days] - sizes[days - third]
    print(f"Growth in the first third: {early // 1000} kB; in the last: {late // 1000} kB.")
    checks["The last third adds under a fifth of what the first did"] = late < early / 5
    checks["No job is shown as failed or late at the end"] = "- Job " not in world.dashboard(end + 120)
    return {**checks, **_notes(world), **_mining(world, end + 180)}


def _notes(world: World) -> dict[str, bool]:
    final = {day: texts[-1] for day, texts in world.versions.items()}
    rewritten = {day for day, texts in world.versions.items() if len(texts) > 1}
    print(f"{len(world.requests)} active days, {len(final)} notes, {len(rewritten)} completed the next day.")
    status = subprocess.run(
        ["git", "-C", str(world.root), "status", "--short"], capture_output=True, check=True
    )
    return {
        "Exactly the active days have a note": set(final) == set(world.requests),
        "Each request is in its day's note once, in one block": all(
            final.get(day, "").count(request) == 1 == final[day].count("learnings:begin")
            for day, requests in world.requests.items()
            for request in requests
        ),
        "A note is written again only for work after 23:50": rewritten <= world.late_days,
        "Git sees nothing new": not status.stdout,
    }


def _mining(world: World, at: float) -> dict[str, bool]:
    """Compare with one undisturbed audit of the same transcripts."""
    other = world.root.with_name("reference")
    world.run(at, f"audit light --transcripts {world.transcripts}", may_die=False, root=other)
    reference = other / world.database.relative_to(world.root)
    evidence = (
        "SELECT key, event_key FROM candidate_evidence JOIN candidates ON num = candidate ORDER BY 1, 2"
    )
    counted = "SELECT seq FROM sqlite_sequence WHERE name = 'events'"
    return {
        "Every event was stored once": world.value(counted) == [(world.tally["events"],)],
        "The candidates' evidence is that of one undisturbed audit": (
            world.value(evidence) == world.value(evidence, reference) != []
        ),
        "The database is sound": world.value("PRAGMA integrity_check") == [("ok",)],
        "Five backups are kept": len(list(world.database.parent.glob("backups/*.db"))) == 5,
        "No job that was left to finish failed": not world.tally["failed"],
    }


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--days", type=int, default=90)
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--kills", type=float, default=0.2, help="the share of runs to aim a kill at")
    args = options.parse_args()
    # Loaded before forking, so that a kill lands in a job's work and not in its imports.
    for name in ("digest", "audit heavy"):
        parser.load(name)
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder).resolve(), args.seed, args.kills)
        checks = simulate(world, args.days)
    print(dict(world.tally))
    for claim, holds in checks.items():
        print("ok    " if holds else "FAILED", claim)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
