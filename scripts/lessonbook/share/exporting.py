"""Write lessons to a shared folder in such a way that git always merges two people's exports.

A lesson file is created by one machine and never edited: a change is a new file, and the old one is
retired to a fixed line. No file is deleted, because git would take that for a rename. Counts and
forgettings go in a file that only this machine writes.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from lessonbook import atomic, lesson
from lessonbook.errors import LessonbookError
from lessonbook.files import reading
from lessonbook.importing.importer import Remark
from lessonbook.lessons import scope
from lessonbook.share import importing, lesson_file, versions
from lessonbook.share.importing import Filed, Folder, forgotten_uids
from lessonbook.share.sync import Identity, Sync, held_versions
from lessonbook.share.versions import Version
from lessonbook.store import lessons, share
from lessonbook.store.connection import Store
from lessonbook.store.share import Count

# One person's two branches can both change that person's tally. Its lines mean the same in any order.
_ATTRIBUTES = f"*{lesson.TALLY_SUFFIX} merge=union\n"


@dataclass
class Exported:
    """`files` maps each name that needs writing to its text; `described` says what each one is."""

    lessons: int = 0
    files: dict[str, str] = field(default_factory=dict)
    described: dict[str, str] = field(default_factory=dict)
    skipped: list[Remark] = field(default_factory=list)

    def add(self, name: str, text: str, description: str) -> None:
        self.files[name], self.described[name] = text, description


def export_folder(store: Store, path: str, name: str = "", dry_run: bool = False) -> Exported:
    """Write what the folder lacks. A dry run needs a scratch store, and only reports."""
    if store.workspace.is_personal:
        raise LessonbookError("personal lessons are never shared; `learnings export --personal` saves them")
    there = importing.read_folder(path) if os.path.lexists(path) else Folder(path)
    plan = Exported(skipped=there.skipped)
    with store.transaction():
        identity = Identity(store, name)
        gone = forgotten_uids(store) | there.forgotten()
        withheld = gone | {each.uid for each in lessons.moved_to_personal(store)}
        uids = [
            uid
            for uid, *place in share.places(store)
            if uid not in withheld and scope.is_recalled(store.workspace, *place)
        ]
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
        _write(path, plan)
    return plan


def _write(path: str, plan: Exported) -> None:
    os.makedirs(path, exist_ok=True)
    # Retiring comes last, so that an interruption never leaves a lesson without a file.
    for name, text in sorted(plan.files.items(), key=lambda item: item[1] == lesson_file.RETIRED):
        atomic.write_bytes(os.path.join(path, name), text.encode(), atomic.ORDINARY)


def _plan_lesson(store: Store, uid: str, there: Folder, machine: str, plan: Exported) -> bool:
    """Plan the files of one lesson. Return False if others could not read it."""
    lesson = share.lesson(store, uid)
    held, files = held_versions(store, lesson), there.lessons.get(uid, [])
    keys = {version.key for version in versions.current([*held, *(filed.version for filed in files)])}
    placed = {version.key: _file_of(version, files) for version in held}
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
    for filed in files:
        kept = placed.get(filed.version.key)
        if filed.version.key not in keys or (kept and kept != filed.name):
            plan.add(filed.name, lesson_file.RETIRED, f"retires an older wording of {lesson.id}")
    return True


def _file_of(version: Version, files: list[Filed]) -> str:
    """The file that holds a version. One changed by hand is written afresh, so that it can be again."""
    return next((filed.name for filed in files if filed.version.key == version.key and not filed.by_hand), "")


def _plan_forgetting(gone: set[str], there: Folder, plan: Exported) -> None:
    names = [filed.name for uid in gone for filed in there.lessons.get(uid, [])]
    # A file that cannot be read may still hold the text.
    damaged = (remark.file for remark in there.skipped if os.path.isfile(remark.file))
    names += [name for name in map(os.path.basename, damaged) if name.partition("-")[0] in gone]
    for name in names:
        plan.add(name, lesson_file.RETIRED, "retires a forgotten lesson")


def _plan_tally(
    store: Store, shared: set[str], gone: set[str], there: Folder, machine: str, plan: Exported
) -> None:
    """This machine states its own counts, and passes on whatever it knows that the folder lacks."""
    name = machine + lesson.TALLY_SUFFIX
    own = there.tallies.get(name, [])
    latest = {count[:2]: count for count in sorted(there.counts())}
    news = [
        count for key, count in share.counts(store).items()
        if count.uid in shared and (key not in latest or count > latest[key])
    ]  # fmt: skip
    stated = {
        count[:2]: count for count in sorted([*(line for line in own if isinstance(line, Count)), *news])
    }
    forgotten = {line for line in own if isinstance(line, str)} | (gone - there.forgotten())
    text = lesson_file.render_tally((count for count in stated.values() if count.uid not in gone), forgotten)
    path = os.path.join(there.path, name)
    if (stated or forgotten) and not (name in there.tallies and reading.read_text(path) == text):
        plan.add(name, text, f"{name} | counts and forgettings")
