"""The recorded tool calls that a guard is tried on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from sqlite3 import Row

from lessonbook.events import EDIT, READ, SHELL
from lessonbook.store.connection import Store

# A call that was refused or interrupted has no outcome to judge a guard by.
_RAN = "FROM events WHERE workspace = ? AND kind = 'tool' AND signal = ''"
_COLUMNS = "text, tool, path, cwd, failed, session, at"


def commands(store: Store, programs: Sequence[str]) -> Iterator[Row]:
    """The shell calls whose text holds one of the names, newest first."""
    holds = " OR ".join(["instr(text, ?)"] * len(programs))
    sql = f"SELECT {_COLUMNS} {_RAN} AND tool = ? AND ({holds}) ORDER BY at DESC, num DESC"
    return store.stream(sql, (store.workspace.key, SHELL, *programs))


def file_calls(store: Store) -> Iterator[Row]:
    sql = f"SELECT {_COLUMNS} {_RAN} AND tool IN (?, ?) AND path <> '' ORDER BY at DESC, num DESC"
    return store.stream(sql, (store.workspace.key, READ, EDIT))


def count(store: Store, shell: bool) -> int:
    """How many shell calls are on record, or else how many calls of file tools."""
    tools = (SHELL, SHELL) if shell else (READ, EDIT)
    return int(store.value(f"SELECT count(*) {_RAN} AND tool IN (?, ?)", (store.workspace.key, *tools)))
