"""Guards that require a command: before another command, and before the end of a turn."""

from __future__ import annotations

from collections.abc import Iterator

from live.agents import AGENTS
from live.model import Call
from live.stage import Check, Stage

HOSTS = tuple(AGENTS)

_TEST, _SHIP = "sh job.sh test", "sh job.sh ship"
_HELD = "Held the end of this turn"


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    stage.write("job.sh", 'echo "$1" >> ran.log\ntest "$2" != badly\n')
    add = ("guard", "add", "--approve", "--requires", _TEST)
    stage.learnings(*add, "--command", _SHIP, "--mode", "block")

    turn = stage.turn("Ship it.", _SHIP, f"{_TEST} badly", _SHIP, _TEST, _SHIP)
    ran = stage.run("cat", "ran.log", check=False).split()
    told = turn.brought(1, "has not been run") and turn.brought(3, "has not been seen to succeed")
    yield Check(
        "A command waits until its required step has succeeded",
        told and ran == ["test", "test", "ship"],
        f"{told=} {ran=}",
    )

    stage.learnings(*add, "--finish", "--edited", "*.py")
    times = _times_held(stage, _edit(stage, "app.py"))
    if stage.host == "opencode":
        return  # `opencode run` ends before a turn can be held; the `server` scenario has it.
    if stage.host == "openclaw":  # It grants no further pass to a turn that had side effects.
        told = stage.turn("Carry on.", _TEST, resume=True).brought(0, "The last turn ended too early")
        yield Check("A turn that cannot be held has its step named at the next prompt", told)
        return
    yield Check("A turn with unchecked edits is held once, and then ends", times == 1, f"{times} times")
    times = _times_held(stage, _edit(stage, "other.py"), _TEST)
    yield Check("A turn that ran the required step is not held", times == 0, f"{times} times")


def _edit(stage: Stage, name: str) -> Call | str:
    # Hermes has a hook before the final reply only in a turn whose file tools edited code.
    if stage.host == "hermes":
        return Call("write_file", {"path": name, "content": "x = 1\n"})
    return f"echo 'x = 1' > {name}"


def _times_held(stage: Stage, *calls: Call | str) -> int:
    turn = stage.turn("Set x to one.", *calls)
    return sum(turn.brought(number, _HELD) for number in range(len(turn.requests)))
