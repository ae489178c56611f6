"""The Python API. `lessonbook/__init__.py` exports it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from lessonbook.errors import LessonbookError as LessonbookError
from lessonbook.lesson import Lesson, correction_details
from lessonbook.lessons import log
from lessonbook.lessons.personal import beside
from lessonbook.recall import notes, search
from lessonbook.reports import dashboard, index
from lessonbook.rules import queue
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace, locate


class Book:
    """One workspace's lessons. Get one from `open`, and use it in one thread.

    Each method returns what the command of the same name prints with `--format json`, and raises
    `LessonbookError` where that command would exit 1. Nothing is created before the first `log`.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store: Store | None = None
        self._writable = False

    def log(
        self,
        summary: str,
        details: str = "",
        *,
        type: str = "LRN",
        correct: str = "",
        pattern: str = "",
        area: str = "",
        when: Iterable[str] = (),
        globs: Iterable[str] = (),
        allow_volatile: bool = False,
        personal: bool = False,
    ) -> dict[str, Any]:
        """Record a lesson, or count one more occurrence of the entry that already says it.

        With `correct` it is a correction: `summary` is the mistake, and `correct` what is right.
        With `personal` it goes to the user's own store, and holds in all their projects.
        """
        if correct:
            type, details = "COR", f"{correction_details(summary, correct)}\n\n{details}"
        draft = Lesson(type.upper(), summary, details, correct=correct, pattern=pattern, area=area)
        draft.when, draft.globs = _listed(when), _listed(globs)
        log.validate(draft)
        if not allow_volatile and (found := log.find_volatile(f"{draft.summary}\n{draft.details}")):
            raise LessonbookError(
                f"the text holds {found}, which will not last; reword it, or allow_volatile"
            )
        if personal:
            return queue.log_personal(draft).as_dict()
        store = self._open(write=True)
        logged = queue.log_and_consider(store, draft)
        store.update_mirror()
        # The lesson is saved, and the next change writes the view again.
        with suppress(OSError):
            (dashboard if logged.is_news else index).refresh(store)
        return logged.as_dict()

    def search(self, query: str, limit: int = 20) -> list[dict[str, Any]]:
        """The entries that share telling words with the query, best first. A limit of 0 is none."""
        if limit < 0:
            raise LessonbookError(f"the limit is {limit}; give 0 or more")
        with beside(self._workspace) as own:
            hits = search.with_personal(search.search(self._open(), query, limit), own, query, limit)
        return [hit.as_dict() for hit in hits]

    def recall(self, text: str, *, error: bool = False) -> list[dict[str, Any]]:
        """At most three lessons that bear on a request, or with `error` on a failed command's output."""
        with beside(self._workspace) as own:
            return list(map(notes.as_dict, notes.choose_with_personal(self._open(), own, text, error)))

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._store, self._writable = None, False

    def __enter__(self) -> Book:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, write: bool = False) -> Store:
        if (
            self._store is None
            or not self._store.exists
            or self._store.loss
            or (write and not self._writable)
        ):
            self.close()
            self._store, self._writable = open_store(self._workspace, write), write
        return self._store


def open(
    root: str | os.PathLike[str] | None = None, *, learning_root: str | os.PathLike[str] | None = None
) -> Book:
    """The book of the workspace `root`. The defaults are those of --root and --learning-root."""
    return Book(locate(*(None if path is None else os.fspath(path) for path in (root, learning_root))))


def _listed(items: Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)
