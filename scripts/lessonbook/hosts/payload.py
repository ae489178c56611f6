"""What a hook was told and what it answers, in the same terms for every host."""

import os
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple, Optional

from lessonbook.events import EDIT, READ, SHELL, SKILL, TOOL, TURN, Event
from lessonbook.hosts.reader import Reader
from lessonbook.hosts.rows import Row, ShapeError, embedded, mapping, string
from lessonbook.hosts.words import without_private
from lessonbook.text.digest import digest

LONGEST_NAME = 200

_PATCHED = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ", "*** Move File: ")
_LONGEST_TEXT = 200_000


class Moment(Enum):
    """What a host's event means."""

    START = auto()
    COMPACTED = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    STOP = auto()
    END = auto()
    IDLE = auto()  # an event that the host is known to have, and for which there is nothing to do


class Action(Enum):
    NOTE = auto()  # add the text to what the model reads
    REFUSE = auto()  # stop the tool call, or answer the prompt without a model
    ASK = auto()  # let the user decide on the tool call
    CONTINUE = auto()  # give the model another turn


class Payload:
    """One call of a hook.

    event       The host's name for it; `moment` is what it means.
    agent       The subagent in which it fired, whose context is not the session's.
    folders     Where to look for the workspace, likeliest first; `cwd` is where the agent works.
    unattended  No person is there to read or to answer.
    aside       It is part of a turn that the host gave itself, as is whatever else names the same `turn`.
    group       It is a group chat: people other than the user read the replies.
    speaks      Whether a note in the reply reaches the model.
    explains    Whether the host is known to pass the reason for a refusal on to the model.
    tells_user  Whether the host can show the person a line.
    resends     Whether a shim gives the model this reply's lessons again in later turns.
    briefs      Whether this is where the host takes the briefing.
    answers     Whether the reply may stand in for the model's answer to the prompt.
    fresh       The model's context was just emptied. `summary` names the latest compaction, on hosts
                that have no event for one.
    request     The words to recall lessons for; empty when the host is talking to itself.
    said        The agent's last words.
    continued   A hook has already prolonged this turn.
    reader      The host's transcript reader, from which `collect` takes the events.
    tool        The host's name for the tool; `kind` is SHELL, READ, EDIT or empty.
    """

    agent = turn = transcript = summary = request = said = tool = kind = command = ""
    unattended = aside = group = tells_user = resends = briefs = answers = fresh = continued = False
    speaks = explains = True

    def __init__(
        self, event: str, moment: Moment, session: object, cwd: object, reader: type[Reader]
    ) -> None:
        self.event, self.moment = event, moment
        self.session = "".join(filter(str.isprintable, string(session)[:LONGEST_NAME]))
        self.cwd = string(cwd)
        self.folders = [self.cwd]
        self.reader = reader("", self.session, self.cwd)
        self.arguments: Row = {}
        self.paths: list[str] = []
        self.events: list[Event] = []

    def name_call(self, name: object, arguments: object, tools: Optional[Mapping[str, str]] = None) -> None:
        """Take the tool and its arguments, and find the command line or the files in them."""
        if not isinstance(name, str):
            raise ShapeError(f"{self.event} names no tool")
        self.tool, self.arguments = name, mapping(arguments)
        given, kind = self.arguments, (tools or self.reader.TOOLS).get(name, "")
        self.kind = kind if kind in (SHELL, READ, EDIT) else ""
        if kind == SHELL:
            self.command = string(given.get("command"))
        elif path := string(given.get("file_path") or given.get("path") or given.get("notebook_path")):
            self.paths = [path]
        elif kind == EDIT:
            patch = string(given.get("command") or given.get("patch") or given.get("input"))
            lines = (line.strip() for line in patch.split("\n"))
            named = (line.partition(": ")[2] for line in lines if line.startswith(_PATCHED))
            self.paths = [path.strip() for each in named for path in each.split(" -> ")]

    def collect(self, name: object = None) -> None:
        """Take the reader's events. `name` is the host's ID of the turn or call, if it gives one."""
        unique = string(name) or os.urandom(8).hex()
        # A hook records what it shows as it shows it.
        self.events = [event for event in self.reader.events if event.kind in (TURN, TOOL, SKILL)]
        for event in self.events:
            likeness = (event.kind, event.tool, event.text[:1000], event.path, str(event.failed))
            event.key = digest("hook", self.session, unique, *likeness)
            if event.kind == TURN:
                self.request = event.text


class Answer(NamedTuple):
    """What a hook has to say: `text` is for the model, and `for_user` a line that only the person sees."""

    text: str
    action: Action = Action.NOTE
    for_user: str = ""


def prompt_text(value: object) -> str:
    """Return a prompt, without the middle of a huge one. Far less than is left is ever stored."""
    if not isinstance(value, str):
        raise ShapeError("the prompt is missing, or is not text")
    text, half = without_private(value), _LONGEST_TEXT // 2  # The cut must not take a <private> tag with it.
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n{text[-half:]}"


def last_rows(transcript: str, mark: bytes, tail: int) -> Iterator[Row]:
    """Yield the rows that hold `mark` in a transcript's last `tail` bytes, newest first."""
    if not os.path.isfile(transcript):
        return
    try:
        with open(transcript, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - tail, 0))
            data = file.read(tail)
    except OSError:
        return
    start = len(data)
    while (at := data.rfind(mark, 0, start)) >= 0:
        start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
        yield mapping(embedded(data[start : end if end > 0 else None].decode("utf-8", "replace")))
