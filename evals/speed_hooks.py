"""Time hooks as whole processes: python3 evals/speed_hooks.py THIRD_PARTY_FOLDER [--lessons N...].

Each call goes through `sh -c` and the command that `setup` registered for Claude Code. It alternates with
the floor, `python -I -S -c "import sqlite3, json"`, and the medians are compared. The prompts are those of
turns.jsonl, eight to a session. The lessons are synthetic, drawn word by word from the agents' replies in
that file, so that they share the prompts' vocabulary. It exits 1 on a missed target.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from harness import LEARNINGS, bare_environment, load_cases
from lessonbook.events import SHELL
from lessonbook.guard import drafting
from lessonbook.lesson import Check, Lesson
from lessonbook.store import lessons
from lessonbook.store.database import open_store
from lessonbook.store.guards import Guard
from lessonbook.workspace import Workspace

PYTHON = os.path.realpath(sys.executable)
FLOOR = [PYTHON, "-I", "-S", "-c", "import sqlite3, json"]
TARGET, TARGET_ABOVE_10_000 = 1.8, 2.0
GUARDS = 200
SESSION_LENGTH = 8
PROGRAMS = ("git", "npm", "docker", "kubectl", "make", "cargo", "go", "terraform", "pip", "gh")
COMMANDS = (
    "git status --short",
    "cd packages/api && npm test -- --runInBand 2>&1 | tail -40",
    'git add -u && git commit -m "Handle empty pages"',
    "python3 -m pytest tests/test_export.py -q",
    'grep -rn "retry" src --include="*.py" | head -20',
    "docker compose up -d db && make migrate",
)
ABOUT_THE_COMMANDS = (
    "Use `git status --short`, not `git status --long`",
    "Use `npm test`, not `npx jest`",
    "Run `git add -u` before `git commit`",
    "Use `python3 -m pytest`, not bare `pytest`",
    "Use `rg`, not `grep`",
    "Use `docker compose up`, not `docker-compose up`",
)
Payload = dict[str, object]


class Run(NamedTuple):
    """Seconds, and what was printed. Other work on the machine changes `cpu` far less than `wall`."""

    wall: float
    cpu: float
    reply: bytes


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


class Bench:
    """A project that was set up, in a throw-away home."""

    def __init__(self, scratch: Path) -> None:
        self.root = scratch / "project"
        (self.root / ".git").mkdir(parents=True)
        (scratch / "home").mkdir()
        self.environment = bare_environment(scratch / "home")
        self.run([PYTHON, LEARNINGS, "setup", "--host", "claude-code", "--yes"])
        files = [
            path for folder in (self.root, scratch / "home") for path in folder.glob(".claude/settings*.json")
        ]
        hooks = next(
            each["hooks"] for each in (json.loads(path.read_text()) for path in files) if "hooks" in each
        )
        self.commands = {
            event: ["/bin/sh", "-c", each[0]["hooks"][0]["command"]] for event, each in hooks.items()
        }
        self.workspace = Workspace(str(self.root))

    def run(self, command: list[str], data: bytes = b"") -> Run:
        start, cpu = time.perf_counter(), _cpu_of_children()
        done = subprocess.run(
            command, input=data, stdout=subprocess.PIPE, env=self.environment, cwd=self.root, check=True
        )
        return Run(time.perf_counter() - start, _cpu_of_children() - cpu, done.stdout)

    def fire(self, payload: Payload) -> Run:
        command = self.commands[str(payload["hook_event_name"])]
        return self.run(command, json.dumps({"cwd": str(self.root), **payload}).encode())

    def compare(self, label: str, samples: Iterable[list[Payload]], target: float | None = None) -> bool:
        """Print the medians and their ratio, and return whether that meets the target.

        A sample's time is that of its hooks together.
        """
        ours, cpu, floor, spoke = [], [], [], 0
        for sample in samples:
            results = [self.fire(payload) for payload in sample]
            floor.append(self.run(FLOOR))
            ours.append(sum(each.wall for each in results))
            cpu.append(sum(each.cpu for each in results))
            spoke += any(json.loads(each.reply) for each in results)
        faults = list(Path(self.environment["HOME"]).glob(".local/state/lessonbook/**/faults.jsonl"))
        if faults:
            sys.exit(f"a hook failed, so its time means nothing:\n{faults[0].read_text()[:2000]}")
        median, bare = statistics.median(ours), statistics.median(each.wall for each in floor)
        cpu_ratio = statistics.median(cpu) / statistics.median(each.cpu for each in floor)
        met = target is None or median / bare <= target
        verdict = f"; target {target:g}x: {'met' if met else 'MISSED'}" if target else ""
        print(
            f"{label}: {median * 1000:.1f} ms against {bare * 1000:.1f} ms = {median / bare:.2f}x"
            f" (CPU {cpu_ratio:.2f}x; 95th percentile {statistics.quantiles(ours, n=20)[-1] / bare:.2f}x;"
            f" {len(ours)} calls, {spoke} with a note{verdict})",
            flush=True,
        )
        return met


def grow(workspace: Workspace, words: list[str], count: int) -> None:
    """Add lessons until the store has `count`."""
    chance = random.Random(count)
    with open_store(workspace, write=True) as store, store.transaction():
        for number in range(lessons.count(store), count):
            summary, details = (" ".join(chance.choices(words, k=length)) for length in (12, 24))
            lessons.insert(store, Lesson("LRN", summary, details, pattern=f"topic{number % 50}:item{number}"))


def add_guards(workspace: Workspace) -> None:
    with open_store(workspace, write=True) as store:
        for number, program in enumerate(islice(cycle(PROGRAMS), GUARDS)):
            pattern = f"{program} step{number} --flag{number}"
            drafting.add(store, Guard(Check(SHELL, pattern), reason="Ask before doing this."), None)


def prompts(bench: Bench, rows: list[dict[str, str]], name: str) -> Iterator[list[Payload]]:
    """Each prompt. The end of the turn that it answers is fired first, and is not timed."""
    for number, row in enumerate(rows):
        session = {"session_id": f"{name}-{number // SESSION_LENGTH}"}
        bench.fire(
            {**session, "hook_event_name": "Stop", "last_assistant_message": row["previous_assistant"]}
        )
        yield [{**session, "hook_event_name": "UserPromptSubmit", "prompt": row["text"]}]


def calls(name: str, count: int, *events: str, **fields: object) -> Iterator[list[Payload]]:
    for number, command in enumerate(islice(cycle(COMMANDS), count)):
        call = {"session_id": f"{name}-{number // SESSION_LENGTH}", "tool_input": {"command": command}}
        yield [{"hook_event_name": event, "tool_name": "Bash", **call, **fields} for event in events]


def other_hooks(bench: Bench, count: int) -> bool:
    error, both = "Exit code 1\nnpm error Missing script: test", ("PreToolUse", "PostToolUse")
    met = bench.compare("  a tool call's two hooks", calls("both", count, *both), TARGET)
    bench.compare("  before a tool", calls("before", count, "PreToolUse"))
    bench.compare("  a command failed", calls("failed", count, "PostToolUseFailure", error=error))
    starts: list[Payload] = [{"hook_event_name": "SessionStart", "session_id": f"s{n}"} for n in range(count)]
    bench.compare("  session start", ([each] for each in starts))
    with open_store(bench.workspace, write=True) as store:
        for summary in ABOUT_THE_COMMANDS:
            lessons.insert(store, Lesson("LRN", summary))
    bench.compare("  a tool call's two hooks, a lesson on its command", calls("taught", count, *both))
    other = bench.root.with_name("other")
    (other / ".git").mkdir(parents=True)
    bench.run([PYTHON, LEARNINGS, "init", "--root", str(other)])
    add_guards(Workspace(str(other)))
    bench.compare("  a tool call's two hooks, guards in another project", calls("beside", count, *both))
    add_guards(bench.workspace)
    bench.compare(f"  a tool call's two hooks, {GUARDS} guards", calls("guarded", count, *both))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds turns.jsonl")
    parser.add_argument("--lessons", type=int, nargs="+", default=[10_000, 100_000], help="the store's sizes")
    parser.add_argument("--prompts", type=int, default=0, help="use only the first N (default: all)")
    args = parser.parse_args()
    rows = load_cases(args.folder / "turns.jsonl")
    turns = rows[: args.prompts or None]
    words = [word for row in rows for word in row["previous_assistant"].split() if word.isalpha()]
    print(f"Python {sys.version.split()[0]}, SQLite {sqlite3.sqlite_version}, {os.cpu_count()} cores")
    met = []
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name).resolve())
        os.environ.clear()
        os.environ.update(bench.environment)
        for place, count in enumerate(sorted(args.lessons)):
            grow(bench.workspace, words, count)
            target = TARGET if count <= 10_000 else TARGET_ABOVE_10_000
            met.append(bench.compare(f"prompt, {count:,} lessons", prompts(bench, turns, str(count)), target))
            if place == 0:
                met.append(other_hooks(bench, min(len(turns), 120)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
