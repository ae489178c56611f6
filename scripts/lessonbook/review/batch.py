"""Many verdicts and lessons at once, as JSON Lines: all of them are applied, or none."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Union

from lessonbook.errors import LessonbookError
from lessonbook.lesson import Lesson
from lessonbook.lessons import log
from lessonbook.lessons.scope import GLOBAL
from lessonbook.review import reflection, verdicts
from lessonbook.review.verdicts import Accepted, Wording
from lessonbook.rules import queue
from lessonbook.store.connection import Store

ACCEPT, REJECT = "accept", "reject"
MAX_ROWS = 1_000

_TEXTS = ("id", "verdict", "summary", "details", "pattern", "area", "scope", "note")
_LISTS = ("when", "glob")
_KEYS = (*_TEXTS, *_LISTS, "standing")


class Row(NamedTuple):
    """One line. With an `id` it judges that candidate, and without one it logs a lesson."""

    line: int
    id: str
    verdict: str
    wording: Wording
    note: str | None
    is_personal: bool


Result = Union[Accepted, log.Logged]


def read(text: str) -> list[Row]:
    """Return the rows, or refuse the first bad line."""
    # Not splitlines(): a JSON string may hold U+2028.
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > MAX_ROWS:
        raise LessonbookError(f"the batch has {len(lines):,} rows and the limit is {MAX_ROWS:,}; split it")
    rows = []
    for number, line in lines:
        with _naming(number):
            rows.append(_row(number, _fields(line)))
    return rows


def apply(
    store: Store, rows: list[Row], accept: Callable[[Store, str, Wording], Accepted], session: str
) -> list[Result | None]:
    """Apply the rows in one transaction, and end the reflection. A rejection's result is None."""
    results: dict[int, Result] = {}
    with store.transaction():
        # Verdicts come first, since a lesson that is logged may close a candidate.
        for row in sorted(rows, key=lambda row: not row.id):
            with _naming(row.line):
                if not row.id:
                    results[row.line] = queue.log_and_consider(store, _lesson(row), session=session)
                elif row.verdict == ACCEPT:
                    results[row.line] = accept(store, row.id, row.wording)
                else:
                    verdicts.reject(store, row.id, row.note)
        reflection.finish(store)
    return [results.get(row.line) for row in rows]


@contextmanager
def _naming(line: int) -> Iterator[None]:
    try:
        yield
    except LessonbookError as error:
        if type(error) is not LessonbookError:
            raise  # The store is at fault, and not the line.
        raise LessonbookError(f"line {line}: {error}. No row of the batch was applied") from None


def _fields(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise LessonbookError("this is not a JSON object; write one whole object on each line")
    fields = {key: value for key, value in fields.items() if value is not None}
    for key, value in fields.items():
        if key not in _KEYS:
            raise LessonbookError(f"unknown key {key[:40]!r}; the keys are {', '.join(_KEYS)}")
        items = value if key in _LISTS and isinstance(value, list) else [value]
        if not all(isinstance(item, bool if key == "standing" else str) for item in items):
            raise LessonbookError(f"{key} must be {'true or false' if key == 'standing' else 'text'}")
    return fields


def _row(line: int, fields: dict[str, Any]) -> Row:
    name, verdict = fields.get("id", ""), fields.get("verdict", "")
    if name and verdict not in (ACCEPT, REJECT):
        raise LessonbookError(f"the verdict is {verdict[:40]!r}; use {ACCEPT} or {REJECT}")
    if not name and (verdict not in ("", ACCEPT) or not fields.get("summary")):
        raise LessonbookError("give an id and a verdict to judge a candidate, or a summary to log a lesson")
    if fields.get("scope", "project") not in ("project", GLOBAL):
        raise LessonbookError(f"the scope is {fields['scope'][:40]!r}; use project or {GLOBAL}")
    when, globs = ([given] if isinstance(given := fields.get(key, []), str) else given for key in _LISTS)
    summary = None if verdict == REJECT else fields.get("summary")
    labels = (fields.get("pattern", ""), fields.get("area", ""))
    wording = Wording(summary, fields.get("details"), *labels, log.phrases(when), globs)
    wording.standing = fields.get("standing", False)
    return Row(line, name, verdict, wording, fields.get("note"), fields.get("scope") == GLOBAL)


def _lesson(row: Row) -> Lesson:
    given = row.wording
    if found := log.find_volatile(f"{given.summary}\n{given.details}"):
        raise LessonbookError(f"the text holds {found}, which will not last; reword it")
    return Lesson(
        "LRN",
        given.summary or "",
        given.details or "",
        pattern=given.pattern,
        area=given.area,
        when=given.when,
        globs=given.globs,
        standing=given.standing,
    )
