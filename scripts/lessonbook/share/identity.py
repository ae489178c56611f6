"""Who is sharing: a random name for this copy of the store, and the person's name for others to read."""

from __future__ import annotations

import os
import platform
from functools import cached_property

from lessonbook import config, git
from lessonbook.errors import LessonbookError
from lessonbook.share import public
from lessonbook.store import meta
from lessonbook.store.connection import Store
from lessonbook.text.digest import digest

_MACHINE = "share_machine"


def settings(store: Store) -> dict[str, object]:
    """The "share" object of the user's own configuration."""
    found = config.for_project(store.workspace.project).get("share", {})
    if not isinstance(found, dict):
        raise LessonbookError(f'"share" in {config.path()} must be an object, such as {{"name": "Ann"}}')
    return found


class Identity:
    """Create it inside a transaction, since the first use stores the machine's name."""

    def __init__(self, store: Store, name: str = "") -> None:
        self._store, self._given = store, name
        # A database that was copied elsewhere must not write to the files of the original.
        place = digest(platform.node(), os.path.realpath(store.workspace.database))
        self.machine, _, known_place = meta.get(store, _MACHINE).partition(" ")
        if known_place != place:
            self.machine = os.urandom(4).hex()
            meta.put(store, _MACHINE, f"{self.machine} {place}")

    @cached_property
    def name(self) -> str:
        name = self._given or str(settings(self._store).get("name", "")) or self._git_name()
        return public.tidy("by", public.without_homes(name))[:60].strip() or f"machine {self.machine}"

    def _git_name(self) -> str:
        try:
            name = git.run(self._store.workspace.root, "config", "user.name", seconds=5)
        except LessonbookError:
            return ""
        return name.decode("utf-8", "replace")
