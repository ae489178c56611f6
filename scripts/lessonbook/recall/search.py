"""Search: whatever shares distinctive words with a query, best first. The query is always plain text."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.lesson import DOCUMENT, TYPES, Lesson
from lessonbook.lessons import matching, scope
from lessonbook.store import entities, index, lessons, topics
from lessonbook.store.connection import Store
from lessonbook.text import tokens
from lessonbook.text.decode import clean

_EVERYTHING = 10**9
_WORDS_INFLECTED = 12
_BODY_WEIGHT = 0.7
_TOPIC_WEIGHT = 0.25
# A hit this far below the best shares only a stray word with the query.
_WEAKEST = 0.3


class Hit:
    """A lesson, its score from 0 to 1, and the summary of its topic once a job has written it."""

    def __init__(self, lesson: Lesson, score: float) -> None:
        self.lesson = lesson
        self.score = score
        self.topic: topics.Topic | None = None

    def as_dict(self) -> dict[str, object]:
        lesson = self.lesson
        return {
            "id": lesson.id,
            "chunk_id": lesson.uid,
            "summary": lesson.summary,
            "type": lesson.type,
            "date": lesson.last_seen,
            "score": round(self.score, 4),
            "content": _content(lesson)[:200],
            "details": lesson.details,
            "pattern": lesson.pattern,
            "area": lesson.area,
            "status": lesson.status,
            "tier": lesson.tier,
            "recurrence": lesson.recurrence,
            "superseded_by": lesson.superseded_by or None,
            "origin": lesson.origin or None,
            "topic": lesson.topic,
            "topic_summary": self.topic.summary if self.topic else None,
        }


def _content(lesson: Lesson) -> str:
    if lesson.type == DOCUMENT:
        return lesson.details
    key = f" [Pattern-Key: {lesson.pattern}]" if lesson.pattern else ""
    details = f"\n- **Details**: {lesson.details}" if lesson.details else ""
    heading = f"### {lesson.id} ({lesson.first_seen}){key}"
    return f"{heading}\n- **Type**: {lesson.type}\n- **Summary**: {lesson.summary}{details}"


def search(store: Store, text: str, limit: int = 20, everywhere: bool = False) -> list[Hit]:
    """The best `limit` hits; 0 is no limit. `pk:KEY`, `entity:ID`, `topic:ID` and an ID are exact.

    In a shared learning root, what another project keeps to itself is found only with `everywhere`.
    """
    text = clean(text).strip()
    if not text:
        raise LessonbookError("the query is empty; give some words, or pk:KEY")
    limit = limit or _EVERYTHING
    exact = _exact(store, text, limit)
    hits = _by_words(store, text, limit) if exact is None else [Hit(lesson, 1.0) for lesson in exact]
    hits = [hit for hit in hits if everywhere or _is_searched(store, hit.lesson)][:limit]
    summaries = topics.by_ids(store, list({hit.lesson.topic for hit in hits[:500]}))
    for hit in hits:
        hit.topic = summaries.get(hit.lesson.topic)
    return hits


def with_personal(hits: list[Hit], own: Store | None, text: str, limit: int) -> list[Hit]:
    """A project's hits, with each of the user's own before the first that scores less."""
    merged = list(hits)
    for hit in search(own, text, limit) if own else ():
        merged.insert(
            next((at for at, each in enumerate(merged) if each.score < hit.score), len(merged)), hit
        )
    return merged[: limit or None]


def _is_searched(store: Store, lesson: Lesson) -> bool:
    return scope.is_searched(store.workspace, lesson.workspace, lesson.scope, lesson.area)


def _exact(store: Store, text: str, limit: int) -> list[Lesson] | None:
    prefix, colon, name = text.partition(":")
    name = name.strip().lower()
    if colon and prefix == "pk":
        return lessons.by_nums(store, entities.lessons_of(store, f"pattern-key:{name}", limit))
    if colon and prefix == "entity":
        kind, _, value = name.partition(":")
        if kind == "entry":
            return [lesson] if (lesson := lessons.by_id(store, value.upper())) else []
        if kind == "type" and value.upper() in TYPES:
            return lessons.of_type(store, value.upper(), limit)
        return _mentioning(store, name, limit)
    if colon and prefix == "topic":
        return topics.members(store, name, limit) or None
    return [lesson] if (lesson := lessons.by_id(store, text.upper())) else None


def _mentioning(store: Store, entity: str, limit: int) -> list[Lesson]:
    """A key or an area is itself a `kind:name`, and is found under that name too."""
    names = (entity, f"pattern-key:{entity}", f"area:{entity}")
    nums = dict.fromkeys(num for name in names for num in entities.lessons_of(store, name, limit))
    return lessons.by_nums(store, list(nums)[:limit])


def _by_words(store: Store, text: str, limit: int) -> list[Hit]:
    query = matching.Query(store, tokens.terms(text))
    if not query.terms:
        return [Hit(lesson, 0.5) for lesson in lessons.by_nums(store, index.containing(store, text, limit))]
    # The stemmer knows only English, so other words are looked up by their start.
    unknown = [word for word in text.split()[:_WORDS_INFLECTED] if _needs_forms(word, query)]
    if forms := [term for word in unknown for term in matching.other_forms(store, word.strip(".,;:!?"))]:
        query = matching.Query(store, [*query.counts, *forms])
    if not query.counts and len(query.terms) == 1 and len(query.terms[0]) > 2:
        query = matching.Query(store, index.completions(store, query.terms[0], 20))
    matches = matching.find(store, query, max(100, 2 * limit), postings=max(2_000, 4 * limit))
    summaries = topics.by_ids(store, list({match.row["topic"] for match in matches[:500]}))
    scores = {match.num: _score(query, match, summaries.get(match.row["topic"])) for match in matches}
    best = sorted(scores, key=lambda num: (scores[num], num), reverse=True)[: limit + 20]
    hits = [
        Hit(lesson, scores[lesson.num] * _wording(text, lesson)) for lesson in lessons.by_nums(store, best)
    ]
    hits.sort(key=lambda hit: -hit.score)
    return [hit for hit in hits if hit.score >= _WEAKEST * hits[0].score]


def _needs_forms(word: str, query: matching.Query) -> bool:
    return not word.isascii() or not any(term in query.counts for term in tokens.terms(word))


def _score(query: matching.Query, match: matching.Match, topic: topics.Topic | None) -> float:
    """The share of the query's rarity that the lesson holds. Its topic's keywords make up a little."""
    held = dict.fromkeys(topic.keywords if topic else (), _TOPIC_WEIGHT)
    held.update(dict.fromkeys(match.in_body, _BODY_WEIGHT))
    held.update(dict.fromkeys(match.in_head, 1.0))
    whole = sum(map(query.rarity, query.counts)) + (len(query.terms) - len(query.counts))
    share = sum(query.rarity(term) * weight for term, weight in held.items() if term in query.counts) / whole
    focus = len(match.in_head) / (len(match.head) + len(match.body) / 10 + 1)
    return share * (0.9 + 0.1 * focus) * match.rank_weight * (0.6 if match.row["superseded_by"] else 1.0)


def _wording(text: str, lesson: Lesson) -> float:
    """Prefer a lesson that holds the query just as it was typed."""
    written = f"{lesson.summary}\n{lesson.details}\n{lesson.pattern}".casefold()
    return 1.0 if text.casefold() in written else 0.8


def touch(store: Store, hit: Hit, session: str = "") -> bool:
    """Report that a hit's situation came up again. It counts once a day."""
    with store.transaction():
        lesson = lessons.get(store, hit.lesson.num)
        if lesson is None or not lessons.recur(store, lesson, f"touch:{clock.today()}", session=session):
            return False
    hit.lesson = lesson
    return True
