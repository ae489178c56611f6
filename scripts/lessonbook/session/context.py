"""One hook's use of the store: it reads what it can, and spools the writes that it cannot make at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.files import hook_log, spool
from lessonbook.hosts.payload import Payload
from lessonbook.lesson import Lesson
from lessonbook.session import spooled
from lessonbook.session.intake import Mined
from lessonbook.session.memory import SHOWN, Memory
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

T = TypeVar("T")

# Long enough for a parallel hook's commit, and too short for anyone to notice.
_WAIT = 0.05
_DRAIN_SECONDS = 0.1


class HookContext:
    """What a hook works with. No step that fails keeps a later one from being tried."""

    def __init__(self, workspace: Workspace, host: str, payload: Payload) -> None:
        self.workspace, self.host, self.payload = workspace, host, payload
        self.memory = Memory(workspace, host, payload.session)
        self.store: Store | None = None
        self.writable = False
        self._reader = digest(payload.agent) if payload.agent else "main"
        self._faults: set[str] = set()
        for event in payload.events:
            event.at = clock.now()

    def open(self) -> None:
        """Open the store, for writing if it allows, and give it what it could not take before."""
        if not os.path.exists(self.workspace.database):
            self.fault(f"{self.workspace.database} is missing; run `learnings init` or `learnings uninstall`")
            return
        self.store = self.attempt(self._open_writable)
        self.writable = self.store is not None
        self.store = self.store or self.attempt(lambda: open_store(self.workspace, wait=_WAIT))
        self.drain()

    def drain(self, seconds: float = _DRAIN_SECONDS) -> bool:
        """Store what waits in the spools. Return whether the store can now take a new write.

        While older events wait, new ones queue behind them: a fix must not come before its failure.
        """
        if self.writable and hook_log.waiting(self.workspace):
            from lessonbook.session.spooled import drain

            self.writable = bool(self.read(lambda store: drain(store, seconds)))
        return self.writable

    def close(self) -> None:
        if self.store:
            self.store.close()

    def attempt(self, step: Callable[[], T]) -> T | None:
        """Return what the step returns, or log its fault and return None."""
        try:
            return step()
        except Exception as error:
            self.fault(describe(error))
            return None

    def read(self, query: Callable[[Store], T]) -> T | None:
        store = self.store
        return self.attempt(lambda: query(store)) if store else None

    def fault(self, message: str) -> None:
        if message not in self._faults:
            self._faults.add(message)
            hook_log.record_fault(self.workspace, self.host, self.payload.event, message)

    def remember(self, *fact: str) -> None:
        self.attempt(lambda: self.memory.add(*fact))

    def take_events(self) -> Mined | None:
        """Store and mine the payload's events. Return None if there are none, or they had to be spooled."""
        events = self.payload.events
        if not events:
            return None
        from lessonbook.session import intake

        mined = self.read(lambda store: intake.take(store, events)) if self.writable else None
        if mined is None:
            self.writable = False
            self.attempt(lambda: spool.add(self.workspace, spooled.of_events(events)))
        return mined

    def was_shown(self, lesson: Lesson) -> bool:
        """Whether the model that will read this reply has the lesson in its context already."""
        readers = [fact[0] for fact in self.memory.values(SHOWN) if fact[1:] == [lesson.uid]]
        if readers or self.payload.agent or not self.store:
            return self._reader in readers
        from lessonbook.outcomes import record

        # The guard shows lessons too, as its reasons.
        return lesson.num in record.shown_in(self.store, self.payload.session)

    def record_shown(self, lessons: Sequence[Lesson], characters: int) -> None:
        from lessonbook.outcomes import record

        session, now = self.payload.session, clock.now()
        for lesson in lessons:
            self.remember(SHOWN, self._reader, lesson.uid)
        if not self._write(lambda store: record.record_shown(store, lessons, session, now, characters)):
            self.attempt(
                lambda: spool.add(self.workspace, spooled.of_showing(lessons, session, now, characters))
            )

    def empty_context(self) -> None:
        """The model has lost what it was shown, so all of it may be shown again."""
        from lessonbook.outcomes import record

        self.attempt(self.memory.empty_context)
        if not self._write(lambda store: record.reset_shown(store, self.payload.session)):
            self.attempt(lambda: spool.add(self.workspace, spooled.of_reset(self.payload.session)))

    def _open_writable(self) -> Store:
        store = open_store(self.workspace, write=True, wait=_WAIT)
        store.commit_without_waiting()  # The transcript has whatever events a power cut loses.
        return store

    def _write(self, change: Callable[[Store], None]) -> bool:
        def made(store: Store) -> bool:
            change(store)
            return True

        self.writable = self.writable and bool(self.read(made))
        return self.writable


def describe(error: BaseException) -> str:
    """A fault in words. One that we did not expect also says where it arose."""
    if isinstance(error, LessonbookError):
        return str(error)
    trace, place = error.__traceback__, ""
    while trace:
        place = f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}, line {trace.tb_lineno})"
        trace = trace.tb_next
    return f"{type(error).__name__}: {error}{place}"
