"""What a session's hooks remember between calls. It works while the store does not."""

from __future__ import annotations

import os

from lessonbook import state
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

# Facts about what the model has in its context, which compaction takes away.
SHOWN = "shown"
BRIEFED = "briefed"
# Facts that last for the session.
DURABLE = "durable"
REMINDED = "reminded"
ASKED = "asked"
SUMMARY = "summary"

_EMPTIED = "emptied"
_LAST_WORDS = 500


class Memory:
    """A session's facts: lines of a name and its values, which parallel hooks can append without a lock."""

    __slots__ = ("_facts", "_path")

    def __init__(self, workspace: Workspace, host: str, session: str) -> None:
        self._path = state.path(workspace, "sessions", digest(host, session))
        self._facts: list[list[str]] = []
        for line in state.read(self._path).splitlines():
            self._take(line.split(" "))

    def has(self, *fact: str) -> bool:
        return list(fact) in self._facts

    def values(self, name: str) -> list[list[str]]:
        return [fact[1:] for fact in self._facts if fact[0] == name]

    def add(self, *fact: str) -> None:
        self._take(list(fact))
        state.write(self._path, " ".join(fact) + "\n", os.O_APPEND)

    def empty_context(self) -> None:
        self.add(_EMPTIED)

    def keep_last_words(self, said: str) -> None:
        """Keep the end of the agent's reply, by which the next prompt is judged."""
        from lessonbook.hosts.words import without_ours
        from lessonbook.text.excerpt import excerpt

        state.write(f"{self._path}.said", excerpt(without_ours(said), 0, _LAST_WORDS))

    def take_last_words(self) -> str:
        said = state.read(f"{self._path}.said")
        if said:
            state.remove(f"{self._path}.said")
        return said

    def _take(self, fact: list[str]) -> None:
        if fact == [_EMPTIED]:
            self._facts = [kept for kept in self._facts if kept[0] not in (SHOWN, BRIEFED)]
        else:
            self._facts.append(fact)
