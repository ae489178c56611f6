"""Working out what promoting a lesson would write, whether it may, and which rules make room for it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.files import block
from lessonbook.files.block import Block, line_carries, same_rule
from lessonbook.files.change import Change, Document, Edit, inside, read
from lessonbook.hosts import instructions, registry
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.outcomes import record
from lessonbook.rules import placement, routing
from lessonbook.rules.routing import Layout
from lessonbook.store import lessons, rules
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

# A newcomer must be clearly more useful, or two near-equal lessons would keep changing places.
MARGIN = 1.25
_VERDICT_WORTH = 3  # a person's word counts as much as the occurrences that earn a rule
_RECORD_FIELD = re.compile(
    r"- \*\*(Type|Area|(First|Last)-Seen|(Recurrence|Token)-Count|Status|Storage|Promoted-To|Chunk-ID)\*\*:"
)


class Held(LessonbookError):
    """The lesson stays on its rung. `reason` is kept with it; the message adds what to do."""

    def __init__(self, lesson: Lesson, reason: str, remedy: str) -> None:
        super().__init__(f"{lesson.id} stays at {lesson.rung}: {reason}. {remedy}")
        self.reason = reason


class NoRoom(Held):
    """The block is full of rules that may not be displaced by this one."""


@dataclass(frozen=True)
class Request:
    """How a promotion was asked for. `automatic` means that no person chose this lesson."""

    to: str = ""
    text: str = ""
    automatic: bool = False
    force: bool = False


@dataclass
class Plan:
    """A promotion, ready to write. `own_words` is set when the line is a person's and not generated."""

    lesson: Lesson
    target: str
    line: str
    change: Change
    present: bool
    own_words: bool
    displaced: list[Lesson]
    warnings: list[str] = field(default_factory=list)
    written_at: str = ""  # FILE:LINE, if the user's own text says it and so nothing is written


@dataclass(frozen=True)
class Budget:
    """The most that one file's block holds, teammates' lines included."""

    rules: int
    characters: int

    def holds(self, lines: list[str]) -> bool:
        tagged = sum(bool(block.line_owner(line)) for line in lines)
        return tagged <= self.rules and sum(len(line) + 1 for line in lines) <= self.characters

    def __str__(self) -> str:
        return f"{self.rules} rules or {self.characters:,} characters"


def load_budget(store: Store) -> Budget:
    project = store.workspace.project
    return Budget(config.get(project, "rule_budget"), config.get(project, "rule_budget_characters"))


def usefulness(store: Store, lesson: Lesson) -> int:
    """A score from a lesson's occurrences, outcomes and feedback. Age and being shown count for nothing."""
    outcome = record.record(store, lesson)
    worth = lesson.recurrence + outcome.followed + _VERDICT_WORTH * (lesson.standing + outcome.helpful)
    return 0 if outcome.unhelpful else worth


def _make_room(
    store: Store, block: Block, name: str, newcomer: Lesson, automatic: bool
) -> tuple[list[Lesson], list[str]]:
    """The rules that must leave for a block that has just gained `newcomer` to fit, or else a warning.

    Only automatic rules that nobody has reworded ever leave, the least useful and then the oldest first.
    """
    budget, lines, leaving = load_budget(store), block.lines(), []
    if budget.holds(lines):
        return [], []
    bar = usefulness(store, newcomer) / MARGIN if automatic else float("inf")
    for worth, lesson, line in sorted(_movable(store, block, name), key=lambda each: each[0]):
        if worth <= bar and lesson.num != newcomer.num:
            leaving.append(lesson)
            lines.remove(line)
            if budget.holds(lines):
                return leaving, []
    full = f"the block in {name} is at its budget of {budget}"
    if automatic:
        remedy = "Demote one, or promote it yourself"
        raise NoRoom(newcomer, f"{full}, with no rule that it can displace", remedy)
    return [], [f"{full} and no automatic rule can make room; `learnings demote ID` removes one"]


def _movable(store: Store, block: Block, name: str) -> list[tuple[int, Lesson, str]]:
    placed = {rule.lesson: rule for rule in rules.placed(store) if rule.automatic and rule.path == name}
    found = ((lesson, placement.line_of(block, lesson)) for lesson in lessons.by_nums(store, list(placed)))
    return [
        (usefulness(store, lesson), lesson, line)
        for lesson, line in found
        if line and not placement.is_reworded(placed[lesson.num], line)
    ]


def plan(store: Store, lesson: Lesson, request: Request) -> Plan:
    _check_lesson(lesson, request)
    layout = Layout(store.workspace)
    if request.to:
        path, detour = layout.resolve(request.to, persona=request.force)
        found = _plan_for(store, lesson, request, layout, path)
        found.warnings[:0] = filter(None, [detour])
        return found
    # A lesson that is a rule already is brought up to date where it stands.
    here = [rule.path for rule in rules.of_lesson(store, lesson) if not os.path.isabs(rule.path)]
    placed = [layout.resolve(name, persona=True)[0] for name in here[-1:] or _pasted_in(store, lesson)]
    refusal = Held(lesson, "no file that the hosts here load can take it", "Name one with --to FILE")
    for path in placed or layout.choices(lesson):
        try:
            return _plan_for(store, lesson, request, layout, path)
        except Held as error:
            refusal = error
    raise refusal


def _check_lesson(lesson: Lesson, request: Request) -> None:
    if lesson.type == DOCUMENT:
        raise LessonbookError(
            f"{lesson.id} is ingested text, which never becomes a rule; log what it teaches"
        )
    if lesson.superseded_by:
        raise LessonbookError(f"{lesson.id} was superseded; promote {lesson.superseded_by} instead")
    if lesson.origin and request.automatic:
        raise _needs_a_person(lesson, f"it was shared by {lesson.origin}")


def _needs_a_person(lesson: Lesson, why: str) -> Held:
    return Held(lesson, f"{why}, so a person decides", f"Run `learnings promote {lesson.id}`")


def _plan_for(store: Store, lesson: Lesson, request: Request, layout: Layout, path: str) -> Plan:
    name, before, in_skill = layout.name(path), read(path), routing.is_skill(path)
    if in_skill and request.automatic and not request.to:
        raise _needs_a_person(lesson, "it is a procedure, which belongs in a skill")
    data, pasted = _without_pasted_record(before or b"", lesson, name)
    block = Block(routing.skill_heading(path, lesson) if in_skill and before is None else data, name)
    old = placement.line_of(block, lesson)
    shifts = [placement.shift(store, lesson, name, old)]
    line, warnings = _word(lesson, request, in_skill, old if shifts[0].own_words else "")
    warnings += pasted
    displaced: list[Lesson] = []
    if not old:
        block.add(line)
        displaced, over_budget = _make_room(store, block, name, lesson, request.automatic)
        warnings += over_budget
    elif not same_rule(old, line):
        block.replace(old, line)
    shifts += [placement.shift(store, each, name, placement.line_of(block, each)) for each in displaced]
    block.remove(lambda text: any(line_carries(text, each.uid) for each in displaced))
    after = block.encode()
    if after != before:
        warnings += _check_hosts(lesson, request, layout, path, after, line)
    summary = f"Promoted {lesson.id} to {name}" + "".join(f", displacing {each.id}" for each in displaced)
    change = Change("promote", summary, [Edit(path, before, after)], placement.notes(shifts))
    own_words = bool(request.text) or line != _generated(lesson, in_skill)
    return Plan(lesson, name, line, change, after == before, own_words, displaced, warnings)


def _pasted_in(store: Store, lesson: Lesson) -> list[str]:
    """The file into which self-improving-compound promoted the lesson, if its record is still there."""
    root, name = store.workspace.root, lesson.promoted_to
    path, is_persona = os.path.join(root, name), os.path.basename(name).lower() in routing.PERSONA
    is_ours = os.path.isfile(path) and inside(path, root) and not is_persona
    return [name] if is_ours and f"### {lesson.id} (" in Document(read(path) or b"").text else []


def _without_pasted_record(data: bytes, lesson: Lesson, name: str) -> tuple[bytes, list[str]]:
    """Take out the record that self-improving-compound pasted, unless it says more than the lesson does."""
    document = Document(data)
    lines = [line.strip() for line in document.lines]
    start = next((at for at, line in enumerate(lines) if line.startswith(f"### {lesson.id} (")), None)
    if start is None:
        return data, []
    known, end = " ".join(f"{lesson.summary} {lesson.details}".split()), start + 1
    for at in range(start + 1, len(lines)):
        text = " ".join(re.sub(r"^- \*\*(Summary|Details)\*\*:", "", lines[at]).split())
        if _RECORD_FIELD.match(text):
            end = at + 1
        elif text not in known:
            break
    if not any(line.startswith("- **Status**:") for line in lines[start:end]):
        warning = f"{name} also holds an edited record of it at line {start + 1}; delete that if it can go"
        return data, [warning]
    del document.lines[start - (start > 0 and not lines[start - 1]) : end]
    warning = f"the rule replaces the record that was pasted into {name}; `undo` brings it back"
    return document.encode(), [warning]


def _generated(lesson: Lesson, in_skill: bool) -> str:
    return block.rule_line(routing.rule_text(lesson, in_skill), lesson.id, lesson.uid)


def _word(lesson: Lesson, request: Request, in_skill: bool, theirs: str) -> tuple[str, list[str]]:
    """The line to write, and warnings about it. `theirs` is the line there now, if a person worded it."""
    if request.text:
        text = block.inert_text(redact(clean(request.text)))
        limit = routing.MAX_SKILL_RULE if in_skill else routing.MAX_RULE
        if not 0 < len(text) <= limit:
            raise LessonbookError(f"--text has {len(text):,} characters; a rule takes from 1 to {limit:,}")
        return block.rule_line(redact(clean(request.text)), lesson.id, lesson.uid), []
    line = _generated(lesson, in_skill)
    if theirs and not block.same_rule(theirs, line) and not request.force:
        return theirs, ["its line was reworded by a person and is kept; --force writes the lesson's wording"]
    if not routing.is_cut(routing.rule_text(lesson, in_skill)):
        return line, []
    if request.automatic:
        remedy = f"Run `learnings promote {lesson.id} --text 'the rule'`"
        raise Held(lesson, "it is too long for one line, and cutting it could change its meaning", remedy)
    return line, ["the lesson is too long for a rule and was cut; word it yourself with --text"]


def _check_hosts(
    lesson: Lesson, request: Request, layout: Layout, path: str, data: bytes, line: str
) -> list[str]:
    """Refuse what would harm a host that is used here. Return the lesser objections as warnings."""
    name, warnings = layout.name(path), []
    for objection in instructions.objections(registry.NAMES, layout.root, path, data, line):
        heeded = objection.host in layout.heeded
        if heeded and objection.caused and not request.force:
            remedy = "Reword it with `promote --text`, choose another file with --to, or pass --force"
            raise Held(lesson, f"in {name}, {objection.text}", remedy)
        if objection.caused or objection.host in layout.audience:
            warnings.append(f"in {name}, {objection.text}")
    if not routing.is_skill(path) and (missing := layout.unreached(path, data)):
        warnings.append(
            f"{name} is not loaded by {' or '.join(missing)}, which still gets the lesson by recall"
        )
    return warnings
