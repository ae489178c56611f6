"""Forgetting a lesson, a candidate or a string: its text leaves every file that Lessonbook wrote.

What must go is first saved in the user's state folder, and that record is removed last. Each step can be
repeated, so after a kill or a full disk the next command finishes the work.
"""

from __future__ import annotations

import errno
import glob
import html
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from lessonbook import atomic, config, git, paths, projects, state
from lessonbook.errors import LessonbookError
from lessonbook.files import undo, writer
from lessonbook.jobs import daily_notes
from lessonbook.lesson import Lesson
from lessonbook.lessons import edit
from lessonbook.reports import dashboard, export
from lessonbook.rules import promote
from lessonbook.skills.optimizer.run import is_version
from lessonbook.store import backups, erasure, imports, lessons, tombstones
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.store.erasure import Erasure
from lessonbook.text.shell import join
from lessonbook.workspace import Workspace, locate, why_not_used

SHORTEST_TEXT = 6

# Databases and the journal's copies are erased in their own ways.
_NOT_BLANKED = ("memory_tree", "backups", state.FORGETTING)
# Daily notes cut what they quote, so a line is known by this much of a text.
_QUOTED_START = 40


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


def elsewhere(workspace: Workspace, what: Erasure) -> list[str]:
    """Name each other store of this user's that holds the text, and what to run. None is changed."""
    warnings, others = [], _other_stores(workspace)
    for other in others:
        # A mined command may be any project's, so it counts only in an earlier store of this one.
        texts = what.everything if other.project == workspace.project else what.texts
        holders = chain(
            (path for path in (other.database, *backups.paths(other)) if erasure.is_in(path, texts)),
            (path for path in _own_files(other) if _quotes(state.read(path), texts)),
        )
        if texts and (held := next(holders, "")):
            name = _id_in(other, what.uid)
            place = ["--root", other.project, "--learning-root", other.learning]
            command = join(["learnings", "forget", *([name] if name else ["--text", "-"]), *place])
            warnings.append(f"{held} holds the text too and was not changed; run `{command}`")
    in_use = {each.data for each in (workspace, *others)}
    for folder in sorted({*state.listing(paths.user_file("projects"))} - in_use):
        copies = glob.glob(os.path.join(glob.escape(folder), "**", "*.db"), recursive=True)
        if any(erasure.is_in(path, what.everything) for path in copies):
            warnings.append(
                f"{folder} holds the text too. If a store still uses that folder, run `forget` on it;"
                " otherwise delete the folder"
            )
    return warnings


def _other_stores(workspace: Workspace) -> list[Workspace]:
    """The store of each known project, and those that it used before. One from a clone is not the user's."""
    known = {workspace.project, *projects.known(), *config.workspaces(config.load())}
    places = []
    for project in filter(os.path.isdir, sorted(known)):
        in_tree = Workspace(project)
        places += [locate(project), *[in_tree] * (not why_not_used(project)), in_tree.outside()]
    found = {each.database: each for each in (*places, workspace) if os.path.exists(each.database)}
    for each in places:  # A lost store lives on in its backups.
        if each.has_store() and each.data not in {other.data for other in found.values()}:
            found[each.database] = each
    return [each for each in found.values() if each.database != workspace.database]


def _id_in(other: Workspace, uid: str) -> str:
    with suppress(LessonbookError):
        return next((each.id for each in imports.read_database(other.database) if each.uid == uid), "")
    return ""


def forget(store: Store, lesson: Lesson) -> list[str]:
    """Erase a lesson for good. Return a warning for each place that may still hold its text."""
    return erase(store, erasure.of_lesson(store, lesson))


def erase(store: Store, what: Erasure) -> list[str]:
    record = state.path(store.workspace, state.FORGETTING, f"{os.urandom(6).hex()}.json")
    try:
        atomic.write_private(record, json.dumps(what).encode())
    except OSError as error:
        # In a sandbox the state folder is read-only, which is no reason to keep the text.
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
    try:
        _remove_rule(store, what)
    except LessonbookError:
        state.remove(record)  # Refused: the lesson stays whole, to be tried again.
        raise
    return _finish(store, what, record)


def finish_interrupted(store: Store) -> dict[str, list[str]]:
    """Finish what earlier runs began. Return the warnings of each, by its ID."""
    finished = {}
    for record in state.listing(state.path(store.workspace, state.FORGETTING)):
        try:
            what = Erasure(*json.loads(state.read(record)))
        except ValueError:
            state.remove(record)  # It was cut off while it was saved, so nothing else had begun.
            continue
        writer.recover(store.workspace)  # Left for later, it would put back a file with the text.
        _remove_rule(store, what)
        finished[what.name] = _finish(store, what, record) + elsewhere(store.workspace, what)
    return finished


def _remove_rule(store: Store, what: Erasure) -> None:
    if what.uid and (lesson := lessons.by_uid(store, what.uid)):
        promote.erase(store, lesson)
    elif not what.name:  # The journal has each earlier wording of a rule.
        undo.scrub(store.workspace, lambda data: undo.without(data, lambda line: _quotes(line, what.texts)))


def _quotes(content: str, texts: list[str]) -> bool:
    return any(map(content.lower().__contains__, map(str.lower, texts)))


def _finish(store: Store, what: Erasure, record: str) -> list[str]:
    try:
        own = lessons.by_uid(store, what.uid) if store.workspace.is_personal else None
        warnings = _erase_from_projects(own) if own else []
        _erase_from_store(store, what)
        warnings += erasure.erase_from_backups(store, what) + _erase_from_files(store, what)
        is_compact = erasure.compact(store)
    except (OSError, LessonbookError) as error:
        cause = str(error).rstrip(".")
        raise LessonbookError(
            f"{what.name or 'the text'} is not wholly forgotten yet: {cause}. The next command finishes it"
        ) from error
    if is_compact:
        state.remove(record)
    else:
        database = store.workspace.database
        warnings.append(f"another process is reading {database}, so its log keeps the text until that ends")
    return warnings + _other_holders(store.workspace, what)


def _erase_from_projects(lesson: Lesson) -> list[str]:
    """The prompt and the command that gave a personal lesson are in the store of some project."""
    texts = [text for text in (lesson.summary, lesson.correct) if len(text) >= SHORTEST_TEXT]
    warnings = []
    for workspace in map(locate, filter(os.path.isdir, projects.known())):
        if workspace.is_personal or not workspace.has_store():
            continue
        try:
            with open_store(workspace, write=True) as store:
                finish_interrupted(store)
                for original in lessons.replaced_by(store, lesson):
                    warnings += forget(store, original)
                for text in texts:
                    if quoting := erasure.holding(store, text):
                        warnings.append(f"{quoting[0].id} in {workspace.project} says the same, and stays")
                    else:
                        warnings += erase(store, erasure.of_text(text))
        except LessonbookError as error:
            warnings.append(
                f"run `learnings forget --text` in {workspace.project}, after this is fixed: {error}"
            )
    return warnings


def _erase_from_store(store: Store, what: Erasure) -> None:
    with store.transaction():
        if what.uid and (lesson := lessons.by_uid(store, what.uid)):
            edit.take_out_merged_text(store, lesson)
            tombstones.add(store, lesson.uid, lesson.fingerprint)
        erasure.erase(store, what)
        erasure.apply_tombstones(store)


def _erase_from_files(store: Store, what: Erasure) -> list[str]:
    workspace, texts = store.workspace, what.everything
    backups.remove_leftovers(workspace, seconds=0)
    warnings = [
        f"the damaged store in {folder} may still hold the text; delete that folder"
        for folder in backups.set_aside(workspace)
    ]
    try:
        daily_notes.erase(workspace, what.name, [*what.texts, *(text[:_QUOTED_START] for text in texts)])
    except LessonbookError as error:
        warnings.append(f"a daily note may still hold the text: {error}")
    for path in _own_files(workspace):
        try:
            if _blank(path, texts) and is_version(path):
                warnings.append(f"{path} held the text, so `skill optimize` needs --restart for that skill")
        except FileNotFoundError:
            continue  # A hook has just removed it.
        except PermissionError as error:
            warnings.append(f"{path} may still hold the text ({error.strerror}); delete that file")
    # Written last, or a phrase that another lesson shares would be blanked there too.
    dashboard.refresh(store)
    if os.path.exists(workspace.path("memory-export.md")):
        export.write_snapshot(store)
    return warnings


def _own_files(workspace: Workspace) -> Iterator[str]:
    """Our views, logs and drafts under the learning root, and the hooks' state."""
    earlier = workspace.left_in_tree()
    roots = [workspace.learning, *([earlier.learning] if earlier else [])]
    for top in (*roots, workspace.diverted(), state.path(workspace)):
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if folder != top or name not in _NOT_BLANKED]
            for path in (os.path.join(folder, name) for name in names):
                if top not in roots or (
                    paths.is_ours(top, path) and not (top in roots[1:] and git.arrived(path))
                ):
                    yield path


def _blank(path: str, texts: list[str]) -> bool:
    """Overwrite the texts in place. That needs no free space, and keeps what a hook appends meanwhile."""
    with open(os.open(path, os.O_RDWR | state.NO_FOLLOW), "r+b") as file:
        before = after = file.read()
        for text in (*texts, *map(html.escape, texts)) if path.endswith(".svg") else texts:
            size = len(text.encode())
            blank = erasure.PLACEHOLDER.ljust(size) if size >= len(erasure.PLACEHOLDER) else "*" * size
            if text.encode().lower() in after.lower():
                after = re.sub(re.escape(text.encode()), blank.encode(), after, flags=re.IGNORECASE)
        if after != before:
            file.seek(0)
            file.write(after)
    return after != before


def _other_holders(workspace: Workspace, what: Erasure) -> list[str]:
    """Name the user's files that still quote it: in any worktree, and notes that git does not see."""
    wanted = "\n".join(text for text in what.texts if "\n" not in text).encode()
    listed = git.ask(workspace.root, "worktree", "list", "--porcelain") if wanted else ""
    trees = [line.partition(" ")[2] for line in (listed or "").split("\n") if line.startswith("worktree ")]
    found = [
        os.path.join(tree, name)
        for tree in trees
        for name in (git.ask(tree, "grep", "-iIlzF", "--untracked", "-f-", stdin=wanted) or "").split("\n")
        if name
    ]
    notes = glob.glob(os.path.join(glob.escape(workspace.root), "*.md")) + daily_notes.since(workspace, "")
    found += [note for note in filter(os.path.isfile, notes) if _quotes(state.read(note), what.texts)]
    return [
        f"{path} holds the text too and was not changed; remove it there" for path in dict.fromkeys(found)
    ]
