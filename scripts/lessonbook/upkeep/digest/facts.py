"""What a day's events show: who asked for what, which files changed, and what failed."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from lessonbook.capture import failures
from lessonbook.events import EDIT, MARKER, SHELL, TURN, Event
from lessonbook.text import invocation, tokens
from lessonbook.text.invocation import Invocation
from lessonbook.text.signature import error_line, names_cause

_HEREDOC = re.compile(r"<<-?\s*['\"]?\w+['\"]?\s*\n\s*(.+)")
# Fewer words than this are "yes" or "go on", which mean nothing the next morning.
_TELLING_WORDS = 3
_NO_ATTEMPT = frozenset(("--abort", "--help", "--version", "--dry-run", "--collect-only", "--list"))
_NOT_THERE = re.compile(r"no such|not found|does not exist", re.IGNORECASE)
_OPEN_FIRST = 4

_Identity = tuple[tuple[str, ...], frozenset[str]]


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


def sessions(events: list[Event]) -> list[Session]:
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
