"""Trying a model on text of our own, to see that it does its job."""

from __future__ import annotations

from lessonbook.models import packing
from lessonbook.models.client import Client
from lessonbook.models.endpoint import EMBEDDING, RERANKER, Endpoint

_QUERY = "How do I add a package to the project?"
_TEXTS = ("The soup needs more salt.", "Add a package to the project with the package manager.")


def trial(endpoint: Endpoint) -> str:
    """Say what the model did, or raise `ModelError`. Nothing of the user's is sent."""
    client = Client(endpoint)
    if endpoint.role == EMBEDDING:
        *texts, query = client.embed(_TEXTS, [_QUERY])
        scores = [packing.cosine(query, packing.pack(text)) for text in texts]
        outcome = f"gives vectors of {len(query):,} numbers"
    elif endpoint.role == RERANKER:
        scores, outcome = client.rerank(_QUERY, _TEXTS), "ranks texts"
    elif client.chat("Answer with the one word: ready"):
        return "answers"
    else:
        raise endpoint.error("answered with nothing")
    if scores[1] <= scores[0]:
        raise endpoint.error("answers, but does not prefer a related text to an unrelated one")
    return outcome
