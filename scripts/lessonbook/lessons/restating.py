"""Which lesson a person's words, or a candidate, state again.

Such words count as a repeat, and such a candidate closes by itself, so that nobody is asked to judge it.
"""

from __future__ import annotations

from collections.abc import Iterable

from lessonbook import clock
from lessonbook.detect.repetition import point_terms
from lessonbook.lesson import Lesson
from lessonbook.lessons import matching
from lessonbook.lessons.scope import in_force
from lessonbook.store import candidates, lessons
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store
from lessonbook.text import commonness, similar, tokens

NOTE = "closed by a lesson that was logged"

# An agent logs a lesson soon after the event, so few shared words are then enough.
_SOON = 3600.0
_MOST_LESSONS = 50
_LONGEST_RESTATEMENT = 300
_MINED = (candidates.CORRECTION, candidates.PREFERENCE, candidates.FAILURE_FIX)


def said_again(store: Store, words: str, is_remark: bool) -> Lesson | None:
    """Return the lesson that the words state. Unless they are a known remark, they must say all of it."""
    found = matching.near(store, words, in_summary=True) if len(words) <= _LONGEST_RESTATEMENT else []
    ours = point_terms(words) if found else set()
    # A request that names the right command does not say that the agent ran the wrong one.
    for lesson in (each for each in found if is_remark or not each.command):
        for wording in (lesson.correct or lesson.summary, *lesson.wordings):
            theirs = point_terms(wording)
            wanted = [term for term in theirs if not term.startswith(similar.AGAINST)]
            least = 0.6 * len(wanted) if is_remark else max(2, 0.8 * len(theirs))
            if similar.same_point(ours, theirs) and len(ours & theirs) >= least:
                return lesson
    return None


def close_covered(store: Store, lesson: Lesson) -> None:
    """Close what a lesson that was logged just now covers."""
    for candidate in candidates.listing(store):
        _close(store, candidate, [lesson], clock.now())


def close_if_covered(store: Store, num: int) -> bool:
    """Close a new candidate if a lesson has said it already, and return whether one has."""
    candidate = candidates.by_num(store, num)
    at = max((item.at for item in candidates.evidence(store, candidate)), default=0.0)
    following = lessons.created_between(store, at - 1, at + _SOON, _MOST_LESSONS)
    _close(store, candidate, [*following, *matching.near(store, candidate.summary, in_summary=True)], None)
    return candidate.lesson is not None


def _close(store: Store, candidate: Candidate, found: Iterable[Lesson], logged_at: float | None) -> None:
    found = [each for each in found if each.type != "FTR" and in_force(store.workspace, each)]
    if candidate.kind not in _MINED or not found:
        return
    times = [item.at for item in candidates.evidence(store, candidate) if item.event]
    for lesson in found if times else ():
        # Some hosts give times in whole seconds.
        soon = any(-1 <= (logged_at or lesson.created_at) - at <= _SOON for at in times)
        if _covers(lesson, candidate, soon):
            candidates.mark(
                store, candidate, candidates.ACCEPTED, note=NOTE, linked_entry=lesson.id, lesson=lesson.num
            )
            return


def _covers(lesson: Lesson, candidate: Candidate, soon: bool) -> bool:
    if candidate.signature and candidate.signature == lesson.signature:
        return True
    point, advice = _subject(f"{candidate.summary} {candidate.error}"), _subject(lesson.advice)
    shared = len(point & advice)
    if not shared or shared < min(2, len(point)):
        return False
    if candidate.kind == candidates.FAILURE_FIX:
        return soon and shared >= 0.4 * len(advice)
    theirs, ours = point_terms(lesson.correct or lesson.summary), point_terms(candidate.summary)
    if similar.opposed(ours, theirs):
        return False
    if soon and not lesson.command:
        return shared >= 0.4 * min(len(point), len(advice))
    # A remark on one task may name the subject of a lesson without saying what the lesson says.
    instructs = candidate.lasting >= (candidates.DURABLE if lesson.command else 0.5)
    return instructs and shared >= max(2, 0.6 * len(point), 0.25 * len(advice))


def _subject(text: str) -> set[str]:
    return {whole for whole, *_ in tokens.words(text) if commonness.weight(whole) > commonness.FILLER}
