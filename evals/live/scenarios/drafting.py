"""The host itself as the chat model of `review draft`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator

from live.stage import Check, Stage, Turn

COMMANDS = {"claude-code": "claude -p", "hermes": "hermes chat -Q -q {prompt}"}
HOSTS = tuple(COMMANDS)
_SAID = "No, never use floats for money. Always keep amounts in integer cents."
_WORDED = "Keep money in integer cents, never in floats."


def run(stage: Stage) -> Iterator[Check]:
    def learnings(*arguments: str) -> str:
        script = os.path.join(stage.skill, "scripts", "learnings.py")
        return stage.run(sys.executable, script, *arguments, host=stage.host, check=False)

    # With the user's hooks in place, since they fire in the drafting session as well.
    stage.set_up(scope="user")
    stage.turn(_SAID)
    stage.learnings("audit", "light")
    stage.learnings("model", "set", "chat", "--command", COMMANDS[stage.host])
    stage.model.play([json.dumps({"verdict": "keep", "reason": "A rule.", "summary": _WORDED, "when": []})])
    said = learnings("review", "draft")
    was_asked = bool(stage.model.requests) and Turn(stage.model.requests).brought(0, "integer cents")
    stage.learnings("audit", "light")
    waiting = [(row["summary"], row["occurrences"]) for row in stage.learnings("review", "list")]
    yield Check("The host words a candidate for `review draft`", was_asked and _WORDED in said, said)
    yield Check("The drafting session is not mined in turn", waiting == [(_WORDED, 1)], str(waiting))
    if stage.host == "claude-code":
        stage.learnings("model", "set", "chat", "--command", 'claude -p --tools ""')
        stage.model.play([])
        said = learnings("model", "check", "chat")
        yield Check("The host drafts without tools", " ok " in said and not stage.model.requests, said)
