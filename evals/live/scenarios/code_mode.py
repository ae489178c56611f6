"""OpenClaw's default for current models: each call is made from JavaScript inside a cell."""

from __future__ import annotations

from collections.abc import Iterator

from live import story
from live.agents import OpenClaw
from live.stage import Check, Stage

HOSTS = ("openclaw",)


def run(stage: Stage) -> Iterator[Check]:
    agent = stage.agent()
    assert isinstance(agent, OpenClaw)
    agent.code_mode = True
    agent.configure()
    stage.set_up()
    story.fail_and_fix(stage)
    story.accept(stage, story.candidate(stage))
    stage.learnings("guard", "add", "--approve", "--mode", "block", "--command", "touch", "--reason", "No")
    turn = stage.turn(story.OTHER_PROMPT, story.FAILING, "touch made")
    yield Check("In code mode a fix is learned, and comes at its error", turn.brought(1, story.LESSON))
    yield Check("A guard holds inside a cell", turn.brought(2, "Blocked") and not stage.exists("made"))
    audit = stage.learnings("audit", "light", check=False)
    yield Check(
        "The audit reads code mode's transcripts", audit["sessions"] and not audit["unreadable"], str(audit)
    )
