"""What a command is given: its arguments, its workspace, the store and a way to answer."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property

from lessonbook import state
from lessonbook.cli import output
from lessonbook.errors import LessonbookError
from lessonbook.lessons import personal
from lessonbook.reports import index
from lessonbook.session import spooled
from lessonbook.store import lessons, promotions
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store, scratch_store
from lessonbook.workspace import Workspace, locate
from lessonbook.workspace import personal as personal_workspace


class Context:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.json: bool = getattr(args, "format", "") == "json"
        self._stores: dict[bool, Store] = {}
        self._closing = ExitStack()

    @cached_property
    def workspace(self) -> Workspace:
        """The project's, unless --personal or the ID that the command was given means the user's own."""
        if getattr(self.args, "personal", False):
            return personal_workspace()
        name = getattr(self.args, "id", None)
        with personal.beside(self.project, output.warn) if isinstance(name, str) else nullcontext() as own:
            if own and _holds(own, str(name)):
                with suppress(LessonbookError), open_store(self.project) as store:
                    if _holds(store, str(name)):
                        return self.project
                return own.workspace
        return self.project

    @cached_property
    def project(self) -> Workspace:
        return locate(getattr(self.args, "root", None), getattr(self.args, "learning_root", None))

    @cached_property
    def personal_store(self) -> Store | None:
        """The user's own store for reading, if the command works on a project and there is one."""
        return self._closing.enter_context(personal.beside(self.workspace, output.warn))

    def for_personal(self) -> Context:
        """This command's context, but for the user's own store. It is closed with this one."""
        other = Context(self.args)
        other.workspace = personal_workspace()
        self._closing.callback(other.close)
        return other

    def require_folder(self) -> None:
        """Refuse a workspace that is not there. A job that inspects one would report that all is well."""
        if not os.path.isdir(self.workspace.root):
            raise LessonbookError(f"the workspace {self.workspace.root} does not exist; check --root")

    def store(self, write: bool = False) -> Store:
        """The store, opened on first use and closed for the command. Reading creates no file."""
        write = write or True in self._stores
        if not (self._stores or os.path.isdir(self.workspace.root) or self.workspace.is_personal):
            output.warn(
                f"the workspace {self.workspace.root} is a folder that does not exist yet; check --root"
            )
        if not self._stores and not self.workspace.has_store():
            self._explain_missing_store(write)
        if write not in self._stores:
            self._stores[write] = open_store(self.workspace, write)
            output.warn(*self._stores[write].warnings)
            if write:
                # What hooks could not store is older than anything that a command writes or erases.
                spooled.drain(self._stores[write])
        return self._stores[write]

    def _explain_missing_store(self, write: bool) -> None:
        if reason := self.workspace.why_outside():
            output.warn(reason)
        elif write and not self.workspace.key and self.workspace.is_set_up():
            output.warn(f"{self.workspace.database} is missing and has no backup, so a new store is made")

    def existing_store(self) -> Store:
        """The store for changing an entry. Where there is none, an empty one, so that none is created."""
        return self.store(write=self.workspace.has_store())

    def store_for_change(self) -> Store:
        """As `existing_store`, but in a dry run it is only read."""
        return self.store() if self.args.dry_run else self.existing_store()

    @contextmanager
    def store_opener(self) -> Iterator[Callable[[], Store]]:
        """A function that gives the store for writing, or in a dry run a copy of it in memory."""
        if not self.args.dry_run:
            yield lambda: self.store(write=True)
            return
        original = self.store()
        with scratch_store(self.workspace, original if original.exists else None) as copy:
            yield lambda: copy

    def emit(self, value: object, *lines: str, failed: object = False) -> int:
        """Answer with `value` as JSON or with the lines, as --format asks, and return the exit code."""
        if self.json:
            output.say_json(value)
        elif text := "\n".join(lines):
            output.say(text)
        return 1 if failed else 0

    def changed(self, dashboard: bool = True) -> None:
        """After a commit, update the outside copy and the views; without `dashboard`, only index.md.

        The change itself stands, so a view that cannot be written is a warning and not a failure.
        """
        store = self.store(write=True)
        if problem := store.update_mirror():
            output.warn(f"the change is saved, but {problem}")
        try:
            if dashboard:
                # It loads most of the product, which would double the time of a command that only reads.
                from lessonbook.reports.dashboard import refresh

                refresh(store)
            else:
                index.refresh(store)
        except (OSError, LessonbookError) as error:
            output.warn(f"the change is saved, but a view in {self.workspace.learning} is stale: {error}")

    def still_forgetting(self) -> Iterator[Context]:
        """This context and that of the user's own store, each if a `forget` was interrupted there."""
        for each in (self, self.for_personal()):
            if state.listing(state.path(each.workspace, state.FORGETTING)) and each.workspace.has_store():
                yield each

    def finish_forgetting(self) -> None:
        """Complete an interrupted `forget`, if this command used a store."""
        if not any(store.exists for store in self._stores.values()) or getattr(self.args, "dry_run", False):
            return
        for context in self.still_forgetting():
            from lessonbook.jobs.forget import finish_interrupted

            try:
                for name, warnings in finish_interrupted(context.store(write=True)).items():
                    output.warn(f"finished an interrupted `forget {name or '--text'}`", *warnings)
            except (OSError, LessonbookError) as error:
                output.warn(f"an interrupted `forget` could not be finished: {error}")

    def close(self) -> None:
        self._closing.close()
        for store in self._stores.values():
            store.close()


def _holds(store: Store, name: str) -> bool:
    """Whether a store has the lesson or the queue's item that a person means by this name."""
    with suppress(LessonbookError):
        return bool(promotions.by_id(store, name.strip()) or lessons.find(store, name))
    return False
