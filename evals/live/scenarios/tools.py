"""The descriptions of its own tools that a host sends to its model. They are saved in SCRATCH/tools/."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from live.agents import AGENTS, write
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)


def run(stage: Stage) -> Iterator[Check]:
    turn = stage.turn("Say hello.")
    path = os.path.join(stage.scratch, "tools", f"{stage.host}.json")
    write(path, json.dumps({"tools": turn.requests[0]["tools"]}, indent=1))
    scanned = stage.learnings("guard", "scan", path, check=False)["tools"]
    high = [tool["tool_name"] for tool in scanned if not tool["ok"]]
    yield Check(
        "The host's own tool descriptions give no high finding", bool(scanned) and not high, str(high)
    )
