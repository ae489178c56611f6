"""Everything that is known about one lesson."""

from __future__ import annotations

from typing import Any

from lessonbook.lesson import Lesson
from lessonbook.recall import outcomes, scope
from lessonbook.store import conflicts, lessons, moves, promotions
from lessonbook.store.connection import Store

_FIELDS = (
    "id", "uid", "type", "summary", "details", "correct", "pattern", "area", "tags", "when", "globs",
    "wordings", "command", "fix", "signature", "status", "tier", "rung", "standing", "recurrence",
    "first_seen", "last_seen", "promoted_to", "superseded_by", "origin", "extra",
)  # fmt: skip


def sheet(store: Store, lesson: Lesson) -> dict[str, Any]:
    items = (promotions.of_lesson(store, lesson, kind) for kind in promotions.KINDS)
    return {
        **{name: getattr(lesson, name) for name in _FIELDS},
        "scope": scope.declared(lesson.scope, lesson.area) or scope.PROJECT,
        "sessions_or_days": lessons.spread(store, lesson),
        **outcomes.record(store, lesson).as_dict(),
        "moves": [move.as_dict() for move in moves.of_lesson(store, lesson)],
        "conflicts": [other.id for other in conflicts.opposing(store, lesson)],
        "waiting": [item.as_dict() for item in items if item and item.is_open],
    }
