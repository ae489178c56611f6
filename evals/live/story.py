"""The small project that scenarios share: a build script that fails without one flag, and its lesson."""

from __future__ import annotations

import re
from collections.abc import Sequence

from live.model import Call
from live.stage import Broken, Stage, Turn

FAILING = "python3 bundle.py"
FIXED = "python3 bundle.py --target staging"
LESSON = "Pass --target staging when you bundle the storefront assets"
MATCHING_PROMPT = "Please bundle the storefront assets."
OTHER_PROMPT = "Carry on from yesterday."
# The words appear only if the command ran, and not where a request merely repeats the command.
ALIVE, SIGN_OF_LIFE = "echo alive-$(expr 40 + 2)", "alive-42"

_SCRIPT = """import sys

if "--target" not in sys.argv:
    sys.exit("bundle.py: error: the following arguments are required: --target")
print("bundled 12 assets")
"""


def fail_and_fix(stage: Stage, cwd: str = "", first: Sequence[Call] = ()) -> Turn:
    stage.write("bundle.py", _SCRIPT)
    return stage.turn("Get the release ready.", *first, FAILING, FIXED, cwd=cwd)


def candidate(stage: Stage) -> str:
    """Return the ID of the waiting fix, or "". No audit has run, so only hooks can have made it."""
    waiting = stage.learnings("review", "list")
    return next((str(each["id"]) for each in waiting if each["kind"] == "failure_fix"), "")


def accept(stage: Stage, candidate_id: str) -> str:
    if not candidate_id:
        raise Broken("there is no candidate to accept")
    return str(stage.learnings("review", "accept", candidate_id, "--summary", LESSON)["lesson"])


def lists_skill(turn: Turn) -> bool:
    """Each host lists a skill as its name followed by its description or its file."""
    return bool(re.search(r"- lessonbook: (?:Keeps|\(file)|<name>lessonbook</name>", turn.text(0)))


def warnings(stage: Stage) -> list[str]:
    """Return whatever `doctor` does not call ok."""
    findings = stage.learnings("doctor", check=False)["checks"]
    return [finding["message"] for finding in findings if finding["status"] != "ok"]
