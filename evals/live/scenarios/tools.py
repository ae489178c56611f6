"""The descriptions of its own tools that a host sends to its model. They are saved in SCRATCH/tools/."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from live.agents import AGENTS, write
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)


def run(stage: Stage) -> Iterator[Check]:
    turn = stage.turn("Say hello.", "echo hello-$((40 + 2))")
    path = os.path.join(stage.scratch, "tools", f"{stage.host}.json")
    write(path, json.dumps({"tools": turn.requests[0]["tools"]}, indent=1))
    yield Check("works", turn.brought(1, "hello-42"))
