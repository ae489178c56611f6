"""A lesson learned in one host, recalled in the next, and promoted there for the first."""

from __future__ import annotations

from collections.abc import Iterator

from live import story
from live.agents import AGENTS
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)


def run(stage: Stage) -> Iterator[Check]:
    if not stage.others:
        return
    later = [host for host in stage.others if HOSTS.index(host) > HOSTS.index(stage.host)]
    other = (later or stage.others)[0]
    stage.set_up(stage.host, other)
    story.fail_and_fix(stage)
    lesson = story.accept(stage, story.candidate(stage))
    turn = stage.turn(story.MATCHING_PROMPT, host=other)
    yield Check("A lesson learned here reaches the next host", turn.brought(0, story.LESSON), other)

    promote = f'python3 "{stage.skill}/scripts/learnings.py" promote {lesson}'
    stage.turn(story.OTHER_PROMPT, promote)
    promoted = stage.learnings("show", lesson)["rung"] == "rule"
    # A host that does not load the rule's file gets it from a hook. Either way it must come just once.
    times = stage.turn(story.MATCHING_PROMPT, host=other).text(0).count(story.LESSON)
    yield Check(
        "A rule promoted here reaches the next host, once", promoted and times == 1, f"{other}: {times}"
    )
