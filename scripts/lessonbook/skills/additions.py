"""The lines that a skill could gain: one for each accepted lesson that its evidence led to."""

from __future__ import annotations

import copy
import os
import re
from dataclasses import dataclass, field

from lessonbook.files import rule_line
from lessonbook.files.block import Block
from lessonbook.files.change import display, read
from lessonbook.hosts import instructions, registry
from lessonbook.lesson import Lesson
from lessonbook.promotion import queue, wording
from lessonbook.promotion.skill_files import SPILL
from lessonbook.skills import evidence
from lessonbook.skills.document import Skill
from lessonbook.skills.evidence import Sighting, Use
from lessonbook.store import conflicts, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.text.redact import redact

# "Use pnpm" is also in "never use pnpm".
_SHORTEST_QUOTE = 25


@dataclass
class Addition:
    """A lesson as a line: in full, and `brief` without the steps in its details."""

    lesson: Lesson
    line: str
    brief: str
    evidence: list[Sighting]


@dataclass
class Offer:
    """What can be added, and the reason for each lesson that cannot."""

    additions: list[Addition] = field(default_factory=list)
    held: list[tuple[Lesson, str]] = field(default_factory=list)

    def held_as_list(self) -> list[dict[str, str]]:
        return [{"lesson": lesson.id, "reason": reason} for lesson, reason in self.held]


def offer(store: Store, use: Use, skill: Skill, automatic: bool = False) -> Offer:
    """Sort a skill's lessons. With `automatic` no person will read the diff, so more of them are held."""
    files = [skill.path, os.path.join(skill.folder, SPILL)]
    lines = Block(skill.data, skill.path).lines() + Block(read(files[1]) or b"", files[1]).lines()
    present = {rule_line.owner(line) for line in lines}
    text = " ".join(skill.text.casefold().split())
    result = Offer()
    for lesson in evidence.lessons_of(store, use):
        said = words(lesson).casefold().rstrip(".")
        if rule_line.short(lesson.uid) in present or (len(said) >= _SHORTEST_QUOTE and said in text):
            reason = "it is in the skill already"
        else:
            reason = objection(store, lesson) or (_needs_a_person(store, lesson, files) if automatic else "")
        if reason:
            result.held.append((lesson, reason))
        else:
            brief = line_for(lesson) if wording.is_cut(words(lesson, False)) else line_for(lesson, False)
            result.additions.append(Addition(lesson, line_for(lesson), brief, use.lessons[lesson.num]))
    return result


def line_for(lesson: Lesson, steps: bool = True) -> str:
    return rule_line.render(words(lesson, steps), lesson.id, lesson.uid)


def words(lesson: Lesson, steps: bool = True) -> str:
    """What the lesson says in a skill. What a tool printed is left out: it would become an instruction."""
    if lesson.command:
        lesson = copy.copy(lesson)
        lesson.summary, lesson.details = re.sub(r' fails with "[^"]*"', " fails", lesson.summary, count=1), ""
    return redact(wording.rule_text(lesson, in_skill=steps))


def objection(store: Store, lesson: Lesson) -> str:
    """Why a lesson belongs in no skill; "" if it may go into one."""
    if lesson.superseded_by:
        return f"it was superseded by {lesson.superseded_by}"
    if lesson.type == "FTR":
        return "it is a feature request"
    if not queue.may_climb(store, lesson):
        return "it is ingested text, closed as wont_fix, marked unhelpful or another project's"
    text = words(lesson)
    if wording.is_cut(text):
        return f"it has over {wording.MAX_SKILL_RULE:,} characters; shorten it with `learnings edit`"
    if phrases := [phrase for host in registry.NAMES for phrase in instructions.scan(host, text)]:
        return f"a host's scanner reads {phrases[0]!r} as an injection; reword it with `learnings edit`"
    return ""


def _needs_a_person(store: Store, lesson: Lesson, files: list[str]) -> str:
    if lesson.origin:
        return f"it was shared by {lesson.origin}, so a person decides"
    if rivals := conflicts.opposing(store, lesson):
        return f"it seems to contradict {rivals[0].id}, so a person decides"
    names = {display(os.path.realpath(path), store.workspace.root) for path in files}
    item = promotions.of_lesson(store, lesson, promotions.RULE)
    declined = item and item.status == promotions.DISMISSED and queue.rests(item, lesson.recurrence)
    if declined or any(rule.path in names for rule in rules.of_lesson(store, lesson)):
        return "a person took its line out or declined it; `learnings skill propose` offers it again"
    return ""
