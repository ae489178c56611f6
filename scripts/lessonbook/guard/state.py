"""What the guard remembers within a session, as small files: a hook may not wait for the store's lock."""

from __future__ import annotations

import contextlib
import os
import time

from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

SESSIONS, FIRINGS = "sessions", "firings"
NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)

# Some hosts never report the end of a session, and some calls come without a session ID.
_KEPT_SECONDS = 30 * 86_400
_NAMELESS_SECONDS = 3_600


def folder(workspace: Workspace, *parts: str) -> str:
    return workspace.path("guard", *parts)


def make_folder(workspace: Workspace, *parts: str) -> str:
    """Create the guard's folder, or one in it, out of git's sight. A clone's link is refused."""
    top, path = folder(workspace), folder(workspace, *parts)
    if os.path.islink(top) or os.path.islink(path):
        raise OSError(f"{top if os.path.islink(top) else path} is a link; remove it")
    if not os.path.isdir(path):
        os.makedirs(top, 0o700, exist_ok=True)
        os.makedirs(path, 0o700, exist_ok=True)
        create(os.path.join(top, ".gitignore"), "*\n")
    return path


def create(path: str, text: str = "") -> bool:
    """Create a file, or return False if it exists. Of several processes, exactly one gets True."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return False
    with open(descriptor, "wb") as file:
        file.write(text.encode("utf-8", "replace"))
    return True


def names(workspace: Workspace, part: str) -> list[str]:
    """The files in one of the guard's folders."""
    path = folder(workspace, part)
    if os.path.islink(path) or os.path.islink(folder(workspace)) or not os.path.isdir(path):
        return []
    return os.listdir(path)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


class Session:
    """The marks of one session. `key` stands for its ID in file names."""

    __slots__ = ("id", "key", "workspace")

    def __init__(self, workspace: Workspace, id: str) -> None:
        self.workspace, self.id, self.key = workspace, id, digest(workspace.key, id)

    def mark(self, name: str, text: str = "") -> bool:
        """Set a mark, and return whether it is new."""
        make_folder(self.workspace, SESSIONS)
        if self._has_lapsed(name):
            self.clear(name)
        return create(self._path(name), text)

    def read(self, name: str) -> str | None:
        """A mark's text, or None if it is not set."""
        try:
            with open(os.open(self._path(name), os.O_RDONLY | NO_FOLLOW), "rb") as file:
                return None if self._has_lapsed(name) else file.read(4096).decode("utf-8", "replace")
        except (FileNotFoundError, NotADirectoryError):
            return None

    def clear(self, name: str) -> None:
        remove(self._path(name))

    def end(self) -> int:
        """Remove this session's marks and any left long ago. Return how many were its own."""
        own = 0
        for name in names(self.workspace, SESSIONS):
            path = folder(self.workspace, SESSIONS, name)
            own += name.startswith(self.key)
            if name.startswith(self.key) or _age(path) > _KEPT_SECONDS:
                remove(path)
        return own

    def _path(self, name: str) -> str:
        return folder(self.workspace, SESSIONS, f"{self.key}.{name}")

    def _has_lapsed(self, name: str) -> bool:
        return not self.id and _age(self._path(name)) > _NAMELESS_SECONDS


def _age(path: str) -> float:
    # The file system stamps files with the real time, whatever `clock` is told.
    try:
        return time.time() - os.lstat(path).st_mtime
    except FileNotFoundError:
        return 0.0
