"""A prompt that Claude Code's agent schedules for itself reaches the hooks as if a person had typed it."""

from __future__ import annotations

import json
from collections.abc import Iterator

from live.model import Call
from live.stage import Check, Stage

HOSTS = ("claude-code",)

_PROMPT = "No, that's wrong. Always use pnpm in this repo, never npm."


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    stage.model.play(
        [Call("CronCreate", {"cron": "* * * * *", "prompt": _PROMPT}), "Scheduled.", "It fired."]
    )
    formats = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    message = json.dumps({"type": "user", "message": {"role": "user", "content": "Set a reminder."}})
    with stage.background(stage.program(), "-p", *formats, host=stage.host, stdin=f"{message}\n") as child:
        child.line_with('"result":"It fired."')
    stage.learnings("audit", "light")
    waiting = stage.learnings("review", "list")
    yield Check("A scheduled prompt is not kept as the user's words", not waiting, str(waiting))
