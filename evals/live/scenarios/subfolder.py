"""A session that starts below the project's root, where hosts read fewer of the project's settings."""

from __future__ import annotations

import os
from collections.abc import Iterator

from live import story
from live.agents import AGENTS
from live.stage import Check, Stage

# OpenClaw's agent always starts in its workspace.
HOSTS = tuple(host for host in AGENTS if host != "openclaw")


def run(stage: Stage) -> Iterator[Check]:
    # Gemini CLI reads a project's settings only from the folder in which it starts.
    stage.set_up(scope="user" if stage.host == "gemini-cli" else "project")
    stage.write("src/main.py", "")
    stage.learnings("log-learning", "--summary", story.LESSON)
    turn = stage.turn(story.MATCHING_PROMPT, cwd=os.path.join(stage.project, "src"))
    yield Check("A lesson arrives in a session started in a subfolder", turn.brought(0, story.LESSON))
