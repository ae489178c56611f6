"""Calling the user's runner, editor and judge. Each works in a temporary folder, on a copy of the skill."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lessonbook import process
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.skills.document import FILE, Skill
from lessonbook.skills.optimizer import resources
from lessonbook.skills.optimizer.prompts import Prompt, Suite
from lessonbook.text.decode import clean, decode

_WHERE = "It runs in a temporary folder, so name its files by absolute paths"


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
        grades.append(0.0 if done.problem else prompt.grade(decode(done.out)[0], done.code))
    return grades, f"The runner {failures[-1].rstrip('.')}. {_WHERE}" if all(failures) else ""


def edit(
    editor: Agent, suite: Suite, skill: Skill, brief: str, dimension: str, number: int
) -> tuple[str, str]:
    """Return the editor's version of the skill file, and what it said that it did."""
    with _copy(skill, suite) as (_, path):
        done = editor.call(os.path.dirname(path), brief, skill=path, dimension=dimension, round=str(number))
        if done.failure:
            raise LessonbookError(f"The editor {done.failure.rstrip('.')}. {_WHERE}")
        text, said = read_text(path)[0], decode(done.out)[0].strip()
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
    return decode(done.out)[0]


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
    for name in resources.shipped(skill.folder):
        source, target = os.path.join(skill.folder, name), os.path.join(folder, name)
        # Links become files, so that nothing written to the copy can reach the original.
        if os.path.realpath(source) not in left_out and os.access(source, os.R_OK):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copy(source, target)
    with open(path, "wb") as file:
        file.write(skill.text.encode("utf-8", "replace"))
