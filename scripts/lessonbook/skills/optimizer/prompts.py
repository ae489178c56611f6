"""A skill's test-prompts.json: the requests to try it on, and what a right answer looks like."""

from __future__ import annotations

import json
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.files.reading import MEGABYTE, read_text
from lessonbook.skills.optimizer.lint import PROMPTS_FILE
from lessonbook.text.digest import digest

CONTAINS, NOT_CONTAINS, REGEX, NOT_REGEX, EXIT_CODE = KINDS = (
    "contains", "not_contains", "regex", "not_regex", "exit_code",
)  # fmt: skip
SAMPLE = '[{"id": 1, "prompt": "...", "expected": "..."}, {"prompt": "...", "checks": [{"contains": "..."}]}]'

_REGEX_SECONDS = 2
_NOTES = ("id", "prompt", "expected", "name", "note", "notes", "description", "scenario")
_HELD = ("held_out", "holdout", "hold_out", "held_back")


@dataclass(frozen=True)
class Assertion:
    kind: str
    value: str

    def holds(self, output: str, code: int) -> bool:
        if self.kind == EXIT_CODE:
            return code == int(self.value)
        if self.kind in (CONTAINS, NOT_CONTAINS):
            return (self.value in output) == (self.kind == CONTAINS)
        with _time_limit(self.value):
            return bool(re.search(self.value, output, re.MULTILINE)) == (self.kind == REGEX)


@dataclass(frozen=True)
class Prompt:
    id: str
    text: str
    checks: tuple[Assertion, ...]
    expected: str = ""
    held_out: bool = False

    def accepts(self, code: int) -> bool:
        """Whether a run that ended so gave an answer. Without this a crash would pass `not_contains`."""
        return not code or Assertion(EXIT_CODE, str(code)) in self.checks


@dataclass(frozen=True)
class Suite:
    """`lock` is a hash of the content, whatever its spacing or encoding; "" where there is no file.

    Prompts that have `expected` and no checks are run only `with_judge`.
    """

    path: str
    prompts: tuple[Prompt, ...] = ()
    lock: str = ""
    with_judge: bool = False

    @property
    def graded(self) -> list[Prompt]:
        return [each for each in self.prompts if each.checks or (each.expected and self.with_judge)]

    def require_graded(self) -> None:
        if not self.graded:
            state = 'has no prompt with "expected" or a check' if self.lock else "does not exist"
            raise LessonbookError(
                f"{self.path} {state}, so a runner has nothing to measure. Write two or three prompts, the"
                f" main use and a harder one, as {SAMPLE}; or pass --no-runner to score structure alone"
            )


def load(folder: str, named: str | None = None, judge_named: bool = False) -> Suite:
    """A file that has checks needs a judge only if the user named one."""
    path = os.path.abspath(os.path.expanduser(named)) if named else os.path.join(folder, PROMPTS_FILE)
    if not named and not os.path.lexists(path):
        return Suite(path)
    rows = read_json(path)
    if not isinstance(rows, list):
        raise LessonbookError(f"{path} must hold a list, such as {SAMPLE}")
    prompts = tuple(_prompt(row, place, f"{path}, prompt {place}") for place, row in enumerate(rows, 1))
    ids = [prompt.id for prompt in prompts]
    if repeated := next((each for each in ids if ids.count(each) > 1), None):
        raise LessonbookError(f"{path} uses the id {repeated} twice. Give each prompt its own")
    with_judge = any(each.expected and not each.checks for each in prompts) and (
        judge_named or not any(each.checks for each in prompts)
    )
    return Suite(path, prompts, digest(json.dumps(rows, sort_keys=True), length=32), with_judge)


def read_json(path: str) -> Any:
    try:
        return json.loads(read_text(path, 8 * MEGABYTE))
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"{path} is not JSON: {error}") from None


def _prompt(row: object, place: int, where: str) -> Prompt:
    if not isinstance(row, dict) or not isinstance(row.get("prompt"), str) or not row["prompt"].strip():
        raise LessonbookError(f'{where} must be an object whose "prompt" is text')
    # A misspelt key would silently drop a check, or show the editor a prompt that was to be held back.
    if unknown := [key for key in row if key not in (*_NOTES, *_HELD, *KINDS, "checks")]:
        raise LessonbookError(
            f"{where} has the unknown key {unknown[0]!r}; the keys are id, prompt, expected, checks, held_out"
        )
    held = [row[key] for key in _HELD if key in row]
    if not all(isinstance(flag, bool) for flag in held):
        raise LessonbookError(f'{where}: "held_out" must be true or false')
    listed = row.get("checks") or []
    groups = [*(listed if isinstance(listed, list) else [listed]), {k: row[k] for k in KINDS if k in row}]
    checks = tuple(check for group in groups for check in _checks(group, where))
    return Prompt(str(row.get("id", place)), row["prompt"], checks, str(row.get("expected") or ""), any(held))


def _checks(group: object, where: str) -> Iterator[Assertion]:
    if not isinstance(group, dict):
        raise LessonbookError(f'{where}: a check is an object, such as {{"contains": "..."}}')
    pairs = [(group["type"], group["value"])] if set(group) == {"type", "value"} else group.items()
    for kind, values in pairs:
        if kind not in KINDS:
            raise LessonbookError(
                f"{where} has the unknown check {kind!r}; the checks are {', '.join(KINDS)}"
            )
        for value in values if isinstance(values, list) else [values]:
            if type(value) is not (int if kind == EXIT_CODE else str) or value == "":
                wanted = "a whole number" if kind == EXIT_CODE else "text that is not empty"
                raise LessonbookError(f"{where}: {kind} takes {wanted}, not {json.dumps(value)}")
            try:
                re.compile(value if kind in (REGEX, NOT_REGEX) else "")
            except (re.error, RecursionError, OverflowError) as error:
                raise LessonbookError(f"{where}: {value!r} is not a regular expression: {error}") from None
            yield Assertion(kind, str(value))


@contextmanager
def _time_limit(pattern: str) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise LessonbookError(f"The check {pattern!r} ran for {_REGEX_SECONDS} s on one answer. Simplify it")

    try:
        previous = signal.signal(signal.SIGVTALRM, give_up)
    except (AttributeError, ValueError):  # pragma: no cover - Windows, or a thread other than the main one
        yield
        return
    signal.setitimer(signal.ITIMER_VIRTUAL, _REGEX_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
