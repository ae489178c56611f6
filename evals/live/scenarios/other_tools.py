"""Tools other than the shell: one that runs commands too, and searches that only name a guarded folder."""

from __future__ import annotations

from collections.abc import Iterator

from live import story
from live.model import Call
from live.stage import Check, Stage

HOSTS = ("claude-code", "hermes")

_GUARD = ("guard", "add", "--approve", "--mode", "block", "--reason", "It is not for the agent")


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    if stage.host == "claude-code":
        stage.learnings(*_GUARD, "--command", "touch")
        watch = Call("Monitor", {"description": "Watch", "timeout_ms": 5000, "command": "touch made"})
        turn = stage.turn(story.OTHER_PROMPT, watch)
        yield Check("A guard holds for Monitor", turn.brought(1, "Blocked") and not stage.exists("made"))
        return
    stage.write("migrations/001.sql", "DROP TABLE ledger;\n")
    stage.learnings(*_GUARD, "--path", "migrations")
    search = Call("search_files", {"pattern": "DROP", "path": "migrations"})
    turn = stage.turn(
        story.OTHER_PROMPT, search, Call("write_file", {"path": "migrations/2.sql", "content": ""})
    )
    holds = turn.brought(1, "TABLE ledger") and turn.brought(2, "Blocked")
    yield Check("A guard against edits stops a write and spares a search", holds)
