"""Search with models: cached vectors, their nearness, and joining that with the score of the words."""

from __future__ import annotations

import math
import struct
from array import array
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import mul
from sqlite3 import Row
from statistics import fmean
from typing import TypeVar

from lessonbook.errors import StoreBusy, StoreReadOnly
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.lessons import scope
from lessonbook.llm import endpoint
from lessonbook.llm.client import Client, Vector
from lessonbook.llm.endpoint import EMBEDDING, RERANKER, Endpoint, ModelError
from lessonbook.recall import search as plain
from lessonbook.recall.search import Hit
from lessonbook.store import lessons, topics, vectors
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest

RERANKED = 20
_MEANING = 0.7
_RERANKER = 0.5
# What no word matched is added only if it is this near, and not far behind the nearest.
_FAINTEST = 0.1
_SHARE_OF_NEAREST = 0.5

_T = TypeVar("_T")

# Hits by words that are fused, so that a small --limit gives the start of what a large one gives.
_POOL = 50
_SUPERSEDED = 0.6
# The share of its time in which a search begins new batches of lessons that have no vector.
_CATCHING_UP = 0.25

_SCALE = struct.Struct("<f")
# int.bit_count is several times faster, but Python 3.9 lacks it.
_count_bits: Callable[[int], int] = getattr(int, "bit_count", lambda bits: bin(bits).count("1"))

# Up to this many lessons all are compared in full. Of more, those whose sketches are nearest.
SHORTLIST = 2_000
# Sentences that are about nothing that anyone will search for. The first identifies the model.
_PROBES = (
    "The heron stood in the shallows while the evening fog came in.",
    "She inherited a violin and two chairs from her great-aunt.",
    "Ticket prices for the spring exhibition were announced on Monday.",
)
_SAME_MODEL = 0.995
_WAIT_FOR_LOCK = 2.0

_QUERY = "How do I add a package to the project?"
_TEXTS = ("The soup needs more salt.", "Add a package to the project with the package manager.")


def pack(vector: Sequence[float]) -> bytes:
    step = max(map(abs, vector)) / 127
    levels = array("b", [round(value / step) for value in vector])
    return _SCALE.pack(1 / math.hypot(*levels)) + levels.tobytes()


def cosine(vector: Sequence[float], packed: bytes) -> float:
    """How alike a vector of length 1 and a packed one are, from -1 to 1. Different sizes are -1."""
    if len(packed) != _SCALE.size + len(vector):
        return -1.0
    return float(sum(map(mul, vector, array("b", packed[_SCALE.size :]))) * _SCALE.unpack_from(packed)[0])


def sketch(vector: Sequence[float]) -> bytes:
    bits = int("".join("1" if value > 0 else "0" for value in vector), 2)
    return bits.to_bytes((len(vector) + 7) // 8, "big")


@dataclass
class Query:
    """`floor` is its cosine with unrelated text, which is about 0 for some models and 0.7 for others."""

    vector: Vector
    floor: float

    def nearness(self, packed: bytes) -> float:
        """From 0 for an unrelated text to 1 for the same."""
        share = (cosine(self.vector, packed) - self.floor) / max(1 - self.floor, 0.01)
        return min(max(share, 0.0), 1.0)


def text_of(lesson: Lesson) -> str:
    """What a model is shown of a lesson. The trigger in vectors.sql watches the same fields."""
    if lesson.type == DOCUMENT:
        return lesson.details or lesson.summary
    details = "" if lesson.correct else lesson.details
    return "\n".join(filter(None, (lesson.advice, ", ".join(lesson.when), details)))


class Space:
    """Made with one request, which finds out what model the server runs and embeds the `queries`.

    It writes through a connection of its own that hardly waits. If the store is busy or read-only,
    `unsaved` says so and new vectors last as long as this object. Close it after use.
    """

    def __init__(
        self, store: Store, client: Client, queries: Sequence[str] = (), everywhere: bool = False
    ) -> None:
        self.store, self.client = store, client
        self.unsaved = ""
        self._writer: Store | None = None
        self._held: dict[int, bytes] = {}
        self._everywhere = everywhere
        self._is_searched = lru_cache(maxsize=None)(partial(scope.is_searched, store.workspace))
        found = client.embed(_PROBES, queries)
        self._size, probes = len(found[0]), [pack(each) for each in found[: len(_PROBES)]]
        self.queries = [
            Query(vector, fmean(cosine(vector, probe) for probe in probes))
            for vector in found[len(_PROBES) :]
        ]
        self._name = digest(client.endpoint.model, client.endpoint.document_prefix)
        self._probe = found[0]
        self._model = self._known(store)

    def lacking(self) -> list[int]:
        """The lessons that can be searched from here and have no vector, newest first. No other is sent."""
        return [row["num"] for row in vectors.lacking(self.store, self._model) if self._is_eligible(row)]

    def add(self, nums: Sequence[int]) -> None:
        """Embed these lessons, and cache the vectors."""
        batch = lessons.by_nums(self.store, nums)
        found = self._embed([text_of(lesson) for lesson in batch])
        rows = [(lesson, sketch(each), pack(each)) for lesson, each in zip(batch, found)]
        if not self._save(vectors.put, rows):
            self._held.update((lesson.num, packed) for lesson, _, packed in rows)

    def near(self, query: Query, also: Sequence[int], least: int = 0) -> dict[int, float]:
        """The nearness of the nearest eligible lessons, `least` or more if there are, and of `also`."""
        signs = int.from_bytes(sketch(query.vector), "big")
        sketches = vectors.sketches(self.store, self._model)
        # The fewer signs in which two vectors differ, the nearer they are.
        apart = {num: _count_bits(signs ^ int.from_bytes(other, "big")) for num, other in sketches}
        order = list(dict.fromkeys([*also, *sorted(apart, key=apart.__getitem__)]))
        found = {num: query.nearness(packed) for num, packed in self._held.items()}
        enough = len(found) + max(SHORTLIST, least) + len(also)
        for row in vectors.of_lessons(self.store, self._model, order):
            if len(found) >= enough:
                break
            if self._is_eligible(row):
                found[row["num"]] = query.nearness(row["vector"])
        return found

    def of_texts(self, texts: Sequence[str]) -> list[bytes]:
        """The packed vectors of other texts than lessons, from the cache where it has them."""
        found = {text: vectors.of_text(self.store, self._model, digest(text)) for text in texts}
        missing, size = [text for text in found if not found[text]], self.client.endpoint.batch_size
        for start in range(0, len(missing), size):
            batch = missing[start : start + size]
            found.update(zip(batch, map(pack, self._embed(batch))))
            self._save(vectors.put_texts, {digest(text): found[text] for text in batch})
        return [found[text] for text in texts]

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _is_eligible(self, row: Row) -> bool:
        return self._everywhere or self._is_searched(row["workspace"], row["scope"], row["area"])

    def _embed(self, texts: Sequence[str]) -> list[Vector]:
        found = self.client.embed(texts)
        if found and len(found[0]) != self._size:
            raise self.client.endpoint.error("gave vectors of different sizes")
        return found

    def _known(self, store: Store) -> int:
        """The model's number in the store; 0 if it has none."""
        named = vectors.models_named(store, self._name)
        return next((num for num, probe in named if cosine(self._probe, probe) >= _SAME_MODEL), 0)

    def _save(self, put: Callable[[Store, int, _T], None], rows: _T) -> bool:
        if self.unsaved or not self.store.exists:
            return False
        try:
            self._writer = self._writer or open_store(self.store.workspace, write=True, wait=_WAIT_FOR_LOCK)
            with self._writer.transaction():
                self._model = self._known(self._writer) or vectors.add_model(
                    self._writer, self._name, pack(self._probe)
                )
                put(self._writer, self._model, rows)
        except (StoreBusy, StoreReadOnly) as error:
            self.unsaved = str(error)
        return not self.unsaved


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
class Models:
    """Which models to use. `timeout` replaces each one's own."""

    project: str
    semantic: bool
    rerank: bool
    timeout: float | None
    warn: Callable[[str], None]

    def apply(
        self, value: _T, by_meaning: Callable[[Client, _T], _T], rerank: Callable[[Client, _T], _T]
    ) -> _T:
        """Pass a result through each model that is wanted. One that fails leaves it as it was, and warns."""
        for is_wanted, role, step, fallback in (
            (self.semantic, EMBEDDING, by_meaning, "These results are by words alone"),
            (self.rerank, RERANKER, rerank, "These results are not reranked"),
        ):
            try:
                if is_wanted:
                    value = step(Client(endpoint.require(self.project, role, self.timeout)), value)
            except ModelError as error:
                self.warn(f"{error}. {fallback}")
        return value


def search(store: Store, text: str, limit: int, everywhere: bool, models: Models) -> list[Hit]:
    """The best `limit` hits; 0 is no limit. A key, an entity, a topic or an ID needs no model."""
    unaided, text = plain.search(store, text, limit, everywhere), clean(text).strip()
    if text.startswith(("pk:", "entity:", "topic:")) or lessons.by_id(store, text.upper()):
        return unaided
    size = limit and max(limit, _POOL)
    hits = unaided if size == limit else plain.search(store, text, size, everywhere)

    def by_meaning(client: Client, hits: list[Hit]) -> list[Hit]:
        with closing(Space(store, client, [text], everywhere)) as space:
            return _by_meaning(space, hits, size, models.warn)

    aided = models.apply(hits, by_meaning, lambda client, hits: _reranked(client, text, hits))
    return unaided if aided is hits else aided[: limit or None]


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


def _by_meaning(space: Space, hits: list[Hit], size: int, warn: Callable[[str], None]) -> list[Hit]:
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
            weight = _SUPERSEDED if hit.lesson.superseded_by else 1.0
            hit.score = fused(hit.score, near[hit.lesson.num] * weight)
    return _in_order([*hits, *found])


def _catch_up(space: Space, first: dict[int, Hit], warn: Callable[[str], None]) -> None:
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


def self_test(endpoint: Endpoint) -> str:
    """Say what the model did, or raise `ModelError`. Nothing of the user's is sent."""
    client = Client(endpoint)
    if endpoint.role == EMBEDDING:
        *texts, query = client.embed(_TEXTS, [_QUERY])
        scores = [cosine(query, pack(text)) for text in texts]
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
