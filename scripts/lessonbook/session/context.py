"""One hook's use of the store: it reads what it can, and spools the writes that it cannot make at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from lessonbook import clock
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged, StoreLost
from lessonbook.events import Event
from lessonbook.files import hook_log, spool
from lessonbook.hosts.payload import Payload
from lessonbook.lesson import Lesson
from lessonbook.lessons import personal
from lessonbook.session import intake, spooled
from lessonbook.state import SessionState
from lessonbook.store import outcomes
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

T = TypeVar("T")

# Long enough for a parallel hook's commit, and too short for anyone to notice.
_WAIT = 0.05
_DRAIN_SECONDS = 0.1
_SHOWN = "shown"
_UNSET = ("", "0", "false", "no", "off")


class HookContext:
    """What a hook works with. No step that fails keeps a later one from being tried.

    marks       What lasts for the session.
    in_context  What the model has been told, which compaction takes away.
    is_off      Whether the user wants no capture and no notes.
    lapse       Why lessons or guards have stopped working, if they have.
    reader      Stands for the model that will read this reply: the session's own, or a subagent.
    """

    def __init__(self, workspace: Workspace, host: str, payload: Payload) -> None:
        self.workspace, self.host, self.payload = workspace, host, payload
        self.marks = SessionState(workspace, payload.session, host)
        self.in_context = SessionState(workspace, payload.session, f"{host}-context")
        self.reader = digest(payload.agent) if payload.agent else "main"
        self.lapse = ""
        self.is_off = os.environ.get("LESSONBOOK_OFF", "").strip().lower() not in _UNSET
        self._store: Store | None = None
        self._opened = self._writable = False
        self._to_close: list[Store | None] = []
        self._faults: set[str] = set()
        for event in payload.events:
            event.at = clock.now()

    def open(self) -> Store | None:
        """The store, for writing if it allows. On first use it is given what it could not take before."""
        if self._opened:
            return self._store
        self._opened = True
        if not self.workspace.has_store():
            self.lapse = (
                f"{self.workspace.database} is missing; run `learnings init` or `learnings uninstall`"
            )
            self.fault(self.lapse)
            return None
        self._store = self.attempt(self._open_writable)
        self._writable = self._store is not None
        self._store = self._store or self.attempt(lambda: open_store(self.workspace, wait=_WAIT))
        self.drain(_DRAIN_SECONDS)
        return self._store

    def drain(self, seconds: float) -> bool:
        """Store what waits in the spools. Return whether the store can now take a new write.

        While older events wait, new ones queue behind them: a fix must not come before its failure.
        """
        self._writable = bool(self._write(lambda store: spooled.drain(store, seconds)))
        return self._writable

    def close(self) -> None:
        for store in filter(None, (self._store, *self._to_close)):
            self.attempt(store.close)

    def attempt(self, step: Callable[[], T]) -> T | None:
        """Return what the step returns, or log its fault and return None."""
        try:
            return step()
        except Exception as error:
            if isinstance(error, (StoreLost, StoreDamaged)):
                self.lapse = str(error)
            self.fault(describe(error))
            return None

    def read(self, query: Callable[[Store], T]) -> T | None:
        store = self.open()
        return self.attempt(lambda: query(store)) if store else None

    def find(self, query: Callable[[Store], list[Lesson]]) -> list[Lesson]:
        """The lessons that a query finds in the project's store, and then in the user's own."""
        found = self.read(query) or []
        if own := self.personal_store:
            found += self.read(lambda store: personal.in_force(store, query(own))) or []
        return found

    @cached_property
    def personal_store(self) -> Store | None:
        """The user's own store, for reading. A group chat never gets it."""
        try:
            own = None if self.payload.group else personal.open_beside(self.workspace, wait=_WAIT)
        except LessonbookError as error:
            self.fault(str(error))
            self.lapse = self.lapse or ("" if isinstance(error.__cause__, StoreBusy) else str(error))
            return None
        self._to_close.append(own)
        if own and own.loss:
            self.lapse = self.lapse or str(own.loss)
        return own

    def fault(self, message: str) -> None:
        if message not in self._faults:
            self._faults.add(message)
            hook_log.record_fault(self.workspace, self.host, self.payload.event, message)

    def once(self, marks: SessionState, name: str) -> bool:
        """Whether this is the first time. If that cannot be kept, saying a thing twice is the lesser harm."""
        return self.attempt(lambda: marks.mark(name)) is not False

    def take(self, events: list[Event]) -> intake.Mined | None:
        """Give events to `intake.take`. Return None if they had to be spooled."""
        mined = self._write(lambda store: intake.take(store, events))
        if mined is None:
            self._spool(spooled.of_events(events))
        return mined

    def was_shown(self, lesson: Lesson) -> bool:
        """Whether the model that will read this reply has the lesson in its context already."""
        if lesson.uid in self._readers or self.payload.agent:
            return self.reader in self._readers.get(lesson.uid, ())
        return lesson.uid in self._shown_by_store

    def record_shown(self, lessons: Sequence[Lesson], characters: int) -> None:
        for lesson in lessons:
            self._readers.setdefault(lesson.uid, set()).add(self.reader)
        if lessons:
            self.attempt(
                lambda: self.in_context.append(_SHOWN, *(f"{each.uid} {self.reader}" for each in lessons))
            )
        own = [each for each in lessons if each.is_personal]
        share = characters * len(own) // len(lessons) if own else 0
        if rest := [each for each in lessons if not each.is_personal]:
            self._record(spooled.of_showing(rest, self.payload.session, clock.now(), characters - share))
        if own and self.personal_store:
            # Only a count depends on this, so it does not wait for a busy store.
            with suppress(LessonbookError), open_store(self.personal_store.workspace, True, _WAIT) as store:
                store.commit_without_waiting()
                spooled.apply(store, spooled.of_showing(own, self.payload.session, clock.now(), share))

    def empty_context(self) -> None:
        """The model has lost what it was shown, so all of it may be shown again."""
        self.in_context.clear_all()
        self._record(spooled.of_reset(self.payload.session))

    @cached_property
    def _readers(self) -> dict[str, set[str]]:
        """Who was shown each lesson, by its uid."""
        readers: dict[str, set[str]] = {}
        for line in self.in_context.lines(_SHOWN):
            uid, _, reader = line.rpartition(" ")
            readers.setdefault(uid, set()).add(reader)
        return readers

    @cached_property
    def _shown_by_store(self) -> set[str]:
        """The store's own record stands in where the state folder cannot be written."""
        return self.read(lambda store: outcomes.uids_in_context(store, self.payload.session)) or set()

    def _open_writable(self) -> Store:
        store = open_store(self.workspace, write=True, wait=_WAIT)
        store.commit_without_waiting()  # The transcript has whatever events a power cut loses.
        return store

    def _write(self, change: Callable[[Store], T]) -> T | None:
        return self.read(change) if self.open() and self._writable else None

    def _record(self, record: dict[str, object]) -> None:
        def applied(store: Store) -> bool:
            spooled.apply(store, record)
            return True

        if not self._write(applied):
            self._spool(record)

    def _spool(self, record: dict[str, object]) -> None:
        self._writable = False
        self.attempt(lambda: spool.add(self.workspace, record))


def describe(error: BaseException) -> str:
    """A fault in words. One that we did not expect also says where it arose."""
    if isinstance(error, LessonbookError):
        return str(error)
    trace, place = error.__traceback__, ""
    while trace:
        place = f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}, line {trace.tb_lineno})"
        trace = trace.tb_next
    return f"{type(error).__name__}: {error}{place}"
