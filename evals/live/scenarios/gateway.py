"""OpenClaw as people run it: turns go through its gateway, and a list says which plugins may load."""

from __future__ import annotations

from collections.abc import Iterator

from live import story
from live.agents import OpenClaw
from live.stage import Check, Stage

HOSTS = ("openclaw",)


def run(stage: Stage) -> Iterator[Check]:
    agent = stage.agent()
    assert isinstance(agent, OpenClaw)
    agent.gateway = True
    stage.run(stage.program(), "config", "set", "plugins.allow", '["browser"]')
    stage.set_up()
    with stage.background(stage.program(), "gateway", "run") as gateway:
        gateway.line_with("[gateway] ready")
        story.fail_and_fix(stage)
        story.accept(stage, story.candidate(stage))
        turn = stage.turn(story.OTHER_PROMPT, story.FAILING)
    yield Check("A fix is learned and recalled through a running gateway", turn.brought(1, story.LESSON))
