"""Accepting and rejecting candidates, and what an accepted one becomes: a lesson, a fact or a draft.

Each is a file under `accepted/` in the learning root, so accepting changes none of the user's own files.
"""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, field

from lessonbook import atomic
from lessonbook.detect import turns
from lessonbook.errors import LessonbookError
from lessonbook.files import skill_file
from lessonbook.lesson import USER_FEEDBACK, Lesson
from lessonbook.lessons import restating
from lessonbook.rules import queue
from lessonbook.store import candidates, lessons
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import one_line

_LESSON_TYPES = {candidates.CORRECTION: "COR", candidates.PREFERENCE: "LRN", candidates.FAILURE_FIX: "ERR"}
_INTERJECTIONS = (
    "no", "nope", "wait", "actually", "hmm", "ok", "okay", "ugh", "also", "wrong", "that's wrong", "remember",
    "不", "不对", "错了", "等等", "记住",
)  # fmt: skip


@dataclass
class Wording:
    """What the reviewer adds. A summary or details left at None come from the candidate."""

    summary: str | None = None
    details: str | None = None
    pattern: str = ""
    area: str = ""
    when: list[str] = field(default_factory=list)
    globs: list[str] = field(default_factory=list)
    extra: dict[str, str] = field(default_factory=dict)
    standing: bool = False

    def __post_init__(self) -> None:
        if self.summary is not None and not self.summary.strip():
            raise LessonbookError(
                "--summary is empty; word the lesson, or leave it out to keep the candidate's"
            )


@dataclass
class Accepted:
    """What a candidate became: a lesson, or the file at `path`. `again` when it already had."""

    candidate: Candidate
    lesson: Lesson | None = None
    path: str = ""
    again: bool = False
    merged: bool = False
    similar: list[Lesson] = field(default_factory=list)
    conflicts: list[Lesson] = field(default_factory=list)


def accept(store: Store, candidate_id: str, wording: Wording | None = None) -> Accepted:
    """Turn a candidate into a lesson, a fact, a skill draft or an eval case. A repeat changes nothing."""
    wording = wording or Wording()
    with store.transaction():
        candidate = candidates.get(store, candidate_id)
        again = candidate.status == candidates.ACCEPTED
        if known := lesson_of(store, candidate):
            candidates.mark(store, candidate, candidates.ACCEPTED, lesson=known.num)
            return Accepted(candidate, known, again=True)
        if candidate.kind in _LESSON_TYPES:
            return _make_lesson(store, candidate, wording)
        if not again:
            candidates.reword(store, candidate, wording.summary, wording.details)
            candidates.mark(store, candidate, candidates.ACCEPTED)
        return Accepted(candidate, path=_write_accepted(store, candidate), again=again)


def reject(store: Store, candidate_id: str, note: str | None = None) -> Candidate:
    """Take a candidate off the queue for good: the same point is never proposed again."""
    with store.transaction():
        candidate = candidates.get(store, candidate_id)
        if candidate.note == restating.NOTE:
            candidates.unlink(store, candidate)  # It closed by itself, and the reviewer knows better.
        if lesson := lesson_of(store, candidate):
            raise LessonbookError(
                f"{candidate.id} is already the lesson {lesson.id}; `forget {lesson.id}` removes that"
            )
        candidates.mark(store, candidate, candidates.REJECTED, note=note)
    return candidate


def lesson_of(store: Store, candidate: Candidate) -> Lesson | None:
    """Return the lesson that a candidate became, here or by a link made in memory-pipeline.py."""
    if candidate.lesson is not None:
        return lessons.get(store, candidate.lesson)
    linked = candidate.status == candidates.ACCEPTED and candidate.linked_entry
    return lessons.by_id(store, candidate.linked_entry) if linked else None


def _make_lesson(store: Store, candidate: Candidate, wording: Wording) -> Accepted:
    seen = [(item.event_key, item.at, item.session) for item in candidates.evidence(store, candidate)]
    result = queue.log_and_consider(store, draft_of(candidate, wording), evidence=seen)
    lesson = result.lesson
    candidates.mark(store, candidate, candidates.ACCEPTED, linked_entry=lesson.id, lesson=lesson.num)
    return Accepted(
        candidate, lesson, merged=result.merged, similar=result.similar, conflicts=result.conflicts
    )


def draft_of(candidate: Candidate, wording: Wording) -> Lesson:
    spoken = candidate.kind != candidates.FAILURE_FIX
    summary = wording.summary or (_as_advice(candidate.summary) if spoken else candidate.summary)
    return Lesson(
        _LESSON_TYPES[candidate.kind],
        summary,
        _details(candidate, wording) if wording.details is None else wording.details,
        pattern=wording.pattern,
        area=wording.area,
        when=wording.when or candidate.search_terms,
        globs=wording.globs,
        signature=candidate.signature,
        command=candidate.command,
        fix=candidate.fix,
        extra={
            **({"Source": USER_FEEDBACK} if candidate.kind == candidates.PREFERENCE else {}),
            **wording.extra,
        },
        # Only a person lays down a rule: "always" in the wording of a fix is the agent's own emphasis.
        standing=spoken and (candidate.standing or wording.standing or turns.is_standing(summary)),
    )


def _details(candidate: Candidate, wording: Wording) -> str:
    if candidate.details:
        return candidate.details
    if candidate.command:
        worked = f"\nWorked: {candidate.fix}" if candidate.fix else ""
        return f"Failed: {candidate.command}\nError: {candidate.error}{worked}"
    # The person's own words are the likeliest to come up in a later prompt.
    return f"First put as: {candidate.summary}" if wording.summary not in (None, candidate.summary) else ""


def _as_advice(words: str) -> str:
    """Drop the "No, " that made sense only as a reply."""
    for opener in _INTERJECTIONS:
        rest = words[len(opener) :]
        if words.lower().startswith(opener) and rest.startswith((", ", ". ", "! ", ": ", "，", "。", "：")):
            rest = rest[1:].lstrip()
            return _as_advice(rest) if len(rest.encode()) > 10 else words
    return words


def _write_accepted(store: Store, candidate: Candidate) -> str:
    """Write the candidate's file and return its path. One that exists may have been edited, and is kept."""
    if candidate.kind == candidates.MEMORY:
        folder, ending, text = "facts", ".md", _fact(candidate)
    elif candidate.kind == candidates.REPLAY_BENCHMARK:
        folder, ending, text = "evals", ".json", _eval_case(candidate, candidates.evidence(store, candidate))
    else:
        folder, ending, text = "skills", ".md", _skill_draft(candidate)
    # memory-pipeline.py takes any text as an ID.
    name = candidate.id if re.fullmatch(r"\w[\w-]{0,79}", candidate.id, re.ASCII) else digest(candidate.id)
    path = store.workspace.path("accepted", folder, name + ending)
    if not os.path.lexists(path):
        atomic.write_text(path, text)
    return path


def _fact(candidate: Candidate) -> str:
    details = "".join(f"  {line}\n" for line in candidate.details.splitlines() if line.strip())
    return f"- {one_line(candidate.summary)}\n{details}"


def _skill_draft(candidate: Candidate) -> str:
    summary = one_line(candidate.summary)
    body = f"{candidate.details or candidate.summary}\n"
    if candidate.kind == candidates.SKILL_UPDATE:
        skill = one_line(candidate.target_skill) or "a skill"
        return f"# Addition to {skill}\n\n" + (f"{summary}\n\n" if candidate.details else "") + body
    words = re.findall(r"[a-z0-9]+", (candidate.target_skill or summary).lower())
    name = skill_file.name_from(words[:6]) or "new-skill"
    return f"{skill_file.front_matter(name, summary[:1024])}\n# {name}\n\n{body}"


def _eval_case(candidate: Candidate, evidence: list[candidates.Evidence]) -> str:
    """Return an `evals.json` with one case: the situation as its prompt, the summary as what to expect."""
    situations = (candidate.details, candidate.command, *(item.excerpt for item in evidence))
    case = {
        "id": candidate.id,
        "prompt": next(filter(None, situations), candidate.summary),
        "expected_output": candidate.summary,
        "assertions": [f"The run does not fail with: {candidate.error}"] if candidate.error else [],
    }
    document = {"skill_name": candidate.target_skill, "evals": [case]}
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
