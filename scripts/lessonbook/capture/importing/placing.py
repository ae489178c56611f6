"""Put one imported draft in the store: as a new lesson, as news of a known one, or not at all.

Only equal text makes two entries one. Likeness is for `log`, where someone is there to hear about it.
"""

from __future__ import annotations

from collections import Counter

from lessonbook import clock
from lessonbook.lesson import DOCUMENT, MAX_DETAILS, Lesson
from lessonbook.promotion import lifecycle, queue
from lessonbook.store import imports, lessons, tombstones
from lessonbook.store.connection import Store
from lessonbook.store.imports import Record
from lessonbook.text.digest import digest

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
_LISTS = ("tags", "when", "globs", "wordings")


class Placer:
    """Places the drafts of one run, and remembers which lessons they have claimed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._claimed: dict[int, bool] = {}  # by a row with an ID or a uid, or by one without
        self._repeats: Counter[int] = Counter()
        self._renamed: dict[str, str] = {}
        self._successors: dict[int, str] = {}

    def place(self, draft: Lesson, path: str) -> str:
        """Return what became of the draft. Call it inside a transaction."""
        name = draft.uid or draft.id or draft.extra.get("Original-ID", "")
        now = _record(draft, name, path)
        before = imports.by_version(self._store, now.version) or self._earlier_version(draft, now.entry)
        lesson = lessons.by_uid(self._store, before.uid) if before else self._twin(draft, now, bool(name))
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
            outcome = UPDATED if self._update(lesson, draft, now, before) else UNCHANGED
        self._claimed[lesson.num] = bool(name) or self._claimed.get(lesson.num, False)
        if given_id and given_id != lesson.id:
            self._renamed.setdefault(given_id, lesson.id)
        if outcome == UPDATED or before is None or before.version != now.version:
            self._remember(lesson, draft, now, before or now)
        return outcome

    def _remember(self, lesson: Lesson, draft: Lesson, now: Record, before: Record) -> None:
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
            wanted = (
                successor.id if successor and successor.num in self._claimed and successor.num != num else ""
            )
            if lesson and lesson.superseded_by != wanted and lesson.superseded_by in ("", given):
                lesson.superseded_by = wanted
                lessons.update(self._store, lesson)
        self._repeats.clear()
        self._renamed.clear()
        self._successors.clear()

    def _earlier_version(self, draft: Lesson, entry: str) -> Record | None:
        """The entry as it was before its author added to it: the same heading over mostly the same lines."""
        for record in imports.of_entry(self._store, entry):
            if draft.uid:
                return record
            lesson = lessons.by_uid(self._store, record.uid)
            if lesson and lesson.num not in self._claimed:
                old = _lines(lesson.details)
                if len(old & _lines(draft.details)) * 2 >= len(old) + (not draft.id and bool(old)):
                    return record
        return None

    def _twin(self, draft: Lesson, now: Record, named: bool) -> Lesson | None:
        """The lesson with the draft's uid, or its very text. Entries with IDs of their own stay apart."""
        if draft.uid and (lesson := lessons.by_uid(self._store, draft.uid)):
            return lesson
        twin = lessons.by_fingerprint(self._store, now.fingerprint)
        if twin is None or (named and self._claimed.get(twin.num)):
            return None
        pairs = ((getattr(twin, name), getattr(draft, name)) for name in ("correct", "signature", "command"))
        return None if any(old and new and old.casefold() != new.casefold() for old, new in pairs) else twin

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

    def _update(self, lesson: Lesson, draft: Lesson, now: Record, before: Record | None) -> bool:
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
        lifecycle.settle(lesson)
        lessons.update(self._store, lesson)
        if lesson.type != DOCUMENT:
            queue.consider(self._store, lesson)
        return True


def _record(draft: Lesson, name: str, path: str) -> Record:
    rest = (draft.correct, draft.signature, draft.command, draft.fix, draft.superseded_by, repr(draft.extra))
    lists = ("\n".join(getattr(draft, field)) for field in _LISTS)
    fingerprint = draft.fingerprint
    version = digest(name, fingerprint, *rest, *lists, length=24)
    where = (name,) if name else (path, draft.type, draft.pattern, draft.area, draft.correct)
    entry = digest(draft.uid) if draft.uid else digest(draft.summary, *where)
    return Record(version, entry, "", fingerprint, draft.recurrence, _STAGES[draft.status], clock.now())


def _state(lesson: Lesson) -> str:
    return repr([getattr(lesson, name) for name in Lesson.__slots__])


def _lines(text: str) -> set[str]:
    return set(filter(None, map(str.strip, text.split("\n"))))


def _take_text(lesson: Lesson, draft: Lesson, before: Record | None) -> None:
    untouched = before is not None and before.fingerprint == lesson.fingerprint
    if draft.uid:
        # Another copy of a store: the later edit wins, and an older export undoes nothing.
        later = draft.updated_at > (
            min(before.at, lesson.updated_at) if untouched and before else lesson.updated_at
        )
        if not later:
            return
        for name in _TEXT if draft.uid == lesson.uid or untouched else ():
            setattr(lesson, name, getattr(draft, name))
    elif before:
        had = _lines(lesson.details)
        added = [line for line in draft.details.split("\n") if line.strip() and line.strip() not in had]
        details = draft.details if untouched else "\n".join([lesson.details, *added])
        lesson.details = details if len(details) <= MAX_DETAILS else lesson.details
        if untouched:
            lesson.area, lesson.pattern = draft.area, draft.pattern
    for name in _LISTS:
        setattr(lesson, name, list(dict.fromkeys([*getattr(lesson, name), *getattr(draft, name)])))
    lesson.extra = {**lesson.extra, **draft.extra} if untouched else {**draft.extra, **lesson.extra}
