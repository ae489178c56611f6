"""A lesson's whole life in one host: mined, accepted, recalled, promoted, and then Lessonbook deleted."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

from live import story
from live.agents import AGENTS
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    first = story.fail_and_fix(stage)
    yield Check("After `setup` the skill is listed", story.lists_skill(first))
    yield Check("The capture gate is loaded", first.brought(0, "- Lessonbook: before your final reply"))
    candidate = story.candidate(stage)
    yield Check("A failure and its fix become a Candidate", bool(candidate))
    lesson = story.accept(stage, candidate)

    turn = stage.turn(story.MATCHING_PROMPT)
    yield Check("The lesson reaches a new session on a matching prompt", turn.brought(0, story.LESSON))
    turn = stage.turn(story.OTHER_PROMPT, story.FAILING)
    unprompted = not turn.brought(0, story.LESSON)
    yield Check(
        "The lesson reaches a new session on the same error", unprompted and turn.brought(1, story.LESSON)
    )

    findings = stage.learnings("doctor", check=False)
    fired = findings["fired"].get(stage.host)
    yield Check(
        "`doctor` finds no problem, and saw the host fire", findings["ok"] and bool(fired), str(findings)
    )

    stage.learnings("promote", lesson)
    shutil.rmtree(stage.skill)
    # With Lessonbook gone no hook can bring the lesson, so it can only have come from the file.
    turn = stage.turn(story.OTHER_PROMPT, story.ALIVE)
    yield Check("A promoted rule is loaded", turn.brought(0, story.LESSON))
    yield Check("With the skill folder deleted the agent still works", turn.brought(1, story.SIGN_OF_LIFE))
