"""A lesson's whole life in one host: mined, accepted, recalled, promoted, and then Lessonbook deleted."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

from live import story
from live.agents import AGENTS
from live.model import Call
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)

_LATER = "Reconcile the suspense account first"
_TASK = "Count the files in the project."


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    first = story.fail_and_fix(stage)
    yield Check("After `setup` the skill is listed", story.lists_skill(first))
    yield Check("The capture gate is loaded", first.brought(0, "- Lessonbook: before your final reply"))
    candidate = story.candidate(stage)
    yield Check("A failure and its fix become a Candidate", bool(candidate))
    lesson = story.accept(stage, candidate)

    turn = stage.turn(story.OTHER_PROMPT, story.FAILING)
    yield Check("The lesson is in a new session's briefing", turn.brought(0, story.LESSON))
    yield Check("The same error brings the lesson again", turn.brought(1, story.LESSON))
    stage.learnings("log-learning", "--summary", _LATER, "--when", "quarterly ledger")
    turn = stage.turn("Close the quarterly ledger.", resume=True)
    yield Check("A lesson logged since comes with a matching prompt", turn.brought(0, _LATER))
    yield Check("A later turn still has the briefing", turn.brought(0, f"{lesson}: {story.LESSON}"))
    if stage.host == "claude-code":
        task = {"description": "Look", "prompt": _TASK, "subagent_type": "general-purpose"}
        turn = stage.turn(story.OTHER_PROMPT, Call("Agent", task))
        texts = [turn.text(number) for number in range(len(turn.requests))]
        own = [text for text in texts if _TASK in text and story.OTHER_PROMPT not in text]
        yield Check("A subagent gets the briefing", bool(own) and story.LESSON in own[0])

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
