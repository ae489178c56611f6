"""Score the failure miner: python3 evals/quality_failures.py [DATA_FOLDER] [--misses].

DATA_FOLDER holds third-party/failures.jsonl. Without it only the model-written cases are scored.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "scripts"))

from lessonbook.capture.failures import find_fixes  # noqa: E402
from lessonbook.events import EDIT, READ, SHELL, TOOL, Event  # noqa: E402

Case = dict[str, Any]

# The first rules were written without these repositories and scored on them once. The rules that rest on
# structure instead of phrases came from that reading, so this part is no longer a blind test.
SECOND_PART = ("FSM1/cipher-box", "badlogic/pi-mono")
TOOLS = {"bash": SHELL, "edit": EDIT, "write": EDIT, "multiedit": EDIT, "read": READ}


def load(path: Path) -> list[Case]:
    """The cases of one JSONL file."""
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def events_of(case: Case) -> list[Event]:
    """The failure and the calls after it. `line` is a call's index among the latter."""
    events = [Event(TOOL, tool=SHELL, text=case["command"], failed=True, output=case["output"], line=-1)]
    for index, call in enumerate(case["next"]):
        tool = TOOLS.get(call["tool"].lower(), call["tool"])
        text, path, output = call.get("command", ""), call.get("path", ""), call.get("output", "")
        failed = call["ok"] is False
        events.append(Event(TOOL, tool=tool, text=text, path=path, failed=failed, output=output, line=index))
    return events


def fixing_call(case: Case) -> int | None:
    """The index of the call that the miner names as the fix; None if it sees no lesson."""
    return next((fix.fixed_by.line for fix in find_fixes(events_of(case)) if fix.failure.line == -1), None)


def score(cases: list[Case]) -> str:
    """F1, precision and recall with their counts, and how often the right call was named as the fix."""
    proposed = [(case, call) for case in cases if (call := fixing_call(case)) is not None]
    true = [(case, call) for case, call in proposed if case["lesson"]]
    lessons = sum(case["lesson"] for case in cases)
    right_call = sum(call == case["fix_index"] for case, call in true)
    return (
        f"F1 {2 * len(true) / max(1, len(proposed) + lessons):.2f}, "
        f"precision {len(true) / max(1, len(proposed)):.2f} ({len(true)}/{len(proposed)}), "
        f"recall {len(true) / max(1, lessons):.2f} ({len(true)}/{lessons}), "
        f"right fixing call {right_call}/{len(true)}"
    )


def parts(data_folder: str | Path | None) -> list[tuple[str, list[Case]]]:
    """The named sets of cases."""
    found = []
    if data_folder:
        real = load(Path(data_folder) / "third-party" / "failures.jsonl")
        found += [
            ("all real", real),
            ("real, first part", [case for case in real if case["repo"] not in SECOND_PART]),
            (
                "real, second part: held out at first, then used for tuning",
                [case for case in real if case["repo"] in SECOND_PART],
            ),
        ]
    return [*found, ("model-written", load(HERE / "data" / "failures.jsonl"))]


def rows(data_folder: str | Path | None) -> list[tuple[str, str]]:
    """A (task, result) row for each set."""
    return [(f"Failure lessons, {name} ({len(cases)})", score(cases)) for name, cases in parts(data_folder)]


def main() -> int:
    """Print the table, and on request the wrong answers."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", nargs="?")
    parser.add_argument("--misses", action="store_true", help="list the wrong answers")
    arguments = parser.parse_args()
    try:
        table = rows(arguments.data_folder)
    except OSError as error:
        parser.exit(
            1, f"Cannot read {error.filename}: {error.strerror}. Name the folder that holds third-party/.\n"
        )
    for task, result in table:
        print(f"| {task} | {result} |")
    for name, cases in parts(arguments.data_folder) if arguments.misses else ():
        for case in cases if name != "all real" else ():
            call = fixing_call(case)
            if call != (case["fix_index"] if case["lesson"] else None):
                print(f"{case['id']}: lesson {case['lesson']}, fix {case['fix_index']}, named {call}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
