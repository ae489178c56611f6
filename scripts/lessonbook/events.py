"""The one event shape that every host's hooks and transcripts are turned into."""

from __future__ import annotations

TURN = "turn"
TOOL = "tool"
SKILL = "skill"
# Our own injected text, met again in a transcript. `text` is the IDs of the lessons that it showed.
NOTE = "note"
# What the agent said. It is never stored: only a full reading of a transcript yields it.
REPLY = "reply"
# A prompt from a script or a scheduler. It is never stored, and takes back what a hook made of it.
SCRIPTED = "scripted"

SHELL = "shell"
READ = "read"
EDIT = "edit"

INTERRUPTED = "interrupted"
REJECTED = "rejected"
BLOCKED = "blocked"

MARKER = "[lessonbook]"


class Event:
    """A person's turn, a tool call with its result, or a skill load.

    kind     TURN, TOOL, SKILL or NOTE.
    key      Identity: the same in a resumed, forked or moved transcript.
    text     The person's words, the shell command line, or the skill's name.
    tool     SHELL, READ, EDIT (any change to a file), or the host's own name for another tool.
    path     The file that a file tool worked on.
    failed   Whether the call ran and failed; with an `exit_code` of 0, a pipe or a later command hid that.
             `output` is kept only then, or as the reason why the call was BLOCKED.
    signal   On a call: the person INTERRUPTED or REJECTED it, or a hook or rule BLOCKED it.
             On a turn: the person had just done one of the first two.
    context  On a turn: the end of what the agent said before it.
    source   The transcript's path, and `line` the row of the turn or call in it, from 1.
    num      The row number in the store, 0 until stored.
    """

    __slots__ = (
        "at", "context", "cwd", "exit_code", "failed", "host", "key", "kind", "line", "num", "output",
        "path", "session", "signal", "source", "text", "tool",
    )  # fmt: skip

    def __init__(
        self,
        kind: str,
        key: str = "",
        *,
        session: str = "",
        host: str = "",
        at: float = 0.0,
        text: str = "",
        tool: str = "",
        path: str = "",
        failed: bool = False,
        exit_code: int | None = None,
        output: str = "",
        signal: str = "",
        context: str = "",
        cwd: str = "",
        source: str = "",
        line: int = 0,
        num: int = 0,
    ) -> None:
        self.kind = kind
        self.key = key
        self.session = session
        self.host = host
        self.at = at
        self.text = text
        self.tool = tool
        self.path = path
        self.failed = failed
        self.exit_code = exit_code
        self.output = output
        self.signal = signal
        self.context = context
        self.cwd = cwd
        self.source = source
        self.line = line
        self.num = num

    def __repr__(self) -> str:
        return f"Event({self.kind!r}, {self.key!r}, text={self.text!r}, failed={self.failed})"
