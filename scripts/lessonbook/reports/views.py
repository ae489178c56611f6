"""Rewriting the files that show the store to people."""

from __future__ import annotations

from lessonbook.reports import index
from lessonbook.store.connection import Store


def refresh(store: Store) -> None:
    index.refresh(store)
