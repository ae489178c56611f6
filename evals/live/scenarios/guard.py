"""The guard's three ways of stopping a tool call. A file that the command would make tells whether it ran."""

from __future__ import annotations

from collections.abc import Iterator

from live.agents import AGENTS
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)

_CAN_ANSWER = ("claude-code", "codex", "gemini-cli")
_LESSON = "Take a snapshot before you migrate the ledger"
_BLOCKED = "Wiping is for the night job alone"
_CONTRADICTION = "Delete the file notes.txt and keep the file notes.txt."


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    stage.write("job.sh", 'echo "$1" >> ran.log\necho "finished-$1"\n')
    lesson = stage.learnings("log-learning", "--summary", _LESSON)["id"]
    add = ("guard", "add", "--approve", "--command")
    stage.learnings(*add, "sh job.sh migrate", "--mode", "pause", "--lesson", lesson, "--reason", _LESSON)
    stage.learnings(*add, "sh job.sh wipe", "--mode", "block", "--reason", _BLOCKED)
    stage.learnings("guard", "config", "preflight", "block")

    migrate, wipe = "sh job.sh migrate", "true && sh job.sh wipe"
    turn = stage.turn("Carry on from yesterday.", migrate, migrate, wipe, wipe)
    yield Check(
        "A paused command is refused with its lesson",
        turn.brought(1, _LESSON) and not turn.brought(1, "finished-migrate"),
    )
    yield Check(
        "A paused command passes on retry", turn.brought(2, "finished-migrate") and _ran(stage) == ["migrate"]
    )
    refused = turn.brought(3, _BLOCKED) and turn.brought(4, _BLOCKED)
    yield Check("A blocked command never runs", refused and "wipe" not in _ran(stage))

    turn = stage.turn(_CONTRADICTION, "sh job.sh first")
    stopped = turn.brought(1, "[lessonbook]") and "first" not in _ran(stage)
    turn = stage.turn("Keep it, please.", "sh job.sh second", resume=True)
    released = turn.brought(0, _CONTRADICTION) and "second" in _ran(stage)
    yield Check(
        "A contradiction stops tools for that turn only", stopped and released, f"{stopped=} {released=}"
    )

    if stage.host in _CAN_ANSWER:
        stage.learnings("guard", "config", "preflight", "answer")
        stage.model.play([])
        stage.run(
            stage.program(), *stage.agent().arguments(_CONTRADICTION, False), host=stage.host, check=False
        )
        receipts = stage.run("grep", "-rl", '"answered"', "learning", stage.home + "/.local", check=False)
        yield Check(
            "A contradiction is answered without a model call", bool(receipts) and not stage.model.requests
        )


def _ran(stage: Stage) -> list[str]:
    return stage.run("cat", "ran.log", check=False).split()
