"""Score the guard: python3 evals/quality_guard.py [DATA_FOLDER] [--tools FOLDER].

The model-written commands and requests are in evals/data. DATA_FOLDER holds real prompts as `turns.jsonl`, or
a `third-party/` folder that does. The --tools folder holds one JSON list of tools for each host. It exits 1
on a missed target.
"""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import EVALS, Case, load_cases
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_bytes
from lessonbook.guard import scanner
from lessonbook.guard.preflight.report import Report
from lessonbook.guard.settings import Settings
from lessonbook.lessons import patterns

Row = tuple[str, str]
MISSED = "MISSED"
# The baseline flags a request that holds both sides of one of khwarizmi's sample pairs.
PAIRS = "yes/no, send/cancel, send/do not send, now/later, public/private, approve/reject, delete/keep"
AWKWARD_SHELL = (
    "$(",
    '"$(',
    "${",
    "`a",
    "eval ",
    "sudo ",
    "a <<E\n$(",
    "case a in ",
    "a|",
    "export A=1;",
    "((",
)


def rows(data_folder: str | None) -> list[Row]:
    """Each task with its result and the counts behind it."""
    return [*_commands(), *_requests(), *(_real_prompts(Path(data_folder)) if data_folder else ()), _growth()]


def _commands() -> Iterator[Row]:
    cases = load_cases(EVALS / "data" / "guard_commands.jsonl")

    def matches(case: Case) -> bool:
        return patterns.Matcher(case["rule"]).matches(patterns.read(case["command"]))

    yield "Command patterns", _score(cases, "matches", matches, (0.98, 0.02))
    yield (
        "Command patterns, substring baseline",
        _score(cases, "matches", lambda case: case["rule"] in case["command"]),
    )


def _requests() -> Iterator[Row]:
    cases = load_cases(EVALS / "data" / "guard_requests.jsonl")
    for name in dict.fromkeys(case["set"] for case in cases):
        part = [case for case in cases if case["set"] == name]
        yield f"Contradictions, {name} (tuned on)", _score(part, "contradiction", _is_flagged, (0.7, 0.05))
        yield f"Contradictions, {name}, word-pair baseline", _score(part, "contradiction", _has_pair)


def _real_prompts(folder: Path) -> Iterator[Row]:
    nested = folder / "third-party" / "turns.jsonl"
    prompts = load_cases(nested if nested.exists() else folder / "turns.jsonl")
    reports = [Report(prompt["text"], Settings()) for prompt in prompts]
    flagged = sum(bool(report.contradiction) for report in reports)
    yield "Real prompts flagged as contradictions", f"{flagged} of {len(prompts)}{_verdict(flagged <= 2)}"
    yield "Real prompts, word-pair baseline", f"{sum(map(_has_pair, prompts))} of {len(prompts)}"
    yield (
        "Real prompts that get a note",
        f"{sum(bool(report.note()) for report in reports)} of {len(prompts)}",
    )


def _descriptions(folder: Path) -> Iterator[Row]:
    paths = sorted(folder.glob("*.json"))
    if not paths:
        raise LessonbookError(f"{folder} holds no .json file")
    for path in paths:
        listed = scanner.read_tools(scanner.as_text(read_bytes(str(path))), str(path))
        severities = [finding["severity"] for tool in listed for finding in scanner.findings(tool)]
        high = severities.count("high")
        counts = f"{len(listed)} tools: {high} high, {len(severities) - high} medium"
        yield f"Tool descriptions, {path.stem}", counts + _verdict(not high)


def _growth() -> Row:
    """Linear work takes 8 times as long on 8 times the text, and quadratic work 64 times."""

    def seconds(line: str) -> float:
        start = time.process_time()
        patterns.read(line)
        return time.process_time() - start

    ratios = [
        min(seconds(unit * 16_000) for _ in range(3)) / min(seconds(unit * 2_000) for _ in range(3))
        for unit in AWKWARD_SHELL
    ]
    result = f"at most {max(ratios):.1f} times as long over {len(ratios)} shapes"
    return "Shell parser on 8 times the text", result + _verdict(max(ratios) < 20)


def _is_flagged(case: Case) -> bool:
    return Report(case["text"], Settings()).contradiction is not None


def _has_pair(case: Case) -> bool:
    sides = (pair.split("/") for pair in PAIRS.split(", "))
    return any(all(re.search(rf"\b{side}\b", case["text"], re.IGNORECASE) for side in pair) for pair in sides)


def _score(
    cases: list[Case], label: str, judge: Callable[[Case], bool], target: tuple[float, float] | None = None
) -> str:
    caught, flagged = ([judge(case) for case in cases if case[label] is truth] for truth in (True, False))
    rates = sum(caught) / len(caught), sum(flagged) / len(flagged)
    verdict = _verdict(rates[0] >= target[0] and rates[1] <= target[1]) if target else ""
    return (
        f"catches {rates[0]:.0%} ({sum(caught)}/{len(caught)}),"
        f" flags {rates[1]:.0%} of the rest ({sum(flagged)}/{len(flagged)}){verdict}"
    )


def _verdict(met: bool) -> str:
    return "" if met else f"; target {MISSED}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", nargs="?")
    parser.add_argument("--tools", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    try:
        table = [*rows(args.data_folder), *(_descriptions(args.tools) if args.tools else ())]
    except LessonbookError as error:
        parser.exit(1, f"{error}\n")
    print("| Task | Result |\n|---|---|")
    print("\n".join(f"| {task} | {result} |" for task, result in table))
    return int(any(MISSED in result for _, result in table))


if __name__ == "__main__":
    sys.exit(main())
