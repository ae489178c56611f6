"""Measuring a skill with the user's runner and judge, and deciding whether an edit is kept."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import comb
from statistics import fmean

from lessonbook import process
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.files.skill_file import FILE, Skill
from lessonbook.skills.optimizer import lint, marks
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.prompts import Prompt, Suite
from lessonbook.text.decode import clean, decode

_WHERE = "It runs in a temporary folder, so name its files by absolute paths"

Runs = list[list[float]]  # for each run, the grade of each prompt that has checks

DEFAULT_RUNS = 5
FEWEST_RUNS, MOST_RUNS = 3, 20  # with fewer, chance could explain every result

_POINTS = 9 * marks.WEIGHTS[marks.PERFORMANCE] / 10  # of the total, from all failed to all passed
_SILENT_RUNS = 3

LEAST_GAIN = 0.5  # below this an edit is not worth its review, even where runs have no spread
CHANCE = 0.05


@dataclass(frozen=True)
class Agent:
    """A shell command from a flag or the user's own config, and the seconds that one call may take."""

    command: str
    seconds: float

    def call(self, folder: str, text: str, **variables: str) -> process.Finished:
        named = {f"LESSONBOOK_{name.upper()}": value for name, value in variables.items()}
        return process.run(self.command, folder, self.seconds, named, text.encode("utf-8", "replace"))


def run_suite(runner: Agent, suite: Suite, skill: Skill | None, number: int) -> tuple[list[float], str]:
    """One run of every prompt. Return the grades, and the runner's failure if it gave no answer at all."""
    grades, failures = [], []
    for prompt in suite.checked:
        done = _ask(runner, prompt, suite, skill, number)
        failures.append(done.problem or ("" if prompt.accepts(done.code) else done.failure))
        grades.append(0.0 if done.problem else prompt.grade(decode(done.out), done.code))
    return grades, f"The runner {failures[-1].rstrip('.')}. {_WHERE}" if all(failures) else ""


def edit(
    editor: Agent, suite: Suite, skill: Skill, brief: str, dimension: str, number: int
) -> tuple[str, str]:
    """Return the editor's version of the skill file, and what it said that it did."""
    with _copy(skill, suite) as (_, path):
        done = editor.call(os.path.dirname(path), brief, skill=path, dimension=dimension, round=str(number))
        if done.failure:
            raise LessonbookError(f"The editor {done.failure.rstrip('.')}. {_WHERE}")
        text, said = read_text(path), decode(done.out).strip()
    # Models like to put a printed file in a code fence, with a sentence on either side.
    fenced = re.search(r"^(`{3,})\w*\n(---\n.*)\n\1$", said, re.DOTALL | re.MULTILINE)
    if text == skill.text and (said.startswith("---\n") or fenced):
        return (fenced[2] if fenced and not said.startswith("---\n") else said) + "\n", ""
    return text, said.rpartition("\n")[2]


def judge(agent: Agent, suite: Suite, skill: Skill, request: str) -> str:
    with _copy(skill, suite) as (_, path):
        done = agent.call(os.path.dirname(path), request, skill=path)
    if done.failure:
        raise LessonbookError(f"The judge {done.failure.rstrip('.')}. {_WHERE}")
    return decode(done.out)


def _ask(runner: Agent, prompt: Prompt, suite: Suite, skill: Skill | None, number: int) -> process.Finished:
    with _copy(skill, suite) as (folder, path):
        text = prompt.text
        if skill:
            files = os.path.dirname(path)
            text = (
                f"Follow this skill, whose files are in {files}.\n\n<skill>\n{skill.text}\n</skill>\n\n{text}"
            )
        # A system limits the size of one variable, and standard input always holds the whole prompt.
        short = clean(prompt.text)[:30_000]
        return runner.call(
            folder, text, skill=path, prompt=short, prompt_id=clean(prompt.id), run=str(number)
        )


@contextmanager
def _copy(skill: Skill | None, suite: Suite) -> Iterator[tuple[str, str]]:
    """Yield an empty folder to work in, and the skill file of a copy that holds no test prompts."""
    top = tempfile.mkdtemp(prefix="lessonbook-")
    try:
        work, path = os.path.join(top, "work"), ""
        os.mkdir(work)
        if skill:
            path = os.path.join(top, "skills", os.path.basename(skill.folder), FILE)
            _fill(path, skill, suite)
        yield work, path
    finally:
        shutil.rmtree(top, ignore_errors=True)


def _fill(path: str, skill: Skill, suite: Suite) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder)
    left_out = {os.path.realpath(suite.path), os.path.realpath(skill.path)}
    for name in lint.shipped(skill.folder):
        source, target = os.path.join(skill.folder, name), os.path.join(folder, name)
        # Links become files, so that nothing written to the copy can reach the original.
        if os.path.realpath(source) not in left_out and os.access(source, os.R_OK):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copy(source, target)
    with open(path, "wb") as file:
        file.write(skill.text.encode("utf-8", "replace"))


def fill(
    runs: Runs,
    count: int,
    runner: Agent,
    suite: Suite,
    skill: Skill | None,
    after_run: Callable[[], None] = lambda: None,
) -> None:
    """Add runs until there are `count`. A runner that never answers is broken, which is not a score of 0."""
    silent: Runs = []
    while len(runs) < count:
        grades, failure = run_suite(runner, suite, skill, len(runs) + len(silent) + 1)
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
