"""Merge a shared folder into the store."""

from __future__ import annotations

from dataclasses import dataclass, field

from lessonbook.capture.forget import forget
from lessonbook.capture.importing.importer import Remark
from lessonbook.errors import LessonbookError
from lessonbook.promotion import rules
from lessonbook.share import disputes
from lessonbook.share.folder import Folder
from lessonbook.share.identity import Identity
from lessonbook.share.sync import GUARDED, Changes, Sync
from lessonbook.store import lessons, share, tombstones
from lessonbook.store.connection import Store
from lessonbook.store.share import Synced


@dataclass
class Imported:
    """What one folder changed. `forgotten` are IDs; `warnings` are what is left for a person to do."""

    folder: str
    changes: Changes = field(default_factory=Changes)
    forgotten: list[str] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return bool(self.changes.new or self.changes.updated or self.changes.disputes or self.forgotten)

    def as_dict(self) -> dict[str, object]:
        return {
            "folder": self.folder,
            "imported": len(self.changes.new),
            "merged": len(self.changes.updated),
            "forgotten": len(self.forgotten),
            "disputes": self.changes.disputes,
            "skipped": [vars(remark) for remark in self.skipped],
            "warnings": self.warnings,
        }

    def summary(self) -> str:
        counts = {
            "new": self.changes.new, "updated": self.changes.updated, "forgotten": self.forgotten,
            "to review": self.changes.disputes, "skipped": self.skipped,
        }  # fmt: skip
        return ", ".join(f"{len(items):,} {what}" for what, items in counts.items() if items) or "nothing new"


def forgotten_uids(store: Store) -> set[str]:
    """The lessons forgotten here or elsewhere, and their twins, which have the same words."""
    synced = share.synced(store).values()
    gone = {*tombstones.uids(store), *(state.uid for state in synced if state.forgotten)}
    while twins := {state.uid for state in synced if state.twin in gone} - gone:
        gone |= twins
    return gone


def import_folder(store: Store, folder: Folder, dry_run: bool = False) -> Imported:
    """Merge what `folder.read` found. A dry run needs a scratch store, and touches no file."""
    report = Imported(folder.path, skipped=folder.skipped)
    by_id = sorted(folder.lessons.items(), key=lambda item: (item[1][0].version.id, item[0]))
    arrived = {uid: [filed.version for filed in files] for uid, files in by_id}
    with store.transaction():
        for uid in folder.forgotten():
            share.save_synced(store, Synced(uid, forgotten=True))
        report.changes = Sync(store, Identity(store), forgotten_uids(store)).run(arrived, folder.counts())
    report.warnings += report.changes.held
    for uid in sorted(forgotten_uids(store)):
        _forget(store, uid, report, dry_run)
    for uid in report.changes.new:
        # This is the slow part, so other writers get their turn between lessons.
        with store.transaction():
            if (lesson := lessons.by_uid(store, uid)) and not lesson.superseded_by:
                report.changes.disputes += disputes.queue_contradictions(store, lesson)
    for uid in () if dry_run else report.changes.superseded:
        _step_down(store, uid, report)
    return report


def _forget(store: Store, uid: str, report: Imported, dry_run: bool) -> None:
    lesson = lessons.by_uid(store, uid)
    if lesson is None:
        return
    if lesson.rung in GUARDED:
        report.warnings.append(
            f"{lesson.id} was forgotten elsewhere but has a guard; to agree: learnings forget {lesson.id}"
        )
        return
    try:
        report.warnings += [] if dry_run else forget(store, lesson)
        report.forgotten.append(lesson.id)
    except LessonbookError as error:
        report.warnings.append(f"{lesson.id} was forgotten elsewhere but could not be here: {error}")


def _step_down(store: Store, uid: str, report: Imported) -> None:
    lesson = lessons.by_uid(store, uid)
    if lesson and lesson.rung != "recall":
        try:
            rules.step_down(store, lesson, f"superseded by {lesson.superseded_by} on another machine")
        except LessonbookError as error:
            report.warnings.append(f"{lesson.id} was superseded, but its rule is still there: {error}")
