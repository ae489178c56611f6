"""Finding the few lessons that bear on a prompt, an error or a file."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable

from lessonbook.events import SHELL, TOOL, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import matching, scope
from lessonbook.recall import relevance
from lessonbook.store import entities, lessons, outcomes
from lessonbook.store.connection import Store
from lessonbook.text import tokens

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
        call = Event(TOOL, tool=SHELL, text=command, failed=True, output=text, cwd=cwd)
        return resolve_conflicts(store, _by_error(store, call), skip)
    subject = relevance.Text(store, text, error=False)
    found = [each for each in _by_words(store, subject, _estimates(store, subject)) if is_apt(each, text)]
    return resolve_conflicts(store, found + _by_globs(store, _paths_in(text)), skip)


def for_path(store: Store, path: str, skip: Skip | None = None) -> list[Lesson]:
    """At most three lessons whose file patterns fit the path."""
    return resolve_conflicts(store, _by_globs(store, [path]), skip)


def is_apt(lesson: Lesson, prompt: str) -> bool:
    """Whether a lesson that shares words with a prompt shares the ones that matter.

    A mined summary is mostly the project's paths and names, which nearly every prompt there shares. The
    prompt must name its command.
    """
    if not lesson.command or lesson.when or not lesson.summary.startswith("When "):
        return True
    from lessonbook.text.invocation import invocations

    commands = [*invocations(lesson.command), *invocations(lesson.fix)]
    said = {word[0] for word in tokens.words(prompt)}
    named = ([word[0] for word in tokens.words(" ".join(each.head))] for each in commands if not each.piped)
    return any(words and 3 * len(said.intersection(words)) >= 2 * len(words) for words in named)


def _by_error(store: Store, call: Event) -> list[Lesson]:
    """The lessons of this very mistake, those that share enough words with it, and those that name it."""
    from lessonbook.detect.mistakes import read_mistake
    from lessonbook.lessons import repeats
    from lessonbook.text.signature import signature

    exact = (
        repeats.mined_again(store, call, read_mistake(call))
        if call.text and outcomes.any_mined(store)
        else []
    )
    exact += lessons.by_signature(store, signature(call.output))
    text = relevance.Text(store, f"$ {' '.join(call.text[:500].split())}\n{call.output}", error=True)
    scores, failure = _estimates(store, text), repeats.Failure(call.output)
    found = _by_words(store, text, scores)
    likely = [match for match in _best(scores) if match.in_head]
    read = zip(likely, lessons.by_nums(store, [match.num for match in likely]))
    found += [lesson for match, lesson in read if failure.is_named_by(lesson, match.row["refused"].split())]
    return exact + [each for each in found if not failure.is_another_case_than(each)]


def _estimates(store: Store, text: relevance.Text) -> dict[matching.Match, float]:
    matches = matching.find(store, text.query, _MATCHES, _POSTINGS, text.distinctive())
    return {
        match: relevance.estimate(text, match) for match in matches if _may_show(store, _outline(match.row))
    }


def _best(scores: dict[matching.Match, float]) -> list[matching.Match]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_READ_IN_FULL]


def _by_words(store: Store, text: relevance.Text, scores: dict[matching.Match, float]) -> list[Lesson]:
    likely = [match for match in _best(scores) if scores[match] >= _WORTH_READING]
    ranked = []
    for match, lesson in zip(likely, lessons.by_nums(store, [match.num for match in likely])):
        score = scores[match] + relevance.phrasing(text, lesson)
        if score >= 1:
            ranked.append((score * match.rank_weight, lesson.num, lesson))
    ranked.sort(reverse=True)
    return [lesson for score, _, lesson in ranked if score >= min(_RUNNER_UP * ranked[0][0], 1.5)]


def _may_show(store: Store, lesson: Lesson) -> bool:
    # A feature request that was met is history. A resolved error still holds its fix.
    is_met = lesson.type == "FTR" and lesson.status == "resolved"
    return not is_met and scope.in_force(store.workspace, lesson)


def _outline(row: sqlite3.Row) -> Lesson:
    """As much of a lesson as an index row holds to tell whether it is in force."""
    fields = {name: row[name] for name in ("status", "superseded_by", "workspace", "scope", "area")}
    return Lesson(row["type"], "", **fields)


def _paths_in(text: str) -> list[str]:
    words = (word.rstrip(".").strip("`'\"()[]<>,;:!?@") for word in text[: relevance.MAX_TEXT].split())
    # What follows a colon is a line number, unless a drive's letter comes before it.
    local = (word.replace("\\", "/") for word in words if "://" not in word)
    paths = (word[2 * (word[1:3] == ":/") :].partition(":")[0] for word in local)
    return [path for path in paths if "/" in path or "." in path or path.endswith("file")][:_MOST_PATHS]


def _by_globs(store: Store, paths: list[str]) -> list[Lesson]:
    known = entities.of_kind(store, "glob", _MOST_GLOBS) if paths else []
    if not known:
        return []
    from lessonbook.text.globs import matches

    fitting = [glob for glob in known if any(matches(glob, path) for path in paths)]
    # The longest pattern is the most particular.
    fitting = sorted(fitting, key=len, reverse=True)[:_READ_IN_FULL]
    nums = [num for glob in fitting for num in entities.lessons_of(store, f"glob:{glob}", _READ_IN_FULL)]
    return lessons.by_nums(store, nums)


def resolve_conflicts(
    store: Store, found: Iterable[Lesson], skip: Skip | None, limit: int = MAX_LESSONS
) -> list[Lesson]:
    """Of lessons that answer one question differently, keep the narrowest, and then the newest."""
    usable = {lesson.num: lesson for lesson in found if _may_show(store, lesson)}
    chosen: list[Lesson] = []
    for lesson in usable.values():
        stronger = [other for other in _rivals(store, lesson, usable) if _standing(other) > _standing(lesson)]
        if any(other.num in usable for other in stronger) or (skip and skip(lesson)):
            continue
        lesson.rival = stronger[0].id if stronger else ""
        chosen.append(lesson)
        if len(chosen) == limit:
            break
    return chosen


def _rivals(store: Store, lesson: Lesson, usable: dict[int, Lesson]) -> list[Lesson]:
    opposed = [other for other in lessons.opposing(store, lesson) if scope.belongs(store.workspace, other)]
    # A project's lesson overrides a wider one that has its key.
    return opposed + [
        other
        for other in usable.values()
        if lesson.pattern and other.pattern == lesson.pattern and _standing(other)[0] > _standing(lesson)[0]
    ]


def _standing(lesson: Lesson) -> tuple[int, str, int]:
    return -scope.breadth(lesson.scope, lesson.area), lesson.last_seen, lesson.num
