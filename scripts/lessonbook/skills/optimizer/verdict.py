"""Whether an edit is kept."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from math import comb

from lessonbook.skills.optimizer import marks
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.measuring import Runs, rate
from lessonbook.skills.optimizer.prompts import Suite

LEAST_GAIN = 0.5  # below this an edit is not worth its review, even where runs have no spread
CHANCE = 0.05


@dataclass(frozen=True)
class Trial:
    """A version's marks and runs. Without a runner there are no runs."""

    marks: list[Mark]
    runs: Runs

    @property
    def structure(self) -> float:
        return marks.total([mark for mark in self.marks if mark.name != marks.PERFORMANCE])


def decide(suite: Suite, old: Trial, new: Trial, spread: float) -> tuple[bool, str]:
    """Return whether the new version is kept, and why."""
    if old.runs and (decline := _decline(suite, old.runs, new.runs)):
        return False, decline
    gain = round(marks.total(new.marks) - marks.total(old.marks), 1)
    if gain < LEAST_GAIN:
        return False, f"the total moved by {gain:+.1f}, and the least gain is {LEAST_GAIN}"
    if gain <= spread:
        return False, f"the gain of {gain} is within the spread of the baseline's runs, {spread}"
    certain = round(new.structure - old.structure, 1)
    if old.runs and (certain <= spread or certain < LEAST_GAIN) and _chance(old.runs, new.runs) > CHANCE:
        return False, f"the gain of {gain} rests on runs that chance can explain"
    return True, f"gained {gain}"


def _decline(suite: Suite, old: Runs, new: Runs) -> str:
    """How the new runs are worse than the old, or "". No gain pays for breaking a prompt."""
    held = [at for at, prompt in enumerate(suite.checked) if prompt.held_out]
    for at, prompt in enumerate(suite.checked):
        if rate(old, [at]) == 1 and 2 * sum(run[at] < 1 for run in new) > len(new):
            return "it breaks a held-out prompt" if prompt.held_out else f"it breaks prompt {prompt.id}"
    if rate(new) < rate(old):
        return f"measured performance fell from {rate(old):.0%} to {rate(new):.0%}"
    if held and rate(new, held) < rate(old, held):
        return "the held-out prompts do worse"
    return ""


def _chance(old: Runs, new: Runs) -> float:
    """How often dealing all these runs anew would give the new version this much or more.

    This is an exact permutation test, so its bound holds whatever the noise looks like. The spread alone
    gives none: with a pass rate of 20%, five runs all fail, and so agree, a third of the time.
    """
    values = [round(rate([run]) * 1000) for run in (*old, *new)]
    ways: list[Counter[int]] = [Counter([0]), *(Counter() for _ in new)]
    for value in values:
        for size in range(len(new), 0, -1):
            for total, count in ways[size - 1].items():
                ways[size][total + value] += count
    seen = sum(values[len(old) :])
    return sum(count for total, count in ways[-1].items() if total >= seen) / comb(len(values), len(new))
