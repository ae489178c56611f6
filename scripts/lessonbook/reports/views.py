"""Rewriting the files that show the store to people."""

from __future__ import annotations

import time

from lessonbook.files import atomic
from lessonbook.reports import chart, dashboard, index, outcome_figures, pipeline
from lessonbook.store.connection import Store

_ABANDONED_SECONDS = 3_600


def refresh(store: Store) -> None:
    index.refresh(store)
    pipeline.refresh(store)
    weeks = outcome_figures.weeks(store)
    if weeks:
        atomic.write_text(store.workspace.path(dashboard.CHART), chart.render(weeks))
    atomic.write_text(store.workspace.path(dashboard.NAME), dashboard.render(store, bool(weeks)))
    atomic.sweep(store.workspace.learning, time.time() - _ABANDONED_SECONDS)
