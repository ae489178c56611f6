"""What every host's transcript reader shares: pairing calls with results, and carrying state across runs."""

from __future__ import annotations

from typing import ClassVar

from lessonbook.events import (
    BLOCKED,
    INTERRUPTED,
    MARKER,
    NOTE,
    READ,
    REJECTED,
    REPLY,
    SCRIPTED,
    SHELL,
    SKILL,
    TOOL,
    TURN,
    Event,
)
from lessonbook.hosts.rows import Row, ShapeError, epoch, mapping, string, text_of
from lessonbook.hosts.words import own_words, shown_lessons, without_ours
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt
from lessonbook.text.signature import hidden_error

# Calls whose result never came, as after a crash, are given up once this many wait.
_MOST_WAITING = 256
_PAGERS = ("cat", "sed", "head", "tail", "less", "bat", "nl", "type", "get-content")


class Reader:
    """Turns the rows of one session into events, in order. A host's subclass supplies `read`.

    HOST     The host's name.
    TOOLS    The host's tool names that mean SHELL, READ, EDIT or SKILL.
    notes    The subclass's own state: anything that JSON can hold, with outside text redacted.
    """

    HOST = ""
    TOOLS: ClassVar[dict[str, str]] = {}
    # False for a host whose transcripts name no working folder, and are chosen by where they lie.
    NAMES_FOLDER = True

    def __init__(self, source: str, session: str, cwd: str) -> None:
        self.source = source
        self.session = session
        self.cwd = cwd
        self.events: list[Event] = []
        self.waiting: dict[str, Event] = {}
        self.notes: Row = {}
        self.said = ""
        self.signal = ""
        self.at = 0.0
        # False in a subagent's or a scheduled job's session, whose "user" is a program.
        self.personal = True
        # Whether to yield the agent's replies, and the output of calls that worked.
        self.full = False
        # A reply may repeat what the turn before it marked as private.
        self._in_private = False
        self.understood = 0
        self.unknown = 0

    def read(self, row: Row, line: int) -> None:
        """Take one row. Count it as `understood` or `unknown`, pass over it, or raise ShapeError."""
        raise NotImplementedError

    def header(self, fields: Row) -> None:
        """Take what a document or a database says of the session as a whole."""

    def time(self, stamp: object) -> float:
        """Return a row's time, or that of the last row which had one."""
        self.at = epoch(stamp) or self.at
        return self.at

    def row_key(self, name: object, stamp: object, line: int) -> str:
        """Return what identifies a row in any copy of its session, given its ID and time if it has them."""
        if isinstance(name, str) and len(name) >= 32:
            return name
        return f"{name} {stamp}" if stamp else f"{self.session} {name or line}"

    def turn(self, key: str, text: str, line: int, stamp: object, scripted: bool = False) -> None:
        """Add a turn if the text holds words of a person. A `scripted` prompt only looks as if it did."""
        self._in_private = self.full and "<private" in text.lower()
        words = own_words(text) if self.personal else ""
        if words:
            name = digest(key, words[:1000].encode("ascii", "ignore").decode()[:200])
            event = self._add(SCRIPTED if scripted else TURN, name, words, line, stamp)
            event.signal, event.context = self.signal, without_ours(self.said).strip()
            self.said = self.signal = ""
        self.injected(key, text, line, stamp)

    def injected(self, key: str, text: str, line: int, stamp: object) -> None:
        """Note the lessons that our own text showed, after the turn or call on which it rode."""
        if MARKER in text and (shown := " ".join(shown_lessons(text))):
            self._add(NOTE, digest(key, NOTE, shown), shown, line, stamp)

    def say(self, text: str, line: int, stamp: object) -> None:
        """Note what the agent said, as the context of the next turn."""
        if text and not text.isspace():
            self.said = text
            if self.full and self.personal and not self._in_private:
                self._add(REPLY, digest(REPLY, str(stamp), text), without_ours(text).strip(), line, stamp)

    def skill(self, key: str, name: str, line: int, stamp: object, path: str = "") -> None:
        """Add a skill load."""
        if name:
            event = self._add(SKILL, digest(key, SKILL, name), name, line, stamp)
            event.path = path

    def call(self, key: str, call_id: object, name: object, arguments: object, line: int) -> None:
        """Hold a call until its result comes. A call that is held already keeps its first line."""
        if not isinstance(name, str):
            raise ShapeError("a tool call has no name")
        given = mapping(arguments)
        tool = self.TOOLS.get(name, name)
        call_id = str(call_id)
        event = self._event(TOOL, digest(key, call_id, name), line)
        if tool == SHELL:
            event.text = string(given.get("command"))
            if not event.text and given and "command" not in given:
                raise ShapeError(f"a {name} call has no command")
        elif tool == SKILL:
            event.kind, tool = SKILL, ""
            event.text = string(given.get("skill") or given.get("name") or given.get("command")).lstrip("/")
        else:
            event.path = string(given.get("file_path") or given.get("path") or given.get("notebook_path"))
        event.tool = tool
        self.waiting.setdefault(call_id, event)
        if len(self.waiting) > _MOST_WAITING:
            del self.waiting[next(iter(self.waiting))]

    def result(
        self,
        call_id: object,
        stamp: object,
        failure: str | None = None,
        code: int | None = None,
        signal: str = "",
        printed: object = "",
    ) -> None:
        """Add a held call as an event. `failure` is its output if it failed, and `printed` if it worked."""
        event = self.waiting.pop(str(call_id), None)
        if event is None:
            return
        if failure is not None and code is None and failure.lstrip().startswith(MARKER):
            signal = signal or BLOCKED
        elif failure is None and not signal and event.tool == SHELL:
            failure = hidden_error(event.text, text_of(printed)) or None
            code = 0 if failure else code
        event.at, event.exit_code, event.signal = self.time(stamp), code, signal
        # Once the agent has carried on, the next turn is no longer the reason for having stopped it.
        if signal in (INTERRUPTED, REJECTED):
            self.signal = self.signal or signal
        elif failure is None and not signal:
            self.signal = ""
        # The reason for a refusal is kept too, unless one of our own guards gave it.
        if failure is not None and (not signal or (signal == BLOCKED and MARKER not in failure)):
            event.failed, event.output = not signal, without_ours(failure).strip()
        worked = not (event.failed or signal)
        if worked and self.full:
            event.output = text_of(printed)
        if event.kind == SKILL and not worked:
            event.kind, event.tool = TOOL, SKILL
        self.events.append(event)
        if failure:
            self.injected(event.key, failure, event.line, stamp)
        if worked and ("SKILL.md" in event.path or "SKILL.md" in event.text):
            for path in _skill_files(event):
                folder = path.replace("\\", "/").rpartition("/")[0].rpartition("/")[2]
                self.skill(event.key, folder.strip("."), event.line, stamp, path)

    def held(self, call_id: object) -> Event | None:
        """Return the call that waits under this ID."""
        return self.waiting.get(str(call_id))

    def save(self) -> Row:
        """Return the state that the next run needs. It goes into the store, so its text is redacted."""
        return {
            "session": self.session,
            "cwd": excerpt(self.cwd, 4000, 0),
            "said": excerpt(without_ours(self.said), 0, 1000),
            "flags": [self.signal, self.at, self.personal, self.understood, self.unknown],
            "notes": self.notes,
            "waiting": [[name, *_saved(event)] for name, event in self.waiting.items()],
        }

    def restore(self, state: Row) -> None:
        """Carry on from what `save` returned."""
        self.session, self.cwd, self.said = state["session"], state["cwd"], state["said"]
        self.signal, self.at, self.personal, self.understood, self.unknown = state["flags"]
        self.notes = state["notes"]
        for name, kind, key, line, tool, text, path in state["waiting"]:
            event = self.waiting[name] = self._event(kind, key, line)
            event.tool, event.text, event.path = tool, text, path

    def _add(self, kind: str, key: str, text: str, line: int, stamp: object) -> Event:
        event = self._event(kind, key, line)
        event.at, event.text = self.time(stamp), text
        self.events.append(event)
        return event

    def _event(self, kind: str, key: str, line: int) -> Event:
        # Faster than keywords, which counts at one event for every third row.
        event = Event(kind, key)
        event.session, event.host, event.cwd = self.session, self.HOST, self.cwd
        event.source, event.line = self.source, line
        return event


def _saved(event: Event) -> list[object]:
    texts = (excerpt(text, 8000, 6000) for text in (event.tool, event.text, event.path))
    return [event.kind, event.key, event.line, *texts]


def _skill_files(event: Event) -> list[str]:
    """Return the SKILL.md files that a call read."""
    if event.tool == READ:
        paths = [event.path]
    elif event.tool == SHELL:
        from lessonbook.text.shell import commands

        viewers = [argv for argv in commands(event.text) if argv and argv[0].lower() in _PAGERS]
        paths = [word for argv in viewers if "-i" not in argv for word in argv[1:]]
    else:
        paths = []
    return [path for path in paths if path.replace("\\", "/").endswith("/SKILL.md") and "*" not in path]
