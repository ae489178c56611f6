"""Copilot CLI runs a project's Claude Code hooks, whether or not it has hooks of its own."""

from __future__ import annotations

from collections.abc import Iterator

from live import story
from live.stage import Check, Stage

HOSTS = ("copilot-cli",)


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up("claude-code")
    story.fail_and_fix(stage)
    story.accept(stage, story.candidate(stage))
    yield Check("On Claude Code's hooks a fix is learned, and arrives", _counts(stage) == [1, 2])
    fired = stage.learnings("doctor", check=False)["fired"]
    yield Check("`doctor` does not take it for Claude Code", not fired.get("claude-code"), str(fired))
    stage.set_up("claude-code", stage.host)
    counts = _counts(stage)
    yield Check("With its own hooks too, each note comes once", counts == [1, 2], str(counts))


def _counts(stage: Stage) -> list[int]:
    """How often the lesson is in the model's context after the prompt, and after its error."""
    turn = stage.turn(story.OTHER_PROMPT, story.FAILING)
    return [turn.text(number).count(story.LESSON) for number in (0, 1)]
