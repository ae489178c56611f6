"""OpenCode as its terminal interface runs it: a server that outlives each turn."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any
from urllib.request import Request, urlopen

from live import story
from live.model import Call, Step
from live.stage import Check, Stage, Turn

HOSTS = ("opencode",)

_TASK = "Count the files in the project."


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    stage.learnings("log-learning", "--summary", story.LESSON)
    stage.learnings("guard", "add", "--approve", "--finish", "--requires", "touch tested", "--edited", "*.py")
    with stage.background(stage.program(), "serve", "--port", "4096", host=stage.host) as server:
        server.line_with("listening")
        session = f"session/{_post('session')['id']}"

        def turn(prompt: str, *steps: Step) -> Turn:
            stage.model.play(list(steps))
            _post(f"{session}/message", parts=[{"type": "text", "text": prompt}])
            return Turn(stage.model.requests)

        task = Call("task", {"description": "Look", "prompt": _TASK, "subagent_type": "general"})
        own = turn(story.OTHER_PROMPT, task).text(1)
        yield Check("A subagent gets the briefing", story.OTHER_PROMPT not in own and story.LESSON in own)

        _post(f"{session}/summarize", providerID="local", modelID="scripted")
        yield Check("The briefing comes again after compaction", turn("Go on.").brought(0, story.LESSON))

        shell = stage.agent().shell
        held = turn("Set x to one.", shell("echo 'x = 1' > app.py"), "Done.", shell("touch tested"))
        stage.run("timeout", "60", "sh", "-c", "until [ -e tested ]; do sleep 1; done", check=False)
        holds = stage.exists("tested") and held.brought(2, "Held the end of this turn")
        yield Check("A turn with unchecked edits is held once, and then ends", holds)


def _post(path: str, **fields: object) -> Any:
    headers = {"Content-Type": "application/json"}
    with urlopen(
        Request(f"http://127.0.0.1:4096/{path}", json.dumps(fields).encode(), headers), timeout=600
    ) as reply:
        return json.load(reply)
