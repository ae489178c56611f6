"""Lessons that recent daily notes mention and the store lacks."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, field

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError
from lessonbook.events import MARKER
from lessonbook.files.change import display
from lessonbook.files.reading import read_text
from lessonbook.jobs import daily_notes
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.recall import search
from lessonbook.review import proposing
from lessonbook.rules import queue
from lessonbook.store import candidates, lessons
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.text import markdown, similar, wordlists
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

ERROR, CORRECTION, WORKAROUND = "error", "correction", "workaround"

_CUES = {group: "|".join(cues) for group, cues in wordlists.groups("note_cues").items()}
_CODE = re.compile(r"`[^`]*`|https?://\S+|[\w-]*[./_]\w[\w./-]*", re.ASCII)

DAYS = 2
REPORT = "learning-audit.json"

_SHORTEST = 8
# A line is about a lesson if one of them has this share of the other's distinctive words.
_COVERED = 0.6
_LESSON_ID = re.compile(r"(?:COR|LRN|ERR|FTR)-\d{8}-\d{3,}")
_CONFIDENCE = {CORRECTION: 0.6, WORKAROUND: 0.6, ERROR: 0.4}
# In ASCII mode a word ends where Chinese begins, as in 部署failed了.
_PATTERNS = {kind: re.compile(_CUES[kind], re.ASCII) for kind in _CONFIDENCE}


def kind_of(line: str) -> str:
    """The first kind whose cues the line has, or ""."""
    words = re.sub(_CUES["no event"], " ", _CODE.sub(" ", line.lower().replace("’", "'")))
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(words)), "")


@dataclass
class NoteLine:
    file: str
    line: int
    kind: str
    text: str


@dataclass
class Missed:
    checked: list[str] = field(default_factory=list)
    mentions: list[NoteLine] = field(default_factory=list)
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
    for path in daily_notes.since(store.workspace, clock.day(max(clock.now() - (days - 1) * clock.DAY, 0))):
        try:
            text = read_text(path)
        except LessonbookError as error:
            found.unreadable.append(str(error))
            continue
        found.checked.append(path)
        generated = daily_notes.generated_lines(text)
        for item in markdown.items(text):
            if item.line in generated or item.is_task or MARKER in item.text or len(item.text) < _SHORTEST:
                continue
            words = excerpt(item.text, 500, 0)
            if (kind := kind_of(words)) and not _is_known(store, words):
                found.mentions.append(NoteLine(path, item.line, kind, " ".join(words.split())))
    return found


def write_report(store: Store, missed: Missed) -> None:
    atomic.write_json(store.workspace.path(REPORT), missed.as_dict())


def propose(store: Store, missed: Missed) -> int:
    """Queue each mention for review, once for each note that holds it. Return how many are new."""
    created = 0
    with store.transaction():
        for each in missed.mentions:
            kind = candidates.CORRECTION if each.kind == CORRECTION else candidates.FAILURE_FIX
            key, name = _key(each.text), display(each.file, store.workspace.root)
            summary, confidence = each.text[: proposing.MAX_SUMMARY], _CONFIDENCE[each.kind]
            draft = Candidate(kind, summary, key=key, confidence=confidence, source="daily note")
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
    evidence = [(f"missed:{clock.today()}", clock.now(), "")]
    return queue.log_and_consider(store, draft, evidence=evidence).lesson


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
        similar.overlap(text, wording) >= _COVERED
        for lesson in near
        for wording in (lesson.advice, f"{lesson.advice} {lesson.details[:500]}", *lesson.wordings)
    )
