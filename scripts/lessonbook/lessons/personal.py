"""Personal lessons: the user's own store, which is read beside each project's and gives way to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from lessonbook import projects
from lessonbook.errors import LessonbookError
from lessonbook.lesson import Lesson
from lessonbook.lessons.scope import GLOBAL
from lessonbook.store.connection import Store
from lessonbook.store.database import WAIT, open_recent_copy, open_store
from lessonbook.workspace import Workspace, personal


def takes(workspace: Workspace, lesson: Lesson) -> bool:
    """Whether a lesson that is logged here belongs in the user's own store.

    In a shared learning root, global has always meant all who share it, and they may be other users.
    """
    return lesson.scope == GLOBAL and not (workspace.key or workspace.is_personal)


def open_beside(workspace: Workspace, wait: float = WAIT) -> Store | None:
    """The user's own store for reading, if there is one and the workspace is another."""
    if workspace.is_personal or workspace.is_temporary or not (own := personal()).has_store():
        return None
    try:
        return open_store(own, wait=wait)
    except LessonbookError as error:
        hint = " (add --personal)" * ("--personal" not in str(error))
        raise LessonbookError(f"personal lessons are left out: {error}{hint}") from error


@contextmanager
def beside(workspace: Workspace, warn: Callable[[str], object] = str) -> Iterator[Store | None]:
    """`open_beside`, but a store that cannot be read does not cost the project its own lessons."""
    own = None
    try:
        own = open_beside(workspace)
        for warning in own.warnings if own else ():
            warn(warning)
    except LessonbookError as error:
        warn(str(error))
    try:
        yield own
    finally:
        if own:
            own.close()


def in_force(store: Store, found: list[Lesson]) -> list[Lesson]:
    """Those of these personal lessons that hold in the project whose store this is."""
    return [lesson for lesson in found if not is_overruled(store, lesson)]


def is_overruled(store: Store, lesson: Lesson) -> bool:
    """Whether a project's lesson says the same as this personal one, says the opposite, or has its key."""
    from lessonbook.lessons import duplicates  # Most hook calls find no personal lesson.

    same, alike, opposed = duplicates.relatives(store, lesson)
    keyed = [other for other in alike if lesson.pattern and other.pattern.lower() == lesson.pattern.lower()]
    return bool(same) or any(other.status != "wont_fix" for other in (*opposed, *keyed))


def draft_of(lesson: Lesson) -> Lesson:
    """A project's lesson as a new personal one, without its history and its place on the ladder."""
    kept = ("correct", "pattern", "tags", "when", "globs", "signature", "command", "fix", "standing", "extra")
    fields = {name: getattr(lesson, name) for name in kept}
    return Lesson(lesson.type, lesson.summary, lesson.details, scope=GLOBAL, **fields)


def is_in_another_project(workspace: Workspace, lesson: Lesson) -> bool:
    """Whether another project has learned the same, and it is no personal lesson yet.

    Only their recent copies are read, so no other store is locked or upgraded.
    """
    if workspace.is_personal or workspace.is_temporary or lesson.origin:
        return False
    others = (Workspace(path) for path in projects.known() if path != workspace.project)
    having = [other for other in others if not other.is_excluded() and _has_learned(other, lesson)]
    return bool(having) and not any(other.is_personal for other in having)


def _has_learned(workspace: Workspace, lesson: Lesson) -> bool:
    from lessonbook.lessons import duplicates

    with suppress(LessonbookError), open_recent_copy(workspace) as store:
        draft = draft_of(lesson)
        draft.pattern = ""  # Each project has keys of its own.
        same = duplicates.relatives(store, draft)[0]
        return bool(same and not same.origin)
    return False
