"""Finding the few lessons that bear on a prompt, an error or a file.

A short lesson such as "EADDRINUSE on port 3000" shares too few words with an output to be shown for their
weight. What it shares is the name of the error, and that is enough.

Its text is mostly the project's paths and names, which nearly every prompt and log there shares. What it
is about is known exactly, so shared words alone are no reason to show it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable

from lessonbook.events import SHELL, TOOL, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import details, matching, scope
from lessonbook.recall import relevance
from lessonbook.store import conflicts, keywords, lessons
from lessonbook.store import entities as stored_entities
from lessonbook.store.connection import Store
from lessonbook.store.entities import lessons_of
from lessonbook.text import entities, tokens
from lessonbook.text.signature import error_line, output_lines, stable_words

_DETAILS_READ = 400
_SHORTEST_COMPLAINT = 3
_EDGES = "\"'`()[]<>,;:.!?"
# Raised for so many causes that the name alone says nothing.
_BROAD = frozenset((
    "assertionerror", "attributeerror", "eacces", "einval", "elifecycle", "enoent", "eperm", "error",
    "exception", "filenotfounderror", "importerror", "indexerror", "keyerror", "nameerror",
    "nullpointerexception", "oserror", "referenceerror", "runtimeerror", "runtimeexception", "syntaxerror",
    "typeerror", "valueerror",
))  # fmt: skip
# Complaints that are whole without a subject, unlike "is not defined".
_CONDITIONS = ("out of memory", "no space left", "address already in use", "too many open files")
_ABSENT = ("not found", "not installed", "is missing", "does not exist")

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


class Failure:
    """A failed command's output, reduced to what could name its error."""

    __slots__ = ("line", "missing", "names", "words")

    def __init__(self, output: str) -> None:
        self.line = error_line(output)
        lowered = self.line.lower()
        self.names = _codes(output) | {phrase for phrase in _CONDITIONS if phrase in lowered}
        # Some tools spell a code in words: externally-managed-environment.
        words = (word.strip(_EDGES) for word in lowered.split()[:3] if lowered.startswith("error"))
        self.names.update(word for word in words if word.count("-") > 1 and word.replace("-", "").isalpha())
        self.words = stable_words(self.line)
        self.missing = self.words[0] if self.words[1:] == ["command", "not", "found"] else ""

    def is_named_by(self, lesson: Lesson, refused: list[str]) -> bool:
        """`refused` are the tools that the lesson speaks against."""
        summary = lesson.summary.lower()
        words = summary.split()
        bare = [word.strip(_EDGES) for word in words]
        is_absent = self.missing in refused or any(cue in summary for cue in _ABSENT)
        if self.missing and self.missing in bare and is_absent:
            return True
        # After a colon the lesson quotes one case of the error, and this may be another.
        unqualified = " ".join(name for word, name in zip(words, bare) if not word.endswith(":"))
        if any(f" {name} " in f" {unqualified} " for name in self.names):
            return True
        opening = Lesson(lesson.type, lesson.summary, lesson.details[:_DETAILS_READ])
        return details.quotes(opening, self.line)

    def is_another_case_than(self, lesson: Lesson) -> bool:
        """Whether the summary quotes this complaint about something else, as for another missing module."""
        *complaint, subject = self.words or [""]
        if len(complaint) < _SHORTEST_COMPLAINT or lesson.when:
            return False
        said = f" {' '.join(stable_words(lesson.summary))} "
        rest = said.partition(f" {' '.join(complaint)} ")[2]
        return bool(rest) and subject not in f"{said} {lesson.details.lower()}"


def _codes(output: str) -> set[str]:
    lines = output_lines(output)
    # A code in a passing remark of a long log is not what the command failed with.
    telling = lines if len(lines) <= 3 else [error_line(output)]
    found = entities.extract(" ".join(telling))
    return {name.partition(":")[2].rpartition(".")[2] for name in found if found[name] == "error"} - _BROAD


def answers(store: Store, output: str, command: str, cwd: str = "") -> list[Lesson]:
    """The lessons whose very mistake this failure is, whatever its words."""
    if not (command and keywords.any_mined(store)):
        return []
    from lessonbook.detect.mistakes import read_mistake
    from lessonbook.lessons.repeats import mined_again

    call = Event(TOOL, tool=SHELL, text=command, failed=True, output=output, cwd=cwd)
    return mined_again(store, call, read_mistake(call))


def is_its_error(store: Store, lesson: Lesson, call: Event) -> bool:
    """Whether a failure is the error that the lesson answers, and does not merely share words with it."""
    from lessonbook.detect.mistakes import read_mistake
    from lessonbook.lessons.repeats import failed_again

    known = [*_by_signature(store, call.output), *failed_again(store, call, read_mistake(call))]
    return any(each.num == lesson.num for each in known) or Failure(call.output).is_named_by(lesson, [])


def is_apt(lesson: Lesson, text: str, error: bool) -> bool:
    """Whether a lesson that shares words with a prompt or an output shares the ones that matter."""
    if not lesson.command or (lesson.when and not error):
        return True
    if error:
        from lessonbook.text.signature import signature

        ours, theirs = set(lesson.signature.split()), set(signature(text).split())
        return 3 * len(ours & theirs) >= 2 * len(ours | theirs)
    if not lesson.summary.startswith("When "):
        return True  # the reviewer's own words
    from lessonbook.text.invocation import invocations

    heads = [
        each.head for line in (lesson.command, lesson.fix) for each in invocations(line) if not each.piped
    ]
    said = {word[0] for word in tokens.words(text)}
    named = ([word[0] for word in tokens.words(" ".join(head))] for head in heads)
    return any(words and 3 * len(said.intersection(words)) >= 2 * len(words) for words in named)


def recall(
    store: Store, text: str, error: bool = False, command: str = "", skip: Skip | None = None, cwd: str = ""
) -> list[Lesson]:
    """At most three lessons, best first. With `error`, `text` is the output of a failed `command`."""
    if error:
        subject = relevance.Text(store, f"$ {' '.join(command[:500].split())}\n{text}", error=True)
        exact = answers(store, text, command, cwd) + _by_signature(store, text)
        return resolve_conflicts(store, exact + _apt(_by_error(store, subject, text), text, error), skip)
    subject = relevance.Text(store, text, error=False)
    found = _by_words(store, subject, _estimates(store, subject))
    return resolve_conflicts(store, _apt(found, text, error) + _by_globs(store, _paths_in(text)), skip)


def for_path(store: Store, path: str, skip: Skip | None = None) -> list[Lesson]:
    """At most three lessons whose file patterns fit the path."""
    return resolve_conflicts(store, _by_globs(store, [path]), skip)


def _apt(found: list[Lesson], text: str, error: bool) -> list[Lesson]:
    return [lesson for lesson in found if is_apt(lesson, text, error)]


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

    failure = Failure(output)
    read = zip(likely, lessons.by_nums(store, [match.num for match in likely]))
    found += [lesson for match, lesson in read if failure.is_named_by(lesson, match.row["refused"].split())]
    return [lesson for lesson in found if not failure.is_another_case_than(lesson)]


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
    known = stored_entities.globs(store, _MOST_GLOBS) if paths else []
    if not known:
        return []
    from lessonbook.text.globs import matches

    fitting = [glob for glob in known if any(matches(glob, path) for path in paths)]
    # The longest pattern is the most particular.
    fitting = sorted(fitting, key=len, reverse=True)[:_READ_IN_FULL]
    nums = [num for glob in fitting for num in lessons_of(store, f"glob:{glob}", _READ_IN_FULL)]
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
    opposed = [other for other in conflicts.opposing(store, lesson) if scope.belongs(store.workspace, other)]
    # A project's lesson overrides a wider one that has its key.
    return opposed + [
        other
        for other in usable.values()
        if lesson.pattern and other.pattern == lesson.pattern and _standing(other)[0] > _standing(lesson)[0]
    ]


def _standing(lesson: Lesson) -> tuple[int, str, int]:
    return -scope.breadth(lesson.scope, lesson.area), lesson.last_seen, lesson.num
