"""Measured performance: repeated runs of the test prompts, and what can be concluded from them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import fmean

from lessonbook.errors import LessonbookError
from lessonbook.skills.document import Skill
from lessonbook.skills.optimizer import agents, marks
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.prompts import Suite

Runs = list[list[float]]  # for each run, the grade of each prompt that has checks

DEFAULT_RUNS = 5
FEWEST_RUNS, MOST_RUNS = 3, 20  # with fewer, chance could explain every result

_POINTS = 9 * marks.WEIGHTS[marks.PERFORMANCE] / 10  # of the total, from all failed to all passed
_SILENT_RUNS = 3


def fill(
    runs: Runs,
    count: int,
    runner: agents.Agent,
    suite: Suite,
    skill: Skill | None,
    after_run: Callable[[], None] = lambda: None,
) -> None:
    """Add runs until there are `count`. A runner that never answers is broken, which is not a score of 0."""
    silent: Runs = []
    while len(runs) < count:
        grades, failure = agents.run_suite(runner, suite, skill, len(runs) + len(silent) + 1)
        silent.append(grades)
        if failure and len(silent) >= _SILENT_RUNS:
            raise LessonbookError(failure)
        if not failure or len(runs) + len(silent) == count:
            runs += silent
            silent = []
            after_run()


def rate(runs: Runs, columns: Sequence[int] = ()) -> float:
    """The mean grade, over all prompts or those in `columns`. Rounding makes equal results compare equal."""
    return round(fmean(run[at] for run in runs for at in columns or range(len(run))), 9)


def spread(runs: Runs) -> float:
    """From the worst run to the best, in points of the total."""
    rates = [rate([run]) for run in runs]
    return round((max(rates) - min(rates)) * _POINTS, 1)


def mark(suite: Suite, runs: Runs, plain: Runs) -> Mark:
    helped, alone = rate(runs), rate(plain)
    harm = max(0.0, alone - helped)
    reasons = [
        f"{helped:.0%} of the checks pass with the skill and {alone:.0%} without ({len(runs)} runs each)",
        f"the spread of those runs is {spread(runs):.1f} points of the total",
    ]
    if harm:
        reasons.append(f"the skill does harm: the agent passes more without it (-{4.5 * harm:.1f})")
    for at, prompt in enumerate(suite.checked):
        if not prompt.held_out and rate(runs, [at]) < 1:
            reasons.append(f"prompt {prompt.id} passes {rate(runs, [at]):.0%} of its checks")
    if unchecked := [prompt.id for prompt in suite.prompts if not prompt.checks]:
        reasons.append(f"not run, for lack of checks: prompt {', '.join(unchecked)}")
    return Mark(marks.PERFORMANCE, round(max(1.0, 1 + 9 * helped - 4.5 * harm), 1), reasons)
