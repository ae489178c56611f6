"""Where Lessonbook's files are: those that ship with it, and the user's own folders."""

from __future__ import annotations

import os

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def bundled(*parts: str) -> str:
    """A path under the skill's root, such as `path("learning-template")`."""
    bundled = os.path.join(PACKAGE, "bundled")
    root = bundled if os.path.isdir(bundled) else os.path.dirname(os.path.dirname(PACKAGE))
    return os.path.join(root, *parts)


_USER_FOLDERS = {"config": ".config", "state": ".local/state", "data": ".local/share", "cache": ".cache"}


def user_folder(kind: str) -> str:
    """Our folder under one of the user's XDG base folders: config, state, data or cache."""
    base = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
    if not os.path.isabs(base):
        base = os.path.join(os.path.expanduser("~"), *_USER_FOLDERS[kind].split("/"))
    return os.path.join(base, "lessonbook")
