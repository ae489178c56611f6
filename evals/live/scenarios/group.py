"""A session of OpenClaw's that has a group chat's key. No real channel runs, so the sender is the owner."""

from __future__ import annotations

from collections.abc import Iterator

from live import story
from live.agents import OpenClaw
from live.stage import Check, Stage

HOSTS = ("openclaw",)

_PRIVATE = "Never book anything on Tuesday mornings"


def run(stage: Stage) -> Iterator[Check]:
    agent = stage.agent()
    assert isinstance(agent, OpenClaw)
    stage.set_up()
    stage.learnings("log-learning", "--summary", _PRIVATE, "--standing")
    stage.learnings("log-learning", "--summary", story.LESSON)
    direct = stage.turn(story.MATCHING_PROMPT)
    agent.session_key = "agent:main:discord:group:42"
    shared = stage.turn(story.MATCHING_PROMPT)
    holds = (
        direct.brought(0, _PRIVATE) and not shared.brought(0, _PRIVATE) and shared.brought(0, story.LESSON)
    )
    yield Check("A group gets a matching lesson and no briefing", holds)
