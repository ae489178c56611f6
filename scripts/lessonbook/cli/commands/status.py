"""Count what the store holds."""

from argparse import ArgumentParser
from collections.abc import Mapping

from lessonbook.cli.context import LESSONS, Context
from lessonbook.reports.status import status
from lessonbook.store.legacy import TIER_NAMES

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    """It has only the common options."""


def run(context: Context) -> int:
    store = context.store()
    report = status(store)
    tiers = {name: report["lifecycle"].get(stored, 0) for name, stored in TIER_NAMES.items()}
    hot = {entity["entity_id"]: f"{entity['score']:.2f}" for entity in report["hot_entities"]}
    lines = [
        f"[status] {report['total_chunks']} entries in {report['learning_root']}",
        f"  Types: {_listed(report['entries_by_type'])}",
        f"  Tiers: {_listed(tiers)}",
        f"  With a pattern key: {report['pattern_keys']}",
        f"  Areas: {_listed(report['areas'])}",
        f"  Hottest: {_listed(hot)}",
        f"  Pending jobs: {report['pending_jobs']}",
    ]
    if not store.has_fts:
        lines.append("  Search scans every entry, because this Python's SQLite has no FTS5.")
    absent = f"[status] There is no store in {report['learning_root']} yet; `learnings init` creates it"
    context.emit(report, "\n".join(lines) if store.exists else absent)
    return 0


def _listed(counts: Mapping[str, object], most: int = 8) -> str:
    items = [f"{name} {count}" for name, count in counts.items()]
    more = f", and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more or "none"
