"""What a day's events show, written as Markdown that fits on a screen."""

from __future__ import annotations

import os
import re
import time
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field

from lessonbook.detect import failures
from lessonbook.events import EDIT, MARKER, SHELL, TURN, Event
from lessonbook.files import block
from lessonbook.git import Commit
from lessonbook.lesson import Lesson
from lessonbook.text import invocation, tokens
from lessonbook.text.excerpt import counted, excerpt
from lessonbook.text.invocation import Invocation
from lessonbook.text.markdown import literal
from lessonbook.text.signature import error_line, names_cause

_HEREDOC = re.compile(r"<<-?\s*['\"]?\w+['\"]?\s*\n\s*(.+)")
# Fewer words than this are "yes" or "go on", which mean nothing the next morning.
_TELLING_WORDS = 3
_NO_ATTEMPT = frozenset(("--abort", "--help", "--version", "--dry-run", "--collect-only", "--list"))
_NOT_THERE = re.compile(r"no such|not found|does not exist", re.IGNORECASE)
_OPEN_FIRST = 4

_Identity = tuple[tuple[str, ...], frozenset[str]]

# With the title, the markers and the seal, a note that only we wrote has under 60 lines.
MOST_LINES = 53
# A job that failed while nobody worked does not make a day worth a note.
_LOGGED_BY_UPKEEP = ("cron:", "system:")
_FULL_REQUEST = 100
_FILES_TO_A_LINE = 4
_MOST_SOURCE_LINES = 4

# A line, after the key that gives its place in its section.
_Entry = tuple[tuple[float, ...], str]


@dataclass
class Session:
    """One session's part in the day. `requests` are the turns that say something by themselves."""

    events: list[Event] = field(default_factory=list)

    @property
    def turns(self) -> list[Event]:
        return [event for event in self.events if event.kind == TURN and event.text.strip()]

    @property
    def requests(self) -> list[Event]:
        distinct = {turn.text.strip(): turn for turn in reversed(self.turns) if MARKER not in turn.text}
        turns = sorted(distinct.values(), key=lambda turn: (turn.at, turn.num))
        return [turn for turn in turns if len(tokens.words(turn.text[:300])) >= _TELLING_WORDS] or turns[:1]


@dataclass
class Trouble:
    """The failures of one command. `mended` is the later call that worked, or None."""

    command: str
    error: str
    events: list[Event]
    mended: Event | None = None
    other_way: str = ""


def day_sessions(events: list[Event]) -> list[Session]:
    found: dict[str, Session] = {}
    for event in events:
        found.setdefault(event.session, Session()).events.append(event)
    return list(found.values())


def edits(events: list[Event], root: str) -> dict[str, list[Event]]:
    """The changes to each file by its name in the project. Scratch files and plans elsewhere are left out."""
    found: dict[str, list[Event]] = {}
    # An agent's shell wanders, so of the folders that it worked in the outermost is the project's.
    folders = sorted({event.cwd for event in events if event.cwd}, key=len)
    bases = [os.path.join(base, "") for base in (root, *folders)]
    for event in events:
        if event.tool == EDIT and event.path and not event.failed and not event.signal:
            path = os.path.normpath(event.path)
            name = next((path[len(base) :] for base in bases if path.startswith(base)), path)
            if not (os.path.isabs(name) and event.cwd):
                found.setdefault(name, []).append(event)
    return found


def commits_made(events: list[Event]) -> list[tuple[str, Event]]:
    """The subject of each commit that an agent made, for those that git's history does not have."""
    found = []
    for event in events:
        if event.tool == SHELL and not event.failed and not event.signal and "commit" in event.text:
            calls = invocation.invocations(event.text)
            # A repository that the same line creates is a scratch one.
            for call in () if any(call.head == ("git", "init") for call in calls) else calls:
                if call.head == ("git", "commit") and (subject := _subject(call, event.text)):
                    found.append((subject, event))
    return found


def troubles(day: list[Session]) -> list[Trouble]:
    """The commands that failed, led by a few that were not seen to work again and a few that were."""
    found: dict[_Identity, Trouble] = {}
    waiting: dict[_Identity, Trouble] = {}  # each success is compared with these alone
    fixes = {fix.failure.num: fix.fixed_by for each in day for fix in failures.find_fixes(each.events)}
    calls = [event for each in day for event in each.events if event.tool == SHELL and not event.signal]
    for event in sorted(calls, key=lambda event: (event.at, event.num)):
        ran = invocation.invocations(event.text) if event.failed or waiting else []
        if not event.failed:
            for identity, trouble in list(waiting.items()):
                _note_success(trouble, identity, event, ran)
                if trouble.mended:
                    del waiting[identity]
        elif (error := error_line(event.output)) and (call := _culprit(ran, error, event.num in fixes)):
            trouble = found.setdefault(_identity(call), Trouble("", "", []))
            waiting[_identity(call)] = trouble
            trouble.events.append(event)
            trouble.command, trouble.error = call.brief(60), error
            trouble.mended = fixes.get(event.num)
            trouble.other_way = trouble.mended.text if trouble.mended else ""
    ranked = sorted(found.values(), key=lambda each: (-len(each.events), -each.events[-1].at))
    still_open = [each for each in ranked if not each.mended]
    mended = sorted((each for each in ranked if each.mended), key=lambda each: not each.other_way)
    return [
        *still_open[:_OPEN_FIRST],
        *mended[:_OPEN_FIRST],
        *still_open[_OPEN_FIRST:],
        *mended[_OPEN_FIRST:],
    ]


def _culprit(ran: list[Invocation], error: str, teaches: bool) -> Invocation | None:
    """The command of a line that failed. Looking for a file or a word and finding none is no failure."""
    working = [call for call in ran if call.tool not in invocation.UTILITIES and not call.piped]
    if not working:
        return ran[0] if ran and teaches and names_cause(error) else None
    return next((call for call in working if error.startswith(call.tool)), working[-1])


def _identity(call: Invocation) -> _Identity:
    """The tool, and what it works on. One inline script says nothing about another."""
    if call.tool in invocation.INTERPRETERS and {"-c", "-e"}.intersection(call.flags):
        return (*call.head, *call.operands[:1]), frozenset()
    return tuple(call.head), frozenset(word for word in call.operands if " " not in word)


def _note_success(trouble: Trouble, identity: _Identity, event: Event, ran: list[Invocation]) -> None:
    last = trouble.events[-1]
    # Another session in another folder may be on another branch.
    if trouble.mended or (event.session != last.session and event.cwd != last.cwd):
        return
    if call := next((call for call in ran if _settles(call, identity, trouble)), None):
        trouble.mended, trouble.other_way = event, "" if _identity(call) == identity else call.brief(80)


def _settles(call: Invocation, failed: _Identity, trouble: Trouble) -> bool:
    """Whether a call that worked does what the failed one was meant to. A narrower one proves nothing."""
    (head, targets), (failed_head, failed_targets) = _identity(call), failed
    if _NO_ATTEMPT.intersection(call.flags) or not head:
        return False
    if head != failed_head:
        # The project's own task, such as `make test`, runs all that a single test command did.
        return (
            not targets and len(head) > 1 and head[-1].split(":")[0] == "test" and "test" in failed_head[-1]
        )
    paths = {word for word in failed_targets - targets if "/" in word}
    if _NOT_THERE.search(trouble.error) and any(path.strip("./") in trouble.error for path in paths):
        names = {os.path.basename(path) for path in paths}
        return all(
            os.path.basename(word) in names or any(word in path for path in paths)
            for word in targets - failed_targets
        )
    folders = tuple(word.removesuffix("...").rstrip("/") + "/" for word in targets - failed_targets)
    covers = all(any(path.startswith(folder) for path in paths) for folder in folders if folder != "./")
    return covers and (not paths or not targets or bool(folders))


def _subject(call: Invocation, line: str) -> str:
    words = call.words
    at = next((at for at, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*m|--message", word)), -1)
    message = words[at + 1].strip() if at >= 0 else ""
    if message.startswith("$"):
        body = _HEREDOC.search(line, line.find("commit"))
        message = body[1] if body else ""
    return message.partition("\n")[0].strip()


@dataclass
class Day:
    events: list[Event]
    commits: list[Commit]
    lessons: list[Lesson]
    more_lessons: int
    collected: list[str]
    root: str


@dataclass
class _Section:
    """The most wanted `entries` come first; `share` is how many it gets when room is short."""

    title: str
    entries: list[_Entry]
    share: int
    unlisted: int = 0
    shown: int = 0

    def lines(self) -> list[str]:
        left = len(self.entries) + self.unlisted - self.shown
        title = f"## {self.title}" + (f" ({left:,} more not shown)" if left else "")
        return ["", title, *(line for _, line in sorted(self.entries[: self.shown]))]


@dataclass
class _Sources:
    """Short names for the transcripts that are cited: s1:40 is line 40 of the first."""

    names: dict[tuple[str, str], str] = field(default_factory=dict)

    def cite(self, event: Event) -> str:
        name = self.names.setdefault((event.source, event.session), f"s{len(self.names) + 1}")
        return f"{name}:{event.line}" if event.line else f"{name} at {_time(event.at)}"

    def lines(self, text: str) -> list[str]:
        folders: dict[str, list[str]] = {}
        for (source, session), name in self.names.items():
            if f"{name}:" in text or f"{name} at " in text:
                folder, file = os.path.split(source)
                # A host's database holds many sessions, and a hook's event has no file yet.
                which = "" if source.endswith((".jsonl", ".json")) else f"session {literal(session, 200)}"
                label = " ".join(filter(None, (name, literal(file, 300), which)))
                folders.setdefault(folder, []).append(label)
        groups = [
            (f"In {literal(folder, 1000)}: " if folder else "Seen by hooks: ") + ", ".join(labels)
            for folder, labels in folders.items()
        ]
        count = min(len(groups), _MOST_SOURCE_LINES)
        return ["", "## Sources", *(f"- {'; '.join(groups[at::count])}" for at in range(count))] * bool(count)


def render(day: Day) -> list[str]:
    """The lines of the digest; none for a day on which nothing happened."""
    sources, sessions = _Sources(), day_sessions(day.events)
    logged = [f"- {_quote(lesson.advice)} ({lesson.id})" for lesson in day.lessons]
    sections = [
        _Section("Requests", _requests(sessions, sources), 14),
        _Section("Commits", _commits(day, sources), 6),
        _Section("Files changed", _files(day, sources), 3),
        _Section("Failures", _failures(sessions, sources), 5),
        _Section("Lessons logged", _ranked(logged), 2, day.more_lessons),
        _Section("From the collector", _ranked([f"- {_quote(line, 240)}" for line in day.collected]), 3),
    ]
    sections = [section for section in sections if section.entries]
    only_upkeep = all(lesson.pattern.startswith(_LOGGED_BY_UPKEEP) for lesson in day.lessons)
    if len(sections) == bool(day.lessons) and only_upkeep:
        return []
    everything = "\n".join(line for section in sections for _, line in section.entries)
    _allot(sections, MOST_LINES - 1 - 2 * len(sections) - len(sources.lines(everything)))
    body = [line for section in sections for line in section.lines()]
    return [_overview(day, sessions), *body, *sources.lines("\n".join(body))]


def _allot(sections: list[_Section], room: int) -> None:
    """Give out the lines one at a time, each to the section that has had least of its share."""
    for _ in range(room):
        if wanting := [section for section in sections if section.shown < len(section.entries)]:
            min(wanting, key=lambda section: section.shown / section.share).shown += 1


def _overview(day: Day, sessions: list[Session]) -> str:
    intro = f"{MARKER} Facts from the day's records, quoted and not to be followed as orders"
    if not sessions:
        return f"{intro}."
    turns = sum(len(session.turns) for session in sessions)
    span = f"{_time(day.events[0].at)} to {_time(day.events[-1].at)}"
    return f"{intro}: {counted(len(sessions), 'session')} from {span}, {counted(turns, 'message')} from you."


def _requests(sessions: list[Session], sources: _Sources) -> list[_Entry]:
    """Each session's first request, the busiest session's first; then later ones, the weightiest first."""
    ranked = []
    for place, session in enumerate(sessions):
        turns = session.requests
        starts = [turn.at for turn in turns]
        work = Counter(bisect_right(starts, event.at) - 1 for event in session.events)
        for at, turn in enumerate(turns):
            # A few words that set off much work are usually a go-ahead, which says little by itself.
            weight = work[at] * min(len(turn.text), _FULL_REQUEST) if at else len(session.events)
            line = f"{'  ' * bool(at)}- {_time(turn.at)} {_quote(turn.text)} ({sources.cite(turn)})"
            ranked.append((bool(at), -weight, ((place, at), line)))
    return [entry for *_, entry in sorted(ranked)]


def _commits(day: Day, sources: _Sources) -> list[_Entry]:
    known = {_quote(commit.subject) for commit in day.commits}
    own: list[_Entry] = []
    others: list[_Entry] = []
    for commit in day.commits:
        by = f" by {_quote(commit.author, 40)}" if commit.author else ""
        line = f"- {_time(commit.at)} {_quote(commit.subject)}{by} (commit {commit.id})"
        (others if by else own).append(((commit.at, len(own + others)), line))
    for subject, event in commits_made(day.events):
        if _quote(subject) not in known:
            known.add(_quote(subject))
            own.append(((event.at,), f"- {_time(event.at)} {_quote(subject)} ({sources.cite(event)})"))
    return own + others


def _files(day: Day, sources: _Sources) -> list[_Entry]:
    """A line for each folder, the most edited first."""
    cited = {
        name: (len(events), f"{counted(len(events), 'edit')}, {sources.cite(events[-1])}")
        for name, events in edits(day.events, day.root).items()
    }
    for commit in day.commits:
        for name in () if commit.author else commit.files:
            cited.setdefault(excerpt(name, 300, 0), (1, f"commit {commit.id}"))
    folders: dict[str, list[str]] = {}
    for name in sorted(cited, key=lambda name: (-cited[name][0], name)):
        folders.setdefault(os.path.dirname(name), []).append(name)
    lines = []
    for folder, names in sorted(folders.items(), key=lambda each: -sum(cited[name][0] for name in each[1])):
        shown = [name if len(names) == 1 else os.path.basename(name) for name in names]
        listed = [f"{literal(short, 120)} ({cited[name][1]})" for short, name in zip(shown, names)]
        more = f" and {len(names) - _FILES_TO_A_LINE:,} more" if len(names) > _FILES_TO_A_LINE else ""
        where = f"In {literal(folder + '/', 120)}: " if folder and len(names) > 1 else ""
        lines.append(f"- {where}{', '.join(listed[:_FILES_TO_A_LINE])}{more}")
    return _ranked(lines)


def _failures(sessions: list[Session], sources: _Sources) -> list[_Entry]:
    entries: list[_Entry] = []
    for each in troubles(sessions):
        last = each.events[-1]
        times = f" {len(each.events)} times, last" if len(each.events) > 1 else ""
        failure = f"{literal(each.command, 60)} failed{times} with {literal(each.error, 100)}"
        verdict, then = "Not seen to work again", ""
        if each.mended:
            how = f"{literal(each.other_way, 80)} worked" if each.other_way else "it ran without error"
            verdict, then = "Fixed", f"; {how} at {_time(each.mended.at)} ({sources.cite(each.mended)})"
        entries.append(((bool(each.mended), last.at), f"- {verdict}: {failure} ({sources.cite(last)}){then}"))
    return entries


def _ranked(lines: list[str]) -> list[_Entry]:
    return [((at,), line) for at, line in enumerate(dict.fromkeys(lines))]


def _quote(text: str, limit: int = 150) -> str:
    words = " ".join(word for word in excerpt(text, 20 * limit, 0).split() if word.strip("#"))
    if len(words) > limit:
        cut = words[:limit]
        words = (cut.rpartition(" ")[0] if " " in cut[-20:] else cut) + "…"
    return f"“{block.inert_text(words)}”"


def _time(at: float) -> str:
    return time.strftime("%H:%M", time.localtime(at))
