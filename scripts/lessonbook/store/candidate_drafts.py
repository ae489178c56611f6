"""What a candidate said before a model worded or rejected it, so that a person can have it back."""

from __future__ import annotations

import json
from collections.abc import Sequence

from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store

_KEPT = "summary, details, note, search_terms"


def drafted(store: Store) -> set[int]:
    """The numbers of the candidates that a model has judged."""
    return {row[0] for row in store.rows("SELECT candidate FROM candidate_drafts")}


def remember(store: Store, candidate: Candidate) -> None:
    """Keep the candidate as it is now, unless an earlier state is kept already."""
    store.execute(
        f"INSERT OR IGNORE INTO candidate_drafts SELECT num, {_KEPT} FROM candidates WHERE num = ?",
        (candidate.num,),
    )


def restore(store: Store, candidate: Candidate) -> bool:
    """Put back what was kept, and return whether anything was. The candidate still counts as judged."""
    return bool(
        store.execute(
            f"UPDATE candidates SET ({_KEPT}) = (SELECT {_KEPT} FROM candidate_drafts WHERE candidate = num)"
            " WHERE num = ? AND num IN (SELECT candidate FROM candidate_drafts)",
            (candidate.num,),
        ).rowcount
    )


def set_search_terms(store: Store, candidate: Candidate, terms: Sequence[str]) -> None:
    candidate.search_terms = list(terms)
    store.execute(
        "UPDATE candidates SET search_terms = ? WHERE num = ?",
        (json.dumps(candidate.search_terms, ensure_ascii=False), candidate.num),
    )
