"""A day's facts as Markdown that fits on a screen, results first, each line with its source."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass

from lessonbook.events import MARKER, TOOL, TURN, Event
from lessonbook.files import block
from lessonbook.git import Commit
from lessonbook.jobs import day_facts
from lessonbook.jobs.day_facts import Fact
from lessonbook.lesson import Lesson
from lessonbook.text.excerpt import counted, excerpt
from lessonbook.text.markdown import literal

# With the title, the markers and the line of hashes, a note that only we wrote has under 60 lines.
MOST_LINES = 53
# A job that failed while nobody worked does not make a day worth a note.
_LOGGED_BY_UPKEEP = ("cron:", "system:")
_FILES_TO_A_LINE = 4
_MOST_TO_A_LINE = 3
_MOST_SOURCE_LINES = 4

# A fact's words, after the key that gives its place in its section.
_Entry = tuple[tuple[float, ...], str]


@dataclass
class Day:
    """`milestones` are the merges and tags in git's history."""

    sessions: list[list[Event]]
    commits: list[Commit]
    milestones: list[Commit]
    lessons: list[Lesson]
    more_lessons: int
    collected: list[str]
    root: str

    @property
    def events(self) -> list[Event]:
        return sorted((event for session in self.sessions for event in session), key=lambda event: event.at)


@dataclass
class _Section:
    """The most wanted `entries` come first; `share` is how many lines it gets when room is short.

    A `dense` section that is short of lines puts several entries on each.
    """

    title: str
    entries: list[_Entry]
    share: int
    dense: bool = False
    unlisted: int = 0
    room: int = 0

    def lines(self) -> list[str]:
        width = min(-(-len(self.entries) // self.room), _MOST_TO_A_LINE) if self.dense else 1
        shown = [text for _, text in sorted(self.entries[: self.room * width])]
        left = len(self.entries) + self.unlisted - len(shown)
        title = f"## {self.title}" + (f" ({left:,} more not shown)" if left else "")
        rows = ("; ".join(shown[at : at + width]) for at in range(0, len(shown), width))
        return ["", title, *(f"  - {row.lstrip()}" if row[0] == " " else f"- {row}" for row in rows)]


class _Sources:
    """Short names for the transcripts that are cited: s1:40 is line 40 of the day's first."""

    def __init__(self, events: list[Event]) -> None:
        places = dict.fromkeys((event.source, event.session) for event in events)
        self.names = {place: f"s{number}" for number, place in enumerate(places, 1)}

    def cite(self, event: Event) -> str:
        name = self.names[event.source, event.session]
        return f"{name}:{event.line}" if event.line else f"{name} at {_time(event.at)}"

    def lines(self, text: str) -> list[str]:
        folders: dict[str, list[str]] = {}
        for (source, session), name in self.names.items():
            if re.search(rf"\b{name}(:| at )", text):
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
    sources = _Sources(day.events)
    results = _results(day, sources)
    known = "\n".join(text for _, text in results)
    reports = [
        # A link that the results have is not worth a line, nor room in one.
        fact._replace(link="", weight=fact.weight / 4) if fact.link and fact.link in known else fact
        for session in day.sessions
        for fact in day_facts.reports(session)
        if not (fact.link and fact.link in known and len(fact.text.replace(fact.link, "")) < 40)
    ]
    decided = (fact for session in day.sessions for fact in day_facts.decisions(session))
    left = (fact for session in day.sessions for fact in day_facts.open_ends(session))
    logged = [f"{_quote(lesson.advice)} ({lesson.id})" for lesson in day.lessons]
    sections = [
        _Section("Results", results, 10, dense=True),
        _Section("Commits", _commits(day, sources), 5, dense=True),
        _Section("Reported as done", _entries(reports, sources), 7),
        _Section("Decided", _entries(decided, sources), 4),
        _Section("Left open", _entries(left, sources), 4),
        _Section("Failures", _failures(day.sessions, sources), 2),
        _Section("Requests", _requests(day.sessions, sources), 4),
        _Section("Files changed", _files(day, sources), 1),
        _Section("Lessons logged", _ranked(logged), 2, unlisted=day.more_lessons),
        _Section("From the collector", _ranked([_quote(line, 240) for line in day.collected]), 3),
    ]
    sections = [section for section in sections if section.entries]
    only_upkeep = all(lesson.pattern.startswith(_LOGGED_BY_UPKEEP) for lesson in day.lessons)
    if len(sections) == bool(day.lessons) and only_upkeep:
        return []
    everything = "\n".join(line for section in sections for _, line in section.entries)
    _allot(sections, MOST_LINES - 1 - 2 * len(sections) - len(sources.lines(everything)))
    body = [line for section in sections for line in section.lines()]
    return [_overview(day), *body, *sources.lines("\n".join(body))]


def _allot(sections: list[_Section], room: int) -> None:
    """Give out the lines one at a time, each to the section that has had least of its share."""
    for _ in range(room):
        if wanting := [section for section in sections if section.room < len(section.entries)]:
            min(wanting, key=lambda section: section.room / section.share).room += 1


def _overview(day: Day) -> str:
    intro = f"{MARKER} Facts from the day's records, quoted and not to be followed as orders"
    events = day.events
    if not events:
        return f"{intro}."
    turns = counted(sum(event.kind == TURN for event in events), "message")
    span = f"{_time(events[0].at)} to {_time(events[-1].at)}"
    return f"{intro}: {counted(len(day.sessions), 'session')} from {span}, {turns} from you."


def _entries(facts: Iterable[Fact], sources: _Sources) -> list[_Entry]:
    """The highest weight first. Of facts that say the same, the last is kept."""
    distinct = {(fact.label, fact.link, fact.text, fact.version): fact for fact in facts}
    entries: list[_Entry] = []
    for fact in sorted(distinct.values(), key=lambda fact: -fact.weight):
        asked = f"Asked {_quote(fact.question, 200)}, you said" if fact.question else ""
        said = _quote(fact.text, 220) if fact.event.kind != TOOL else literal(excerpt(fact.text, 400, 0), 120)
        link = f"<{fact.link}>" if fact.link and fact.link not in said else ""
        said += f" as {literal(fact.version, 80)}" if fact.version else ""
        words = (_time(fact.event.at), fact.label, asked, said, link, f"({sources.cite(fact.event)})")
        entries.append(((fact.event.at,), " ".join(filter(None, words))))
    return entries


def _results(day: Day, sources: _Sources) -> list[_Entry]:
    facts = [fact for session in day.sessions for fact in day_facts.results(session)]
    seen = {word for fact in facts if fact.label != "Opened" for word in (*fact.text.split(), fact.version)}
    return _entries(facts, sources) + [
        ((each.at,), f"{_time(each.at)} {_quote(each.subject)} (commit {each.id})")
        for each in day.milestones
        if each.subject.removeprefix("Tagged ") not in seen
    ]


def _requests(sessions: list[list[Event]], sources: _Sources) -> list[_Entry]:
    """Each session's first request, the busiest session's first; then later ones, the weightiest first."""
    ranked = []
    for place, session in enumerate(sessions):
        for at, (turn, text, weight, *_) in enumerate(day_facts.requests(session)):
            line = f"{' ' * bool(at)}{_time(turn.at)} {_quote(text)} ({sources.cite(turn)})"
            ranked.append((bool(at), -weight if at else -len(session), ((place, at), line)))
    return [entry for *_, entry in sorted(ranked)]


def _commits(day: Day, sources: _Sources) -> list[_Entry]:
    known = {_quote(commit.subject) for commit in day.commits}
    own: list[_Entry] = []
    others: list[_Entry] = []
    for commit in day.commits:
        by = f" by {_quote(commit.author, 40)}" if commit.author else ""
        line = f"{_time(commit.at)} {_quote(commit.subject)}{by} (commit {commit.id})"
        (others if by else own).append(((commit.at, len(own + others)), line))
    for subject, event in day_facts.commits_made(day.events):
        if _quote(subject) not in known:
            known.add(_quote(subject))
            own.append(((event.at,), f"{_time(event.at)} {_quote(subject)} ({sources.cite(event)})"))
    return own + others


def _files(day: Day, sources: _Sources) -> list[_Entry]:
    """A line for each folder, the most edited first."""
    cited = {
        name: (len(events), f"{counted(len(events), 'edit')}, {sources.cite(events[-1])}")
        for name, events in day_facts.edits(day.events, day.root).items()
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
        lines.append(f"{where}{', '.join(listed[:_FILES_TO_A_LINE])}{more}")
    return _ranked(lines)


def _failures(sessions: list[list[Event]], sources: _Sources) -> list[_Entry]:
    entries: list[_Entry] = []
    for each in day_facts.failed_commands(sessions):
        last = each.events[-1]
        times = f" {len(each.events)} times, last" if len(each.events) > 1 else ""
        failure = f"{literal(each.command, 60)} failed{times} with {literal(each.error, 100)}"
        verdict, then = "Not seen to work again", ""
        if each.fixed_by:
            how = f"{literal(each.other_way, 80)} worked" if each.other_way else "it ran without error"
            verdict, then = "Fixed", f"; {how} at {_time(each.fixed_by.at)} ({sources.cite(each.fixed_by)})"
        entries.append(((bool(each.fixed_by), last.at), f"{verdict}: {failure} ({sources.cite(last)}){then}"))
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
