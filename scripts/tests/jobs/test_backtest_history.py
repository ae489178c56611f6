import random

from lessonbook.events import TOOL, Event
from lessonbook.jobs.backtest import History


def test_long_overlapping_sessions_come_back_as_a_stable_sort_would_give_them():
    chance, events = random.Random(1), []
    for source in "abca":
        at = max([chance.randrange(300), *(event.at for event in events if event.source == source)])
        for _ in range(1200):
            at += chance.choice((0, 0, 1))
            events.append(Event(TOOL, str(len(events)), at=at, source=source, text="\ud800"))
    expected = [event.key for event in sorted(events, key=lambda event: event.at)]
    assert [event.key for event in History(events)] == expected
