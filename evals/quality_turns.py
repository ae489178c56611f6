"""Score the detector of corrections and preferences.

    python3 evals/quality_turns.py DATA_FOLDER

DATA_FOLDER holds `turns.jsonl`, or a `third-party/` folder that does. Its rows have `text`,
`previous_assistant`, `label`, `durable`, `borderline` and `repo`. The model-written cases in `evals/data/`
are scored apart.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, os.path.join(HERE, os.pardir, "scripts"))

from lessonbook.capture import turns  # noqa: E402
from lessonbook.errors import LessonbookError  # noqa: E402
from lessonbook.events import TURN, Event  # noqa: E402
from lessonbook.store.events import CONTEXT_SIZE, TURN_SIZE  # noqa: E402
from lessonbook.text.excerpt import excerpt  # noqa: E402

Case = dict[str, Any]

# Chosen before any row was read, and never used for tuning.
HELD_OUT = ("badlogic/pi-mono", "FSM1/cipher-box")


def rows(data_folder: str) -> list[tuple[str, str]]:
    """Return each task with its result and the counts behind it."""
    real = load(_turns_file(data_folder))
    written = load(os.path.join(HERE, "data", "turns.jsonl"))
    parts = {
        "all": real,
        "tuning repositories": [case for case in real if case.get("repo") not in HELD_OUT],
        "held-out repositories": [case for case in real if case.get("repo") in HELD_OUT],
        "model-written English": [case for case in written if case["language"] == "en"],
        "model-written Chinese": [case for case in written if case["language"] == "zh"],
    }
    table = [(f"Corrections and preferences, {name}", _f1(cases)) for name, cases in parts.items() if cases]
    table += [(f"Durable turns, {name}", _durable(cases)) for name, cases in parts.items() if cases]
    flagged = sum(bool(found and found.durable) for found in map(judge, real))
    return [*table, ("Real prompts judged durable", f"{flagged / len(real):.1%} ({flagged}/{len(real)})")]


def judge(case: Case) -> turns.Judgement | None:
    """Judge a row as the miner would: redacted and cut like a stored event."""
    context = excerpt(case.get("previous_assistant") or "", *CONTEXT_SIZE)
    return turns.judge(Event(TURN, text=excerpt(case["text"], *TURN_SIZE), context=context))


def load(path: str) -> list[Case]:
    """Read labelled turns. A score over part of a file would mislead, so a bad line stops the run."""
    cases = []
    with open(path, encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                case = json.loads(line)
            except ValueError as error:
                raise LessonbookError(f"{path}:{number}: not JSON ({error})") from None
            if not isinstance(case, dict) or not isinstance(case.get("text"), str) or "label" not in case:
                raise LessonbookError(f"{path}:{number}: a row needs `text` and `label`")
            cases.append(case)
    if not cases:
        raise LessonbookError(f"{path} has no rows")
    return cases


def _turns_file(folder: str) -> str:
    nested = os.path.join(folder, "third-party", "turns.jsonl")
    return nested if os.path.exists(nested) else os.path.join(folder, "turns.jsonl")


def _f1(cases: list[Case]) -> str:
    scored = [
        (case["label"] != "other", judge(case) is not None) for case in cases if not case.get("borderline")
    ]
    right = scored.count((True, True))
    named, true = right + scored.count((False, True)), right + scored.count((True, False))
    return (
        f"F1 {2 * right / max(named + true, 1):.2f}, precision {right / max(named, 1):.2f} ({right}/{named}),"
        f" recall {right / max(true, 1):.2f} ({right}/{true})"
    )


def _durable(cases: list[Case]) -> str:
    clear = [judge(case) for case in cases if case.get("durable") and not case.get("borderline")]
    unclear = [judge(case) for case in cases if case.get("durable") and case.get("borderline")]
    found = [judgement for judgement in clear if judgement]
    result = f"{len(found)}/{len(clear)} found, {sum(one.durable for one in found)} judged durable"
    return result + (f"; borderline {sum(map(bool, unclear))}/{len(unclear)} found" if unclear else "")


def main() -> int:
    """Print the table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_folder")
    try:
        table = rows(parser.parse_args().data_folder)
    except (LessonbookError, OSError, UnicodeError) as error:
        print(f"quality_turns: {error}", file=sys.stderr)
        return 1
    print("| Task | Result |\n|---|---|")
    for task, result in table:
        print(f"| {task} | {result} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
