"""A correction: noticed, put to the agent, kept with the command that the note gives, and then briefed."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator

from live import story
from live.agents import AGENTS, write
from live.model import Call
from live.stage import Broken, Check, Stage

HOSTS = tuple(AGENTS)

_CORRECTION = "No, that's wrong. Always use pnpm in this repo, never npm."
_LESSON = "Install packages with pnpm and never with npm"


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    _opt_in_to_reminders(stage)
    # Hermes has a hook before the final reply only in a turn that edited code.
    edit = [Call("write_file", {"path": "app.py", "content": "x = 1\n"})] if stage.host == "hermes" else []
    # The prompt that opens a session of `codex exec` counts as a script's.
    if resume := stage.host == "codex":
        stage.turn("Add a package.")
    turn = stage.turn(_CORRECTION, *edit, resume=resume)
    offered = re.search(r"\[lessonbook\].*keep it: (.* review accept \S+)", turn.text(0))
    yield Check("A correction becomes a Candidate, and the agent is told", bool(offered))
    times = sum(turn.brought(number, "is not recorded yet") for number in range(len(turn.requests)))
    if stage.host != "opencode":  # `opencode run` ends before a turn can be held; `server` checks that.
        yield Check("The opt-in reminder comes once before the final reply", times == 1, f"{times} times")
    if not offered:
        raise Broken("the agent was given no command with which to accept the correction")

    stage.turn("Keep that.", f"{offered[1]} --summary '{_LESSON}'", resume=True)
    turn = stage.turn(story.OTHER_PROMPT)
    yield Check("Accepted by the agent, it is in the next session's briefing", turn.brought(0, _LESSON))


def _opt_in_to_reminders(stage: Stage) -> None:
    path = os.path.join(stage.home, ".config", "lessonbook", "config.json")
    with open(path, encoding="utf-8") as file:
        settings = json.load(file)
    write(path, json.dumps({**settings, "remind": True}))
