"""Score the failure miner: python3 evals/quality_failures.py [DATA_FOLDER] [--misses].

DATA_FOLDER holds `failures.jsonl`, or a `third-party/` folder that does. Without it only the model-written
cases are scored. Each row becomes a Claude Code transcript, and the score is what `review list` shows
after `audit light`.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path

from harness import EVALS, Case, f1, learnings, numbered_cases
from lessonbook.errors import LessonbookError

# A transcript opens with the failing call.
_FAILING_LINE = 1


def rows(data_folder: str | Path | None) -> list[tuple[str, str]]:
    """A (task, result) row for each set."""
    return [(f"Failure lessons, {name} ({len(cases)})", score(cases)) for name, cases in parts(data_folder)]


def parts(data_folder: str | Path | None) -> list[tuple[str, list[Case]]]:
    """The named sets of cases, each case with whether the product `found` a lesson in it."""
    found = []
    if data_folder:
        nested = Path(data_folder, "third-party", "failures.jsonl")
        real = mined(load(nested if nested.exists() else Path(data_folder, "failures.jsonl")))
        found.append(("real (tuned on)", real))
    found += [
        ("model-written (tuned on)", mined(load(EVALS / "data" / "failures.jsonl"))),
        ("model-written (held out)", mined(load(EVALS / "data" / "failures-held-out.jsonl"))),
    ]
    return [(name, cases) for name, cases in found if cases]


def score(cases: list[Case]) -> str:
    """F1, precision and recall, with their counts."""
    return f1([(case["lesson"], case["found"]) for case in cases])


def load(path: Path) -> list[Case]:
    cases = []
    for number, case in numbered_cases(path):
        try:
            _transcript(number, case)
            cases.append({**case, "lesson": bool(case["lesson"])})
        except (ValueError, KeyError, TypeError) as error:
            raise LessonbookError(f"{path}:{number}: not a labelled failure ({error!r})") from None
    return cases


def mined(cases: list[Case]) -> list[Case]:
    with tempfile.TemporaryDirectory() as scratch:
        history, root = Path(scratch, "history"), Path(scratch, "project")
        history.mkdir()
        root.mkdir()
        for number, case in enumerate(cases):
            lines = "".join(json.dumps(row) + "\n" for row in _transcript(number, case))
            (history / f"{number}.jsonl").write_text(lines, encoding="utf-8")
        learnings(scratch, "audit", "light", "--transcripts", str(history), "--root", str(root))
        queue = learnings(scratch, "review", "list", "--limit", "0", "--root", str(root))
    evidence = [item for each in queue if each["kind"] == "failure_fix" for item in each["evidence"]]
    found = {Path(item["source"]).stem for item in evidence if item["line"] == _FAILING_LINE}
    return [{**case, "found": str(number) in found} for number, case in enumerate(cases)]


def _transcript(number: int, case: Case) -> list[Case]:
    failure = {"tool": "Bash", "command": case["command"], "ok": False, "output": case["output"]}
    made = []
    for index, call in enumerate([failure, *case["next"]]):
        id, name, output = f"call-{number}-{index}", call["tool"], call.get("output", "")
        given = (
            {"command": call.get("command", "")}
            if name.lower() == "bash"
            else {"file_path": call.get("path")}
        )
        use = {"type": "tool_use", "id": id, "name": name[0].upper() + name[1:], "input": given}
        result = {
            "type": "tool_result",
            "tool_use_id": id,
            "content": output,
            "is_error": call["ok"] is False,
        }
        made += [
            {
                "type": role,
                "uuid": f"{id}-{role}",
                "sessionId": f"session-{number}",
                "timestamp": f"2026-03-01T10:{index:02}:00.000Z",
                "message": {"role": role, "content": [block]},
            }
            for role, block in (("assistant", use), ("user", result))
        ]
    return made


def main() -> int:
    """Print the table, and on request the wrong answers."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", nargs="?")
    parser.add_argument("--misses", action="store_true", help="list the wrong answers in the sets tuned on")
    arguments = parser.parse_args()
    try:
        found = parts(arguments.data_folder)
    except (LessonbookError, OSError) as error:
        parser.exit(1, f"quality_failures: {error}\n")
    print("| Task | Result |\n|---|---|")
    for name, cases in found:
        print(f"| Failure lessons, {name} ({len(cases)}) | {score(cases)} |")
    for name, cases in found:
        for case in cases if arguments.misses and "(tuned on)" in name else ():
            if case["found"] != case["lesson"]:
                print(
                    f"{case.get('id')}: {'missed' if case['lesson'] else 'wrongly named'}: {case.get('why')}"
                )
    return 0


if __name__ == "__main__":
    sys.exit(main())
