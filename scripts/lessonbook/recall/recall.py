"""Recall: the few lessons that bear on a prompt, an error or a file, and otherwise nothing."""

from __future__ import annotations

from lessonbook.lesson import DOCUMENT
from lessonbook.recall import matching, mined_lessons, relevance, scope
from lessonbook.store import conflicts, entities, lessons

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterable

    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store

    Skip = Callable[[Lesson], bool]

MAX_LESSONS = 3

_MATCHES = 24
_POSTINGS = 600
_READ_IN_FULL = 8
_WORTH_READING = 0.55
# A lesson this far behind the best one shares the subject and not the point.
_RUNNER_UP = 0.6
_MOST_GLOBS = 2_000
_MOST_PATHS = 8


def recall(
    store: Store, text: str, error: bool = False, command: str = "", skip: Skip | None = None, cwd: str = ""
) -> list[Lesson]:
    """At most three lessons, best first. With `error`, `text` is the output of a failed `command`."""
    if error:
        subject = relevance.Text(store, f"$ {' '.join(command[:500].split())}\n{text}", error=True)
        exact = mined_lessons.answers(store, text, command, cwd) + _by_signature(store, text)
        return settle(store, exact + _apt(_by_error(store, subject, text), text, error), skip)
    subject = relevance.Text(store, text, error=False)
    found = _by_words(store, subject, _estimates(store, subject))
    return settle(store, _apt(found, text, error) + _by_globs(store, _paths_in(text)), skip)


def for_path(store: Store, path: str, skip: Skip | None = None) -> list[Lesson]:
    """At most three lessons whose file patterns fit the path."""
    return settle(store, _by_globs(store, [path]), skip)


def _apt(found: list[Lesson], text: str, error: bool) -> list[Lesson]:
    return [lesson for lesson in found if mined_lessons.is_apt(lesson, text, error)]


def _by_signature(store: Store, output: str) -> list[Lesson]:
    from lessonbook.text.signature import signature

    return lessons.by_signature(store, signature(output))


def _by_error(store: Store, text: relevance.Text, output: str) -> list[Lesson]:
    """The lessons that share enough words with a failure, and then those that name its error."""
    scores = _estimates(store, text)
    found = _by_words(store, text, scores)
    likely = [match for match in _best(scores) if match.in_head]
    if not likely:
        return found
    from lessonbook.recall.named_errors import Failure

    failure = Failure(output)
    read = zip(likely, lessons.by_nums(store, [match.num for match in likely]))
    found += [lesson for match, lesson in read if failure.is_named_by(lesson, match.row["refused"].split())]
    return [lesson for lesson in found if not failure.is_another_case_than(lesson)]


def _estimates(store: Store, text: relevance.Text) -> dict[matching.Match, float]:
    matches = matching.find(store, text.query, _MATCHES, _POSTINGS, text.telling())
    return {match: relevance.estimate(text, match) for match in matches if _is_in_force(store, match.row)}


def _best(scores: dict[matching.Match, float]) -> list[matching.Match]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_READ_IN_FULL]


def _by_words(store: Store, text: relevance.Text, scores: dict[matching.Match, float]) -> list[Lesson]:
    likely = [match for match in _best(scores) if scores[match] >= _WORTH_READING]
    ranked = []
    for match, lesson in zip(likely, lessons.by_nums(store, [match.num for match in likely])):
        score = scores[match] + relevance.phrasing(text, lesson)
        if score >= 1:
            ranked.append((score * match.vigour, lesson.num, lesson))
    ranked.sort(reverse=True)
    return [lesson for score, _, lesson in ranked if score >= min(_RUNNER_UP * ranked[0][0], 1.5)]


def _is_in_force(store: Store, row: sqlite3.Row) -> bool:
    return _may_show(
        store, row["type"], row["status"], row["superseded_by"], (row["workspace"], row["scope"], row["area"])
    )


def _may_show(store: Store, type: str, status: str, superseded_by: str, place: tuple[str, str, str]) -> bool:
    # A feature request that was met is history. A resolved error still holds its fix.
    closed = status == "wont_fix" or (type == "FTR" and status == "resolved")
    return (
        type != DOCUMENT and not closed and not superseded_by and scope.is_recalled(store.workspace, *place)
    )


def _paths_in(text: str) -> list[str]:
    words = (word.rstrip(".").strip("`'\"()[]<>,;:!?@") for word in text[: relevance.MAX_TEXT].split())
    # What follows a colon is a line number, unless a drive's letter comes before it.
    local = (word.replace("\\", "/") for word in words if "://" not in word)
    paths = (word[2 * (word[1:3] == ":/") :].partition(":")[0] for word in local)
    return [path for path in paths if "/" in path or "." in path or path.endswith("file")][:_MOST_PATHS]


def _by_globs(store: Store, paths: list[str]) -> list[Lesson]:
    known = entities.globs(store, _MOST_GLOBS) if paths else []
    if not known:
        return []
    from lessonbook.text.globs import matches

    fitting = [glob for glob in known if any(matches(glob, path) for path in paths)]
    # The longest pattern is the most particular.
    fitting = sorted(fitting, key=len, reverse=True)[:_READ_IN_FULL]
    nums = [num for glob in fitting for num in entities.lessons_of(store, f"glob:{glob}", _READ_IN_FULL)]
    return lessons.by_nums(store, nums)


def settle(store: Store, found: Iterable[Lesson], skip: Skip | None) -> list[Lesson]:
    """Of lessons that answer one question differently, keep the narrowest, and then the newest."""
    usable = {
        lesson.num: lesson
        for lesson in found
        if _may_show(
            store,
            lesson.type,
            lesson.status,
            lesson.superseded_by,
            (lesson.workspace, lesson.scope, lesson.area),
        )
    }
    chosen: list[Lesson] = []
    for lesson in usable.values():
        stronger = [other for other in _rivals(store, lesson, usable) if _standing(other) > _standing(lesson)]
        if any(other.num in usable for other in stronger) or (skip and skip(lesson)):
            continue
        lesson.rival = stronger[0].id if stronger else ""
        chosen.append(lesson)
        if len(chosen) == MAX_LESSONS:
            break
    return chosen


def _rivals(store: Store, lesson: Lesson, usable: dict[int, Lesson]) -> list[Lesson]:
    opposed = [other for other in conflicts.opposing(store, lesson) if scope.belongs(store.workspace, other)]
    # A project's lesson overrides a wider one that has its key.
    return opposed + [
        other
        for other in usable.values()
        if lesson.pattern and other.pattern == lesson.pattern and _standing(other)[0] > _standing(lesson)[0]
    ]


def _standing(lesson: Lesson) -> tuple[int, str, int]:
    return -scope.breadth(lesson.scope, lesson.area), lesson.last_seen, lesson.num
