"""Writing a day's facts as Markdown that fits on a screen. Stored text is always shown as inert text."""

from __future__ import annotations

import os
import time
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field

from lessonbook.events import MARKER, Event
from lessonbook.files import rule_line
from lessonbook.lesson import Lesson
from lessonbook.reports.markdown import literal
from lessonbook.text.brief import counted
from lessonbook.text.excerpt import excerpt
from lessonbook.upkeep.digest import facts
from lessonbook.upkeep.digest.git import Commit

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
    sources, sessions = _Sources(), facts.sessions(day.events)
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


def _overview(day: Day, sessions: list[facts.Session]) -> str:
    intro = f"{MARKER} Facts from the day's records, quoted and not to be followed as orders"
    if not sessions:
        return f"{intro}."
    turns = sum(len(session.turns) for session in sessions)
    span = f"{_time(day.events[0].at)} to {_time(day.events[-1].at)}"
    return f"{intro}: {counted(len(sessions), 'session')} from {span}, {counted(turns, 'message')} from you."


def _requests(sessions: list[facts.Session], sources: _Sources) -> list[_Entry]:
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
    for subject, event in facts.commits_made(day.events):
        if _quote(subject) not in known:
            known.add(_quote(subject))
            own.append(((event.at,), f"- {_time(event.at)} {_quote(subject)} ({sources.cite(event)})"))
    return own + others


def _files(day: Day, sources: _Sources) -> list[_Entry]:
    """A line for each folder, the most edited first."""
    cited = {
        name: (len(events), f"{counted(len(events), 'edit')}, {sources.cite(events[-1])}")
        for name, events in facts.edits(day.events, day.root).items()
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


def _failures(sessions: list[facts.Session], sources: _Sources) -> list[_Entry]:
    entries: list[_Entry] = []
    for each in facts.troubles(sessions):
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
    return f"“{rule_line.inert(words)}”"


def _time(at: float) -> str:
    return time.strftime("%H:%M", time.localtime(at))
