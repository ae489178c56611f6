"""`learnings mcp` in a host that has no hooks installed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator

from live import story
from live.agents import write
from live.model import Call
from live.stage import Check, Stage

HOSTS = ("pi",)


def run(stage: Stage) -> Iterator[Check]:
    arguments = [os.path.join(stage.skill, "scripts", "learnings.py"), "mcp"]
    server = {"command": sys.executable, "args": arguments, "exposure": "direct"}
    write(os.path.join(stage.home, ".pi/agent/mcp.json"), json.dumps({"mcpServers": {"lessonbook": server}}))
    stage.turn(story.OTHER_PROMPT, Call("mcp__lessonbook__log", {"summary": story.LESSON}))
    recall = Call("mcp__lessonbook__recall", {"text": story.MATCHING_PROMPT})
    turn = stage.turn(story.MATCHING_PROMPT, recall, Call("mcp__lessonbook__search", {"query": "storefront"}))
    for number, tool in enumerate(("recall", "search"), 1):
        yield Check(f"A lesson logged over MCP comes back by `{tool}`", turn.brought(number, story.LESSON))
