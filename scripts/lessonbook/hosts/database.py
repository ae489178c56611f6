"""Reading a host's own SQLite database without disturbing the host."""

from __future__ import annotations

import os
import sqlite3

from lessonbook.hosts.source import Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

MAGIC = b"SQLite format 3\0"

_WAL_FLAG_AT = 18
_WAIT_SECONDS = 2


def query(path: str, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
    """Return a query's rows. The connection is read-only and closes at once, so no checkpoint waits on it."""
    name = os.path.abspath(path).replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    try:
        connection = sqlite3.connect(f"file:{name}?{_mode(path)}", uri=True, timeout=_WAIT_SECONDS)
        try:
            connection.text_factory = lambda data: data.decode("utf-8", "replace")
            return connection.execute(sql, arguments).fetchall()
        finally:
            connection.close()
    except sqlite3.Error as error:
        if str(error).startswith("no such"):
            raise Unreadable(
                f"the database's layout seems to have changed ({error}); update Lessonbook"
            ) from error
        raise Unreadable(f"the database cannot be read ({error})") from error


def columns(path: str, table: str) -> set[str]:
    """Return the names of a table's columns: none if there is no such table."""
    return {row[0] for row in query(path, "SELECT name FROM pragma_table_info(?)", (table,))}


def _mode(path: str) -> str:
    """Opening a closed WAL database, even read-only, leaves two files beside it, or fails if it cannot."""
    with open(path, "rb") as file:
        uses_wal = file.read(_WAL_FLAG_AT + 1)[_WAL_FLAG_AT:] == b"\2"
    closed = uses_wal and not os.path.exists(os.path.realpath(path) + "-wal")
    return "mode=ro&immutable=1" if closed else "mode=ro"
