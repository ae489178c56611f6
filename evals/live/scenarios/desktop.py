"""Hermes's desktop backend starts in the home folder, and gives each session a folder of its own."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from live import story
from live.stage import Check, Stage, Turn

HOSTS = ("hermes",)


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    stage.learnings("log-learning", "--summary", story.LESSON)
    stage.learnings("guard", "add", "--approve", "--mode", "block", "--command", "touch", "--reason", "No")
    stage.model.play([stage.agent().shell("touch made")])
    backend = (os.path.join(os.path.dirname(stage.program()), "python"), "-m", "tui_gateway.entry")
    create = _request("create", "session.create", cwd=stage.project)
    with stage.background(*backend, cwd=stage.home, host=stage.host, stdin=create) as child:
        session = json.loads(child.line_with('"create"'))["result"]["session_id"]
        child.send(_request("ask", "prompt.submit", session_id=session, text=story.MATCHING_PROMPT))
        child.line_with("message.complete")
    turn = Turn(stage.model.requests)
    yield Check("A desktop session gets its own folder's lessons", turn.brought(0, story.LESSON))
    yield Check("A guard holds in a desktop session", turn.brought(1, "Blocked") and not stage.exists("made"))


def _request(id: str, method: str, **parameters: str) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters}) + "\n"
