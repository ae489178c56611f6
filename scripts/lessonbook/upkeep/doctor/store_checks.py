"""Checks of the store: its file, its search index, and the way back from damage."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator

from lessonbook.errors import LessonbookError, StoreDamaged
from lessonbook.store import index, integrity, lessons
from lessonbook.store.database import open_store
from lessonbook.upkeep.doctor.case import OK, PROBLEM, WARNING, Case, Finding
from lessonbook.workspace import Workspace


def store(case: Case) -> Iterator[Finding]:
    path = case.workspace.database
    if damage := _damage(case):
        yield Finding("store", PROBLEM, damage, _way_back(case.workspace))
    elif case.error:
        yield Finding.of("store", PROBLEM, str(case.error))
    elif case.store is None:
        status = PROBLEM if case.workspace.is_set_up() else WARNING
        yield Finding("store", status, f"there is no store at {path}", "Run `learnings init`")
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


def restore(workspace: Workspace) -> str:
    """Replace a damaged or missing store with its newest sound backup, and say what was done."""
    case = Case(workspace)
    try:
        if not _damage(case):
            raise LessonbookError("the store is not damaged, and a backup would lose what is newer than it")
    finally:
        case.close()
    backup = integrity.newest_sound_backup(workspace)
    if not backup:
        raise LessonbookError(f"there is no sound backup. {_way_back(workspace)}")
    aside = integrity.restore(workspace, backup)
    open_store(workspace, write=True).close()  # this erases whatever was forgotten since the backup
    return f"Restored {backup}. What it replaced is in {aside}; delete that once you no longer need it."


def _damage(case: Case) -> str:
    path = case.workspace.database
    if case.store:
        try:
            faults = integrity.faults(case.store)
        except StoreDamaged as error:
            faults = [str(error.__cause__)]
        return f"{path} is damaged: {'; '.join(faults)}" if faults else ""
    if case.error:
        return f"{path} is damaged: {case.error.__cause__}" if isinstance(case.error, StoreDamaged) else ""
    if os.path.exists(path):
        return f"{path} is empty"
    return f"{path} is missing" if integrity.newest_sound_backup(case.workspace) else ""


def _way_back(workspace: Workspace) -> str:
    if backup := integrity.newest_sound_backup(workspace):
        return f"Run `learnings doctor --restore`, which puts back {backup}"
    return (
        "With no backup to restore, move the file away, run `learnings init`, and `learnings import` whatever"
        " `sqlite3 FILE .recover | sqlite3 saved.db` saves"
    )
