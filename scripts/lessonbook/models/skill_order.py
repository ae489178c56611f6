"""Ordering skills with models. One that fails leaves a warning, and the order as it was without it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from lessonbook.models import endpoint, fusion
from lessonbook.models.client import Client
from lessonbook.models.endpoint import ModelError
from lessonbook.models.search import Wanted, Warn
from lessonbook.models.space import Space
from lessonbook.skills import evidence, search
from lessonbook.skills.discovery import Found
from lessonbook.skills.evidence import Use
from lessonbook.skills.search import Match
from lessonbook.store.connection import Store


def rank(store: Store, skills: Sequence[Found], query: str, wanted: Wanted, warn: Warn) -> list[Match]:
    """The skills that hold the query's words or are near its meaning, best first."""
    matches, project = search.rank(skills, query), store.workspace.project
    if wanted.semantic:
        try:
            client = Client(endpoint.require(project, endpoint.EMBEDDING, wanted.timeout))
            matches = _by_meaning(store, client, search.by_words(skills, query), query)
        except ModelError as error:
            warn(f"{error}. These results are by words alone")
    if wanted.rerank:
        try:
            client = Client(endpoint.require(project, endpoint.RERANKER, wanted.timeout))
            texts = [_text_of(match.found) for match in matches[: fusion.RERANKED]]
            for match, score in zip(
                matches, fusion.reranked(client, query, texts, [m.score for m in matches])
            ):
                match.score = score
        except ModelError as error:
            warn(f"{error}. These results are not reranked")
    return search.order(matches)


def places(store: Store, uses: Sequence[Use], wanted: Wanted, warn: Warn) -> list[Use]:
    """The same skills, those first whose lessons are most about what the skill is for."""
    pairs = [
        ("\n".join(lesson.advice for lesson in evidence.lessons_of(store, use)), _text_of(use.found))
        for use in uses
        if use.found
    ]
    order, project = list(range(len(uses))), store.workspace.project
    if len(pairs) < max(len(uses), 2):
        return list(uses)
    if wanted.semantic:
        try:
            client = Client(endpoint.require(project, endpoint.EMBEDDING, wanted.timeout))
            with closing(Space(store, client, [learned for learned, _ in pairs])) as space:
                packed = space.of_texts([skill for _, skill in pairs])
            order.sort(key=lambda at: -space.queries[at].nearness(packed[at]))
        except ModelError as error:
            warn(f"{error}. The skills are in the order of their evidence")
    if wanted.rerank:
        try:
            client = Client(endpoint.require(project, endpoint.RERANKER, wanted.timeout))
            scores = {at: client.rerank(pairs[at][0], [pairs[at][1]])[0] for at in order[: fusion.RERANKED]}
            order[: len(scores)] = sorted(scores, key=lambda at: -scores[at])
        except ModelError as error:
            warn(f"{error}. The skills are not reranked")
    return [uses[at] for at in order]


def _by_meaning(store: Store, client: Client, matches: list[Match], query: str) -> list[Match]:
    with closing(Space(store, client, [query])) as space:
        packed = space.of_texts([_text_of(match.found) for match in matches])
    near = [space.queries[0].nearness(each) for each in packed]
    least = fusion.least_nearness(near)
    return search.order([
        Match(
            match.found,
            fusion.fused(match.score, nearness),
            match.reasons + [f"near in meaning ({nearness:.2f})"] * (nearness >= least),
        )
        for match, nearness in zip(matches, near)
        if match.score or nearness >= least
    ])  # fmt: skip


def _text_of(found: Found) -> str:
    skill = found.readable()
    return f"{found.name.replace('-', ' ')}: {skill.description}\n{skill.body.strip()}"
