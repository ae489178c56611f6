"""Making a new skill out of related lessons.

Their text goes only into the managed block, so that `forget` and `demote` can take it out again.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.files import block, skill_file
from lessonbook.files.block import Block
from lessonbook.files.change import Edit
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.layout import Place
from lessonbook.lesson import Lesson
from lessonbook.recall import search
from lessonbook.skills import discovery, proposal
from lessonbook.skills.optimizer.lint import LONGEST_DESCRIPTION
from lessonbook.store import lessons, skill_evidence
from lessonbook.store.connection import Store
from lessonbook.text import commonness, similar
from lessonbook.text.redact import redact

# A person picks from a listing, so it may be looser than what joins a skill unasked.
_LISTED, _JOINED = 0.12, 0.3
_LESSONS_COMPARED = 1_000
LESSONS_IN_A_SKILL = 20
# A hit below the first has only a stray word of the query; below the second, far less than the best hit.
_WEAKEST_HIT, _SHARE_OF_BEST = 0.2, 0.6


def clusters(store: Store) -> list[list[Lesson]]:
    """The groups of related lessons that are in no skill yet, the largest first."""
    pool = _fit(store, skill_evidence.unplaced(store, _LESSONS_COMPARED))
    near, taken, found = _neighbours(pool, _LISTED, _tool), set[int](), []
    # Each group lies around one lesson. Chains of neighbours would join unrelated subjects.
    for centre in sorted(near, key=lambda at: (-len(near[at]), at)):
        group = [at for at in (centre, *sorted(near[centre])) if at not in taken][:LESSONS_IN_A_SKILL]
        if centre not in taken and len(group) > 1:
            taken.update(group)
            found.append([pool[at] for at in group])
    return sorted(found, key=len, reverse=True)


def keywords(group: Sequence[Lesson], limit: int) -> list[str]:
    return similar.keywords([_subject(lesson) for lesson in group], limit)


def suggested_name(group: Sequence[Lesson]) -> str:
    return (
        skill_file.name_from([word for word in keywords(group, 6) if word.isascii()][:2]) or "learned-lessons"
    )


def by_query(store: Store, query: str) -> list[Lesson]:
    """The lessons that answer a query, and then those related to the best of them."""
    hits = [hit for hit in search.search(store, query, 200) if not proposal.objection(store, hit.lesson)]
    if not hits or hits[0].score < _WEAKEST_HIT:
        raise LessonbookError(
            f"No lesson is about {query!r}. `learnings skill extract` lists related lessons"
        )
    seeds = [hit.lesson for hit in hits if hit.score >= _SHARE_OF_BEST * hits[0].score]
    known = {lesson.num for lesson in seeds}
    others = [each for each in skill_evidence.unplaced(store, _LESSONS_COMPARED) if each.num not in known]
    pool = [seeds[0], *others]
    related = _fit(store, [pool[at] for at in sorted(_neighbours(pool, _JOINED, _key)[0])])
    return [*seeds, *related]


def by_ids(store: Store, references: Sequence[str]) -> list[Lesson]:
    found = {lesson.num: lesson for lesson in (lessons.find(store, reference) for reference in references)}
    for lesson in found.values():
        if reason := proposal.objection(store, lesson):
            raise LessonbookError(f"{lesson.id} cannot go into a skill: {reason}")
    return list(found.values())


def destination(root: str, name: str, folder: str = "", host: str = "") -> str:
    """The new skill's file: in `folder`, or where the host that is used here looks for skills."""
    if not skill_file.is_valid_name(name):
        raise LessonbookError(f"{name!r} cannot name a skill. A name has {skill_file.NAME_RULE}")
    if not folder:
        used = [
            host or registry.current_host(os.environ),
            *instructions.traced(root),
            *instructions.installed(),
        ]
        host = next(filter(None, used), "")
        folders = registry.layout(host).skill_folders(Place(root, user=False)) if host else []
        folder = folders[0] if folders else os.path.join(root, "skills")
    home = os.path.join(os.path.abspath(os.path.expanduser(folder)), name)
    taken = [home] if os.path.lexists(home) and (not os.path.isdir(home) or os.listdir(home)) else []
    skills = discovery.discover(root) + (discovery.discover(root, [folder]) if os.path.isdir(folder) else [])
    if taken := taken or [found.path for found in skills if found.name == name]:
        raise LessonbookError(
            f"A skill named {name} exists, at {taken[0]}, and is never overwritten."
            " Choose another name, or add to it with `learnings skill propose`"
        )
    return os.path.join(home, skill_file.FILE)


def compose(path: str, group: Sequence[Lesson], description: str = "") -> Edit:
    """The edit that creates the skill at `path`."""
    name = os.path.basename(os.path.dirname(path))
    subject, words = name.replace("-", " "), ", ".join(keywords(group, 8)) or name
    description = " ".join(redact(description).split()) or (
        f"Rules for {subject}, learned from earlier mistakes. Use when a task involves {words}."
    )
    if len(description) > LONGEST_DESCRIPTION:
        raise LessonbookError(
            f"The description has {len(description):,} characters; a skill's takes at most 1,024"
        )
    metadata = {"source": discovery.EXTRACTED, "extracted_at": clock.iso(clock.now())}
    text = skill_file.front_matter(name, description, metadata) + (
        f"\n# {subject.capitalize()}\n\n"
        f"## When to Use\n\nUse this when a task involves {words}.\n\n"
        "## Core Rules\n"
    )
    block = Block(text.encode(), path)
    for lesson in group:
        block.add(proposal.line_for(lesson))
    rows = "\n".join(map(_row, group))
    tail = (
        "\n## Quick Reference\n\n"
        f"| Lesson | Key | Times seen | Last seen |\n|---|---|--:|---|\n{rows}\n\n"
        "## References\n\n`learnings show ID` gives a lesson's details and how it has fared.\n"
    )
    return Edit(path, None, block.encode() + tail.encode())


def _row(lesson: Lesson) -> str:
    key = block.inert_text(lesson.pattern).replace("|", "\\|") or "-"
    return f"| {lesson.id} | {key} | {lesson.recurrence} | {lesson.last_seen} |"


def _fit(store: Store, pool: Sequence[Lesson]) -> list[Lesson]:
    return [lesson for lesson in pool if not proposal.objection(store, lesson)]


def _subject(lesson: Lesson) -> str:
    """What a lesson is about. The first part of a key such as `tool:docker` is often only a category."""
    return " ".join([proposal.words(lesson, steps=False), lesson.pattern.rpartition(":")[2], *lesson.when])


def _neighbours(pool: Sequence[Lesson], least: float, topic: Callable[[Lesson], str]) -> dict[int, set[int]]:
    """For each position in the pool, those of the lessons that are so alike or have the same topic."""
    topics = [topic(lesson) for lesson in pool]
    members: dict[str, set[int]] = {}
    for at, name in enumerate(topics):
        members.setdefault(name, set()).add(at)
    near = {at: members[name] - {at} if name else set() for at, name in enumerate(topics)}
    for first, second in similar.pairs([_subject(lesson) for lesson in pool], least):
        near[first].add(second)
        near[second].add(first)
    return near


def _key(lesson: Lesson) -> str:
    return lesson.pattern.lower()


def _tool(lesson: Lesson) -> str:
    """The first tool that a lesson's key or text names."""
    terms = similar.subject_terms(f"{lesson.pattern.replace(':', ' ')} {_subject(lesson)}")
    return next((term for term, weight in terms.items() if commonness.is_tool(weight)), "")
