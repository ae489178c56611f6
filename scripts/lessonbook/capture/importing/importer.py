"""Run an import: count and reserve first, then store in batches so that other writers get their turn.

Repeating an import changes nothing, so one that was interrupted is finished by running it again.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lessonbook.capture.importing import drafts, placing, sources
from lessonbook.capture.importing.rows import Note, Row
from lessonbook.capture.importing.sources import Source
from lessonbook.errors import LessonbookError
from lessonbook.lesson import Lesson
from lessonbook.store import imports, lessons
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

MAX_REPORTED = 10_000

_BATCH_ROWS = 2_000
_BATCH_CHARACTERS = 4_000_000


@dataclass
class Remark:
    """Something to tell the user about a line of a file; line 0 is the whole file."""

    file: str
    line: int
    reason: str

    def __post_init__(self) -> None:
        self.file, self.reason = clean(self.file), redact(clean(self.reason))

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}" if self.line else f"{self.file}: {self.reason}"


@dataclass
class Report:
    """`skipped` could not be read, and lists the first MAX_REPORTED of `failures`; `notes` are no faults."""

    files: int = 0
    failures: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    skipped: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)

    def skip(self, file: str, line: int, reason: str) -> None:
        self.failures += 1
        if self.failures <= MAX_REPORTED or not line:
            self.skipped.append(Remark(file, line, reason))

    def note(self, file: str, line: int, text: str) -> None:
        if len(self.notes) < MAX_REPORTED:
            self.notes.append(Remark(file, line, text))

    def as_dict(self) -> dict[str, object]:
        return {
            "imported": self.outcomes[placing.IMPORTED],
            "merged": self.outcomes[placing.UPDATED] + self.outcomes[placing.UNCHANGED],
            "skipped": [vars(remark) for remark in self.skipped],
            "updated": self.outcomes[placing.UPDATED],
            "forgotten": self.outcomes[placing.FORGOTTEN],
            "files": self.files,
            "notes": [vars(remark) for remark in self.notes],
        }


def run(
    paths: Sequence[str],
    open_store: Callable[[], Store],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Import everything under `paths`. The store is opened only if there is something to put in it."""
    report = Report()
    found = _find(paths, report)
    total, highest = _survey(found, progress)
    report.files = len(found)
    placer: placing.Placer | None = None
    done = 0
    for source in found:
        for batch in _batches(source, report):
            store = open_store()
            placer = placer or _begin(store, highest)
            path = os.path.realpath(source.path)
            with store.transaction():
                for draft in batch:
                    report.outcomes[placer.place(draft, path)] += 1
                    done += 1
                    progress(done, total)
        if placer:
            with open_store().transaction():
                placer.finish_file()
    return report


def _begin(store: Store, highest: dict[str, int]) -> placing.Placer:
    imports.prepare(store)
    with store.transaction():
        for prefix, number in highest.items():
            lessons.reserve_id(store, f"{prefix}-{number}")
    return placing.Placer(store)


def _find(paths: Sequence[str], report: Report) -> list[Source]:
    found: dict[str, Source] = {}
    for path in paths:
        under = sources.find(path)
        if not under:
            report.skip(path, 0, "the folder holds no Markdown, JSONL or database of lessons")
        for source in under:
            known = found.setdefault(os.path.realpath(source.path), source)
            known.certain_only &= source.certain_only
    return list(found.values())


def _survey(found: list[Source], progress: Callable[[int, int], None]) -> tuple[int, dict[str, int]]:
    """Count the rows and find each day's highest ID, lest a new ID be one that a later entry owns."""
    total, highest = 0, dict[str, int]()
    for source in found:
        for item in sources.read(source):
            if isinstance(item, Row):
                total += 1
                progress(0, total)
                match = drafts.NUMBERED_ID.fullmatch(str(item.fields.get("id", "")))
                if match:
                    highest[match[1]] = max(highest.get(match[1], 0), int(match[2]))
    return total, highest


def _batches(source: Source, report: Report) -> Iterator[list[Lesson]]:
    batch: list[Lesson] = []
    size = 0
    for draft in _drafts(source, report):
        batch.append(draft)
        size += len(draft.summary) + len(draft.details) + sum(map(len, draft.extra.values()))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _drafts(source: Source, report: Report) -> Iterator[Lesson]:
    default_type = source.default_type
    for item in sources.read(source):
        if isinstance(item, Note):
            report.note(source.path, item.line, item.text)
        elif not isinstance(item, Row):
            report.skip(source.path, item.line, item.reason)
        elif not drafts.is_blank_form(item.fields):
            try:
                draft = drafts.build(item.fields, default_type)
            except LessonbookError as error:
                report.skip(source.path, item.line, str(error))
                continue
            for text in drafts.unread(item.fields, draft) if draft.extra else ():
                report.note(source.path, item.line, text)
            yield draft
