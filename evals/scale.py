"""Run each reading and upkeep command at two sizes under a memory cap: python3 evals/scale.py [--data DIR].

The full size is 100,000 lessons and 5,000 transcripts holding a million events; the other is a tenth of it.
Each command is one process with 512 MB of address space. It exits 1 if a command fails, or if its CPU time
grows by more than its job does. It needs Linux, 5 GB of disk and half an hour.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import other_subjects
import speed_audit_history as history
from harness import LEARNINGS, bare_environment

LESSONS, TRANSCRIPTS, TRANSCRIPT_BYTES = 100_000, 5_000, 374_000
CAP = 512 * 2**20
DAYS = 25  # less than the age at which `audit heavy` prunes events
# The most that CPU time may grow for ten times the data: a look-up, and a job that must visit every row.
LOOKUP, SWEEP = 2.5, 15.0
REQUEST = "Check the compost before you move the trellis"
# In this order: the later ones change the store. LESSON stands for the ID of the best hit of the search.
COMMANDS: dict[str, tuple[float, tuple[str, ...]]] = {
    "search": (LOOKUP, ("search", REQUEST, "--format", "json")),
    "recall": (LOOKUP, ("recall", REQUEST)),
    "show": (LOOKUP, ("show", "LESSON")),
    "hook": (LOOKUP, ("hook", "claude-code")),
    "status": (SWEEP, ("status",)),
    "review list": (SWEEP, ("review", "list")),
    "dashboard": (SWEEP, ("dashboard",)),
    "audit light": (SWEEP, ("audit", "light")),
    "export": (SWEEP, ("export", "-o", "../export.md")),
    "maintain": (SWEEP, ("maintain",)),
    "guard test": (SWEEP, ("guard", "test", "--command", "git commit")),
    "skill report": (SWEEP, ("skill", "report")),
    "doctor": (SWEEP, ("doctor",)),
    "digest": (SWEEP, ("digest",)),
    "steward": (SWEEP, ("steward",)),
    "audit heavy": (SWEEP, ("audit", "heavy")),
    "share export": (SWEEP, ("share", "export", "../shared")),
    "forget": (SWEEP, ("forget", "LESSON")),
    "log-learning": (SWEEP, ("log-learning", "-s", "Always oil the hinges of the barn door", "--standing")),
    "share export, again": (SWEEP, ("share", "export", "../shared")),
    "backtest": (SWEEP, ("backtest",)),
}


@dataclass
class Run:
    cpu: float
    megabytes: float
    code: int
    out: str

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s, {self.megabytes:.0f} MB" + (f", **exit {self.code}**" if self.code else "")


class Site:
    """A project of one size, set up for Claude Code in a throw-away home."""

    def __init__(self, folder: Path, share: float) -> None:
        self.folder, self.share = folder, share
        self.root, self.home = folder / "project", folder / "home"
        self.lesson = ""

    def build(self) -> dict[str, Run]:
        """Fill the store, unless an earlier run did, and return what that cost."""
        costs = self.folder / "built.json"
        if not costs.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            self._write_inputs()
            runs = {
                "import": self.run("import", "../lessons.jsonl"),
                "setup": self.run("setup", "--host", "claude-code", "--yes", "--no-history"),
                "audit light, the first": self.run("audit", "light", "--format", "json"),
            }
            costs.write_text(json.dumps({name: vars(run) for name, run in runs.items()}))
        return {name: Run(**fields) for name, fields in json.loads(costs.read_text()).items()}

    def _write_inputs(self) -> None:
        skill = self.root / "skills" / "billing"
        skill.mkdir(parents=True)
        (skill / "SKILL.md").write_text("---\nname: billing\ndescription: Check an invoice.\n---\nRun it.\n")
        with open(self.folder / "lessons.jsonl", "w", encoding="utf-8") as file:
            rows = other_subjects.lessons(int(LESSONS * self.share))
            file.writelines(json.dumps(row) + "\n" for row in rows)
        place = self.home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.root))
        span = (time.time() - DAYS * 86_400, time.time() - 3600)
        history.write(
            place, int(TRANSCRIPTS * self.share), TRANSCRIPT_BYTES, str(self.root), span, terse=True
        )

    def run(self, *arguments: str) -> Run:
        prompt = {"hook_event_name": "UserPromptSubmit", "session_id": str(time.time()), "prompt": REQUEST}
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as payload:
            payload.write(json.dumps({**prompt, "cwd": str(self.root)}).encode())
            payload.seek(0)
            named = [self.lesson if each == "LESSON" else each for each in arguments]
            process = subprocess.Popen(
                [sys.executable, LEARNINGS, *named, *(() if named[0] == "hook" else ("--root", "."))],
                cwd=self.root,
                env=bare_environment(self.home),
                stdin=payload,
                stdout=out,
                stderr=out,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            said = out.read(20_000).decode(errors="replace")
        if found := re.search(r"\b(?:LRN|ERR|COR)-\d{8}-\d+", said):
            self.lesson = self.lesson or found[0]
        return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, process.returncode, said)


def row(name: str, small: Run, full: Run, limit: float) -> bool:
    """Print one row of the table, and return whether the command worked and grew within its limit."""
    growth = full.cpu / small.cpu
    print(f"| {name} | {small} | {full} | {growth:.1f}{'' if growth <= limit else ' **over**'} |", flush=True)
    for failed in (run for run in (small, full) if run.code):
        print(failed.out[-600:], file=sys.stderr)
    return growth <= limit and not small.code and not full.code


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="keep the data in this folder, and use it again")
    parser.add_argument("--only", action="append", choices=COMMANDS, help="run only this command")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = (args.data or Path(name)).resolve()
        sites = Site(folder / "tenth", 0.1), Site(folder / "full", 1.0)
        small, full = (site.build() for site in sites)
        events = re.search(r'"events": (\d+)', full["audit light, the first"].out)
        print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, {events and events[1]} events\n")
        print("| Command | A tenth | Full size | Growth in CPU time |\n|---|---|---|---|")
        met = [row(step, small[step], full[step], SWEEP) for step in small]
        for site in sites:
            site.lesson = ""
            site.run(*COMMANDS["search"][1])
        for command in args.only or COMMANDS:
            limit, arguments = COMMANDS[command]
            met.append(row(command, sites[0].run(*arguments), sites[1].run(*arguments), limit))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
