"""Claude Code loads AGENTS.md only while no folder up the tree has a CLAUDE.md."""

from __future__ import annotations

import json
from collections.abc import Iterator

from live import story
from live.stage import Check, Stage

HOSTS = ("claude-code",)

_OWN, _ABOVE = "Indent with tabs", "Sign each commit"


def run(stage: Stage) -> Iterator[Check]:
    stage.write(".claude/AGENTS.md", f"{_OWN}.\n")
    stage.write("../AGENTS.md", f"{_ABOVE}.\n")
    stage.set_up()
    turn = stage.turn(story.OTHER_PROMPT)
    kept = all(turn.brought(0, words) for words in (_OWN, _ABOVE, "- Lessonbook: before your final reply"))
    yield Check("`setup` hides no AGENTS.md, in .claude/ or above", kept)

    stage.write("AGENTS.md", "Be brief.\n")
    stage.write("../CLAUDE.md", "Be kind.\n")
    stage.learnings("promote", stage.learnings("log-learning", "--summary", story.LESSON)["id"])
    times = stage.turn(story.MATCHING_PROMPT).text(0).count(story.LESSON)
    yield Check("Under a parent's CLAUDE.md a promoted rule arrives once", times == 1, f"{times} times")

    stage.write("../.claude/settings.json", json.dumps({"claudeMdExcludes": ["**/.claude/rules/**"]}))
    turn = stage.turn(story.MATCHING_PROMPT)
    recalled = turn.brought(0, story.LESSON) and not turn.brought(0, "- Lessonbook:")
    yield Check("A rule in an excluded file is recalled instead", recalled)
