"""Trying a guard on recorded history before it is switched on."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from lessonbook import clock
from lessonbook.events import SHELL
from lessonbook.guard import learned
from lessonbook.guard.call import Call
from lessonbook.guard.patterns import Pattern
from lessonbook.store import guard_history
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text.brief import counted, one_line

_EXAMPLES_OF_EACH = 3


@dataclass
class Trial:
    """How a guard would have done on the `calls` of its kind that are on record."""

    calls: int
    fired: int = 0
    failed: int = 0
    succeeded: int = 0
    sessions: int = 0
    examples: list[dict[str, object]] = field(default_factory=list)

    @property
    def summary(self) -> str:
        if not self.calls:
            return "there is no recorded history to try it on; `learnings audit light` reads past sessions"
        if not self.fired:
            return f"would never have fired in {counted(self.calls, 'recorded call')}"
        times = "once" if self.fired == 1 else f"{self.fired:,} times"
        return f"would have fired {times}: {self.failed:,} failed, {self.succeeded:,} succeeded"

    def as_dict(self) -> dict[str, object]:
        return {**asdict(self), "summary": self.summary}

    def lines(self) -> list[str]:
        """The summary, and the latest calls behind it."""
        lines = [self.summary[0].upper() + self.summary[1:]]
        for each in self.examples:
            lines.append(f"  {each['day']}  {'failed' if each['failed'] else 'succeeded':9}  {each['call']}")
        if self.succeeded > max(self.failed, _EXAMPLES_OF_EACH):
            lines.append("Most of these succeeded. If they were not mistakes, narrow the guard")
        return lines


def run(store: Store, guard: Guard) -> Trial:
    shell = guard.target == SHELL
    trial, sessions = Trial(guard_history.count(store, shell)), set()
    rows = (
        guard_history.commands(store, sorted(Pattern(guard.pattern).programs))
        if shell
        else guard_history.file_calls(store)
    )
    for row in rows:
        call = (
            Call(command=row["text"])
            if shell
            else Call(paths=[row["path"]], kind=row["tool"], cwd=row["cwd"])
        )
        if not learned.matches(guard, call, store.workspace):
            continue
        failed = bool(row["failed"])
        trial.fired += 1
        trial.failed += failed
        trial.succeeded += not failed
        sessions.add(row["session"])
        if (trial.failed if failed else trial.succeeded) <= _EXAMPLES_OF_EACH:
            brief = one_line(call.command or row["path"], 100)
            trial.examples.append({"day": clock.day(row["at"]), "failed": failed, "call": brief})
    trial.sessions = len(sessions)
    return trial
