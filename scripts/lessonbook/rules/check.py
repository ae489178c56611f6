"""Counting the sessions in which the user's rules came up, were broken, or named a command that is not there.

A false accusation costs more than a miss, so a call counts as a break only where the record leaves no doubt.
"""

from __future__ import annotations

import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lessonbook import state
from lessonbook.detect import failures, mistakes
from lessonbook.events import EDIT, SHELL, TURN, Event
from lessonbook.files.change import inside
from lessonbook.hosts import registry, transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.hosts.source import Problem
from lessonbook.lesson import FINISH, Check
from lessonbook.lessons import checks, judge, patterns
from lessonbook.lessons.judge import Judge
from lessonbook.rules import written
from lessonbook.rules.written import Rule
from lessonbook.store import connection, events
from lessonbook.store.connection import Store
from lessonbook.text import advice, globs
from lessonbook.text.excerpt import counted, one_line
from lessonbook.text.invocation import invocations, launched
from lessonbook.text.redact import redact

BROKEN, FAILED = "broken", "failed"
WRONG_AFTER = 2  # sessions in which the command was unknown
EVIDENCE_KEPT = 100

_CAME_UP = "came up"
_SUMMARY = "rules_summary"
_SHOWN = 5
# A fork is read soon after its parent, so the latest keys are enough to know the calls that it copied.
_KEYS_KEPT = 20_000
_PROSE = (".md", ".mdx", ".txt", ".rst", ".adoc")
_HANDS_OVER = r"\b(?:git|gh|glab|jj|deploy|publish|release)\b"
_CHOOSES_FOLDER = r"-[CFfw]|--(?:cwd|dir|prefix|filter|workspace|project|file|justfile)"
_DELEGATES = r"(?i)^(?:task|\w*(?:agent|spawn|delegate)\w*)$"


class Evidence(NamedTuple):
    """One session's first break or failure. `call` is redacted."""

    source: str
    line: int
    kind: str
    call: str


@dataclass
class Tally:
    """A rule's record, in sessions.

    since    When it was written, if that is known; `older` sessions began before that.
    unknown  The rule's command that failed last, over its word `culprit`, unless it has worked since.
    worked   What the rule should say in its place, going by what worked then.
    unloaded_in  A host in which it was broken, and that does not load its file.
    """

    rule: Rule
    since: float
    occasions: int = 0
    broken: int = 0
    failed: int = 0
    older: int = 0
    unknown: str = ""
    unloaded_in: str = ""
    culprit: str = ""
    worked: str = ""
    evidence: deque[Evidence] = field(default_factory=lambda: deque(maxlen=EVIDENCE_KEPT))

    @property
    def is_wrong(self) -> bool:
        return self.failed >= WRONG_AFTER and bool(self.unknown)

    @property
    def state(self) -> str:
        if self.is_wrong or self.broken:
            return "wrong" if self.is_wrong else "broken"
        if self.unknown:
            return "failed once"
        return "never came up" if not self.occasions else "kept" if self.rule.checks else "in use"

    def as_dict(self) -> dict[str, object]:
        rule = self.rule
        asked = [check.text for check in rule.checks] or [f"`{each}` exists" for each in rule.commands]
        return {
            **{name: getattr(rule, name) for name in ("file", "line", "text")},
            "check": "; ".join(asked) or None,
            **{name: getattr(self, name) for name in ("occasions", "broken", "failed", "older")},
            "evidence": [each._asdict() for each in self.evidence],
            "wrong": self.is_wrong,
            "worked": self.worked or None,
            "stated": rule.stated,
        }


@dataclass
class Report:
    """`problems` are files that could not be read, and `skipped` single rows of transcripts."""

    tallies: list[Tally] = field(default_factory=list)
    sessions: int = 0
    problems: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def sessions_in(store: Store, paths: Sequence[str], unread: list[Problem]) -> Iterator[Iterator[Event]]:
    """The sessions in the named transcripts, or else this workspace's in every host.

    If the hosts have none, as after they have deleted the old ones, those in the store stand in.
    """
    scope = None if paths else Scope(store.workspace)
    found = transcripts.discover(os.environ, scope, unread) if scope else paths
    is_empty = True
    for session in transcripts.sessions(found, unread, scope):
        is_empty = False
        yield session
    if scope and is_empty:
        yield from events.by_session(store)


def of_transcripts(
    store: Store, paths: Sequence[str], rules: list[Rule] | None = None, any_age: bool = False
) -> Report:
    """Check all rules, or these, against the sessions that `sessions_in` finds."""
    unread: list[Problem] = []
    report = _Run(store, rules, any_age).count(sessions_in(store, paths, unread))
    for problem in unread:
        (report.skipped if problem.line else report.problems).append(redact(str(problem)))
    return report


def refresh_summary(store: Store) -> list[str]:
    """Check the rules against the events in the store, and keep the summary for the dashboard."""
    report = _Run(store).count(events.by_session(store))
    lines = summary(report) if report.tallies else []
    with store.transaction():
        connection.set_meta(store, _SUMMARY, "\n".join(lines))
    return lines


def last_summary(store: Store) -> list[str]:
    return connection.get_meta(store, _SUMMARY).splitlines()


class _Run:
    """What lasts from one session to the next: the report, the commands that rules name, and recent keys."""

    def __init__(self, store: Store, rules: list[Rule] | None = None, any_age: bool = False) -> None:
        self.report, self.scope = Report(), Scope(store.workspace)
        rules = written.read(store, self.report.problems) if rules is None else rules
        dates = [0.0] * len(rules) if any_age else written.written_at(rules)
        self.tallies = self.report.tallies = list(map(Tally, rules, dates))
        self.seen: dict[str, None] = {}
        # Personal files and memory that git does not date, until the history shows one being written.
        self.undated = {
            each.rule.path for each in self.tallies if not (each.rule.is_projects or each.since or any_age)
        }
        self.named: dict[str, list[tuple[Tally, str, patterns.Pattern]]] = {}
        for tally in self.tallies:
            for text in tally.rule.commands:
                pattern = patterns.Pattern(checks.without_options(text))
                for program in pattern.programs:
                    self.named.setdefault(program, []).append((tally, text, pattern))

    def count(self, sessions: Iterable[Iterable[Event]]) -> Report:
        self.report.sessions = sum(map(self._take, sessions)) if self.tallies else 0
        return self.report

    def _take(self, calls: Iterable[Event]) -> bool:
        """Count one session, and return whether it held anything new."""
        session, has_news = None, False
        for event in calls:
            if session is None and state.is_switched_off(event.session):
                return False
            session = session or _Session(self, event)
            is_new = event.key not in self.seen
            self.seen[event.key] = None
            session.see(event, is_new)
            if event.tool == EDIT and event.path in self.undated:
                self._date(event, session)
            has_news = has_news or is_new
            if len(self.seen) > 2 * _KEYS_KEPT:
                self.seen = dict.fromkeys(list(self.seen)[_KEYS_KEPT:])
        if session and has_news:
            session.finish()
        return has_news

    def _date(self, edit: Event, session: _Session) -> None:
        """An agent notes a rule just after breaking it, so nothing up to that session counts against it."""
        self.undated.remove(edit.path)
        session.trackers = [each for each in session.trackers if each.tally.rule.path != edit.path]
        for tally in self.tallies:
            if tally.rule.path == edit.path and tally.rule.checks:
                tally.since, tally.older = edit.at, tally.occasions
                tally.occasions = tally.broken = tally.failed = 0
                tally.evidence.clear()


@dataclass
class _Tracker:
    """One check in one session. `is_sure` is whether the record shows that its step was not taken."""

    tally: Tally
    judge: Judge
    is_active: bool
    is_sure: bool = True
    last_edit: Event | None = None

    @cached_property
    def after_last_edit(self) -> bool:
        """Whether its step must follow the last edit. Otherwise once may do, as in starting a database."""
        check = self.judge.check
        return bool(check.requires and (check.target == FINISH or re.search(_HANDS_OVER, check.pattern)))


class _Session:
    """One session's events, in order. It adds to each tally at most once."""

    def __init__(self, run: _Run, first: Event) -> None:
        self.named, self.id, self.request = run.named, first.session, ""
        is_here = not first.cwd or run.scope.includes(first.cwd)
        self.roots = run.scope.roots if is_here else [first.cwd]
        self.sources = {first.source}
        self.counted: set[tuple[int, str]] = set()
        self.is_cut_short = False
        # The failures of a rule's command, each with the events after it, until a fix is found.
        self.unfixed: list[tuple[Tally, Event, list[Event]]] = []
        self.trackers: list[_Tracker] = []
        for tally in run.tallies:
            rule = tally.rule
            # A project's rules bind every agent there. One host's own files speak only to that host.
            binds = first.host in rule.hosts or rule.is_projects
            if rule.checks and binds and first.at < tally.since:
                tally.older += 1
            elif binds:
                judges = (Judge(check, self.roots, rule.text) for check in rule.checks)
                self.trackers += [_Tracker(tally, each, not rule.globs) for each in judges]

    def see(self, event: Event, is_new: bool) -> None:
        """A fork's copy of its parent's event is not `is_new`: it changes the state, but is not counted."""
        self.sources.add(event.source)
        self.is_cut_short = event.kind == TURN or bool(event.signal)
        if event.kind == TURN:
            self.request = event.text
        elif event.signal or (event.failed and (event.tool == EDIT or _was_refused(event))):
            return
        elif event.tool == SHELL or event.path:
            self._look_for_fixes(event)
            is_unknown = event.tool == SHELL and self._try_commands(event, is_new)
            for tracker in self._concerned(event):
                self._judge(tracker, event, is_new, is_unknown)
        elif len(self.sources) == 1 and re.match(_DELEGATES, event.tool):
            # The subagent's transcript is not here, and it may have taken any step.
            for tracker in self.trackers:
                tracker.is_sure = False

    def finish(self) -> None:
        """Only a session's last turn is judged, since an earlier one may have ended with a question."""
        if self.is_cut_short or self.id == registry.current_session(os.environ):
            return
        for tracker in self.trackers:
            if tracker.is_active and tracker.last_edit:
                self._record(tracker, tracker.judge.at_end(), tracker.last_edit)

    def _concerned(self, call: Event) -> Iterator[_Tracker]:
        """The checks that a call may bear on. Most of the time would go to asking all the others."""
        is_shell = call.tool == SHELL
        edits = bool(judge.MAY_EDIT.search(call.text)) if is_shell else call.tool == EDIT
        commands = [each for one in patterns.read(call.text) for each in (one, *launched(one))] * is_shell
        programs = {name for each in commands for name in (each.program, *each.wrappers)}
        for tracker in self.trackers:
            check = tracker.judge.check
            if call.path and not tracker.is_active:
                tracker.is_active = any(globs.matches(glob, call.path) for glob in tracker.tally.rule.globs)
            ignores_prose = check.requires and not (check.target == FINISH and check.pattern)
            if ignores_prose and call.path.endswith(_PROSE):
                continue  # Touching up a changelog does not undo the test run before it.
            follows_edits = edits and (check.target == EDIT or tracker.after_last_edit)
            if (follows_edits or tracker.judge.programs & programs) and not self._has(tracker.tally, BROKEN):
                yield tracker

    def _judge(self, tracker: _Tracker, event: Event, is_new: bool, is_unknown: bool) -> None:
        verdict, effects = tracker.judge.verdict(event), tracker.judge.effects(event)
        tracker.judge.advance([each for each in effects if each != judge.EDITED or tracker.after_last_edit])
        if verdict == judge.UNCONFIRMED and judge.PASSED in effects:
            verdict = judge.KEPT  # A guard cannot know how `make test; git push` will go, but history does.
        if judge.TRIED in effects:
            # Of several commands in a line that failed, another may be to blame.
            is_alone = sum(not each.piped for each in invocations(event.text)) == 1
            tracker.is_sure = event.failed and is_alone and not is_unknown
        adds = verdict in judge.BROKEN or (verdict and not self._has(tracker.tally, _CAME_UP))
        if adds and is_new and tracker.is_active and not self._is_elsewhere(event):
            self._record(tracker, verdict, event)
        if judge.EDITED in effects and is_new:
            tracker.last_edit = event
        if effects[-1:] == [judge.EDITED] and tracker.after_last_edit:
            tracker.is_sure = True

    def _record(self, tracker: _Tracker, verdict: str, event: Event) -> None:
        tally, check, is_broken = tracker.tally, tracker.judge.check, verdict in judge.BROKEN
        if is_broken and (self._is_excused(tally, check) or (check.requires and not tracker.is_sure)):
            return
        if verdict:
            tally.occasions += self._is_first(tally, _CAME_UP)
        if is_broken and self._is_first(tally, BROKEN):
            tally.broken += 1
            tally.evidence.append(_evidence(event, BROKEN, check.pattern))
            if event.host not in tally.rule.hosts:
                tally.unloaded_in = event.host

    def _is_excused(self, tally: Tally, check: Check) -> bool:
        """Whether the rule's own command had failed as unknown, or the person had just asked for this one."""
        if self._has(tally, FAILED):
            return True
        if check.requires or check.pattern not in self.request:
            return False
        return check.target != SHELL or not advice.read(self.request).forbids

    def _is_elsewhere(self, event: Event) -> bool:
        """Whether a command ran in another folder than the project's, such as a scratch repository."""
        folders = {each.folder for each in invocations(event.text)}
        for folder in folders.union(re.findall(r"git -C \W?([/~][^\s'\"]+)", event.text)):
            where = os.path.join(event.cwd or self.roots[0], os.path.expanduser(folder), "x")
            if folder.startswith("$") or not any(inside(where, root) for root in self.roots):
                return True
        return False

    def _has(self, tally: Tally, what: str) -> bool:
        return (id(tally), what) in self.counted

    def _is_first(self, tally: Tally, what: str) -> bool:
        is_first = not self._has(tally, what)
        self.counted.add((id(tally), what))
        return is_first

    def _try_commands(self, event: Event, is_new: bool) -> bool:
        """Note how the commands that rules name fared in this call, and return whether one was unknown."""
        if not (is_new and any(program in event.text for program in self.named)):
            return False
        is_unknown = False
        for command in patterns.read(event.text):
            for tally, text, pattern in self.named.get(command.program, ()):
                if not pattern.matches(command):
                    continue
                fails = _unknown_word(text, event) if event.failed else ""
                is_unknown = is_unknown or bool(fails)
                if fails and not self._blames_rule(tally.rule, fails, command.argv, event):
                    continue
                if fails or not tally.rule.checks:
                    tally.occasions += self._is_first(tally, _CAME_UP)
                if fails and self._is_first(tally, FAILED):
                    tally.failed += 1
                    tally.evidence.append(_evidence(event, FAILED, text))
                    self.unfixed.append((tally, event, []))
                if fails:
                    tally.unknown, tally.culprit = text, fails
                elif text == tally.unknown and not event.failed and tally.culprit in command.argv:
                    tally.unknown = ""
        return is_unknown

    def _blames_rule(self, rule: Rule, unknown: str, argv: list[str], event: Event) -> bool:
        """A script or task may exist in one folder only, so it must have failed where the rule means it."""
        if unknown == argv[0] and "/" not in unknown:
            return True
        if any(word not in rule.text for word in argv if re.match(_CHOOSES_FOLDER, word)):
            return False
        folder = next((each.folder for each in invocations(event.text) if each.words == argv), "")
        where = globs.spellings(folder, event.cwd or self.roots[0])[-1]
        return any(where == globs.spellings(rule.folder, root)[-1] for root in self.roots)

    def _look_for_fixes(self, event: Event) -> None:
        for entry in list(self.unfixed):
            tally, failure, later = entry
            later.append(event)
            mistake = mistakes.read_mistake(failure)
            fix = mistake and failures.search_for_fix(mistake, later)
            if fix and fix.fixed_by and tally.unknown:
                tally.worked = redact(_replacement(tally.unknown, failure.text, fix.fixed_by.text))
            if fix or len(later) == failures.LOOKAHEAD:
                self.unfixed.remove(entry)


def _was_refused(call: Event) -> bool:
    """Some hosts report a call that a hook kept from running as an ordinary failure."""
    mistake = mistakes.read_mistake(call) if call.exit_code is None else None
    return bool(mistake and mistake.kind == mistakes.REFUSAL)


def _unknown_word(pattern: str, call: Event) -> str:
    """The word of the pattern that a failed call shows to be no program, script, task or option."""
    mistake, words = mistakes.read_mistake(call), pattern.split()
    if mistake and mistake.kind == mistakes.PATH:
        paths = (word for word in words[:2] if "/" in word)
        return next((path for path in paths if path.removeprefix("./") in mistake.error), "")
    kinds = (mistakes.PROGRAM, mistakes.USAGE, mistakes.MODULE)
    return mistake.culprit if mistake and mistake.kind in kinds and mistake.culprit in words else ""


def _replacement(pattern: str, failed: str, worked: str) -> str:
    """The command that worked, without the arguments that only that call had: what the rule should say."""
    own, tried = pattern.split(), [each.words for each in invocations(failed)]
    used = {word for words in tried if own[0] in words for word in words}
    fresh = [each for each in invocations(worked) if each.words not in tried and not each.piped]
    if not (best := max(fresh, key=lambda each: len(used.intersection(each.words)), default=None)):
        return ""
    kept = [word for word in best.typed if word in own or word.strip("'\"") not in used]
    return " ".join([*kept, *(word for word in own if word not in used and word not in kept)])


def _evidence(event: Event, kind: str, pattern: str) -> Evidence:
    """Of a long line, the command that the rule is about is shown."""
    about = [each for each in invocations(event.text) if all(map(each.names, pattern.split()[:2]))]
    call = about[0].brief() if about and pattern else event.text or f"edited {os.path.basename(event.path)}"
    return Evidence(event.source, event.line, kind, one_line(redact(call), 100))


def _totals(report: Report) -> list[str]:
    tallies = report.tallies
    checked = [each for each in tallies if each.rule.checks]
    named = [each for each in tallies if each.rule.commands and not each.rule.checks]
    files = list(dict.fromkeys(each.rule.file for each in tallies))
    where = " and ".join(files) if len(files) < 3 else f"{files[0]} and {len(files) - 1} more files"
    groups = {"can be checked": checked, f"only name{'s' * (len(named) == 1)} a command": named}
    lines = [f"{counted(len(tallies), 'rule')} in {where}, against {counted(report.sessions, 'session')}"]
    for title, some in groups.items():
        states = Counter(each.state for each in some).most_common()
        lines += [f"  {len(some)} {title}: {', '.join(f'{n} {word}' for word, n in states)}"] * bool(some)
    lines += [f"  {rest} cannot be checked"] if (rest := len(tallies) - len(checked) - len(named)) else []
    if older := sum(bool(each.older) for each in checked):
        lines += [f"  For {counted(older, 'rule')}, sessions older than the rule do not count"]
    return lines


def summary(report: Report, limit: int | None = _SHOWN, options: str = "") -> list[str]:
    """The first screen: how many rules, the most broken and the wrong ones, and what to do next.

    `options` are those that the next commands need, to see the same project and sessions.
    """
    lines = _totals(report)
    broken = sorted((each for each in report.tallies if each.broken), key=lambda each: -each.broken)
    wrong = sorted((each for each in report.tallies if each.is_wrong), key=lambda each: -each.failed)
    for title, some in (("Broken", broken), ("Wrong", wrong)):
        lines += ["", title] * bool(some)
        lines += [line for each in some[:limit] for line in _describe(each, some is wrong)]
        lines += [f"  and {len(some) - limit} more"] if limit and len(some) > limit else []
    steps = {f"rules guard {each.rule.place}": "enforce it" for each in broken[:1]}
    steps.update({f"rules fix {each.rule.place}": "queue a correction" for each in wrong[:1]})
    steps["rules check --all"] = "list every rule"
    width = max(len(step + options) for step in steps)
    commands = (f"  learnings {step + options:{width}}  {why}" for step, why in steps.items())
    return [*lines, "", "Next", *commands]


def _describe(tally: Tally, as_wrong: bool) -> list[str]:
    """A broken or a wrong rule, with its count and its latest evidence."""
    rule = tally.rule
    text = "; ".join(check.text for check in rule.checks) or rule.text.replace("**", "")
    if as_wrong:
        facts = [f"`{tally.unknown}` was unknown in {counted(tally.failed, 'session')}"]
        facts[0] += f"; `{tally.worked}` worked" * bool(tally.worked)
    else:
        last = next((each for each in reversed(tally.evidence) if each.kind == BROKEN), tally.evidence[-1])
        where = f" at {os.path.basename(last.source)}:{last.line}" if last.line else ""
        facts = [f"in {tally.broken} of {counted(tally.occasions, 'session')}, last{where}: {last.call}"]
        if tally.unloaded_in in registry.NAMES:
            facts += [f"{registry.get(tally.unloaded_in).title} does not load {rule.file} here"]
    return [f"  {rule.place}  {one_line(text, 100)}", *(f"      {fact}" for fact in facts)]
