"""Disagreements between machines, as candidates in the review queue."""

from __future__ import annotations

import json
from collections.abc import Sequence

from lessonbook.errors import LessonbookError
from lessonbook.lesson import Lesson
from lessonbook.lessons import duplicates, edit
from lessonbook.review import verdicts
from lessonbook.rules import promote, queue
from lessonbook.share import versions
from lessonbook.share.versions import Values, Version
from lessonbook.store import candidates, lessons, share
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store
from lessonbook.store.share import Dispute
from lessonbook.text.digest import digest

_QUOTED = 2_000
_CHOICE = "Accept to take the other; reject to keep it as it is."


def decided_fields(store: Store, held: Sequence[Version]) -> set[str]:
    """The fields that are still in dispute although a person here has accepted or rejected the rival."""
    fields: set[str] = set()
    for rival, changes in versions.rivals(held):
        candidate = candidates.by_key(store, _key(rival, changes))
        if candidate and candidate.status in (candidates.ACCEPTED, candidates.REJECTED):
            fields.update(changes)
    return fields


def refresh(store: Store, lesson: Lesson) -> list[str]:
    """Queue each rival wording and withdraw what was settled meanwhile. Return the new candidates' IDs."""
    held = versions.held(store, lesson)
    merged, queued, open_nums = versions.merged(held), [], set()
    for rival, changes in versions.rivals(held):
        lines = [f"Two people changed {lesson.id} at once. {_CHOICE}"]
        for field, value in changes.items():
            lines += [f'The {field} now, by {versions.author(held, field)}: "{merged[field][:_QUOTED]}".']
            lines += [f'The other, by {rival.by}: "{value[:_QUOTED]}".']
        summary = changes.get("summary", merged["summary"])
        candidate, is_new = _queue(store, _key(rival, changes), summary, lines, lesson)
        share.add_dispute(store, Dispute(candidate.num, lesson.num, None, changes))
        open_nums.add(candidate.num)
        queued += [candidate.id] * is_new
    for dispute in share.disputes_over(store, lesson):
        opposing = [other.num for other in lessons.opposing(store, lesson)]
        is_open = dispute.other in opposing or dispute.candidate in open_nums
        candidate = candidates.by_num(store, dispute.candidate)
        if not is_open and candidate.status == candidates.PENDING:
            candidates.mark(store, candidate, candidates.REJECTED, note="settled by a later change")
    return queued


def queue_contradictions(store: Store, lesson: Lesson) -> list[str]:
    """Record what a lesson that has just arrived contradicts. Where that was learned here, ask a person."""
    queued = []
    for other in duplicates.opposed_to(store, lesson):
        lessons.add_conflict(store, lesson.num, other.num)
        if not other.origin:
            lines = [
                f"{lesson.id}, shared by {lesson.origin}, seems to contradict {other.id}: {other.advice}",
                f"Accept to supersede {other.id}. To keep that one: supersede {lesson.id} --by {other.id}",
            ]
            candidate, is_new = _queue(store, digest(lesson.uid, other.uid), lesson.advice, lines, lesson)
            share.add_dispute(store, Dispute(candidate.num, lesson.num, other.num, {}))
            queued += [candidate.id] * is_new
    return queued


def accept(store: Store, candidate_id: str, wording: verdicts.Wording) -> verdicts.Accepted:
    """Accept any candidate: one that stands for a disagreement is settled here, and the rest as usual."""
    with store.transaction():
        candidate = candidates.get(store, candidate_id)
        is_open = verdicts.lesson_of(store, candidate) is None
        if is_open and (settled := _settle(store, candidate, wording.summary)):
            return verdicts.Accepted(candidate, settled)
        return verdicts.accept(store, candidate_id, wording)


def _settle(store: Store, candidate: Candidate, summary: str | None) -> Lesson | None:
    """Settle a disagreement in the candidate's favour, or with `summary`. None if it stands for none."""
    dispute = share.dispute_of(store, candidate.num)
    lesson = lessons.get(store, dispute.lesson) if dispute else None
    if not (dispute and lesson):
        return None
    if candidate.status == candidates.REJECTED:
        raise LessonbookError(f"{candidate.id} is settled already; `learnings edit {lesson.id}` rewords it")
    changes = {**dispute.changes, **({"summary": summary} if summary else {})}
    shared = versions.merged(versions.held(store, lesson))
    versions.put_shared(store, lesson, {**shared, **changes}, set(changes))
    lesson = edit.edit(store, lesson.id, {field: getattr(lesson, field) for field in versions.DISPUTABLE})
    queue.consider(store, lesson)
    if other := lessons.get(store, dispute.other or 0):
        promote.supersede(store, other.id, lesson.id)
    candidates.mark(store, candidate, candidates.ACCEPTED, linked_entry=lesson.id, lesson=lesson.num)
    return lesson


def _key(rival: Version, changes: Values) -> str:
    edited = [(item, rival.edits_of(item[0])) for item in changes.items()]
    return digest(rival.uid, json.dumps(edited, sort_keys=True))


def _queue(store: Store, key: str, summary: str, lines: list[str], lesson: Lesson) -> tuple[Candidate, bool]:
    draft = Candidate(
        candidates.CORRECTION, summary, key=key, details="\n".join(lines), confidence=1.0, lasting=1.0,
        source="share", note=f"a disagreement over {lesson.id}",
    )  # fmt: skip
    return candidates.add(store, draft)
