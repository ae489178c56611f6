"""The one way in for events, from a hook or from an audit: store them, mine them, count their outcomes."""

from __future__ import annotations

from lessonbook.capture.mine import Mined, by_session, mine
from lessonbook.events import NOTE
from lessonbook.recall import outcomes
from lessonbook.store import events as stored_events
from lessonbook.store import lessons

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from lessonbook.events import Event
    from lessonbook.store.database import Store


def take(store: Store, events: Iterable[Event], *, reread: bool = False, safe: bool = False) -> Mined:
    """Take events in order, all or none. Each new one gets its `num`; one that was seen before keeps 0.

    `reread` and `safe` are those of `store.events.add`.
    """
    with store.transaction():
        new = stored_events.add(store, events, reread=reread, safe=safe)
        mined = mine(store, [event for event in new if event.kind != NOTE])
        repeated = {num for session in by_session(new) for num in outcomes.observe(store, session)}
        if repeated:
            from lessonbook.promotion import queue

            for lesson in lessons.by_nums(store, sorted(repeated)):
                queue.consider(store, lesson)
    return mined
