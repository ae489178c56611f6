"""Score the detector of corrections and preferences.

    python3 evals/quality_turns.py DATA_FOLDER

DATA_FOLDER holds `turns.jsonl`, or a `third-party/` folder that does. Its rows have `text`,
`previous_assistant`, `label`, `durable`, `borderline` and `repo`. Each row becomes a Claude Code transcript,
and the score is what `review list` shows after `audit light`. The model-written cases in `evals/data/` are
scored apart.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile

from harness import EVALS, Case, f1, learnings, numbered_cases
from lessonbook.detect import turns
from lessonbook.errors import LessonbookError
from lessonbook.events import TURN, Event

# Their rows are scored, and not read or tuned on.
HELD_OUT = ("badlogic/pi-mono", "FSM1/cipher-box")


def rows(data_folder: str | None) -> list[tuple[str, str]]:
    """Return each task with its result and the counts behind it."""
    real = mined(load(_turns_file(data_folder))) if data_folder else []
    written = mined(load(os.path.join(EVALS, "data", "turns.jsonl")))
    parts = {
        "all": real,
        "tuning repositories": [case for case in real if case.get("repo") not in HELD_OUT],
        "held-out repositories": [case for case in real if case.get("repo") in HELD_OUT],
        "model-written English (tuned on)": [case for case in written if case["language"] == "en"],
        "model-written Chinese (tuned on)": [case for case in written if case["language"] == "zh"],
    }
    table = [(f"Corrections and preferences, {name}", _f1(cases)) for name, cases in parts.items() if cases]
    table += [(f"By wording alone, {name}", _f1(_worded(cases))) for name, cases in parts.items() if cases]
    table += [(f"Durable turns, {name}", _durable(cases)) for name, cases in parts.items() if cases]
    if not real:
        return table
    flagged = sum(case["judged_durable"] for case in real)
    return [*table, ("Real prompts judged durable", f"{flagged / len(real):.1%} ({flagged}/{len(real)})")]


def mined(cases: list[Case]) -> list[Case]:
    """Return the cases, each with whether the product `found` it and `judged_durable`."""
    with tempfile.TemporaryDirectory() as scratch:
        history, root = os.path.join(scratch, "history"), os.path.join(scratch, "project")
        os.mkdir(history)
        os.mkdir(root)
        for number, case in enumerate(cases):
            with open(os.path.join(history, f"{number}.jsonl"), "w", encoding="utf-8") as file:
                file.writelines(json.dumps(row) + "\n" for row in _transcript(number, case))
        learnings(scratch, "audit", "light", "--transcripts", history, "--root", root)
        queue = learnings(scratch, "review", "list", "--limit", "0", "--root", root)
    durable = {
        os.path.basename(item["source"]): each["durable"] for each in queue for item in each["evidence"]
    }
    return [
        {
            **case,
            "found": f"{number}.jsonl" in durable,
            "judged_durable": durable.get(f"{number}.jsonl", False),
        }
        for number, case in enumerate(cases)
    ]


def _worded(cases: list[Case]) -> list[Case]:
    """Leave out repetition, to which each row looks like a session of its own."""
    said = (Event(TURN, text=case["text"], context=case.get("previous_assistant") or "") for case in cases)
    return [{**case, "found": turns.judge(turn) is not None} for case, turn in zip(cases, said)]


def _transcript(number: int, case: Case) -> list[Case]:
    said = case.get("previous_assistant")
    messages = [("assistant", [{"type": "text", "text": said}])] if said else []
    return [
        {
            "type": role,
            "uuid": f"{number}-{role}",
            "sessionId": f"session-{number}",
            "timestamp": "2026-03-01T10:00:00.000Z",
            "message": {"role": role, "content": content},
        }
        for role, content in [*messages, ("user", case["text"])]
    ]


def load(path: str) -> list[Case]:
    cases = []
    for number, case in numbered_cases(path):
        if not isinstance(case.get("text"), str) or "label" not in case:
            raise LessonbookError(f"{path}:{number}: a row needs `text` and `label`")
        cases.append(case)
    return cases


def _turns_file(folder: str) -> str:
    nested = os.path.join(folder, "third-party", "turns.jsonl")
    return nested if os.path.exists(nested) else os.path.join(folder, "turns.jsonl")


def _f1(cases: list[Case]) -> str:
    scored = [(case["label"] != "other", case["found"]) for case in cases if not case.get("borderline")]
    return f1(scored)


def _durable(cases: list[Case]) -> str:
    durable = [case for case in cases if case.get("durable")]
    found = [case for case in durable if case["found"]]
    return (
        f"{len(found)}/{len(durable)} found, {sum(case['judged_durable'] for case in found)} judged durable"
    )


def main() -> int:
    """Print the table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_folder")
    try:
        table = rows(parser.parse_args().data_folder)
    except LessonbookError as error:
        print(f"quality_turns: {error}", file=sys.stderr)
        return 1
    print("| Task | Result |\n|---|---|")
    for task, result in table:
        print(f"| {task} | {result} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
