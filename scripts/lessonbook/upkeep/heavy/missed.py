"""Lessons that recent daily notes mention and the store lacks."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field

from lessonbook import clock
from lessonbook.capture import likeness, proposing
from lessonbook.errors import LessonbookError
from lessonbook.events import MARKER
from lessonbook.files import atomic
from lessonbook.files.change import display
from lessonbook.files.reading import read_text
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.promotion import queue
from lessonbook.recall import search
from lessonbook.store import candidates, lessons
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.text import prose
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt
from lessonbook.upkeep.digest import notes
from lessonbook.upkeep.heavy import note_cues

DAYS = 2
REPORT = "learning-audit.json"

_SHORTEST = 8
# The share of a line's telling words, or of a lesson's, that the other must hold to be about the same thing.
_COVERED = 0.6
_LESSON_ID = re.compile(r"(?:COR|LRN|ERR|FTR)-\d{8}-\d{3,}")
_KINDS = {note_cues.CORRECTION: candidates.CORRECTION}
_CONFIDENCE = {note_cues.CORRECTION: 0.6, note_cues.WORKAROUND: 0.6, note_cues.ERROR: 0.4}


@dataclass
class Mention:
    file: str
    line: int
    kind: str
    text: str


@dataclass
class Missed:
    checked: list[str] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, object]:
        return {
            "checked_files": self.checked,
            "missed_candidates": list(map(asdict, self.mentions)),
            "count": len(self.mentions),
            "unreadable": self.unreadable,
        }


def find(store: Store, days: int) -> Missed:
    """Read the notes of the last `days` days, today included."""
    found = Missed()
    for path in notes.since(store.workspace, clock.day(max(clock.now() - (days - 1) * clock.DAY, 0))):
        try:
            text = read_text(path)[0]
        except LessonbookError as error:
            found.unreadable.append(str(error))
            continue
        found.checked.append(path)
        generated = notes.generated_lines(text)
        for item in prose.items(text):
            if item.line in generated or item.is_task or MARKER in item.text or len(item.text) < _SHORTEST:
                continue
            words = excerpt(item.text, 500, 0)
            if (kind := note_cues.kind(words)) and not _is_known(store, words):
                found.mentions.append(Mention(path, item.line, kind, " ".join(words.split())))
    return found


def write_report(store: Store, missed: Missed) -> None:
    text = json.dumps(missed.as_dict(), ensure_ascii=False, indent=2)
    atomic.write_text(store.workspace.path(REPORT), text + "\n")


def propose(store: Store, missed: Missed) -> int:
    """Queue each mention for review, once for each note that holds it. Return how many are new."""
    created = 0
    with store.transaction():
        for each in missed.mentions:
            kind, key = _KINDS.get(each.kind, candidates.FAILURE_FIX), _key(each.text)
            draft = Candidate(
                kind, each.text[: proposing.MAX_SUMMARY], key=key, confidence=_CONFIDENCE[each.kind]
            )
            draft.source, name = "daily note", display(each.file, store.workspace.root)
            evidence = Evidence(digest(key, name), name, clock.now(), each.file, each.line, each.text)
            created += proposing.propose(store, draft, evidence).created
    return created


def log_gap(store: Store) -> Lesson:
    """Record, as one entry, that lessons are going unlogged."""
    draft = Lesson(
        "ERR",
        "Daily notes mention lessons that were never logged",
        f"`learnings audit heavy` queues them for review, and {REPORT} lists them.",
        pattern="learning:audit-missed-capture",
        area="domain:openclaw",
    )
    return queue.log_and_consider(
        store, draft, evidence=[(f"missed:{clock.today()}", clock.now(), "")]
    ).lesson


def _key(text: str) -> str:
    return digest("note", *text.casefold().split())


def _is_known(store: Store, text: str) -> bool:
    if any(lessons.by_id(store, id) for id in _LESSON_ID.findall(text)):
        return True
    judged = candidates.by_key(store, _key(text))
    if judged and judged.status in (candidates.ACCEPTED, candidates.REJECTED):
        return True
    near = (hit.lesson for hit in search.search(store, text, 5) if hit.lesson.type != DOCUMENT)
    return any(
        likeness.overlap(text, wording) >= _COVERED
        for lesson in near
        for wording in (lesson.advice, f"{lesson.advice} {lesson.details[:500]}", *lesson.wordings)
    )
