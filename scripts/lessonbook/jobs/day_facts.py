"""What happened on a day: results, commits, the agent's reports, decisions, open ends and failures."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from lessonbook import state
from lessonbook.detect import failures, speech
from lessonbook.events import EDIT, MARKER, REPLY, SHELL, TOOL, TURN, Event
from lessonbook.hosts import transcripts
from lessonbook.hosts.source import Unreadable
from lessonbook.lessons.prompts import own_words
from lessonbook.store import events as stored_events
from lessonbook.store.connection import Store
from lessonbook.store.erasure import PLACEHOLDER
from lessonbook.text import invocation, language, markdown, tokens, wordlists
from lessonbook.text.excerpt import excerpt
from lessonbook.text.invocation import Invocation
from lessonbook.text.signature import error_line, names_cause

_HEREDOC = re.compile(r"<<-?\s*['\"]?\w+['\"]?\s*\n\s*(.+)")
_NO_ATTEMPT = frozenset(("--abort", "--help", "--version", "--dry-run", "--collect-only", "--list"))
_NOT_THERE = re.compile(r"no such|not found|does not exist", re.IGNORECASE)
_WENT_WRONG = re.compile(
    r"(?im)^\W*(?:npm )?(?:error|fatal|conflict)\b|merge failed|not mergeable|already up.to"
)
_LINK = re.compile(
    r"https?://(?!localhost|127\.|0\.0\.|registry\.)[^\s<>\"'`*()\[\]\x1b\u3000-\uffef]{3,300}"
)
_VERSION = re.compile(r"(?<![\w@/.-])(?:@?[\w/.-]+[@-])?v?\d+\.\d+\.\d+(?!\.\d)(?:[.-]?\w)*")
_ANNOUNCES = re.compile(r"(?i)(here(.s| is| are) .{0,50}|(summary|changes|what)\b[\w ']{0,30}):?")
_ANSWERS = re.compile(r"(?i)(yes|yeah|no|nope|ok|okay|sure|definitely|option|both|the (first|second)|\d)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])")
# "Not merged, tagged or released" is one clause.
_CLAUSE_END = re.compile(r"[;:()—，；：\n]| -+ | but | so |(?<!ed)(?:,| and )")
_OPEN, _PUT_OFF = wordlists.pattern("digest_open"), wordlists.pattern("digest_put_off")
# A turn with fewer words, such as "yes" or "go on", means nothing without its context.
_FEWEST_WORDS = 3
_LEADING = 4

_Identity = tuple[tuple[str, ...], frozenset[str]]


class Fact(NamedTuple):
    """Quoted words with the event that holds them. When room is short, a higher `weight` wins."""

    event: Event
    text: str
    weight: float = 0
    label: str = ""
    link: str = ""
    question: str = ""
    version: str = ""


@dataclass
class Exchange:
    """A turn of the person's, if there was one, and the calls and replies up to the next."""

    turn: Event | None
    events: list[Event] = field(default_factory=list)

    @property
    def replies(self) -> list[Event]:
        return [event for event in self.events if event.kind == REPLY]


@dataclass
class FailedCommand:
    """The failures of one command. `fixed_by` is the later call that worked, or None."""

    command: str
    error: str
    events: list[Event]
    fixed_by: Event | None = None
    other_way: str = ""


def sessions(store: Store, start: float, end: float) -> list[list[Event]]:
    """The events of each session in that time, with only the person's own words in its turns."""
    found: dict[str, list[Event]] = {}
    for event in stored_events.between(store, start, end):
        if event.kind == TURN:
            event.text = "" if MARKER in event.text else own_words(store, event.text, pasted=True).strip()
        found.setdefault(event.session, []).append(event)
    return [_with_replies(events, start, end) for events in found.values()]


def _with_replies(events: list[Event], start: float, end: float) -> list[Event]:
    """Add what the store does not keep, from the transcripts: replies, and what successful calls printed."""
    was_erased = any(PLACEHOLDER in event.text + event.context + event.output for event in events)
    if was_erased or state.is_switched_off(events[0].session):
        return events  # The transcript still holds what the user wants kept out.
    calls = {(event.source, event.line, event.text[:80]): event for event in events if event.kind == TOOL}
    replies = []
    for path in dict.fromkeys(event.source for event in events if event.line):
        # A resumed session's file begins with a copy of rows that belong to the earlier one.
        first = min(event.line for event in events if event.source == path)
        with suppress(Unreadable, OSError):
            own = [each for each in transcripts.sources(path) if each.part in ("", events[0].session)]
            for event in (e for each in own for batch in each.batches(full=True) for e in batch.events):
                if event.kind == REPLY and start <= event.at < end and event.line >= first:
                    event.text, event.session = excerpt(event.text, 6000, 3000), events[0].session
                    replies.append(event)
                elif not event.failed and (call := calls.get((path, event.line, event.text[:80]))):
                    call.output = call.output or event.output[:2000] + event.output[2000:][-4000:]
    return sorted(events + replies, key=lambda event: (event.at, event.line))


def exchanges(session: list[Event]) -> list[Exchange]:
    found = [Exchange(None)]
    for event in session:
        if event.kind == TURN:
            found.append(Exchange(event))
        else:
            found[-1].events.append(event)
    return found


def requests(session: list[Event]) -> list[Fact]:
    """The turns that say something by themselves. A very short one only approves a plan."""
    found: dict[str, Fact] = {}
    for each in exchanges(session):
        if each.turn and each.turn.text:
            weight = len(each.events) * min(len(each.turn.text), 100)
            found.setdefault(each.turn.text, Fact(each.turn, each.turn.text, weight))
    return [fact for text, fact in found.items() if _has_words(text)] or list(found.values())[:1]


def _has_words(text: str, words: int = _FEWEST_WORDS) -> bool:
    return len(tokens.words(text[:300])) >= words


def results(session: list[Event]) -> list[Fact]:
    """What the session's calls opened, merged, released or deployed, each with the link that it printed."""
    found: list[Fact] = []
    for event in session:
        if event.kind == TOOL and not (event.failed or event.signal):
            calls = invocation.invocations(event.text) if event.tool == SHELL else []
            found += filter(None, [_result(event, call) for call in calls] or [_result(event, None)])
        elif event.kind == TURN and re.match(r"(?i)(ok\W+|\w+ )?(pr |#?\d+ |is |was )*merged\b", event.text):
            # People merge in a browser, so the only record is that they say so.
            said = " ".join(f"{each.context} {each.text}" for each in session if each.at <= event.at)
            opened = [link for link in _links(said) if re.search(r"/(pull|merge_requests)/\d+$", link)]
            found.append(Fact(event, "merged", 2, "You said", "".join(opened[-1:])))
    return found


def _result(event: Event, call: Invocation | None) -> Fact | None:
    words = _command(call) if call else event.tool
    label = _label("known", words)
    if not (label or _label("possible", words)) or _cues("results", "only looks").search(words):
        return None
    output = _cues("results", "advertisement").sub("", excerpt(event.output, 6000, 0))
    if not label and _affirms("done", output, _cues("results", "confirmed")):
        label = _label("possible", words)
    if not label or _WENT_WRONG.search(output) or (call and _ships_nothing(call)):
        return None
    # A deploy prints its log's address first and the site's last. Merges and tags print none.
    links = [link for link in _links(output) if label != "Opened" or re.search(r"/\d+$", link)]
    link = "" if label in ("Merged", "Tagged") else "".join(links[-1:] if call else links[:1])
    text = (_option(call, "--title|-t", event.text) or call.brief(70)) if call else event.tool.split("__")[-1]
    lacks_version = label == "Released" and not _VERSION.search(text)
    version = "".join(_VERSION.findall(output)[-1:]) if lacks_version else ""
    is_issue = "/issues/" in link or "issue" in words.split()[:2]
    weight = 0 if is_issue else {"Deployed": 4, "Released": 4, "Merged": 3}.get(label, 2)
    return Fact(event, text, weight, "Opened issue" if is_issue else label, link, version=version)


def _command(call: Invocation) -> str:
    """The program, subcommands and arguments, without messages and the options before the subcommand."""
    after = call.words[call.words.index(call.head[-1]) + 1 :] if call.head[1:] else call.words
    operands = [word for word in call.operands if word in after and " " not in word]
    return " ".join([*call.head, *operands])[:300]


def _label(group: str, command: str) -> str:
    kinds = (line.split(" ", 1) for line in wordlists.groups("digest_results")[group])
    return next((label for label, pattern in kinds if re.match(pattern, command)), "")


def _ships_nothing(call: Invocation) -> bool:
    if call.tool in invocation.UTILITIES or _NO_ATTEMPT.intersection(call.flags):
        return True
    words = [call.tool, *call.words[1:], *call.env.values()]
    return bool(
        _cues("results", "rehearsal").search(" ".join(word for word in words if " " not in word)[:300])
    )


@cache
def _cues(name: str, group: str) -> re.Pattern[str]:
    return re.compile("|".join(wordlists.groups(f"digest_{name}")[group]), re.IGNORECASE | re.MULTILINE)


def _affirms(name: str, text: str, cue: re.Pattern[str] | None = None) -> bool:
    """Whether the text has a cue that the words before it, in its clause, neither deny nor put in doubt."""
    for found in (cue or _cues(name, "cue")).finditer(text):
        clause = _CLAUSE_END.split(text[max(0, found.start() - 100) : found.start()])[-1] + found[0]
        if not (_cues(name, "denial").search(clause) or _cues(name, "doubt").search(clause)):
            return True
    return False


def _links(text: str) -> list[str]:
    return [link.rstrip(".,;:!?") for link in _LINK.findall(text)]


def _sentences(text: str) -> list[str]:
    """The prose of a message, without code, tables and what stands between two drawn lines."""
    prose = re.sub(r"(?m)^.*─{8}.*(?:\n(?s:.*?)─{8}.*)?", "", text)
    lines = [item.text for item in markdown.items(f"\n{prose}") if not item.text.startswith(("|", "[..."))]
    lines = [re.sub(r"\[([^\]]*)\]\((\S+)\)", r"\1 \2", line).replace("**", "") for line in lines]
    return [each for line in lines for each in _SENTENCE_END.split(line) if each.strip()] or [""]


def _typed(turn: Event) -> list[str]:
    return _sentences("\n".join(speech.typed_lines(turn.text[:4000])))


def _passage(sentences: list[str], at: int, words: int = 7) -> str:
    """The sentences from `at` on, until they have that many words and announce nothing more."""
    text = ""
    for each in sentences[at : at + 6]:
        if text and (each.endswith("?") or (_has_words(text, words) and not text.endswith((":", "：")))):
            break
        text += each if not text else f" {each}" if text[-1] in ".!:。！：" else f"; {each}"
    return text


def reports(session: list[Event]) -> list[Fact]:
    """What the agent said at the end of each piece of work."""
    return list(filter(None, map(_report, exchanges(session))))


def _report(exchange: Exchange) -> Fact | None:
    events = exchange.events
    if not exchange.replies or all(event.kind != TOOL for event in events):
        return None
    work = 5 * (len(results(events)) + len(commits_made(events)))
    work += sum(event.tool == EDIT and not (event.failed or event.signal) for event in events)
    reply = exchange.replies[-1]
    sentences = _sentences(re.sub(r"(?m)^#+ ", "", reply.text))
    claims = [at for at, text in enumerate(sentences[:6]) if _affirms("done", text) and text[-1:] != "?"]
    links = [link for text in sentences if _affirms("done", text) for link in _links(text)]
    # The reply that ends a change opens with its report, in any language. Other work must be called done.
    ends_change = work and reply is events[-1] and sentences[0][-1:] not in ("", "?", "？", ":")
    is_called_done = claims and (work or links or _affirms("done", sentences[0][:12]))
    if not (is_called_done or (ends_change and not _denies(sentences[0]))):
        return None
    said = [each for each in sentences[min(claims, default=0) :] if not _ANNOUNCES.fullmatch(each)]
    text, link = _passage(said, 0, 14), "".join(links[:1])
    return Fact(reply, text, work + 10 * bool(links), link=link) if _has_words(text, 2) else None


def _denies(sentence: str) -> bool:
    """Whether its first clause is negative. "No" counts only at the start: in Portuguese it is "in the"."""
    clause = _CLAUSE_END.split(re.sub(r"`[^`]*`|(?<=\w) no ", " ", sentence))[0]
    foreign = language.negations("foreign") - {"no"}
    return bool(_cues("done", "denial").search(clause)) or not foreign.isdisjoint(clause.lower().split())


def decisions(session: list[Event]) -> list[Fact]:
    """What the person settled in so many words, or in answer to a question."""
    found = []
    for each in exchanges(session):
        if not each.turn or not each.turn.text:
            continue
        said, asked = _typed(each.turn), _question(each.turn.context)
        stated = [at for at, text in enumerate(said) if _is_decision(text)]
        if stated and _has_words(passage := _passage(said, stated[0]), 5):
            found.append(Fact(each.turn, passage, 1000 + len(each.events)))
        elif _has_words(asked) and _is_answer(each.turn.text) and each.events:
            weight = len(each.events) + 500 * (" or " in asked)
            found.append(Fact(each.turn, each.turn.text, weight, question=asked))
    return found


def _is_decision(sentence: str) -> bool:
    return _affirms("decided", sentence) and "?" not in sentence and not _PUT_OFF.search(sentence)


def _is_answer(text: str) -> bool:
    """People often ignore a question, so a longer turn must open as an answer does."""
    return "?" not in text and (len(text) <= 60 or bool(_ANSWERS.match(text)))


def _question(reply: str) -> str:
    """The question with which a reply ends. "Or ...?" needs the one before it."""
    asked = [text for text in _sentences(reply)[-2:] if text.endswith(("?", "？"))]
    return " ".join(asked) if reply.rstrip("*` \n").endswith(("?", "？")) else ""


def open_ends(session: list[Event]) -> list[Fact]:
    """What the person put off, and what the session's last reply left to do or asked."""
    found = [
        Fact(turn, text, 1, "You said")
        for turn in session
        if turn.kind == TURN
        for text in _typed(turn)
        if _PUT_OFF.search(text) and _has_words(text, 5)
    ]
    last = exchanges(session)[-1]
    for reply in last.replies[-1:]:
        sentences = _sentences(re.sub(r"(?m)^#+ (.*?):?$", r"\1:", reply.text))
        left = [_passage(sentences, at) for at, text in enumerate(sentences) if _OPEN.search(text)]
        found += [Fact(reply, text, 2 - at, "The agent said") for at, text in enumerate(left[:2])]
        if not left and _has_words(asked := _question(reply.text), 5):
            found.append(Fact(reply, asked, 0, "Unanswered"))
    return found


def edits(events: list[Event], root: str) -> dict[str, list[Event]]:
    """The changes to each file by its name in the project. Scratch files and plans elsewhere are left out."""
    found: dict[str, list[Event]] = {}
    # An agent changes directory as it works, so the outermost one is taken for the project's.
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
                subject = call.head == ("git", "commit") and _option(call, "-[a-z]*m|--message", event.text)
                if subject:
                    found.append((subject, event))
    return found


def failed_commands(day: list[list[Event]]) -> list[FailedCommand]:
    """The commands that failed, led by a few that were not seen to work again and a few that were."""
    found: dict[_Identity, FailedCommand] = {}
    waiting: dict[_Identity, FailedCommand] = {}  # each success is compared with these alone
    sessions = ([event for event in each if event.kind != REPLY] for each in day)
    mined = (pair for each in sessions for pair in failures.find_fixes(each, failures.read_failures(each)))
    fixes = {fix.mistake.event.num: call for call, fix in mined if fix.fixed_by}
    calls = [event for each in day for event in each if event.tool == SHELL and not event.signal]
    for event in sorted(calls, key=lambda event: (event.at, event.num)):
        ran = invocation.invocations(event.text) if event.failed or waiting else []
        if not event.failed:
            for identity, failure in list(waiting.items()):
                _note_success(failure, identity, event, ran)
                if failure.fixed_by:
                    del waiting[identity]
        elif (error := error_line(event.output)) and (call := _failed_call(ran, error, event.num in fixes)):
            failure = found.setdefault(_identity(call), FailedCommand("", "", []))
            waiting[_identity(call)] = failure
            failure.events.append(event)
            failure.command, failure.error = call.brief(60), error
            failure.fixed_by = fixes.get(event.num)
            failure.other_way = failure.fixed_by.text if failure.fixed_by else ""
    ranked = sorted(found.values(), key=lambda each: (-len(each.events), -each.events[-1].at))
    still_open = [each for each in ranked if not each.fixed_by]
    fixed = sorted((each for each in ranked if each.fixed_by), key=lambda each: not each.other_way)
    return still_open[:_LEADING] + fixed[:_LEADING] + still_open[_LEADING:] + fixed[_LEADING:]


def _failed_call(ran: list[Invocation], error: str, was_fixed: bool) -> Invocation | None:
    """The command of a line that failed. Looking for a file or a word and finding none is no failure."""
    working = [call for call in ran if call.tool not in invocation.UTILITIES and not call.piped]
    if not working:
        return ran[0] if ran and was_fixed and names_cause(error) else None
    return next((call for call in working if error.startswith(call.tool)), working[-1])


def _identity(call: Invocation) -> _Identity:
    """The tool, and what it works on. One inline script says nothing about another."""
    if call.tool in invocation.INTERPRETERS and {"-c", "-e"}.intersection(call.flags):
        return (*call.head, *call.operands[:1]), frozenset()
    return tuple(call.head), frozenset(word for word in call.operands if " " not in word)


def _note_success(failure: FailedCommand, identity: _Identity, event: Event, ran: list[Invocation]) -> None:
    last = failure.events[-1]
    # Another session in another folder may be on another branch.
    if failure.fixed_by or (event.session != last.session and event.cwd != last.cwd):
        return
    if call := next((call for call in ran if _replaces(call, identity, failure)), None):
        failure.fixed_by, failure.other_way = event, "" if _identity(call) == identity else call.brief(80)


def _replaces(call: Invocation, failed: _Identity, failure: FailedCommand) -> bool:
    """Whether a call that worked does what the failed one was meant to. A narrower one proves nothing."""
    (head, targets), (failed_head, failed_targets) = _identity(call), failed
    if _NO_ATTEMPT.intersection(call.flags) or not head:
        return False
    if head != failed_head:
        # The project's own task, such as `make test`, runs all that a single test command did.
        is_test_task = not targets and len(head) > 1 and head[-1].split(":")[0] == "test"
        return is_test_task and "test" in failed_head[-1]
    paths = {word for word in failed_targets - targets if "/" in word}
    if _NOT_THERE.search(failure.error) and any(path.strip("./") in failure.error for path in paths):
        names = {os.path.basename(path) for path in paths}
        return all(
            os.path.basename(word) in names or any(word in path for path in paths)
            for word in targets - failed_targets
        )
    folders = tuple(word.removesuffix("...").rstrip("/") + "/" for word in targets - failed_targets)
    covers = all(any(path.startswith(folder) for path in paths) for folder in folders if folder != "./")
    return covers and (not paths or not targets or bool(folders))


def _option(call: Invocation, names: str, line: str) -> str:
    """The first line of an option's value, which may come from a here-document."""
    words = call.words
    at = next((at for at, word in enumerate(words[:-1]) if re.fullmatch(names, word)), -1)
    message = words[at + 1].strip() if at >= 0 else ""
    if message.startswith("$"):
        body = _HEREDOC.search(line, line.find(call.head[-1]))
        message = body[1] if body else ""
    return message.partition("\n")[0].strip()
