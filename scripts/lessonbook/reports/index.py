"""index.md: how many entries there are, and the hottest pattern keys."""

from __future__ import annotations

from collections import Counter

from lessonbook import atomic
from lessonbook.lesson import COLD, HOT, WARM
from lessonbook.store import entities, lessons
from lessonbook.store.connection import Store

_KEYS = 100


def refresh(store: Store) -> None:
    # Under the write lock, the last process to write the file is the one that saw the last change.
    with store.transaction():
        atomic.write_text(store.workspace.path("index.md"), render(store))


def counts(store: Store) -> tuple[Counter[str], Counter[str]]:
    """Entries by type, and by tier."""
    types: Counter[str] = Counter()
    tiers: Counter[str] = Counter()
    for type, tier, count in lessons.tallies(store):
        types[type] += count
        tiers[tier] += count
    return types, tiers


def render(store: Store) -> str:
    types, tiers = counts(store)
    keys = [key.replace("`", "'") for key in entities.of_kind(store, "pattern-key", _KEYS + 1)]
    lines = [
        "# Memory Index",
        "",
        "Written from the store; edits here are overwritten.",
        "",
        "## Entries",
        "",
        *(f"- {type}: {count}" for type, count in sorted(types.items())),
        "",
        "## Lifecycle",
        "",
        *(f"- {tier.upper()}: {tiers[tier]}" for tier in (HOT, WARM, COLD)),
        "",
        "## Pattern-Keys",
        "",
        *(f"- `{key}`" for key in keys[:_KEYS]),
    ]
    if len(keys) > _KEYS:
        lines += ["", f"These are the {_KEYS} hottest. `learnings export` lists every entry."]
    return "\n".join(lines) + "\n"
