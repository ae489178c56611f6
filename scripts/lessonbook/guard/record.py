"""How each guard has fared: the sessions in which it refused a call, and those in which it was overridden."""

from __future__ import annotations

from collections import Counter

from lessonbook.guard import state
from lessonbook.store import guards
from lessonbook.store.connection import Store


def tally(store: Store) -> Counter[tuple[int, str]]:
    """Sessions by (guard's num, `guards.REFUSED` or `guards.OVERRIDDEN`), uncollected ones included."""
    firings = guards.firings(store) | set(_waiting(store).values())
    return Counter((guard, kind) for guard, _, kind in firings)


def collect(store: Store) -> None:
    """Move the firings that hooks left as files into the store."""
    waiting = _waiting(store)
    nested = store.connection.in_transaction
    with store.transaction():
        guards.add_firings(store, waiting.values())
    # Inside a caller's transaction the rows may yet be rolled back. Collecting a file twice does no harm.
    for name in () if nested else waiting:
        state.remove(state.folder(store.workspace, state.FIRINGS, name))


def _waiting(store: Store) -> dict[str, tuple[int, str, str]]:
    fields = {name: name.split(".") for name in state.names(store.workspace, state.FIRINGS)}
    return {
        name: (int(parts[0]), parts[1], parts[2])
        for name, parts in fields.items()
        if len(parts) == 3 and parts[0].isdecimal() and len(parts[0]) < 10 and parts[2] in guards.FIRINGS
    }
