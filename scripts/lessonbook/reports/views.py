"""Rewriting the files that show the store to people."""

from __future__ import annotations

from lessonbook.files import atomic
from lessonbook.recall import outcomes_reports
from lessonbook.reports import chart, dashboard, index, pipeline
from lessonbook.store.connection import Store


def refresh(store: Store) -> None:
    index.refresh(store)
    pipeline.refresh(store)
    weeks = outcomes_reports.weeks(store)
    if weeks:
        atomic.write_text(store.workspace.path(dashboard.CHART), chart.render(weeks))
    atomic.write_text(store.workspace.path(dashboard.NAME), dashboard.render(store, bool(weeks)))
