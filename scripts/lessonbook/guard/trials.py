"""How a guard would have done on the calls that are on record."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from lessonbook import clock
from lessonbook.events import EDIT, READ, SHELL, TURN, Event
from lessonbook.guard.learned import judge_of
from lessonbook.lesson import FINISH
from lessonbook.lessons.judge import BROKEN, KEPT, TURN_ENDED
from lessonbook.store import events
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text.excerpt import counted, one_line
from lessonbook.text.redact import redact

_EXAMPLES_OF_EACH = 3


@dataclass
class Trial:
    """Of the `calls` of the guard's kind: how many it would have refused, and how those ended.

    `kept` counts the calls, or ends of turns, before which a required command had been run.
    """

    guard: Guard
    calls: int = 0
    fired: int = 0
    failed: int = 0
    succeeded: int = 0
    sessions: int = 0
    kept: int = 0
    latest: dict[bool, list[Event]] = field(default_factory=lambda: {True: [], False: []})

    def count(self, call: Event) -> None:
        self.fired += 1
        self.failed += call.failed
        self.succeeded += not call.failed
        latest = [*self.latest[call.failed], call]
        self.latest[call.failed] = sorted(latest, key=lambda each: each.at)[-_EXAMPLES_OF_EACH:]

    @property
    def examples(self) -> list[dict[str, object]]:
        calls = sorted((*self.latest[True], *self.latest[False]), key=lambda each: (-each.at, -each.num))
        return [
            {
                "day": clock.day(each.at),
                "failed": each.failed,
                "call": one_line(redact(each.text or each.path), 100),
            }
            for each in calls
        ]

    @property
    def summary(self) -> str:
        if not self.calls:
            return "there is no recorded history to try it on; `learnings audit light` reads past sessions"
        if not self.fired:
            return f"would never have fired in {counted(self.calls, 'recorded call')}"
        times = "once" if self.fired == 1 else f"{self.fired:,} times"
        if self.guard.check.requires:
            return (
                f"would have fired {times} in {counted(self.sessions, 'session')}, and passed {self.kept:,}"
            )
        return f"would have fired {times}: {self.failed:,} failed, {self.succeeded:,} succeeded"

    def as_dict(self) -> dict[str, object]:
        counts = {name: value for name, value in vars(self).items() if isinstance(value, int)}
        return {**counts, "examples": self.examples, "summary": self.summary}

    def lines(self) -> list[str]:
        """The summary, and the latest calls behind it."""
        lines = [self.summary[0].upper() + self.summary[1:]]
        for each in self.examples:
            result = "failed" if each["failed"] else "succeeded"
            how = "after" if self.guard.check.target == FINISH else result
            lines.append(f"  {each['day']}  {how:9}  {each['call']}")
        if self.succeeded > max(self.failed, _EXAMPLES_OF_EACH) and not self.guard.check.requires:
            lines.append("Most of these succeeded. If they were not mistakes, narrow the guard")
        return lines


def try_on_history(store: Store, guard: Guard, sessions: Iterable[Iterable[Event]] | None = None) -> Trial:
    """Try it on these sessions, or else on those in the store."""
    trial = Trial(guard)
    counted_tools = {SHELL: (SHELL,), FINISH: (SHELL, EDIT)}.get(guard.check.target, (READ, EDIT))
    for session in sessions or events.by_session(store):
        judge, before, last = judge_of(store, guard), trial.fired, None
        # A person's turn, like the end of the session, says that the agent's had ended.
        for event in chain(session, [None]):
            if event and event.kind != TURN:
                verdict, last = judge.see(event), event
                trial.calls += event.tool in counted_tools and not event.signal
            else:
                verdict = judge.at_end()
                judge.advance([TURN_ENDED])
            if verdict in BROKEN and last:
                trial.count(last)
            trial.kept += verdict == KEPT
        trial.sessions += trial.fired > before
    return trial
