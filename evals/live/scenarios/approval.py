"""Codex with its approval of hooks in force, and with its default models, which call tools from code."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from live import story
from live.agents import Codex
from live.stage import Check, Stage

HOSTS = ("codex",)


def run(stage: Stage) -> Iterator[Check]:
    agent = stage.agent()
    assert isinstance(agent, Codex)
    agent.needs_approval = agent.code_mode = True
    told = any("not approved" in line for line in stage.set_up()["to_do"])
    stage.turn(story.OTHER_PROMPT)
    warned = " ".join(story.warnings(stage))
    noticed = told and "not approved" in warned and "no hook saw" in warned
    yield Check("`setup` and `doctor` notice hooks that await approval", noticed, warned)

    _approve(stage)
    story.fail_and_fix(stage)
    story.accept(stage, story.candidate(stage))
    turn = stage.turn(story.OTHER_PROMPT, story.FAILING)
    warned = " ".join(story.warnings(stage))
    works = turn.brought(1, story.LESSON) and "not approved" not in warned
    yield Check("Once approved, a fix is learned and recalled in code mode", works, warned)


def _approve(stage: Stage) -> None:
    """Store what Codex's review stores when a person trusts each hook, with the hashes that Codex gives."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "live", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [stage.project]}},
    ]
    asked = "".join(json.dumps(request) + "\n" for request in requests)
    with stage.background(stage.program(), "app-server", host="codex", stdin=asked) as server:
        hooks = json.loads(server.line_with('"id":2'))["result"]["data"][0]["hooks"]
    with open(os.path.join(stage.home, ".codex", "config.toml"), "a", encoding="utf-8") as config:
        for hook in hooks:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
