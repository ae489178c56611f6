"""The small files that hooks keep outside the store, which may be locked, damaged or read-only.

They are in the user's own state folder, so nothing in them can have arrived with a clone.
"""

from __future__ import annotations

import contextlib
import os

from lessonbook import paths
from lessonbook.text.digest import digest
from lessonbook.workspace import Workspace

_BINARY = getattr(os, "O_BINARY", 0)


def path(workspace: Workspace | None, *parts: str) -> str:
    """A path in a workspace's state, or with None in the state that belongs to no workspace."""
    return os.path.join(paths.user_folder("state"), digest(workspace.project) if workspace else "", *parts)


def write(file: str, text: str, append: bool = False) -> None:
    """Write in one call, so that parallel hooks never tear a line, and without waiting for the disk."""
    flags = os.O_WRONLY | os.O_CREAT | _BINARY | (os.O_APPEND if append else os.O_TRUNC)
    try:
        descriptor = os.open(file, flags, 0o600)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(file), 0o700, exist_ok=True)
        descriptor = os.open(file, flags, 0o600)
    try:
        os.write(descriptor, text.encode("utf-8", "replace"))
    finally:
        os.close(descriptor)


def read(file: str) -> str:
    """The file's text; empty if it cannot be read."""
    try:
        with open(file, "rb", buffering=0) as opened:
            return opened.read().decode("utf-8", "replace")
    except OSError:
        return ""


def listing(folder: str) -> list[str]:
    """The paths in a folder, in order; none if it cannot be read."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def remove(file: str) -> None:
    """Remove a file if that can be done: a command in a sandbox sees this folder as read-only."""
    with contextlib.suppress(OSError):
        os.unlink(file)
