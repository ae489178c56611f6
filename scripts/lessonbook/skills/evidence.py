"""Attributing to each skill the failures and corrections that follow its load, and the lessons they gave.

A session counts for a skill from its load until another is loaded or the person turns to another task.
"""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lessonbook import clock
from lessonbook.events import SKILL, TOOL, TURN, Event
from lessonbook.hosts.installing import NAME
from lessonbook.lesson import Lesson
from lessonbook.skills import discovery
from lessonbook.skills.discovery import Found
from lessonbook.store import candidates, lessons, skill_evidence
from lessonbook.store.connection import Store
from lessonbook.store.skill_evidence import Session
from lessonbook.text import similar
from lessonbook.text.signature import error_line

FAILURE, CORRECTION, LOGGED = "failure", "correction", "logged"
_LABEL = "skill:"
# "Yes, go ahead" names no task, so it cannot begin another.
_FEWEST_TERMS_OF_A_TASK = 2


@dataclass(frozen=True)
class Observation:
    """One piece of evidence and where it is. `text` is for reports, and is never written into a skill."""

    kind: str
    at: float
    session: str = ""
    source: str = ""
    line: int = 0
    text: str = ""

    def citation(self) -> dict[str, object]:
        place = {"session": self.session, "source": self.source, "line": self.line}
        return {"kind": self.kind, "at": clock.iso(self.at), **place}


@dataclass(eq=False)
class Use:
    """How one skill fared. `found` is None for a name that was loaded but is in no skill folder now.

    troubled  The loads that a failure or a correction followed.
    lessons   The evidence for each lesson, by the lesson's number.
    waiting   The IDs of the candidates from its troubles that nobody has reviewed.
    named     The evidence from lessons that name it as `skill:NAME`.
    """

    name: str
    found: Found | None
    loads: int = 0
    troubled: int = 0
    calls: int = 0
    last_used: float = 0.0
    sessions: set[str] = field(default_factory=set)
    troubles: list[Observation] = field(default_factory=list)
    lessons: dict[int, list[Observation]] = field(default_factory=dict)
    waiting: set[str] = field(default_factory=set)
    named: int = 0

    @property
    def evidence(self) -> int:
        """The count that `--min-evidence` is compared with. A clean load adds nothing to it."""
        return self.troubled + len(self.troubles) + self.named

    @cached_property
    def subject(self) -> set[str]:
        description = self.found.skill.description if self.found and self.found.skill else ""
        return set(similar.subject_terms(f"{self.name} {description}"))

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(similar.subject_terms(self.found.skill.text)) if self.found and self.found.skill else set()

    def count(self, kind: str) -> int:
        return sum(trouble.kind == kind for trouble in self.troubles)

    def as_dict(self) -> dict[str, object]:
        errors = self.count(FAILURE)
        return {
            **(self.found.as_dict() if self.found else {"skill_name": self.name, "path": None}),
            "loads": self.loads,
            "sessions": len(self.sessions),
            "calls": self.calls,
            "event_count": self.loads + self.calls + self.count(CORRECTION),
            "errors": errors,
            "error_rate": round(errors / self.calls, 3) if self.calls else None,
            "corrections": self.count(CORRECTION),
            "evidence_count": self.evidence,
            "lessons": len(self.lessons),
            "waiting_candidates": sorted(self.waiting),
            "last_used": clock.iso(self.last_used) if self.last_used else None,
        }


def start_of_window(days: int) -> float:
    return max(clock.now() - days * clock.DAY, 0.0)


def gather(store: Store, skills: Sequence[Found], days: int) -> list[Use]:
    """The use of each skill and of each unknown name in the last `days`, the most evidence first."""
    totals = _Totals(skills, start_of_window(days))
    for session in skill_evidence.sessions(store, totals.since):
        _follow(totals, session)
    for lesson in skill_evidence.naming_a_skill(store):
        totals.take_named(lesson)
    return sorted(totals.uses.values(), key=lambda use: (-use.evidence, -use.loads, use.name))


def lessons_of(store: Store, use: Use) -> list[Lesson]:
    """The skill's lessons, the best attested first."""
    return lessons.by_nums(store, sorted(use.lessons, key=lambda num: (-len(use.lessons[num]), num)))


class _Totals:
    def __init__(self, skills: Sequence[Found], since: float) -> None:
        self.since, self._skills = since, skills
        self.uses = {found.path: Use(found.name, found) for found in skills}
        self._by_file = {os.path.realpath(found.path): found for found in skills}
        self._by_name: dict[str, list[Found]] = {}

    def loaded_by(self, load: Event) -> Use:
        """The skill whose file was read, or else the first of that name that the host can see."""
        path = os.path.realpath(os.path.join(load.cwd, os.path.expanduser(load.path))) if load.path else ""
        if load.text not in self._by_name:
            self._by_name[load.text] = discovery.named(self._skills, load.text)
        named = sorted(self._by_name[load.text], key=lambda found: load.host not in found.hosts)
        if path in self._by_file or os.path.isfile(path):
            named = [self._by_file[path]] if path in self._by_file else []
        return self.uses[named[0].path] if named else self.uses.setdefault(load.text, Use(load.text, None))

    def take_named(self, lesson: Lesson) -> None:
        labels = (lesson.area, lesson.pattern, *lesson.tags)
        names = {label[len(_LABEL) :].strip() for label in labels if label.lower().startswith(_LABEL)}
        if lesson.last_seen < clock.day(self.since):
            return
        for use in (self.uses[found.path] for name in names for found in discovery.named(self._skills, name)):
            use.lessons.setdefault(lesson.num, []).append(Observation(LOGGED, lesson.created_at))
            use.named += 1 + lesson.recurrence  # naming the skill stands for the load


@dataclass
class _Span:
    """The stretch of a session that counts for some skills: several when they were loaded together."""

    uses: list[Use] = field(default_factory=list)
    worked: bool = False
    troubles: list[tuple[float, Use]] = field(default_factory=list)


def _follow(totals: _Totals, session: Session) -> None:
    span = _Span()
    for event in session.events:
        if event.kind == SKILL:
            use = totals.loaded_by(event)
            if event.at >= totals.since:
                use.loads, use.last_used = use.loads + 1, max(use.last_used, event.at)
                use.sessions.add(event.session)
            # An agent opens our own skill to record a lesson about the one that it is using.
            if use not in span.uses and not (use.name == NAME and span.uses):
                span = _close(span, session, event.at) if span.worked else span
                span.uses.append(use)
        elif event.kind == TURN and span.worked and _begins_another_task(event, span, session):
            span = _close(span, session, event.at)
        elif span.uses:
            span.worked = span.worked or event.kind == TOOL or event.num in session.remarks
            if event.at >= totals.since:
                _attribute(event, span, session)
    _close(span, session, math.inf)


def _begins_another_task(turn: Event, span: _Span, session: Session) -> bool:
    if turn.signal or session.remarks.get(turn.num) == candidates.CORRECTION:
        return False
    terms = similar.subject_terms(turn.text).keys()
    return len(terms) >= _FEWEST_TERMS_OF_A_TASK and not any(terms & use.subject for use in span.uses)


def _attribute(event: Event, span: _Span, session: Session) -> None:
    if event.kind == TOOL:
        for use in span.uses:
            use.calls += 1
    observation = _trouble(event, session)
    if observation is None:
        return
    terms = similar.subject_terms(event.text).keys() if len(span.uses) > 1 else set()
    use = max(reversed(span.uses), key=lambda use: len(terms & use.vocabulary) if terms else 0)
    use.troubled += all(use is not earlier for _, earlier in span.troubles)
    span.troubles.append((event.at, use))
    use.troubles.append(observation)
    use.waiting.update(session.waiting.get(event.num, ()))
    for num in session.lessons.get(event.num, ()):
        use.lessons.setdefault(num, []).append(observation)


def _trouble(event: Event, session: Session) -> Observation | None:
    place = (event.at, event.session, event.source, event.line)
    if event.kind == TURN:
        remarked = event.num in session.remarks or event.num in session.lessons
        return Observation(CORRECTION, *place, event.text) if remarked else None
    error = error_line(event.output) if event.failed else ""
    # A silent status of 1 is how `grep`, `test` and `diff -q` say no.
    if not event.failed or event.signal or (not error and event.exit_code == 1):
        return None
    return Observation(FAILURE, *place, f"{event.text or event.path or event.tool}: {error}".rstrip(": "))


def _close(span: _Span, session: Session, end: float) -> _Span:
    """Give each lesson that was logged after a trouble to that trouble's skill, and begin a new span."""
    for num, at in session.logged:
        earlier = [use for troubled_at, use in span.troubles if math.floor(troubled_at) <= at <= end]
        if earlier:
            earlier[-1].lessons.setdefault(num, []).append(Observation(LOGGED, at, session.events[0].session))
    return _Span()
