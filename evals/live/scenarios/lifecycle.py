"""Setting up for the whole user, and uninstalling after real sessions."""

from __future__ import annotations

import os
from collections.abc import Iterator

from live import story
from live.agents import AGENTS
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up(scope="user")
    stage.learnings("log-learning", "--summary", story.LESSON)
    turn = stage.turn(story.MATCHING_PROMPT)
    works = story.lists_skill(turn) and turn.brought(0, story.LESSON)
    yield Check("With `--scope user` the skill is listed and a lesson arrives", works)

    stage.learnings("uninstall", "--yes")
    turn = stage.turn(story.MATCHING_PROMPT, story.ALIVE)
    gone = not (story.lists_skill(turn) or "[lessonbook]" in turn.text(1) or story.LESSON in turn.text(1))
    left = os.path.exists(os.path.join(stage.home, ".config", "lessonbook"))
    works = turn.brought(1, story.SIGN_OF_LIFE)
    yield Check(
        "After `uninstall` nothing of it reaches the model", gone and works and not left, f"{gone=} {left=}"
    )
