"""Checks of the store: its file and its search index."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator

from lessonbook.errors import StoreDamaged
from lessonbook.store import backups, index, lessons
from lessonbook.upkeep.doctor.case import OK, PROBLEM, WARNING, Case, Finding
from lessonbook.upkeep.heavy import restoring


def store(case: Case) -> Iterator[Finding]:
    path = case.workspace.database
    if damage := _damage(case):
        yield Finding("store", PROBLEM, damage, restoring.advice(case.workspace))
    elif case.error:
        yield Finding.of("store", PROBLEM, str(case.error))
    elif case.store is None:
        status, command = (PROBLEM, "init") if case.workspace.is_set_up() else (WARNING, "setup")
        yield Finding("store", status, f"there is no store at {path}", f"Run `learnings {command}`")
    else:
        yield Finding("store", OK, f"{path} is sound; entries: {lessons.count(case.store):,}")
        for warning in case.store.warnings:
            yield Finding.of("store", WARNING, warning)
        if not all(os.access(each, os.W_OK) for each in (path, os.path.dirname(path))):
            yield Finding("store", WARNING, "it is read-only, so nothing is learned", "Allow writing to it")


def search(case: Case) -> Iterator[Finding]:
    if case.store is None:
        return
    if index.fts_is_available(case.store):
        yield Finding("search", OK, f"SQLite {sqlite3.sqlite_version} has FTS5")
    else:
        yield Finding(
            "search",
            WARNING,
            f"this Python's SQLite {sqlite3.sqlite_version} has no FTS5, so search scans and is slower",
            "Run `learnings setup` with a Python whose SQLite has it",
        )


def _damage(case: Case) -> str:
    path = case.workspace.database
    if not os.path.exists(path):
        return f"{path} is missing" if backups.paths(case.workspace) else ""
    if isinstance(case.error, StoreDamaged):
        return f"{path} is damaged: {case.error.__cause__}"
    # A store that is busy or too new is not damaged, and one in a read-only folder cannot be read this way.
    readable = not case.error and os.access(os.path.dirname(path), os.W_OK)
    damage = backups.damage(path) if readable else ""
    return damage and f"{path} is damaged: {damage}"
