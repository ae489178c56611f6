"""Search with models, and joining their scores with that of the words. A failure leaves a warning."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from lessonbook.llm import endpoint
from lessonbook.llm.client import Client
from lessonbook.llm.endpoint import ModelError
from lessonbook.llm.space import Space, text_of
from lessonbook.recall import search as plain
from lessonbook.recall.search import Hit
from lessonbook.store import lessons, topics
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean

RERANKED = 20
_MEANING = 0.7
_RERANKER = 0.5
# What no word matched is added only if it is this near, and not far behind the nearest.
_FAINTEST = 0.1
_SHARE_OF_NEAREST = 0.5

Warn = Callable[[str], None]

# Hits by words that are fused, so that a small --limit gives the start of what a large one gives.
_POOL = 50
_SUPERSEDED = 0.6
# The share of its time in which a search begins new batches of lessons that have no vector.
_CATCHING_UP = 0.25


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


@dataclass(frozen=True)
class Wanted:
    """Which models to use. `timeout` replaces each one's own."""

    semantic: bool = False
    rerank: bool = False
    timeout: float | None = None


def search(store: Store, text: str, limit: int, everywhere: bool, wanted: Wanted, warn: Warn) -> list[Hit]:
    """The best `limit` hits; 0 is no limit. A key, an entity, a topic or an ID needs no model."""
    unaided, text = plain.search(store, text, limit, everywhere), clean(text).strip()
    if text.startswith(("pk:", "entity:", "topic:")) or lessons.by_id(store, text.upper()):
        return unaided
    size, project = limit and max(limit, _POOL), store.workspace.project
    hits = unaided if size == limit else plain.search(store, text, size, everywhere)
    is_aided = False
    if wanted.semantic:
        try:
            client = Client(endpoint.require(project, endpoint.EMBEDDING, wanted.timeout))
            with closing(Space(store, client, [text], everywhere)) as space:
                hits, is_aided = _by_meaning(space, hits, size, warn), True
        except ModelError as error:
            warn(f"{error}. These results are by words alone")
    if wanted.rerank:
        try:
            client = Client(endpoint.require(project, endpoint.RERANKER, wanted.timeout))
            hits, is_aided = _reranked(client, text, hits), True
        except ModelError as error:
            warn(f"{error}. These results are not reranked")
    return hits[: limit or None] if is_aided else unaided


def index(space: Space, progress: Callable[[int, int], None]) -> int:
    """Embed every lesson that has no vector, and return how many. An interrupted run keeps its work."""
    lacking, size = space.lacking(), space.client.endpoint.batch_size
    for start in range(0, len(lacking), size):
        progress(start, len(lacking))
        space.client = Client(space.client.endpoint)  # the timeout is for each batch
        space.add(lacking[start : start + size])
        if space.unsaved:
            raise ModelError(space.unsaved)
    return len(lacking)


def _by_meaning(space: Space, hits: list[Hit], size: int, warn: Warn) -> list[Hit]:
    by_words = {hit.lesson.num: hit for hit in hits}
    _catch_up(space, by_words, warn)
    near = space.near(space.queries[0], list(by_words), size)
    least = least_nearness(list(near.values()))
    added = sorted((num for num in near if near[num] >= least and num not in by_words), key=near.__getitem__)
    found = [Hit(lesson, 0.0) for lesson in lessons.by_nums(space.store, added[::-1][: size or None])]
    summaries = topics.by_ids(space.store, list({hit.lesson.topic for hit in found[:500]}))
    for hit in found:
        hit.topic = summaries.get(hit.lesson.topic)
    for hit in (*hits, *found):
        if hit.lesson.num in near:
            standing = _SUPERSEDED if hit.lesson.superseded_by else 1.0
            hit.score = fused(hit.score, near[hit.lesson.num] * standing)
    return _in_order([*hits, *found])


def _catch_up(space: Space, first: dict[int, Hit], warn: Warn) -> None:
    client = space.client
    lacking, done = sorted(space.lacking(), key=lambda num: num not in first), 0
    while done < len(lacking) and (
        not done or client.seconds_left > (1 - _CATCHING_UP) * client.endpoint.timeout
    ):
        space.add(lacking[done : done + client.endpoint.batch_size])
        done += client.endpoint.batch_size
    if done < len(lacking):
        warn(
            f"{len(lacking) - done:,} lesson(s) have no vector yet and are found by words alone;"
            " `learnings model index` makes them all"
        )
    if space.unsaved:
        warn(f"the new vectors were not cached: {space.unsaved}")


def _reranked(client: Client, text: str, hits: list[Hit]) -> list[Hit]:
    texts = [text_of(hit.lesson) for hit in hits[:RERANKED]]
    for hit, score in zip(hits, reranked(client, text, texts, [hit.score for hit in hits])):
        hit.score = score
    return _in_order(hits)


def _in_order(hits: list[Hit]) -> list[Hit]:
    """Best first. A model cannot know that a lesson was replaced, so none comes before its successor."""
    scores = {hit.lesson.id: hit.score for hit in hits}
    for hit in hits:
        hit.score = min(hit.score, scores.get(hit.lesson.superseded_by, 1.0))
    return sorted(hits, key=lambda hit: (-hit.score, bool(hit.lesson.superseded_by)))
