"""A tool call as the gate sees it, and the gate's answer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from lessonbook.events import SHELL
from lessonbook.text.shell import Command

ALLOW, PAUSE, BLOCK, ASK = "allow", "pause", "block", "ask"


class Call:
    """One call that an agent is about to make.

    tool     The host's own name for the tool, and `kind` one of `events.SHELL`, `READ`, `EDIT`, or empty.
    command  The shell line, if it runs one.
    paths    The files that it works on, relative to `cwd` or absolute.
    """

    __slots__ = ("_commands", "_spellings", "arguments", "command", "cwd", "kind", "paths", "tool")

    def __init__(
        self,
        tool: str = "",
        arguments: Mapping[str, object] | None = None,
        command: str = "",
        paths: Sequence[str] = (),
        kind: str = "",
        cwd: str = "",
    ) -> None:
        self.tool, self.arguments, self.command = tool, arguments or {}, command
        self.paths, self.kind, self.cwd = paths, kind or (SHELL if command else ""), cwd
        self._commands: list[Command] | None = None
        self._spellings: dict[str, list[str]] = {}

    @property
    def commands(self) -> list[Command]:
        """The simple commands of the shell line, parsed once."""
        if self._commands is None:
            from lessonbook.lessons.patterns import read

            self._commands = read(self.command)
        return self._commands

    def spellings(self, path: str, root: str) -> list[str]:
        """A path as written and with its links resolved, both absolute. The last is the real one."""
        if path not in self._spellings:
            written = os.path.join(self.cwd or root, os.path.expanduser(path.replace("\0", "")))
            self._spellings[path] = list(
                dict.fromkeys((os.path.normpath(written), os.path.realpath(written)))
            )
        return self._spellings[path]


class Decision:
    """What to do with a call.

    reason  For the agent. With ALLOW it is a note to pass on, and usually empty.
    stage   What decided: `contradiction`, `scan`, `policy`, `environment` or `guard`.
    guards  The IDs of the learned guards that matched.
    faults  What went wrong on the way and was passed over, for the fault log.
    """

    __slots__ = ("decision", "faults", "guards", "reason", "stage")

    def __init__(
        self, decision: str = ALLOW, reason: str = "", stage: str = "", guards: Sequence[str] = ()
    ) -> None:
        self.decision, self.reason, self.stage, self.guards = decision, reason, stage, list(guards)
        self.faults: list[str] = []

    def as_dict(self) -> dict[str, object]:
        return {"decision": self.decision, "reason": self.reason, "stage": self.stage, "guards": self.guards}
