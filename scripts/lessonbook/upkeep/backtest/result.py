"""What a backtest found, and its JSON form."""

from __future__ import annotations

from dataclasses import dataclass, field

from lessonbook import clock
from lessonbook.events import Event
from lessonbook.hosts.source import Problem
from lessonbook.reports.outcome_figures import Cost
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.text.redact import redact

BEFORE = "before"  # a reminder came earlier in the session
AFTER = "on_error"  # the failure itself brought the reminder


@dataclass
class Occurrence:
    """One failed command. `known_fix` is the lesson that existed by then, and `at_hand` when it was shown."""

    source: str
    line: int
    session: str
    at: float
    command: str
    known_fix: str = ""
    at_hand: str = ""

    @classmethod
    def of(cls, call: Event, known_fix: str = "", at_hand: str = "") -> Occurrence:
        return cls(call.source, call.line, call.session, call.at, call.text, known_fix, at_hand)

    def as_dict(self) -> dict[str, object]:
        texts = {"known_fix": self.known_fix or None, "at_hand": self.at_hand or None}
        return {**vars(self), "at": clock.iso(self.at), **texts}


@dataclass
class Repeat:
    """A mistake. `again` holds its first failure in each later session, and `evidence` the retries too."""

    summary: str
    evidence: list[Occurrence]
    again: list[Occurrence] = field(default_factory=list)
    fix: str = ""

    def learn(self, fix: str) -> None:
        """Take the first fix. One that comes after a repeat leaves the summary as that period knew it."""
        if not (self.fix or self.again):
            self.summary = fix
        self.fix = self.fix or fix

    def add(self, occurrence: Occurrence) -> None:
        if all(occurrence.session != each.session for each in (self.evidence[0], *self.again)):
            self.again.append(occurrence)
        if self.again:
            self.evidence.append(occurrence)

    def as_dict(self) -> dict[str, object]:
        return {
            "summary": self.summary,
            "sessions": len(self.again) + 1,
            "evidence": [each.as_dict() for each in self.evidence],
        }


@dataclass
class Result:
    """Totals of a replay.

    reminders  Lessons that a prompt or an error brought up. The situation of `noise` of them never came up
               in that session.
    briefed    Lessons given at the start of a session, with `briefed_unused` as their noise.
    """

    sessions: int = 0
    commands: int = 0
    failures: int = 0
    lessons: int = 0
    start: float = 0.0
    end: float = 0.0
    repeats: list[Repeat] = field(default_factory=list)
    corrections: list[tuple[Candidate, list[Evidence]]] = field(default_factory=list)
    reminders: int = 0
    noise: int = 0
    briefed: int = 0
    briefed_unused: int = 0
    characters: int = 0
    problems: list[Problem] = field(default_factory=list)

    @property
    def again(self) -> list[Occurrence]:
        return [occurrence for repeat in self.repeats for occurrence in repeat.again]

    @property
    def tokens(self) -> int:
        return Cost(self.reminders, self.sessions, self.characters).tokens

    def as_dict(self) -> dict[str, object]:
        return {
            "sessions": self.sessions,
            "commands": self.commands,
            "failures": self.failures,
            "lessons": self.lessons,
            "repeats": [repeat.as_dict() for repeat in self.repeats],
            "repeated": len(self.again),
            "fix_known": sum(bool(each.known_fix) for each in self.again),
            "at_hand": sum(bool(each.at_hand) for each in self.again),
            "at_hand_before": sum(each.at_hand == BEFORE for each in self.again),
            "reminders": self.reminders,
            "noise": self.noise,
            "briefed": self.briefed,
            "briefed_unused": self.briefed_unused,
            "tokens": self.tokens,
            "corrections": [
                {
                    "summary": each.summary,
                    "evidence": [{"source": e.source, "line": e.line} for e in evidence],
                }
                for each, evidence in self.corrections
            ],
            "unreadable": [
                {"file": p.file, "line": p.line, "reason": redact(p.reason)} for p in self.problems
            ],
        }
