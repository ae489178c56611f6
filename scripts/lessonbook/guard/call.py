"""A tool call as the gate sees it, and the gate's answer."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lessonbook.events import EDIT, READ, SHELL, TOOL, Event
from lessonbook.text import wordlists

ALLOW, PAUSE, BLOCK, ASK = "allow", "pause", "block", "ask"

_PATH_NAMES = ("path", "paths", "file", "files", "filename", "dir", "directory", "source", "destination")


class ToolCall(NamedTuple):
    """One call that an agent makes.

    tool     The host's own name for the tool, and `kind` one of `events.SHELL`, `READ`, `EDIT`, or empty.
    command  The shell line, if the host's adapter knows that it runs one.
    paths    The files that the adapter found in it, relative to `cwd` or absolute.
    """

    tool: str = ""
    arguments: Mapping[str, object] = {}
    command: str = ""
    paths: Sequence[str] = ()
    kind: str = ""
    cwd: str = ""

    @property
    def acts_as(self) -> str:
        """Its kind, or for a tool that no adapter knows, the one that a word of its name shows.

        That is enough to refuse a call by, and never enough to allow one.
        """
        if self.kind or self.command:
            return self.kind or SHELL
        words = re.findall(r"[A-Z]?[a-z]+", self.tool.rpartition("__")[2])
        kinds = dict(line.split() for line in wordlists.load("tool_verbs"))
        named = [kinds[word] for word in map(str.lower, words) if word in kinds]
        if SHELL in named and self._line():
            return SHELL
        return next((kind for kind in (EDIT, READ) if kind in named), "")

    def path_arguments(self) -> list[str]:
        """The paths among its arguments, going by their names."""
        values = [value for name, value in self.arguments.items() if name.lower().endswith(_PATH_NAMES)]
        items = [item for value in values for item in (value if isinstance(value, list) else [value])]
        return [item for item in items if isinstance(item, str)]

    def events(self) -> list[Event]:
        """The call as checks judge it: its shell line, or one event for each of its files."""
        kind = self.acts_as
        if kind == SHELL:
            return [Event(TOOL, tool=SHELL, text=self.command or self._line(), cwd=self.cwd)]
        paths = [*self.paths, *(self.path_arguments() if kind and not self.kind else ())]
        if "copy" in self.tool.lower():  # It only reads the first.
            paths = paths[-1:]
        return [Event(TOOL, tool=kind, path=path, cwd=self.cwd) for path in dict.fromkeys(paths) if path]

    def _line(self) -> str:
        values = (self.arguments.get(name) for name in ("command", "cmd", "data", "chars"))
        return next((value for value in values if isinstance(value, str)), "")


class Decision(NamedTuple):
    """What to do with a call.

    reason  For the agent. With ALLOW it is a note to pass on, and usually empty.
    stage   What decided: `contradiction`, `scan`, `policy`, `environment` or `guard`.
    guards  The IDs of the learned guards that matched.
    faults  What went wrong on the way and was passed over, for the fault log.
    """

    decision: str = ALLOW
    reason: str = ""
    stage: str = ""
    guards: Sequence[str] = ()
    faults: Sequence[str] = ()
