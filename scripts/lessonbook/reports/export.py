"""The store in numbers, and every entry as Markdown or JSON that `import` reads back field for field."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lessonbook import atomic
from lessonbook.lesson import ESCAPED_MARK, EXPORT_MARK, Lesson
from lessonbook.lessons.matching import rank_weight
from lessonbook.reports import index
from lessonbook.store import entities, jobs, lessons, topics
from lessonbook.store.connection import Store
from lessonbook.text.markdown import inert

TITLE = "# Memory (SQLite-backed export)"

_TOPICS = 40
# The fields of a block, in order, each with the value that goes without saying.
_FIELDS: tuple[tuple[str, str, object], ...] = (
    ("Uid", "uid", None), ("Type", "type", None), ("Summary", "summary", None), ("Details", "details", ""),
    ("Correct", "correct", ""), ("Area", "area", ""), ("Tags", "tags", []), ("When", "when", []),
    ("Globs", "globs", []), ("Wordings", "wordings", []), ("Signature", "signature", ""),
    ("Command", "command", ""), ("Fix", "fix", ""), ("Extra", "extra", {}), ("Source", "source", ""),
    ("First-Seen", "first_seen", None), ("Last-Seen", "last_seen", None),
    ("Recurrence-Count", "recurrence", None), ("Status", "status", None), ("Promoted-To", "promoted_to", ""),
    ("Superseded-By", "superseded_by", ""), ("Standing", "standing", False), ("Tier", "tier", None),
    ("Rung", "rung", "recall"), ("Scope", "scope", ""), ("Workspace", "workspace", ""),
    ("Origin", "origin", ""), ("Created-At", "created_at", None), ("Updated-At", "updated_at", None),
)  # fmt: skip


def render(lesson: Lesson) -> str:
    """One entry as a Markdown block. A value's further lines are indented, so none can pose as a field."""
    key = f" [Pattern-Key: {lesson.pattern}]" if lesson.pattern else ""
    lines = [f"### {lesson.id} ({lesson.last_seen}){key}"]
    for label, name, usual in _FIELDS:
        value = getattr(lesson, name)
        if value != usual:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"- **{label}**: " + text.replace("\n", "\n  "))
    lines += [f"- **Token-Count**: {_token_count(lesson)}", f"- **Chunk-ID**: {lesson.uid}", ""]
    return "\n".join(lines)


def as_dict(lesson: Lesson) -> dict[str, object]:
    """The keys of self-improving-compound's export, and then every field."""
    return {
        "id": lesson.id,
        "chunk_id": lesson.uid,
        "token_count": _token_count(lesson),
        "pattern": lesson.pattern,
        **{name: getattr(lesson, name) for _, name, _ in _FIELDS},
        "content": render(lesson),
    }


def markdown(store: Store) -> Iterator[str]:
    """The export in pieces: a summary of each main topic, then the entries, newest first."""
    yield f"{TITLE}\n\n{EXPORT_MARK}\n\n"
    overview = topics.overview(store, _TOPICS)
    if overview:
        yield "## Topics\n\n"
        for topic in overview:
            indent = "  " if topic.parent else ""
            yield f"{indent}- **{inert(topic.id.removeprefix(f'{topic.parent} > '))}** ({topic.lessons:,})\n"
            yield "".join(f"{indent}  {line}\n" for line in inert(topic.summary).split("\n"))
        yield "\n"
    yield f"## Entries ({lessons.count(store):,})\n"
    for lesson in lessons.each(store, newest_first=True):
        block = render(lesson)
        safe = inert(block)
        yield f"\n{block}" if safe == block else f"\n{safe}{ESCAPED_MARK}\n"


def json_array(store: Store) -> Iterator[str]:
    """The export in pieces: an array with one entry a line, newest first."""
    separator = "[\n"
    for lesson in lessons.each(store, newest_first=True):
        yield separator + json.dumps(as_dict(lesson), ensure_ascii=False)
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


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


def write(path: str, pieces: Iterator[str]) -> None:
    """Replace the file at `path` once the whole export is written."""
    atomic.write_bytes(path, (piece.encode("utf-8", "replace") for piece in pieces))


def write_snapshot(store: Store) -> list[str]:
    """Write memory-export.md and status.json in the learning root, and return their paths."""
    paths = [store.workspace.path(name) for name in ("memory-export.md", "status.json")]
    write(paths[0], markdown(store))
    atomic.write_json(paths[1], status(store))
    return paths


def _token_count(lesson: Lesson) -> int:
    return max(1, (len(lesson.summary) + len(lesson.details)) // 4)
