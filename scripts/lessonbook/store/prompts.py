"""Queries over what the person typed."""

from __future__ import annotations

from lessonbook.store.connection import Store

_LONG_TURN = "kind = 'turn' AND length(text) > 200"


def with_same_ends(store: Store, text: str, limit: int) -> set[str]:
    """Return the latest long prompts that start or end as this one does, `limit` of each at most."""
    return {
        row[0]
        for end, wanted in (("substr(text, 1, 32)", text[:32]), ("substr(text, -32)", text[-32:]))
        for row in store.rows(
            f"SELECT text FROM events WHERE {_LONG_TURN} AND {end} = ? ORDER BY num DESC LIMIT ?",
            (wanted, limit),
        )
    }
