"""Which stored lessons a draft repeats, resembles or contradicts."""

from __future__ import annotations

from lessonbook.lesson import MAX_DETAILS, Lesson
from lessonbook.lessons import matching, scope
from lessonbook.store import entities, lessons
from lessonbook.store.connection import Store
from lessonbook.text import similar, stance, tokens
from lessonbook.text.stance import CONFLICT, DISTINCT, SAME

_NAMED = 5
_COMPARED = 12
_MAX_WORDINGS = 50
# A shared key says "the same problem". Wordings with less than this in common say otherwise.
_OVERLAP_UNDER_ONE_KEY = 0.25


def relatives(store: Store, draft: Lesson) -> tuple[Lesson | None, list[Lesson], list[Lesson]]:
    """The entry that is surely the same, if any; then similar entries, and conflicting ones."""
    exact = lessons.by_fingerprint(store, draft.fingerprint)
    if exact and _may_count_towards(store, exact):
        return exact, [], lessons.opposing(store, exact)[:_NAMED]
    same, alike, opposed = None, [], []
    for other in _neighbours(store, draft):
        relation = stance.compare(other.advice, draft.advice)
        if same is None and _is_same(other, draft, relation):
            same = other
        elif relation == CONFLICT:
            opposed.append(other)
        elif relation != DISTINCT or _share_key(other, draft):
            alike.append(other)
    return same, alike[:_NAMED], opposed[:_NAMED]


def opposed_to(store: Store, lesson: Lesson) -> list[Lesson]:
    """The other entries that a stored lesson contradicts."""
    others = (other for other in _neighbours(store, lesson) if other.num != lesson.num)
    return [other for other in others if stance.compare(other.advice, lesson.advice) == CONFLICT]


def says(text: str, part: str) -> bool:
    """Whether `text` holds `part`, whatever the case and spacing."""
    return " ".join(part.casefold().split()) in " ".join(text.casefold().split())


def _neighbours(store: Store, draft: Lesson) -> list[Lesson]:
    query = matching.Query(store, tokens.terms(draft.advice))
    matches = matching.find(store, query, 3 * _COMPARED, postings=1_000)
    matches.sort(key=lambda match: -sum(map(query.rarity, match.in_head)))
    nums = entities.lessons_of(store, f"pattern-key:{draft.pattern.lower()}", _COMPARED)
    nums += [match.num for match in matches[:_COMPARED]]
    found = {lesson.num: lesson for lesson in lessons.by_gist(store, draft) + lessons.by_nums(store, nums)}
    return [lesson for lesson in found.values() if _may_count_towards(store, lesson)]


def _may_count_towards(store: Store, lesson: Lesson) -> bool:
    """Counting towards a lesson that this workspace is never shown would lose the new one."""
    # A lesson closed as wont_fix still takes its repeats, or logging it again would undo that decision.
    return scope.in_force(store.workspace, lesson, even_wont_fix=True)


def _share_key(old: Lesson, new: Lesson) -> bool:
    return bool(new.pattern) and old.pattern.lower() == new.pattern.lower()


def _is_same(old: Lesson, new: Lesson, relation: str) -> bool:
    if _is_set_apart(old, new):
        return False
    if relation == SAME or lessons.gist(old) == lessons.gist(new) or new.advice in old.wordings:
        # One summary over different details, as in "Build failed", is two lessons unless a key joins them.
        texts = (f"{old.summary} {old.details}", f"{new.summary} {new.details}")
        agree = (
            says(texts[0], new.details) or says(texts[1], old.details) or bool(old.correct and new.correct)
        )
        return agree or _share_key(old, new) or len(set(tokens.terms(new.advice))) > 3
    return (
        _share_key(old, new)
        and relation != CONFLICT
        and all(stance.is_readable(each.advice) for each in (old, new))
        and similar.overlap(old.advice, new.advice) >= _OVERLAP_UNDER_ONE_KEY
        and not stance.differ_in_substance(old.advice, new.advice)
    )


def _is_set_apart(old: Lesson, new: Lesson) -> bool:
    """Whether the writer filed them apart, or the old entry has no room for more."""
    labels = ((old.pattern, new.pattern), (old.area, new.area), (old.signature, new.signature))
    return (
        (old.type == "FTR") != (new.type == "FTR")
        or any(first and second and first.lower() != second.lower() for first, second in labels)
        or len(old.details) + len(new.details) > MAX_DETAILS - 2
        or (len(old.wordings) >= _MAX_WORDINGS and new.advice not in (old.advice, *old.wordings))
    )
