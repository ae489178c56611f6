"""The store in numbers."""

from __future__ import annotations

from collections import Counter
from typing import Any

from lessonbook.recall.matching import vigour
from lessonbook.reports import index
from lessonbook.store import entities, jobs, legacy, tiers
from lessonbook.store.connection import Store


def status(store: Store) -> dict[str, Any]:
    by_type, by_tier = index.counts(store)
    total = sum(by_type.values())
    areas: Counter[str] = Counter()
    keyed, score = 0, 0.0
    for area, tier, recurrence, has_key, count in tiers.census(store):
        areas[area] += count
        keyed += count * has_key
        score += count * vigour(tier, recurrence)
    del areas[""]
    return {
        "workspace_root": store.workspace.root,
        "learning_root": store.workspace.learning,
        "total_chunks": total,
        "entries_by_type": dict(by_type),
        "pattern_keys": keyed,
        "areas": dict(areas.most_common()),
        "lifecycle": {legacy.TIER_NAMES[tier]: count for tier, count in by_tier.items()},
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
