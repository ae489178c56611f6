"""The list of forgotten lessons: a uid, a hash and a time each, and none of their text.

It is a file beside the database and not a table, so that putting an old database back cannot revive one.
"""

from __future__ import annotations

import os

from lessonbook import clock
from lessonbook.lesson import Lesson
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace

APPLIED = "tombstone_bytes_applied"

_read: dict[str, tuple[tuple[int, int], dict[str, float], set[str]]] = {}


def path(workspace: Workspace) -> str:
    return workspace.path("memory_tree", "forgotten.log")


def size(store: Store) -> int:
    try:
        return os.path.getsize(path(store.workspace))
    except OSError:
        return 0


def add(store: Store, uid: str, fingerprint: str = "-") -> None:
    """Record a forgetting durably. Call it while holding the write lock."""
    with open(path(store.workspace), "ab") as file:
        # The leading newline ends any line that a crash left unfinished.
        file.write(f"\n{uid} {fingerprint} {int(clock.now())}".encode())
        file.flush()
        os.fsync(file.fileno())


def uids(store: Store) -> dict[str, float]:
    """When each forgotten uid was forgotten."""
    return _load(store)[0]


def is_forgotten(store: Store, lesson: Lesson) -> bool:
    """Whether this lesson, or one with the same text, was forgotten."""
    forgotten, fingerprints = _load(store)
    return bool(forgotten) and (lesson.uid in forgotten or lesson.fingerprint in fingerprints)


def _load(store: Store) -> tuple[dict[str, float], set[str]]:
    log = path(store.workspace)
    try:
        status = os.stat(log)
    except OSError:
        return {}, set()
    stamp = (status.st_size, status.st_mtime_ns)
    if log not in _read or _read[log][0] != stamp:
        with open(log, encoding="ascii", errors="replace") as file:
            rows = [row for row in map(str.split, file) if len(row) == 3 and row[2].isdigit()]
        _read[log] = (stamp, {row[0]: float(row[2]) for row in rows}, {row[1] for row in rows})
    return _read[log][1:]
