"""The list by which hooks/before-tool.sh can tell, without Python, that nothing guards a tool call.

It holds a line on the guard's settings, the path of each store, a blank line, and the configuration that
those were derived from. The script compares that copy with the real one, so a stale list starts Python.
"""

from __future__ import annotations

import os
from contextlib import suppress

from lessonbook import atomic, config, state
from lessonbook.errors import LessonbookError
from lessonbook.workspace import locate

_MOVES_THE_STORE = ("SELF_IMPROVING_LEARNING_ROOT", "SELF_IMPROVING_LEARNING_DIR")


def path() -> str:
    return state.path(None, "stores.txt")


def refresh() -> None:
    """Rewrite the list if the configuration has changed."""
    if any(map(os.environ.get, _MOVES_THE_STORE)):
        return  # `locate` would name that one store for every workspace.
    settings = state.read_bytes(config.path())
    if state.read_bytes(path()).partition(b"\n\n")[1:] != (b"\n\n", settings):
        with suppress(OSError, LessonbookError):
            atomic.write_bytes(path(), _head() + settings)


def _head() -> bytes:
    everything = config.load()
    projects = config.workspaces(everything)
    sections = [layer.get("guard", {}) for layer in (everything, *projects.values())]
    are_off = all(
        isinstance(each, dict) and all(value == "off" for value in each.values()) for each in sections
    )
    stores = sorted({locate(project).database for project in projects})
    return os.fsencode("\n".join([f"guard settings {'off' if are_off else 'on'}", *stores, "\n"]))
