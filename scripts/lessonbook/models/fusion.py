"""Joining what words, an embedding model and a reranker say into one score from 0 to 1."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lessonbook.models.client import Client

RERANKED = 20
_MEANING = 0.7
_RERANKER = 0.5
# What no word matched is added only if it is this near, and not far behind the nearest.
_FAINTEST = 0.1
_SHARE_OF_NEAREST = 0.5


def fused(by_words: float, nearness: float) -> float:
    """What holds nearly all the query's words stays high: a model is blind to error codes and rare names."""
    return max((1 - _MEANING) * by_words + _MEANING * nearness, by_words**3)


def least_nearness(all_nearness: Sequence[float]) -> float:
    """How near something must be to be added for its meaning alone."""
    return max(_FAINTEST, _SHARE_OF_NEAREST * max(all_nearness, default=0.0))


def reranked(client: Client, query: str, texts: Sequence[str], scores: Sequence[float]) -> list[float]:
    """New scores for results that come best first. `texts` are those of the first `RERANKED`.

    A reranker counts as far as it is sure: its order among texts that it finds all unrelated is noise.
    """
    if len(texts) < 2:
        return list(scores)
    judged = client.rerank(query, texts)
    if not all(0 <= each <= 1 for each in judged):  # logits, as llama.cpp gives, and not probabilities
        judged = [(1 + math.tanh(each / 2)) / 2 for each in judged]
    shares = judged + [0.0] * (len(scores) - len(judged))
    return [(1 - _RERANKER) * score + _RERANKER * share for score, share in zip(scores, shares)]
