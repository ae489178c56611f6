"""An agent in a linked git worktree. The store lies in the main one, out of reach of Codex's sandbox."""

from __future__ import annotations

import os
from collections.abc import Iterator

from live import story
from live.agents import AGENTS
from live.stage import Check, Stage

# OpenClaw's agent always works in its own workspace.
HOSTS = tuple(host for host in AGENTS if host != "openclaw")

_LOGGED = "Rotate the signing key before each quarterly audit"


def run(stage: Stage) -> Iterator[Check]:
    linked = os.path.join(stage.home, "linked")
    stage.run("git", "add", "-A")
    stage.run("git", "-c", "user.name=Live", "-c", "user.email=live@example.com", "commit", "-qm", "Start")
    stage.run("git", "worktree", "add", "-q", linked)
    stage.learnings("setup", "--host", stage.host, "--yes", cwd=linked)
    stage.learnings("log-learning", "--summary", story.LESSON)
    turn = stage.turn(story.MATCHING_PROMPT, cwd=linked)
    yield Check("A lesson arrives in a linked worktree", turn.brought(0, story.LESSON))
    if stage.host == "codex":
        yield _log_from_sandbox(stage, linked)


def _log_from_sandbox(stage: Stage, linked: str) -> Check:
    log = f"python3 .agents/skills/lessonbook/scripts/learnings.py log-learning --summary '{_LOGGED}'"
    stage.turn(story.OTHER_PROMPT, f"touch here {stage.project}/there", log, cwd=linked)
    sandboxed = os.path.exists(os.path.join(linked, "here")) and not stage.exists("there")
    found = [each["summary"] for each in stage.learnings("recall", _LOGGED)]
    stray = os.path.exists(os.path.join(linked, "learning"))
    holds = sandboxed and found == [_LOGGED] and not stray
    detail = f"{sandboxed=} {found=} {stray=}"
    return Check("Logging works from the sandbox in a linked worktree", holds, detail)
