"""Run `skill optimize` on the three skills in evals/skills, and count what it keeps under a noisy runner.

    python3 evals/skill_ratchet.py [--trials 200] [--simulated 2000] [--keep FOLDER]

The edits are prepared and the runner is `grep`, so this measures the ratchet and not a model's editing.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import EVALS, LEARNINGS, bare_environment
from lessonbook.skills.optimizer import measuring
from lessonbook.skills.optimizer.prompts import CONTAINS, Assertion, Prompt, Suite

CONTROL = "rotate-certificate"
NAMES = ("pg-chores", "release-notes", CONTROL)
TARGET = 0.05

# It answers with the lines of the skill that hold a long word of the prompt.
_RUNNER = (
    'grep -oE "[a-z_]{5,}" <<< "$LESSONBOOK_PROMPT" | grep -iFf - "${LESSONBOOK_SKILL:-/dev/null}"; true'
)


def install(name: str, root: Path) -> Path:
    """Copy an eval skill to where a host would load it, and return its folder."""
    folder = root / ".claude" / "skills" / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes((EVALS / "skills" / f"{name}.md").read_bytes())
    case = json.loads((EVALS / "skills" / f"{name}.json").read_bytes())
    (folder / "test-prompts.json").write_text(json.dumps(case["prompts"]))
    return folder


def optimize(root: Path, folder: Path, *options: str) -> Any:
    command = [sys.executable, LEARNINGS, "skill", "optimize", str(folder)]
    environment = bare_environment(root / "home")
    arguments = [*command, *options, "--root", str(root), "--format", "json"]
    return json.loads(subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def three_skills(root: Path) -> Iterator[tuple[str, bool]]:
    for name in NAMES:
        folder, options = install(name, root), ("--runner", _RUNNER, "--runs", "3")
        edits = json.loads((EVALS / "skills" / f"{name}.json").read_bytes())["edits"]
        run = optimize(root, folder, *options)
        while run["next"]:
            text = Path(run["draft"]).read_text("utf-8") + "\n"  # Never the same, or it would be refused.
            for old, new in edits.get(run["next"]["dimension"], []):
                text = text.replace(old, new)
            Path(run["draft"]).write_text(text, "utf-8")
            run = optimize(root, folder, *options, "--submit", "--approve")
        rounds = ", ".join(f"{each['dimension']} {each['status']}" for each in run["rounds"]) or "no rounds"
        line = f"{name}: {run['baseline']} -> {run['total']}, size {run['size_percent']}%; {rounds}"
        yield (
            line,
            not run["rounds"] if name == CONTROL else run["total"] > run["baseline"] and run["applied"],
        )


def no_ops(root: Path, trials: int) -> tuple[str, bool]:
    """Whole runs with real processes: a comment is added, and each of three prompts is a coin toss."""
    folder = install(NAMES[0], root)
    prompts = [{"id": number, "prompt": "toss", "contains": "1"} for number in range(3)]
    (folder / "test-prompts.json").write_text(json.dumps(prompts))
    options = ("--runner", "echo $(( $(od -An -N1 -tu1 /dev/urandom) % 2 ))", "--restart", "--rounds", "1")
    editor = ("--editor", "echo '<!-- reviewed -->' >> SKILL.md")
    kept = sum(
        optimize(root, folder, *options, *editor)["rounds"][0]["status"] == "keep" for _ in range(trials)
    )
    return f"no-op edit, whole runs: kept {kept} of {trials}", kept <= TARGET * trials


def kept_share(prompts: int, runs: int, before: float, after: float, trials: int) -> float:
    """The share of edits that the verdict keeps when only the chance of passing a prompt changes."""
    dice = random.Random(f"{prompts} {runs} {before} {after}")
    suite = Suite("", tuple(Prompt(str(at), "", (Assertion(CONTAINS, "x"),)) for at in range(prompts)))

    def trial(chance: float) -> measuring.Trial:
        grades = [[float(dice.random() < chance) for _ in range(prompts)] for _ in range(runs)]
        return measuring.Trial([measuring.rating(suite, grades, [[0.0] * prompts])], grades)

    pairs = ((trial(before), trial(after)) for _ in range(trials))
    return (
        sum(measuring.decide(suite, old, new, measuring.spread(old.runs))[0] for old, new in pairs) / trials
    )


def simulated(trials: int) -> Iterator[tuple[str, bool]]:
    settings = [(p, r, c) for p in (1, 3, 10) for r in (3, 5, 10) for c in (0.1, 0.3, 0.5, 0.7, 0.9)]
    share, (prompts, runs, chance) = max((kept_share(p, r, c, c, trials), (p, r, c)) for p, r, c in settings)
    worst = f"{prompts} prompts, {runs} runs, pass rate {chance:.0%}"
    yield f"no-op edit, worst of {len(settings)} settings ({worst}): {share:.1%} of {trials}", share <= TARGET
    for prompts in (3, 10):
        for before, after in ((0.3, 0.9), (0.5, 0.8)):
            share = kept_share(prompts, measuring.DEFAULT_RUNS, before, after, trials)
            yield f"real gain from {before:.0%} to {after:.0%}, {prompts} prompts: kept {share:.0%}", True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="whole runs with a noisy runner")
    parser.add_argument("--simulated", type=int, default=2000, help="verdicts for each kind of noise")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the three skills' workspace here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(three_skills(args.keep.resolve() if args.keep else Path(scratch, "three")))
        rows += [no_ops(Path(scratch, "noise"), args.trials)] if args.trials else []
        rows += simulated(args.simulated) if args.simulated else []
    for line, passed in rows:
        print(line if passed else f"{line}  MISSED")
    return int(not all(passed for _, passed in rows))


if __name__ == "__main__":
    sys.exit(main())
