"""Queueing thousands of candidates in a few statements."""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook import clock
from lessonbook.store import candidates
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.database import Store

_INSERT = (
    "INSERT INTO candidates (num, id, workspace, key, kind, summary, details, confidence, lasting,"
    " target_skill, evidence_text, note, source, created_at, queued_at, updated_at)"
    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)
_INSERT_EVIDENCE = (
    "INSERT INTO candidate_evidence (candidate, event_key, session, at, source, line)"
    " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
)
_REQUEUE = (
    "UPDATE candidates SET status = 'pending', queued_at = ?, updated_at = ?"
    " WHERE num = ? AND status IN ('pending', 'expired')"
    " AND NOT EXISTS (SELECT 1 FROM candidate_evidence WHERE candidate = num AND event_key = ?)"
)


def add_redacted(store: Store, entries: Sequence[tuple[Candidate, list[Evidence]]]) -> list[tuple[str, bool]]:
    """Queue drafts that have keys and are redacted already. Return each one's ID and whether it is new."""
    now, workspace = clock.now(), store.workspace.key
    day = clock.day(now)
    rows: list[tuple[object, ...]] = []
    answers, evidence, requeued = [], [], []
    with store.transaction():
        stored = store.rows("SELECT num, id, key, workspace FROM candidates")
        known = {row[2]: (row[0], row[1]) for row in stored if row[3] == workspace}
        taken = {row[1] for row in stored}
        last = max((row[0] for row in stored), default=0)
        for draft, items in entries:
            if new := draft.key not in known:
                name = candidates.new_id(draft.key, day, workspace, taken.__contains__)
                taken.add(name)
                known[draft.key] = (last + len(rows) + 1, name)
                rows.append((
                    *known[draft.key], workspace, draft.key, draft.kind, draft.summary, draft.details,
                    draft.confidence, draft.lasting, draft.target_skill, draft.evidence_text, draft.note,
                    draft.source, now, now, now,
                ))  # fmt: skip
            num, name = known[draft.key]
            answers.append((name, new))
            evidence += [(num, item.event_key, item.session, now, item.source, item.line) for item in items]
            if num <= last:
                requeued += [(now, now, num, item.event_key) for item in items]
        store.many(_INSERT, rows)
        store.many(_REQUEUE, requeued)
        store.many(_INSERT_EVIDENCE, evidence)
    return answers
