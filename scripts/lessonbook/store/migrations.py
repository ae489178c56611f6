"""Bringing a new, old or restored database up to date.

Migration N is every .sql file in schema/N, three digits wide. Released ones never change. The number
of the last one applied is the database's `user_version`.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from lessonbook import atomic, paths
from lessonbook.errors import LessonbookError, StoreReadOnly
from lessonbook.store import backups, connection, erasure, imports, index, lessons, tombstones
from lessonbook.store.connection import FORMAT, Store
from lessonbook.workspace import Workspace

_SCHEMA = os.path.join(os.path.dirname(__file__), "schema")
_IGNORE_HEADING = """\
# Lessonbook's store and views quote your sessions, so they stay out of git.
# To pass lessons to a team, use `learnings share export`.
"""


def bring_up_to_date(store: Store, on_disk: bool) -> None:
    """Migrate, rebuild a stale index, and erase what was forgotten since this copy was made."""
    store.execute("PRAGMA foreign_keys = ON")
    with store.transaction():
        # Another process may have done the work while this one waited for the lock.
        version = store.value("PRAGMA user_version")
        if version < FORMAT:
            _migrate(store, version, on_disk)
        if not index.attach(store, connection.all_meta(store), write=True):
            index.rebuild(store, lessons.each(store))
        revived = erasure.apply_tombstones(store) if store.exists else 0
    if revived and on_disk:
        erasure.compact(store)


def _migrate(store: Store, version: int, on_disk: bool) -> None:
    is_legacy = version == 0 and imports.is_legacy(store.connection)
    has_tables = bool(store.value("SELECT count(*) FROM sqlite_master"))
    if version == 0 and has_tables and not is_legacy:
        raise LessonbookError(
            f"{store.workspace.database} is another program's database and was left as it is."
            " Move it away, or pass another --learning-root"
        )
    if on_disk:
        furnish(store.workspace)
        if has_tables:
            backup = backups.create(store.workspace, f"format-{version}")
            store.warnings.append(f"upgraded {store.workspace.database}; the original is kept as {backup}")
    for number in range(version + 1, FORMAT + 1):
        for statement in _statements(number):
            store.execute(statement)
    store.execute(f"PRAGMA user_version = {FORMAT}")
    if version == 0:
        index.rebuild(store, iter(()))
        connection.set_meta(store, tombstones.APPLIED, "0")
    if is_legacy:
        imports.adopt_legacy(store)


def _statements(number: int) -> Iterator[str]:
    # executescript would commit the transaction that makes a migration all or nothing.
    folder = os.path.join(_SCHEMA, f"{number:03d}")
    for name in sorted(name for name in os.listdir(folder) if name.endswith(".sql")):
        statement = ""
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            for line in file:
                statement += line
                if ";" in line and sqlite3.complete_statement(statement):
                    yield statement
                    statement = ""


def furnish(workspace: Workspace) -> None:
    """Give the learning root its README and ignore files, before there is anything to leak.

    They name our own files and no others, so that whatever else the folder holds stays in git's sight.
    """
    names = [f"/{name}\n" for name in (*paths.VIEWS, ".*.tmp")] + [f"/{name}/\n" for name in paths.FOLDERS]
    files = {".gitignore": (_IGNORE_HEADING + "".join(names)).encode()}
    # These hold whatever is at the top: an ignore file deeper down has the last word.
    for folder in ("memory_tree", "pipeline", "accepted"):
        files[f"{folder}/.gitignore"] = paths.ignore_rules(folder).encode()
    with suppress(FileNotFoundError), open(paths.bundled("learning-template", "README.md"), "rb") as file:
        files["README.md"] = file.read()
    for name, data in files.items():
        path = os.path.join(workspace.learning, *name.split("/"))
        try:
            if workspace.path(*name.split("/")) == path and (not os.path.lexists(path) or _hides_all(path)):
                atomic.write_bytes(path, data)
        except OSError as error:
            raise StoreReadOnly(f"cannot write {path}: {error.strerror}") from error


def _hides_all(path: str) -> bool:
    """Whether this is the first release's ignore file, which hid the user's files as well as ours."""
    with open(path, "rb") as file:
        return file.read().endswith(b"`learnings share export`.\n*\n")
