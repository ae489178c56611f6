"""HOT, WARM and COLD: a lesson cools while it does not come up, and is HOT again when it does.

The tier only weighs on ranking. Nothing is deleted, and no rule is taken down for being quiet.
"""

from __future__ import annotations

from dataclasses import dataclass

from lessonbook import clock
from lessonbook.lesson import COLD, HOT, OPEN_STATUSES, SEALING_STATUSES, WARM, Lesson
from lessonbook.store import tiers
from lessonbook.store.connection import Store

WARM_AFTER_DAYS = 30
COLD_AFTER_DAYS = 90


@dataclass(frozen=True)
class Move:
    """One lesson's change of tier. `action` is, for example, HOT_TO_WARM."""

    id: str
    days_stale: int
    action: str


@dataclass(frozen=True)
class Ageing:
    stale_hot: list[Move]
    stale_warm: list[Move]


def age(store: Store, apply: bool) -> Ageing:
    """Find the lessons that are due to cool by one step, and with `apply` move them."""
    if not apply:
        return Ageing(_due(store, HOT, WARM, WARM_AFTER_DAYS), _due(store, WARM, COLD, COLD_AFTER_DAYS))
    with store.transaction():
        ageing = age(store, apply=False)
        tiers.move(store, WARM, COLD, _cutoff(COLD_AFTER_DAYS))
        tiers.move(store, HOT, WARM, _cutoff(WARM_AFTER_DAYS))
    return ageing


def settle(lesson: Lesson) -> None:
    """Set the tier that a lesson's edited status and date call for."""
    if lesson.status in SEALING_STATUSES:
        lesson.tier = COLD
    elif lesson.status in OPEN_STATUSES and lesson.last_seen > _cutoff(WARM_AFTER_DAYS):
        lesson.tier = HOT


def _cutoff(days: int) -> str:
    return clock.add_days(clock.today(), -days)


def _due(store: Store, tier: str, next_tier: str, days: int) -> list[Move]:
    today, action = clock.today(), f"{tier}_to_{next_tier}".upper()
    rows = tiers.unseen_since(store, tier, _cutoff(days))
    return [Move(id, clock.days_between(last_seen, today), action) for id, last_seen in rows]
