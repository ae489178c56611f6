"""Bringing a new, old or restored database up to date.

Migration N is every .sql file in schema/N, three digits wide. Released ones never change. The number
of the last one applied is the database's `user_version`.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator

from lessonbook import paths
from lessonbook.errors import LessonbookError, StoreReadOnly
from lessonbook.store import backups, connection, erasure, index, legacy, lessons, tombstones
from lessonbook.store.connection import Store

_SCHEMA = os.path.join(os.path.dirname(__file__), "schema")


def bring_up_to_date(store: Store, target: int, on_disk: bool) -> None:
    """Migrate, rebuild a stale index, and erase what was forgotten since this copy was made."""
    store.execute("PRAGMA foreign_keys = ON")
    with store.transaction():
        # Another process may have done the work while this one waited for the lock.
        version = store.value("PRAGMA user_version")
        if version < target:
            _migrate(store, version, target, on_disk)
        if not index.attach(store, connection.all_meta(store), write=True):
            index.rebuild(store, lessons.each(store))
        revived = erasure.apply_tombstones(store) if store.exists else 0
    if revived and on_disk:
        erasure.compact(store)


def _migrate(store: Store, version: int, target: int, on_disk: bool) -> None:
    is_legacy = version == 0 and legacy.is_legacy(store.connection)
    has_tables = bool(store.value("SELECT count(*) FROM sqlite_master"))
    if version == 0 and has_tables and not is_legacy:
        raise LessonbookError(
            f"{store.workspace.database} is another program's database and was left as it is."
            " Move it away, or pass another --learning-root"
        )
    if on_disk:
        _copy_template(store)
        if has_tables:
            backup = backups.create(store.workspace, f"format-{version}")
            store.warnings.append(f"upgraded {store.workspace.database}; the original is kept as {backup}")
    for number in range(version + 1, target + 1):
        for statement in _statements(number):
            store.execute(statement)
    store.execute(f"PRAGMA user_version = {target}")
    if version == 0:
        index.rebuild(store, iter(()))
        connection.set_meta(store, tombstones.APPLIED, "0")
    if is_legacy:
        legacy.adopt(store)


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


def _copy_template(store: Store) -> None:
    """Give the learning root each template file that it lacks, before there is anything to leak."""
    template = paths.bundled("learning-template")
    files = {os.path.join("memory_tree", ".gitignore"): b"*\n"}
    for name in os.listdir(template) if os.path.isdir(template) else ():
        with open(os.path.join(template, name), "rb") as source:
            files[name] = source.read()
    # Some registries deliver a skill without its dot-files.
    files.setdefault(".gitignore", b"*\n")
    for name, data in files.items():
        try:
            with open(store.workspace.path(name), "xb") as copy:
                copy.write(data)
        except FileExistsError:
            continue
        except OSError as error:
            raise StoreReadOnly(f"cannot write {store.workspace.path(name)}: {error.strerror}") from error
