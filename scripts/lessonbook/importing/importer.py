"""Storing what was read: drafts as lessons, in batches, and documents as text for search.

Only entries with equal text are merged. `log` also merges similar ones, since it can tell the user at once.

Repeating an import changes nothing, so one that was interrupted is finished by running it again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.importing import drafts, sources
from lessonbook.importing.drafts import LISTS, Row, Skipped
from lessonbook.importing.sources import InputFile, Progress
from lessonbook.lesson import DOCUMENT, MAX_DETAILS, Lesson
from lessonbook.lessons import edit
from lessonbook.rules import queue
from lessonbook.store import imports, lessons, tombstones
from lessonbook.store.connection import Store
from lessonbook.store.imports import Imported
from lessonbook.text import excerpt
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact

IMPORTED, UPDATED, UNCHANGED, FORGOTTEN = "imported", "updated", "unchanged", "forgotten"

_STAGES = {
    "pending": 0,
    "in_progress": 1,
    "resolved": 2,
    "wont_fix": 2,
    "promoted": 3,
    "promoted_to_skill": 4,
}
_TEXT = ("summary", "details", "correct", "pattern", "area", "signature", "command", "fix")

MAX_REPORTED = 10_000

_BATCH_ROWS = 2_000
_BATCH_CHARACTERS = 4_000_000


class _Writer:
    """Stores the drafts of one run, and remembers which lessons they were matched with."""

    def __init__(self, store: Store, report: ImportReport, highest: dict[str, int]) -> None:
        store.expect_bulk()
        with store.transaction():
            for prefix, number in highest.items():
                lessons.reserve_id(store, f"{prefix}-{number}")
        self._store, self._report = store, report
        self._has_history = imports.exist(store)
        self._matched: dict[int, bool] = {}  # True where the row had an ID or a uid
        self._repeats: Counter[int] = Counter()
        self._renamed: dict[str, str] = {}
        self._successors: dict[int, str] = {}

    def store(self, draft: Lesson, row: Row, source: InputFile) -> str:
        """Return what became of the draft that was made from `row`. Call it inside a transaction."""
        name = _name(draft)
        now = _record(draft, name, row.title or draft.summary, source.real_path)
        before = imports.by_version(self._store, now.version) or self._earlier_version(draft, now.entry)
        before = before or self._first_release_version(draft, now, row, source)
        lesson = lessons.by_uid(self._store, before.uid) if before else self._equal(draft, now, bool(name))
        if lesson is None and (before or self._was_forgotten(draft, now.entry)):
            return FORGOTTEN
        given_id = draft.id
        if lesson is None:
            lesson, outcome = self._insert(draft), IMPORTED
            self._repeats[lesson.num] = draft.recurrence
        else:
            if not name:  # a line that a file repeats is a lesson that came up again
                self._repeats[lesson.num] += draft.recurrence
                now.recurrence = self._repeats[lesson.num]
            advice = lesson.advice
            outcome = UPDATED if self._update(lesson, draft, now, before) else UNCHANGED
            if lesson.promoted_to and lesson.advice != advice:
                self._remind(source, row, lesson, "was reworded", "promote")
        self._matched[lesson.num] = bool(name) or self._matched.get(lesson.num, False)
        if given_id and given_id != lesson.id:
            self._renamed.setdefault(given_id, lesson.id)
        if outcome == UPDATED or before is None or before.version != now.version:
            self._remember(lesson, draft, now, before or now)
        return outcome

    def _remember(self, lesson: Lesson, draft: Lesson, now: Imported, before: Imported) -> None:
        now.uid = lesson.uid
        now.recurrence, now.stage = max(now.recurrence, before.recurrence), max(now.stage, before.stage)
        imports.save(self._store, now)
        if draft.superseded_by:
            self._successors[lesson.num] = draft.superseded_by

    def finish_file(self) -> None:
        """Point superseded lessons at their successors, whose IDs may have changed on the way in."""
        for num, given in self._successors.items():
            lesson = lessons.get(self._store, num)
            successor = lessons.by_id(self._store, self._renamed.get(given, given))
            is_imported = successor and successor.num in self._matched and successor.num != num
            wanted = successor.id if successor and is_imported else ""
            if lesson and lesson.superseded_by != wanted and lesson.superseded_by in ("", given):
                lesson.superseded_by = wanted
                lessons.update(self._store, lesson)
        self._repeats.clear()
        self._renamed.clear()
        self._successors.clear()

    def _earlier_version(self, draft: Lesson, entry: str) -> Imported | None:
        """The entry as it was before its author added to it: the same heading over mostly the same lines."""
        for record in imports.of_entry(self._store, entry):
            if draft.uid:
                return record
            lesson = lessons.by_uid(self._store, record.uid)
            if lesson and lesson.num not in self._matched:
                old = _lines(lesson.details)
                if len(old & _lines(draft.details)) * 2 >= len(old) + (not draft.id and bool(old)):
                    return record
        return None

    def _first_release_version(
        self, draft: Lesson, now: Imported, row: Row, source: InputFile
    ) -> Imported | None:
        """The entry as the first release imported it. Where that split it, one piece supersedes the rest."""
        if not self._has_history:
            return None
        summaries = filter(None, dict.fromkeys([*row.pieces, str(row.fields.get("wrong", ""))]))
        answers = [draft.correct, *row.pieces] if draft.correct else [""]
        forms = sorted({(source.default_type, ""), *((draft.type, answer) for answer in answers)})
        found: dict[str, tuple[Imported, Lesson]] = {}
        for summary, (kind, correct) in product(summaries, forms):
            text = redact(summary).strip()
            former = Lesson(kind, text, correct=correct, pattern=draft.pattern, area=draft.area)
            entry = _entry(former, _name(draft), text, source.real_path)
            for record in imports.of_entry(self._store, entry)[:1] if entry != now.entry else ():
                lesson = lessons.by_uid(self._store, record.uid)
                if lesson is None:  # A piece that was forgotten must not come back within the whole.
                    return record
                if lesson.num not in self._matched:
                    found[lesson.uid] = record, lesson
        unedited = [(old, piece) for old, piece in found.values() if piece.fingerprint == old.fingerprint]
        for record, piece in unedited:
            imports.delete(self._store, record.entry)
            if piece is not (whole := unedited[0][1]):
                piece.superseded_by = whole.id
                lessons.update(self._store, piece)
                if piece.promoted_to:
                    self._remind(source, row, piece, f"is now a part of {whole.id}", "demote")
        return next((record for record, _ in unedited or found.values()), None)

    def _remind(self, source: InputFile, row: Row, lesson: Lesson, change: str, command: str) -> None:
        rule = f"its rule in {lesson.promoted_to} keeps the old words until: learnings {command} {lesson.id}"
        self._report.note(source.path, row.line, f"{lesson.id} {change}; {rule}")

    def _equal(self, draft: Lesson, now: Imported, named: bool) -> Lesson | None:
        """The lesson with the draft's uid, or its very text. Entries with IDs of their own stay apart."""
        if draft.uid and (lesson := lessons.by_uid(self._store, draft.uid)):
            return lesson
        same = lessons.by_fingerprint(self._store, now.fingerprint)
        if same is None or (named and self._matched.get(same.num)):
            return None
        pairs = ((getattr(same, name), getattr(draft, name)) for name in ("correct", "signature", "command"))
        return None if any(old and new and old.casefold() != new.casefold() for old, new in pairs) else same

    def _was_forgotten(self, draft: Lesson, entry: str) -> bool:
        if tombstones.is_forgotten(self._store, draft):
            return True
        # An entry with an ID stays forgotten even after its author has added to it.
        records = imports.of_entry(self._store, entry) if draft.id else []
        return any(record.uid in tombstones.uids(self._store) for record in records)

    def _insert(self, draft: Lesson) -> Lesson:
        if draft.id and lessons.by_id(self._store, draft.id):
            draft.extra.setdefault("Original-ID", draft.id)
        if not self._store.workspace.key:
            draft.workspace = ""
        lessons.insert(self._store, draft)
        if draft.type != DOCUMENT and (draft.recurrence > 1 or draft.standing):
            queue.consider(self._store, draft)
        return draft

    def _update(self, lesson: Lesson, draft: Lesson, now: Imported, before: Imported | None) -> bool:
        """Take what the source says that it had not said before. What was changed here stays changed."""
        state = _state(lesson)
        if before is None or before.version != now.version:
            _take_text(lesson, draft, before)
        if before is None:
            lesson.recurrence = max(lesson.recurrence, now.recurrence)
        elif now.recurrence > before.recurrence:
            lesson.recurrence += now.recurrence - before.recurrence
        if now.stage > (before.stage if before else 0) and now.stage > _STAGES[lesson.status]:
            lesson.status, lesson.promoted_to = draft.status, lesson.promoted_to or draft.promoted_to
        if before and before.version == now.version and _state(lesson) == state:
            return False
        lesson.first_seen = min(lesson.first_seen, draft.first_seen or lesson.first_seen)
        lesson.last_seen = max(lesson.last_seen, draft.last_seen)
        if _state(lesson) == state:
            return False
        edit.update_tier(lesson)
        lessons.update(self._store, lesson)
        if lesson.type != DOCUMENT:
            queue.consider(self._store, lesson)
        return True


def _name(draft: Lesson) -> str:
    return draft.uid or draft.id or draft.extra.get("Original-ID", "")


def _entry(draft: Lesson, name: str, title: str, path: str) -> str:
    """What the versions of one entry have in common."""
    where = (name,) if name else (path, draft.type, draft.pattern, draft.area, draft.correct)
    return digest(draft.uid) if draft.uid else digest(title, *where)


def _record(draft: Lesson, name: str, title: str, path: str) -> Imported:
    rest = (draft.correct, draft.signature, draft.command, draft.fix, draft.superseded_by, repr(draft.extra))
    lists = ("\n".join(getattr(draft, field)) for field in LISTS)
    fingerprint, entry = draft.fingerprint, _entry(draft, name, title, path)
    version = digest(name, fingerprint, *rest, *lists, length=24)
    return Imported(version, entry, "", fingerprint, draft.recurrence, _STAGES[draft.status], clock.now())


def _state(lesson: Lesson) -> str:
    return repr(sources.fields_of(lesson))


def _lines(text: str) -> set[str]:
    return set(filter(None, map(str.strip, text.split("\n"))))


def _take_text(lesson: Lesson, draft: Lesson, before: Imported | None) -> None:
    untouched = before is not None and before.fingerprint == lesson.fingerprint
    if draft.uid:
        # Another copy of a store: the later edit wins, and an older export undoes nothing.
        edited = min(before.at, lesson.updated_at) if untouched and before else lesson.updated_at
        if draft.updated_at <= edited:
            return
        for name in _TEXT if draft.uid == lesson.uid or untouched else ():
            setattr(lesson, name, getattr(draft, name))
    elif before:
        had = _lines(lesson.details)
        added = [line for line in draft.details.split("\n") if line.strip() and line.strip() not in had]
        details = draft.details if untouched else "\n".join([lesson.details, *added])
        lesson.details = details if len(details) <= MAX_DETAILS else lesson.details
        if untouched:
            for name in ("type", "summary", "correct", "area", "pattern"):
                setattr(lesson, name, getattr(draft, name))
    for name in LISTS:
        setattr(lesson, name, list(dict.fromkeys([*getattr(lesson, name), *getattr(draft, name)])))
    lesson.extra = {**lesson.extra, **draft.extra} if untouched else {**draft.extra, **lesson.extra}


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
class ImportReport:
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

    def summary(self) -> str:
        counts = {
            "updated": self.outcomes[UPDATED],
            "already here": self.outcomes[UNCHANGED],
            "left out as forgotten": self.outcomes[FORGOTTEN],
            "skipped": self.failures,
        }
        first = f"{self.outcomes[IMPORTED]:,} lesson(s) from {self.files:,} file(s)"
        return "; ".join([first, *(f"{count:,} {what}" for what, count in counts.items() if count)])

    def as_dict(self) -> dict[str, object]:
        return {
            "imported": self.outcomes[IMPORTED],
            "merged": self.outcomes[UPDATED] + self.outcomes[UNCHANGED],
            "skipped": [vars(remark) for remark in self.skipped],
            "updated": self.outcomes[UPDATED],
            "forgotten": self.outcomes[FORGOTTEN],
            "files": self.files,
            "notes": [vars(remark) for remark in self.notes],
        }


def run(paths: Sequence[str], open_store: Callable[[], Store], progress: Progress) -> ImportReport:
    """Import everything under `paths`. The store is opened only if there is something to put in it."""
    report = ImportReport()
    found = _find(paths, report)
    total, highest = sources.survey(found, progress)
    report.files = len(found)
    writer: _Writer | None = None
    done = 0
    for source in found:
        for batch in _batches(source, report):
            store = open_store()
            writer = writer or _Writer(store, report, highest)
            with store.transaction():
                for draft, row in batch:
                    report.outcomes[writer.store(draft, row, source)] += 1
                    done += 1
                    progress(done, total)
        if writer:
            with open_store().transaction():
                writer.finish_file()
    return report


def _find(paths: Sequence[str], report: ImportReport) -> list[InputFile]:
    found: dict[str, InputFile] = {}
    for path in paths:
        under = sources.find(path)
        if not under:
            report.skip(path, 0, "the folder holds no Markdown, JSONL or database of lessons")
        for source in under:
            known = found.setdefault(source.real_path, source)
            known.ids_only &= source.ids_only
    return list(found.values())


def _batches(source: InputFile, report: ImportReport) -> Iterator[list[tuple[Lesson, Row]]]:
    batch: list[tuple[Lesson, Row]] = []
    size = 0
    for draft, row in _drafts(source, report):
        batch.append((draft, row))
        size += len(draft.summary) + len(draft.details) + sum(map(len, draft.extra.values()))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _drafts(source: InputFile, report: ImportReport) -> Iterator[tuple[Lesson, Row]]:
    default_type = source.default_type
    for item in sources.read(source):
        if isinstance(item, Skipped):
            (report.note if item.on_purpose else report.skip)(source.path, item.line, item.reason)
        elif not drafts.is_blank_form(item.fields):
            try:
                draft = drafts.build(item.fields, default_type)
            except LessonbookError as error:
                report.skip(source.path, item.line, str(error))
                continue
            for text in drafts.unread(item.fields, draft) if draft.extra else ():
                report.note(source.path, item.line, text)
            yield draft, item


def ingest(
    store: Store,
    text: str,
    kind: str,
    source: str,
    title: str,
    tags: list[str],
    again: bool,
    progress: Progress,
) -> list[Lesson]:
    """Store the pieces that this source has not given before, or with `again` all of them."""
    # Redacting first keeps a cut from splitting a secret into two harmless-looking halves.
    pieces = excerpt.split_chunks(redact(text), kind)
    if not pieces:
        raise LessonbookError(f"{source} is empty; there is nothing to ingest")
    written = []
    with store.transaction():
        for done, piece in enumerate(pieces):
            opening = " ".join(piece[:400].lstrip("# ").split())[:200] or piece[:200]
            summary = f"{title}: {opening}" if title else opening
            draft = lessons.sanitize(Lesson(DOCUMENT, summary, piece, tags=tags, source=f"{kind}:{source}"))
            if again or not lessons.by_fingerprint(store, draft.fingerprint):
                written.append(lessons.insert(store, draft))
            progress(done, len(pieces))
    return written
