"""Past events, held compressed and given back in time order. A million of them as objects fill a gigabyte."""

from __future__ import annotations

import heapq
import marshal
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from lessonbook.events import Event
from lessonbook.store.events import from_row, to_row

_PACKED_TOGETHER = 500


class History:
    """Overlapping sessions are interleaved. Each transcript keeps its own order, whatever its clock did."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.count = 0
        # The time and the place in the whole of each pack's first event, and the pack.
        self._packs: list[tuple[float, int, bytes]] = []
        latest: dict[str, float] = {}
        for source, run in groupby(events, lambda event: event.source):
            while some := list(islice(run, _PACKED_TOGETHER)):
                for event in some:
                    event.at = latest[source] = max(event.at, latest.get(source, 0.0))
                pack = zlib.compress(marshal.dumps([to_row(event) for event in some]), 1)
                self._packs.append((some[0].at, self.count, pack))
                self.count += len(some)

    def __iter__(self) -> Iterator[Event]:
        """A pack is opened only when its time has come."""
        due: list[tuple[float, int, Event]] = []
        for at, first, pack in sorted(self._packs):
            while due and due[0][:2] < (at, first):
                yield heapq.heappop(due)[2]
            for place, event in enumerate(map(from_row, marshal.loads(zlib.decompress(pack))), first):
                heapq.heappush(due, (event.at, place, event))
        yield from (event for _, _, event in sorted(due))
