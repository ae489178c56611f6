"""Recall: the few lessons that bear on a prompt or an error, and otherwise nothing."""

from __future__ import annotations

from lessonbook.recall import matching
from lessonbook.store import lessons
from lessonbook.text import tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store

MAX_LESSONS = 3


def recall(
    store: Store,
    text: str,
    error: bool = False,
    command: str = "",
    skip: Callable[[Lesson], bool] | None = None,
) -> list[Lesson]:
    """At most three lessons, best first. With `error`, `text` is the output of a failed `command`."""
    query = matching.Query(store, tokens.terms(f"{command}\n{text}"))
    matches = [match for match in matching.find(store, query, 30) if len(match.in_head) > 1]
    matches.sort(key=lambda match: -len(match.in_head))
    found = lessons.by_nums(store, [match.num for match in matches])
    return [lesson for lesson in found if lesson.type != "DOC" and not (skip and skip(lesson))][:MAX_LESSONS]
