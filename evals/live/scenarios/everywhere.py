"""`setup --everywhere`, run from outside the project."""

from __future__ import annotations

import os
from collections.abc import Iterator

from live import story
from live.agents import AGENTS
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)

_PERSONAL = "Write commit subjects in the imperative"


def run(stage: Stage) -> Iterator[Check]:
    stage.learnings("setup", "--everywhere", "--host", stage.host, "--yes", cwd=stage.home)
    stage.learnings("log-learning", "--summary", _PERSONAL, "--scope", "global", cwd=stage.home)
    turn = story.fail_and_fix(stage)
    is_told = story.lists_skill(turn) and turn.text(0).count(_PERSONAL) == 1
    yield Check("The skill and a personal lesson reach a project that was not set up", is_told)
    names = set(os.listdir(stage.project)) - {".git", "README.md", "bundle.py"}
    yield Check(
        "A fix is mined there, and nothing is created in it",
        bool(story.candidate(stage)) and not names,
        str(names),
    )
