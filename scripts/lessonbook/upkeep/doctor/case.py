"""What each of `doctor`'s checks is given, and what it answers with."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.store.database import Store, open_store
from lessonbook.text.redact import redact
from lessonbook.upkeep.setup.ledger import Install, Ledger, load
from lessonbook.workspace import Workspace

OK = "ok"
WARNING = "warning"  # it works less well than it could, or waits for the user
PROBLEM = "problem"  # something is broken, and `doctor` exits 1

_WAIT_FOR_LOCK = 5.0


@dataclass(frozen=True)
class Finding:
    """One line of the report. `topic` is a word or a host's title; `fix` says what to do."""

    topic: str
    status: str
    message: str
    fix: str = ""

    @classmethod
    def of(cls, topic: str, status: str, sentences: str) -> Finding:
        """From one of our messages, which give the cause and then what to do."""
        cause, _, fix = redact(sentences).partition(". ")
        return cls(topic, status, cause, fix)


class Case:
    """A workspace under examination. `store` is None if there is none, or if opening it gave `error`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.store: Store | None = None
        self.error: LessonbookError | None = None
        # Opening an empty file would make a new store of it, and hide that the lessons are gone.
        if os.path.exists(workspace.database) and os.path.getsize(workspace.database):
            try:
                self.store = open_store(workspace, wait=_WAIT_FOR_LOCK)
            except LessonbookError as error:
                self.error = error

    @cached_property
    def ledger(self) -> Ledger:
        return load()

    @cached_property
    def installs(self) -> list[Install]:
        """For each host, the install whose hooks fire here, preferring the one made in this folder."""
        root = self.workspace.root
        serving = sorted(self.ledger.serving(self.workspace.project), key=lambda each: each.root == root)
        return sorted({each.host: each for each in serving}.values(), key=lambda each: each.host)

    def hooked_since(self, host: str) -> float:
        """When this workspace was both set up and had the host's hooks."""
        listed = config.workspaces(config.load()).get(self.workspace.project, {}).get("since")
        serving = set(self.ledger.serving(self.workspace.project))
        times = [r.since for r in self.ledger.files.values() if r.kind == host and serving & set(r.holders)]
        return max(min(times, default=0.0), listed if isinstance(listed, (int, float)) else 0.0)

    def close(self) -> None:
        if self.store:
            self.store.close()
