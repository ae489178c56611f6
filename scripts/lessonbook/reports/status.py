"""The store in numbers, and everything that is known about one lesson."""

from __future__ import annotations

from collections import Counter
from typing import Any

from lessonbook.lesson import Lesson
from lessonbook.lessons import scope
from lessonbook.lessons.matching import rank_weight
from lessonbook.outcomes import record
from lessonbook.reports import index
from lessonbook.store import entities, jobs, lessons, promotions, rules
from lessonbook.store.connection import Store

_FIELDS = (
    "id", "uid", "type", "summary", "details", "correct", "pattern", "area", "tags", "when", "globs",
    "wordings", "command", "fix", "signature", "status", "tier", "rung", "standing", "recurrence",
    "first_seen", "last_seen", "promoted_to", "superseded_by", "origin", "extra",
)  # fmt: skip


def status(store: Store) -> dict[str, Any]:
    by_type, by_tier = index.counts(store)
    total = sum(by_type.values())
    areas: Counter[str] = Counter()
    keyed, score = 0, 0.0
    for area, tier, recurrence, has_key, count in lessons.census(store):
        areas[area] += count
        keyed += count * has_key
        score += count * rank_weight(tier, recurrence)
    del areas[""]
    return {
        "workspace_root": store.workspace.root,
        "learning_root": store.workspace.learning,
        "total_chunks": total,
        "entries_by_type": dict(by_type),
        "pattern_keys": keyed,
        "areas": dict(areas.most_common()),
        "lifecycle": {lessons.TIER_NAMES[tier]: count for tier, count in by_tier.items()},
        "avg_score": round(score / total, 4) if total else 0.0,
        "entity_index": {
            **({"entry": total, "type": total} if total else {}),
            **entities.count_by_kind(store),
        },
        "hot_entities": [
            {"entity_id": id, "score": round(heat, 4)} for id, heat in entities.hottest(store, 5)
        ],
        "pending_jobs": jobs.count_by_status(store).get("pending", 0),
        "capabilities": {
            "sqlite_store": True,
            "fts_search": store.has_fts,
            "entity_index": True,
            "async_jobs": True,
            "summary_tree_buffers": True,
            "promotion_queue": True,
            "topic_routing": "deterministic_area_or_pattern_key",
            "llm_scoring": False,
        },
    }


def sheet(store: Store, lesson: Lesson) -> dict[str, Any]:
    items = (promotions.of_lesson(store, lesson, kind) for kind in promotions.KINDS)
    return {
        **{name: getattr(lesson, name) for name in _FIELDS},
        "scope": scope.declared(lesson.scope, lesson.area) or scope.PROJECT,
        "sessions_or_days": lessons.spread(store, lesson),
        **record.record(store, lesson).as_dict(),
        "moves": [move.as_dict() for move in rules.moves_of(store, lesson)],
        "conflicts": [other.id for other in lessons.opposing(store, lesson)],
        "waiting": [item.as_dict() for item in items if item and item.is_open],
    }
