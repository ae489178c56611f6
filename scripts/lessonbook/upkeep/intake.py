"""The one way in for events, from a hook or from an audit: store them, mine them, count their outcomes."""

from __future__ import annotations

from lessonbook.capture.mine import Mined, mine
from lessonbook.events import NOTE
from lessonbook.recall import outcomes
from lessonbook.store import events as stored_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from lessonbook.events import Event
    from lessonbook.store.database import Store


def take(store: Store, events: Iterable[Event], *, reread: bool = False, safe: bool = False) -> Mined:
    """Take events in order, all or none. Each new one gets its `num`; one that was seen before keeps 0.

    `reread` and `safe` are those of `store.events.add`.
    """
    total = Mined()
    with store.transaction():
        sessions: dict[str, list[Event]] = {}
        for event in stored_events.add(store, events, reread=reread, safe=safe):
            sessions.setdefault(event.session, []).append(event)
        for new in sessions.values():
            mined = mine(store, [event for event in new if event.kind != NOTE])
            outcomes.observe(store, new)
            for name in Mined.__slots__:
                getattr(total, name).extend(getattr(mined, name))
    return total
