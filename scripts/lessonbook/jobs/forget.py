"""Forgetting a lesson: its text leaves the database, the backups, the views and the managed block."""

from __future__ import annotations

import html
import os

from lessonbook import atomic
from lessonbook.errors import LessonbookError
from lessonbook.guard import trail
from lessonbook.jobs import daily_notes
from lessonbook.lesson import Lesson
from lessonbook.lessons import edit
from lessonbook.reports import export
from lessonbook.rules import promote
from lessonbook.skills.optimizer import state
from lessonbook.store import backups, erasure, lessons, tombstones
from lessonbook.store.connection import Store

_REPORT_ENDINGS = (".md", ".json", ".jsonl", ".log", ".tmp", ".tsv", ".svg")
_NOT_REPORTS = ("memory_tree", "backups")
_LARGEST_REPORT = 512 * 2**20


def with_copies(store: Store, lesson: Lesson) -> list[Lesson]:
    """The lesson, then all that were merged into it. Left behind, they would be recalled in its place."""
    found = {lesson.num: lesson}
    waiting = [lesson]
    while waiting:
        target = waiting.pop()
        for other in lessons.replaced_by(store, target):
            if other.num not in found and edit.was_merged(store, other, target):
                found[other.num] = other
                waiting.append(other)
    return list(found.values())


def survivors(store: Store, going: list[Lesson]) -> list[str]:
    """What a person should know about the entries that stay when these are forgotten."""
    nums = {lesson.num for lesson in going}
    remarks = {}
    for lesson in going:
        for other in lessons.replaced_by(store, lesson):
            remarks[other.num] = f"{other.id}, which {lesson.id} had superseded, is in force again"
        for other in lessons.by_gist(store, lesson):
            remarks[other.num] = f"{other.id} has the same words and stays: learnings forget {other.id}"
    return [remark for num, remark in remarks.items() if num not in nums]


def forget(store: Store, lesson: Lesson) -> list[str]:
    """Erase a lesson for good. Return a warning for each place that may still hold its text."""
    # The rule goes first: if its file cannot be changed, the lesson is still here to try again.
    promote.erase(store, lesson)
    with store.transaction():
        current = lessons.get(store, lesson.num) or lesson
        edit.take_out_merged_text(store, current)
        tombstones.add(store, current.uid, current.fingerprint)
        erasure.apply_tombstones(store)
    warnings = erasure.erase_from_backups(store, current)
    if not erasure.compact(store):
        database = store.workspace.database
        warnings.append(f"another process is reading {database}, so its log keeps the text until that ends")
    warnings += [
        f"the damaged store in {folder} may still hold the text; delete that folder"
        for folder in backups.set_aside(store.workspace)
    ]
    try:
        daily_notes.erase(store.workspace, current.id, erasure.texts_of(current))
    except LessonbookError as error:
        warnings.append(f"a daily note may still hold the text: {error}")
    try:
        trail.erase(store.workspace, erasure.texts_of(current))
    except OSError as error:
        warnings.append(f"the guard's trail may still hold the text ({error.strerror})")
    warnings += _scrub_reports(store.workspace.learning, erasure.texts_of(current))
    # Written last, or a phrase that another lesson shares would be blanked there too.
    if os.path.exists(store.workspace.path("memory-export.md")):
        export.write_snapshot(store)
    return warnings


def _scrub_reports(learning: str, texts: list[str]) -> list[str]:
    """Blank the text in exports, logs and drafts under the learning root, which nothing rewrites soon."""
    warnings = []
    for folder, folders, names in os.walk(learning):
        folders[:] = [name for name in folders if name not in _NOT_REPORTS and not name.startswith(".")]
        for path in (os.path.join(folder, name) for name in names if name.endswith(_REPORT_ENDINGS)):
            try:
                if _scrub(path, texts) and state.is_version(path):
                    warnings.append(
                        f"{path} held the text, so `skill optimize` needs --restart for that skill"
                    )
            except OSError as error:
                warnings.append(f"{path} may still hold the text ({error.strerror}); delete that file")
    return warnings


def _scrub(path: str, texts: list[str]) -> bool:
    status = os.lstat(path)
    if os.path.islink(path) or not os.path.isfile(path) or status.st_size > _LARGEST_REPORT:
        return False
    with open(path, "rb") as file:
        data = scrubbed = file.read()
    for text in (*texts, *map(html.escape, texts)) if path.endswith(".svg") else texts:
        scrubbed = scrubbed.replace(text.encode(), erasure.PLACEHOLDER.encode())
    if scrubbed != data:
        atomic.write_bytes(path, scrubbed, status.st_mode & 0o777)
    return scrubbed != data
