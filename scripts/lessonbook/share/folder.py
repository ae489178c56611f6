"""Reading, importing and writing a shared folder. It is other people's, so no link in it is followed.

Git always merges two people's exports. A lesson file is created by one machine and never edited: a change
is a new file, and the old one is retired to a fixed line. No file is deleted, because git would take that
for a rename. Counts and forgotten lessons go in a tally file that only this machine writes.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from lessonbook import atomic, config, lesson
from lessonbook.errors import LessonbookError
from lessonbook.files import reading
from lessonbook.importing.importer import Remark
from lessonbook.lesson import Lesson
from lessonbook.lessons import scope
from lessonbook.rules import promote
from lessonbook.share import disputes, lesson_file, versions
from lessonbook.share.sync import GUARDED, Changes, Identity, Sync
from lessonbook.share.versions import Version
from lessonbook.store import lessons, share, tombstones
from lessonbook.store.connection import Store
from lessonbook.store.share import Count, Synced

MAX_FILES = 200_000
MAX_LESSON_FILE = 2 * reading.MEGABYTE
MAX_TALLY_FILE = 32 * reading.MEGABYTE
MAX_FOLDER = 256 * reading.MEGABYTE
MAX_VERSIONS = 100

_BAD_LINES = 20

# One person's two branches can both change that person's tally. Its lines mean the same in any order.
_ATTRIBUTES = f"*{lesson.TALLY_SUFFIX} merge=union\n"


class LessonFile(NamedTuple):
    """A version, and the file that holds it."""

    name: str
    version: Version
    by_hand: bool


@dataclass
class SharedFolder:
    """`tallies` has the counts and the forgotten uids of each machine's file, by the file's name."""

    path: str
    names: set[str] = field(default_factory=set)
    lessons: dict[str, list[LessonFile]] = field(default_factory=dict)
    tallies: dict[str, list[Count | str]] = field(default_factory=dict)
    skipped: list[Remark] = field(default_factory=list)

    def counts(self) -> list[Count]:
        return [line for lines in self.tallies.values() for line in lines if isinstance(line, Count)]

    def forgotten(self) -> set[str]:
        return {line for lines in self.tallies.values() for line in lines if isinstance(line, str)}


def read_folder(path: str) -> SharedFolder:
    """Everything usable in the folder. Each file that is not is listed in `skipped`."""
    folder = SharedFolder(path)
    room = MAX_FOLDER
    for entry in _entries(path):
        folder.names.add(entry.name)
        is_ours = entry.name.endswith((".md", lesson.TALLY_SUFFIX)) and entry.name.lower() != "readme.md"
        try:
            if entry.is_symlink():
                raise LessonbookError("it is a link, which is never followed")
            if is_ours and not entry.name.startswith("."):
                room -= _read_file(folder, entry, room)
        except LessonbookError as error:
            folder.skipped.append(Remark(entry.path, 0, reading.without_path(error, entry.path)))
    return folder


def _entries(path: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as listing:
            entries = list(islice(listing, MAX_FILES + 1))
    except OSError as error:
        raise LessonbookError(f"cannot read the folder {path}: {error.strerror}. Check the path") from None
    if len(entries) > MAX_FILES:
        raise LessonbookError(f"{path} has more than {MAX_FILES:,} files; name the folder of shared lessons")
    return sorted(entries, key=lambda entry: entry.name)


def _read_file(folder: SharedFolder, entry: os.DirEntry[str], room: int) -> int:
    """Add a file to `folder`, and return how much text it had."""
    if room < 0:
        raise LessonbookError(f"the files before it fill the limit of {MAX_FOLDER // reading.MEGABYTE} MB")
    is_tally = entry.name.endswith(lesson.TALLY_SUFFIX)
    text = reading.read_text(entry.path, MAX_TALLY_FILE if is_tally else MAX_LESSON_FILE)
    if is_tally:
        _read_tally(folder, entry, text)
    elif text.strip() != lesson_file.RETIRED.strip():
        file = LessonFile(entry.name, *lesson_file.parse(text))
        others = folder.lessons.setdefault(file.version.uid, [])
        if len(others) >= MAX_VERSIONS:
            raise LessonbookError(f"its lesson has more than {MAX_VERSIONS} files")
        others.append(file)
    return len(text)


def _read_tally(folder: SharedFolder, entry: os.DirEntry[str], text: str) -> None:
    lines: list[Count | str] = []
    bad: list[Remark] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                lines.append(lesson_file.parse_line(line))
        except LessonbookError as error:
            bad.append(Remark(entry.path, number, str(error)))
            if len(bad) > _BAD_LINES:
                raise LessonbookError(f"more than {_BAD_LINES} of its lines are no counts") from None
    folder.tallies[entry.name] = lines
    folder.skipped += bad


@dataclass
class FolderImport:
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
    """The lessons forgotten here or elsewhere, and their duplicates."""
    synced = share.synced(store).values()
    gone = {*tombstones.uids(store), *(state.uid for state in synced if state.forgotten)}
    while twins := {state.uid for state in synced if state.twin in gone} - gone:
        gone |= twins
    return gone


# Erases a lesson everywhere and returns warnings. That reaches reports and notes, so the caller supplies it.
Forget = Callable[[Store, Lesson], list[str]]


def import_folder(store: Store, folder: SharedFolder, forget: Forget, dry_run: bool = False) -> FolderImport:
    """Merge what `read_folder` found. A dry run needs a scratch store, and touches no file."""
    report = FolderImport(folder.path, skipped=folder.skipped)
    by_id = sorted(folder.lessons.items(), key=lambda item: (item[1][0].version.id, item[0]))
    arrived = {uid: [file.version for file in files] for uid, files in by_id}
    with store.transaction():
        for uid in folder.forgotten():
            share.save_synced(store, Synced(uid, forgotten=True))
        report.changes = Sync(store, Identity(store), forgotten_uids(store)).run(arrived, folder.counts())
    report.warnings += report.changes.held
    for uid in sorted(forgotten_uids(store)):
        _forget(store, uid, report, None if dry_run else forget)
    for uid in report.changes.new:
        # This is the slow part, so other writers get their turn between lessons.
        with store.transaction():
            if (lesson := lessons.by_uid(store, uid)) and not lesson.superseded_by:
                report.changes.disputes += disputes.queue_contradictions(store, lesson)
    for uid in () if dry_run else report.changes.superseded:
        _demote(store, uid, report)
    return report


def _forget(store: Store, uid: str, report: FolderImport, forget: Forget | None) -> None:
    lesson = lessons.by_uid(store, uid)
    if lesson is None:
        return
    if lesson.rung in GUARDED:
        report.warnings.append(
            f"{lesson.id} was forgotten elsewhere but has a guard; to agree: learnings forget {lesson.id}"
        )
        return
    try:
        report.warnings += forget(store, lesson) if forget else []
        report.forgotten.append(lesson.id)
    except LessonbookError as error:
        report.warnings.append(f"{lesson.id} was forgotten elsewhere but could not be here: {error}")


def _demote(store: Store, uid: str, report: FolderImport) -> None:
    lesson = lessons.by_uid(store, uid)
    if lesson and lesson.rung != "recall":
        try:
            promote.step_down(store, lesson, f"superseded by {lesson.superseded_by} on another machine")
        except LessonbookError as error:
            report.warnings.append(f"{lesson.id} was superseded, but its rule is still there: {error}")


def trusted_folders(store: Store) -> list[str]:
    """The trusted folders. A relative path, which any cloned repository could satisfy, is refused."""
    listed = config.get(store.workspace.project, "share").get("trusted", [])
    if isinstance(listed, list) and all(isinstance(path, str) for path in listed):
        paths = [os.path.expanduser(path) for path in listed]
        if all(map(os.path.isabs, paths)):
            return paths
    raise LessonbookError(f'"share.trusted" in {config.path()} must be a list of absolute paths')


def import_trusted(store: Store, forget: Forget) -> list[FolderImport]:
    """One report for each trusted folder. A folder that cannot be read is `skipped` in its report."""
    reports = []
    for path in trusted_folders(store):
        try:
            found = read_folder(path)
        except LessonbookError as error:
            reports.append(FolderImport(path, skipped=[Remark(path, 0, str(error))]))
        else:
            reports.append(import_folder(store, found, forget))
    return reports


def trust(store: Store, path: str) -> None:
    """Add a folder to those that this project imports on schedule."""
    if not store.workspace.is_set_up():
        raise LessonbookError("--trust needs a workspace that is set up; run `learnings init` first")
    listed = list(dict.fromkeys([*trusted_folders(store), os.path.realpath(path)]))
    own = {**config.get(store.workspace.project, "share"), "trusted": listed}
    config.change_section(store.workspace.project, "share", lambda section: section.update(own))


@dataclass
class ExportPlan:
    """`files` maps each name that needs writing to its text; `described` says what each one is."""

    lessons: int = 0
    files: dict[str, str] = field(default_factory=dict)
    described: dict[str, str] = field(default_factory=dict)
    skipped: list[Remark] = field(default_factory=list)

    def add(self, name: str, text: str, description: str) -> None:
        self.files[name], self.described[name] = text, description


def export_folder(store: Store, path: str, name: str = "", dry_run: bool = False) -> ExportPlan:
    """Write what the folder lacks. A dry run needs a scratch store, and only reports."""
    if store.workspace.is_personal:
        raise LessonbookError("personal lessons are never shared; `learnings export --personal` saves them")
    there = read_folder(path) if os.path.lexists(path) else SharedFolder(path)
    plan = ExportPlan(skipped=there.skipped)
    with store.transaction():
        identity = Identity(store, name)
        gone = forgotten_uids(store) | there.forgotten()
        withheld = gone | {each.uid for each in lessons.moved_to_personal(store)}
        places = share.places(store)
        uids = [uid for uid, *at in places if uid not in withheld and scope.is_recalled(store.workspace, *at)]
        # A store that was restored from a backup carries on from the counts that it had published.
        published = [count for count in there.counts() if count.machine == identity.machine]
        Sync(store, identity, forgotten_uids(store)).run(dict.fromkeys(uids, ()), published)
        shared = {uid for uid in uids if _plan_lesson(store, uid, there, identity.machine, plan)}
        plan.lessons = len(shared)
        gone &= {*share.synced(store), *there.lessons, *there.forgotten()}
        _plan_forgetting(gone, there, plan)
        _plan_tally(store, shared, gone, there, identity.machine, plan)
    if plan.files and ".gitattributes" not in there.names:
        plan.add(".gitattributes", _ATTRIBUTES, ".gitattributes | lets git merge counts")
    if not dry_run:
        os.makedirs(path, exist_ok=True)
        # Retiring comes last, so that an interruption never leaves a lesson without a file.
        for file, text in sorted(plan.files.items(), key=lambda item: item[1] == lesson_file.RETIRED):
            atomic.write_bytes(os.path.join(path, file), text.encode(), atomic.ORDINARY)
    return plan


def _plan_lesson(store: Store, uid: str, there: SharedFolder, machine: str, plan: ExportPlan) -> bool:
    """Plan the files of one lesson. Return False if others could not read it."""
    lesson = share.lesson(store, uid)
    held, files = versions.held(store, lesson), there.lessons.get(uid, [])
    keys = {version.key for version in versions.current([*held, *(file.version for file in files)])}
    # A file that was edited by hand does not count: its version gets a new file with new checksums.
    unedited = {file.version.key: file.name for file in reversed(files) if not file.by_hand}
    placed = {version.key: unedited.get(version.key, "") for version in held}
    for version in held:
        name = f"{uid}-{machine}-{version.key}.md"
        if version.key in keys and not placed[version.key] and name not in there.names:
            text = lesson_file.render(version)
            try:
                lesson_file.parse(text)
            except LessonbookError as error:
                plan.skipped.append(Remark(lesson.id, 0, f"not shared, since {error}"))
                return False
            plan.add(name, text, f"{lesson.id} | {lesson.advice[:80]}")
            placed[version.key] = name
    for file in files:
        kept = placed.get(file.version.key)
        if file.version.key not in keys or (kept and kept != file.name):
            plan.add(file.name, lesson_file.RETIRED, f"retires an older wording of {lesson.id}")
    return True


def _plan_forgetting(gone: set[str], there: SharedFolder, plan: ExportPlan) -> None:
    names = [file.name for uid in gone for file in there.lessons.get(uid, [])]
    # A file that cannot be read may still hold the text.
    damaged = (remark.file for remark in there.skipped if os.path.isfile(remark.file))
    names += [name for name in map(os.path.basename, damaged) if name.partition("-")[0] in gone]
    for name in names:
        plan.add(name, lesson_file.RETIRED, "retires a forgotten lesson")


def _plan_tally(
    store: Store, shared: set[str], gone: set[str], there: SharedFolder, machine: str, plan: ExportPlan
) -> None:
    """Plan this machine's tally file: its own counts, and any others that the folder lacks."""
    name = machine + lesson.TALLY_SUFFIX
    own = there.tallies.get(name, [])
    latest = {count[:2]: count for count in sorted(there.counts())}
    known = [count for count in share.counts(store) if count.uid in shared]
    news = [count for count in known if count[:2] not in latest or count > latest[count[:2]]]
    kept = [line for line in own if isinstance(line, Count)]
    stated = {count[:2]: count for count in sorted(kept + news)}
    forgotten = {line for line in own if isinstance(line, str)} | (gone - there.forgotten())
    text = lesson_file.render_tally((count for count in stated.values() if count.uid not in gone), forgotten)
    path = os.path.join(there.path, name)
    if (stated or forgotten) and not (name in there.tallies and reading.read_text(path) == text):
        plan.add(name, text, f"{name} | counts and forgettings")
