"""Single named values that describe the store itself."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.store.connection import Store


def everything(store: Store) -> dict[str, str]:
    return {row[0]: row[1] for row in store.rows("SELECT name, value FROM meta")}


def get(store: Store, name: str) -> str:
    """The value, or an empty string."""
    return store.value("SELECT value FROM meta WHERE name = ?", (name,)) or ""


def put(store: Store, name: str, value: str) -> None:
    store.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))
