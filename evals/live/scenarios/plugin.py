"""The repository as a plugin: the host's own commands install it, and `setup` never runs until the end."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator

from live import story
from live.stage import REPOSITORY, Check, Stage

HOSTS = ("claude-code", "codex", "copilot-cli")

_PERSONAL = "Write commit subjects in the imperative"
_WELCOME = "Lessonbook is now on"
_REASON = "Wiping is for the night job alone"


def run(stage: Stage) -> Iterator[Check]:
    story.fail_and_fix(stage)
    before = _files(stage)
    _install(stage)
    log = shlex.join(["python3", os.path.join(stage.skill, "scripts", "learnings.py"), "log-learning", "-s"])
    first = stage.turn(story.OTHER_PROMPT, f"{log} '{story.LESSON}'", f"{log} '{_PERSONAL}' --scope global")
    yield Check(
        "The plugin brings the skill", "lessonbook:lessonbook" in first.text(0) or story.lists_skill(first)
    )
    second = stage.turn(story.OTHER_PROMPT)
    is_once = "It read 1 past session" in first.text(0) and _WELCOME not in second.text(0)
    yield Check("Only the plugin's first session says what past ones hold", is_once)
    yield Check("A lesson of one session is briefed in the next", second.text(0).count(story.LESSON) == 1)
    yield Check(
        "The plugin leaves the project untouched", _files(stage) == before, str(_files(stage) - before)
    )
    findings = stage.learnings("doctor")
    is_well = list(findings["fired"]) == [stage.host] and not story.warnings(stage)
    yield Check("`doctor` knows the plugin and its host", is_well, str(findings))

    other = os.path.join(stage.home, "other")
    stage.run("git", "init", "-q", other)
    elsewhere = stage.turn(story.OTHER_PROMPT, cwd=other).text(0)
    yield Check(
        "Only a personal lesson reaches another project",
        _PERSONAL in elsewhere and story.LESSON not in elsewhere,
    )

    stage.set_up()
    stage.learnings(
        "guard", "add", "--approve", "--mode", "pause", "--command", "echo wipe", "--reason", _REASON
    )
    both = stage.turn(story.OTHER_PROMPT, "echo wipe")
    receipts = [each for each in stage.learnings("guard", "trail") if each.get("command") == "echo wipe"]
    is_once = both.text(0).count(story.LESSON) == 1 and both.brought(1, _REASON) and len(receipts) == 1
    yield Check("With the plugin and `setup`, each hook acts once", is_once, str(receipts))


def _install(stage: Stage) -> None:
    shutil.copytree(os.path.join(REPOSITORY, ".claude-plugin"), os.path.join(stage.skill, ".claude-plugin"))
    commands = [["install", "lessonbook", "--marketplace", stage.skill]]
    if stage.host != "claude-code":
        verb = "add" if stage.host == "codex" else "install"
        commands = [["marketplace", "add", stage.skill], [verb, "lessonbook@lessonbook"]]
    for command in commands:
        stage.run(stage.program(), "plugin", *command, host=stage.host)


def _files(stage: Stage) -> set[str]:
    return {
        os.path.join(at, name) for at, folders, names in os.walk(stage.project) for name in folders + names
    }
