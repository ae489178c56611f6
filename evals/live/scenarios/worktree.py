"""A sandboxed agent in a linked git worktree, whose store lies in the main one and so out of its reach."""

from __future__ import annotations

import os
from collections.abc import Iterator

from live import story
from live.stage import Check, Stage

HOSTS = ("codex",)


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    linked = os.path.join(stage.home, "linked")
    stage.run("git", "add", "-A")
    stage.run("git", "-c", "user.name=Live", "-c", "user.email=live@example.com", "commit", "-qm", "Start")
    stage.run("git", "worktree", "add", "-q", linked)
    log = f"python3 .agents/skills/lessonbook/scripts/learnings.py log-learning --summary '{story.LESSON}'"
    turn = stage.turn(story.OTHER_PROMPT, f"touch here {stage.project}/there", log, cwd=linked)
    sandboxed = os.path.exists(os.path.join(linked, "here")) and not stage.exists("there")
    found = [each["summary"] for each in stage.learnings("recall", story.MATCHING_PROMPT)]
    stray = os.path.exists(os.path.join(linked, "learning"))
    yield Check(
        "Logging works from the sandbox in a linked worktree",
        sandboxed and found == [story.LESSON] and not stray,
        f"sandboxed: {sandboxed}, recalled: {found}, stray store: {stray}; {turn.text(2)[-600:]}",
    )
