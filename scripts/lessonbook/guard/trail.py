"""The guard's folder, and the trail in it: one redacted JSON line for each preflight and decision."""

from __future__ import annotations

import os
from collections.abc import Iterator

from lessonbook import clock, paths, state
from lessonbook.text.excerpt import excerpt
from lessonbook.workspace import Workspace

NAME = "trail.jsonl"
ROTATE_BYTES = 4 * 1024 * 1024
KEPT_ROTATIONS = 4
_LONGEST_TEXT = 300
_LONGEST_LIST = 20


def make_folder(workspace: Workspace, *parts: str) -> str:
    """Create the guard's folder, or one in it, out of git's sight. A clone's link is refused."""
    top, path = workspace.path("guard"), workspace.path("guard", *parts)
    if os.path.islink(top) or os.path.islink(path):
        raise OSError(f"{top if os.path.islink(top) else path} is a link; remove it")
    if not os.path.lexists(ignore := os.path.join(top, ".gitignore")):
        state.write(ignore, paths.ignore_rules("guard"), state.NO_FOLLOW)
    os.makedirs(path, 0o700, exist_ok=True)
    return path


def listing(workspace: Workspace, *parts: str) -> list[str]:
    """The files in the guard's folder, or in one below it. There are none behind a link."""
    path = workspace.path("guard", *parts)
    return [] if os.path.islink(path) or os.path.islink(workspace.path("guard")) else state.listing(path)


def append(workspace: Workspace, record: str, session: str, **fields: object) -> None:
    receipt = {
        "record": record,
        "receipt_id": "rcpt_" + os.urandom(6).hex(),
        "created_at": clock.iso(clock.now()),
        **{name: _redacted(value) for name, value in {"session": session, **fields}.items()},
    }
    make_folder(workspace)
    _log(workspace).append(receipt)


def files(workspace: Workspace) -> list[str]:
    """The trail's files, oldest first."""
    return _log(workspace).files() if listing(workspace) else []


def receipts(workspace: Workspace) -> Iterator[dict[str, object]]:
    """Every receipt, oldest first."""
    records = _log(workspace).records() if listing(workspace) else ()
    return (each for each in records if isinstance(each, dict))


def _log(workspace: Workspace) -> state.Log:
    return state.Log(workspace.path("guard"), "trail", ROTATE_BYTES, KEPT_ROTATIONS)


def _redacted(value: object) -> object:
    if isinstance(value, str):
        return excerpt(value, _LONGEST_TEXT, 0)
    if isinstance(value, (list, tuple)):
        return [_redacted(item) for item in value[:_LONGEST_LIST]]
    return value
