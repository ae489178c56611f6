"""Scoring the seven dimensions that can be read from the text. The same file always gets the same marks.

Credit goes only to statements that `substance` counts, and each further one earns less. Penalties are
counts and never shares, so that more text cannot thin them out.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from lessonbook.files.skill_file import Skill
from lessonbook.skills.optimizer import lint, marks, substance
from lessonbook.skills.optimizer.marks import Mark, Tally
from lessonbook.skills.optimizer.outline import BULLETS, CODE, HEADING, PARAGRAPH, TABLE, Item
from lessonbook.skills.optimizer.substance import SPAN, Statement, Substance

VERSION = 1  # a saved baseline is void once any rule here or in `substance` changes

_WALL = 150  # words in one paragraph
_PLACEHOLDER = re.compile(r"<[\w -]+>|\{\{?[\w .]+\}|\$\{?[A-Z_]{3,}")


def score(skill: Skill, performance: Mark | None = None) -> list[Mark]:
    body = substance.read(skill)
    top = body.blocks[0].line if body.blocks else 1
    unmeasured = Mark(marks.PERFORMANCE, None, ["unmeasured: it needs test-prompts.json and a --runner"])
    return [
        _front_matter(skill, body),
        _workflow(body, top),
        _boundaries(body, top),
        _checkpoints(body, top),
        _specificity(body, top),
        _resources(skill, body, top),
        _architecture(skill, body, top),
        performance or unmeasured,
    ]


def _rising(most: float, count: float, half: float) -> float:
    """Half of `most` at a count of `half`, and less for each one after."""
    return most * (1 - math.pow(0.5, count / half))


def _credit(
    tally: Tally,
    found: Sequence[Statement | Item],
    most: float,
    half: float,
    what: str,
    lack: tuple[int, str],
) -> None:
    if found:
        tally.add(_rising(most, len(found), half), [each.line for each in found], f"{what}: {len(found)}")
    else:
        tally.add(0, [lack[0]], lack[1])


def _penalise(tally: Tally, lines: Sequence[int], most: float, half: float, what: str) -> None:
    if lines:
        tally.add(-_rising(most, len(lines), half), lines, f"{what}: {len(lines)}")


def _saying(statements: Sequence[Statement], *wanted: re.Pattern[str]) -> list[Statement]:
    """The statements with a sentence that has all these cues, names something, and is not vague."""
    return [
        statement
        for statement in statements
        if any(
            all(cue.search(sentence) for cue in wanted)
            and (substance.subject_terms(sentence) or "`" in sentence)
            and not substance.VAGUE.search(sentence)
            for sentence in substance.sentences(statement.text)
        )
    ]


def _front_matter(skill: Skill, body: Substance) -> Mark:
    tally = Tally(marks.FRONT_MATTER)
    errors = [finding for finding in lint.front_matter(skill) if finding.severity == lint.ERROR]
    # Where a copy happens to lie says nothing about its text.
    errors = [error for error in errors if error.rule != "folder-name"]
    if skill.line_of_text("name") and not any(error.rule == "name" for error in errors):
        tally.add(1.5, [skill.line_of("name")], "the name is valid")
    if skill.description:
        _description(tally, skill, body)
    for error in errors:
        tally.add(0 if error.rule == "name" or not skill.description else -2, [error.line], error.message)
    return tally.mark()


def _description(tally: Tally, skill: Skill, body: Substance) -> None:
    line = [skill.line_of("description")]
    parts = substance.sentences(skill.description)
    plain = [part for part in parts if not substance.is_stuffed(part)]
    tally.add(1.5, line, "there is a description")
    if len(plain) < len(parts):
        tally.add(-1, line, "part of the description is a string of keywords, which is not counted")
    purpose = substance.subject_terms(" ".join(plain[:1]))
    wanting = "" if len(purpose) >= 4 else " too briefly to tell it from other skills"
    tally.add(min(len(purpose), 4) / 2, line, f"its first sentence names the purpose{wanting}")
    occasions = [part for part in plain if substance.OCCASION.search(part) and substance.length(part) >= 5]
    triggers = substance.subject_terms(" ".join(occasions))
    if not triggers:
        tally.add(0, line, 'it does not say when to use the skill; add "Use when ..." with a user\'s words')
        return
    tally.add(2.5, line, "it says when to use the skill")
    # Only the opening counts, or text appended to the body could raise this mark.
    opening = " ".join(statement.text for statement in body.statements[:3])
    named = triggers & (substance.subject_terms(f"{skill.name} {opening}") | purpose)
    tally.add(min(len(named), 2) * 0.75, line, f"words of that occasion that name the subject: {len(named)}")


def _steps(body: Substance) -> list[Statement]:
    """Numbered items, and numbered headings together with what stands under them."""
    steps = [statement for statement in body.prose if statement.number]
    for section in body.headings:
        title = section.heading.items[0]
        if title.number and section.statements:
            text = " ".join(f"`{each.text}`" if each.is_code else each.text for each in section.statements)
            steps.append(Statement(title.line, text, title.number, section.heading, title.text))
    return steps if len(steps) > 1 else []


def _workflow(body: Substance, top: int) -> Mark:
    tally = Tally(marks.WORKFLOW)
    steps = _steps(body)
    if steps:
        # This one never levels off, so that a long procedure still loses by a missing part.
        tally.add(
            2.5 + 3.5 * len(steps) / (len(steps) + 3),
            [s.line for s in steps],
            f"numbered steps: {len(steps)}",
        )
        before_code = {a.line for a, b in zip(body.statements, body.statements[1:]) if b.is_code}
        exact = [step for step in steps if "`" in step.text or step.line in before_code]
        _credit(
            tally,
            exact,
            1.5,
            1.5,
            "steps with their command or file",
            (steps[0].line, "no step names a command or a file"),
        )
    else:
        tally.add(0, [top], "there are no numbered steps about the subject")
        ordered = [
            each
            for each in body.prose
            if _saying([each], substance.ORDER)
            or (each.block.kind == BULLETS and substance.PROCEDURE.search(each.heading))
        ]
        _credit(
            tally,
            ordered,
            2,
            2,
            "sentences that give an order of work",
            (top, "nothing says what comes first"),
        )
    for cue, what in ((substance.INPUT, "needs"), (substance.OUTPUT, "yields")):
        found = _saying(body.prose, cue) or [each for each in body.statements if cue.match(each.heading)]
        _credit(
            tally,
            found,
            1,
            0.7,
            f"statements of what the work {what}",
            (top, f"nothing says what the work {what}"),
        )
    return tally.mark()


def _boundaries(body: Substance, top: int) -> Mark:
    tally = Tally(marks.BOUNDARIES)
    failures = {each.line: each for each in _saying(body.prose, substance.CONDITION, substance.FAILURE)}
    for each in body.prose:
        if each.block.kind in (BULLETS, TABLE) and substance.TROUBLE.search(each.heading):
            failures.update((found.line, found) for found in _saying([each]))
    cases = list(failures.values())
    _credit(tally, cases, 4, 1.5, "failure cases", (top, "no failure case is named; say what can go wrong"))
    if cases:
        handled = [each for each in cases if substance.RECOVERY.search(each.text) or "`" in each.text]
        _credit(
            tally,
            handled,
            3.5,
            1.5,
            "failure cases with a way out",
            (cases[0].line, "none says what to do next"),
        )
    limits = _saying(body.prose, substance.LIMIT)
    _credit(tally, limits, 2, 1.5, "limits", (top, "nothing says what the skill must not do"))
    return tally.mark()


def _checkpoints(body: Substance, top: int) -> Mark:
    tally = Tally(marks.CHECKPOINTS)
    # A risk counts wherever it stands, but not in the sentence that forbids it.
    risks = [
        item.line
        for block in body.blocks
        for item in block.items
        if substance.RISK.search(item.text) and (block.kind == CODE or not substance.LIMIT.search(item.text))
    ]
    consents = _saying(body.prose, substance.CONSENT)
    if not risks:
        tally.add(5, [top], "nothing here deletes, sends or publishes, so little needs confirming")
    if consents:
        points = 4 + _rising(3, len(consents), 1) if risks else 2.5
        tally.add(points, [each.line for each in consents], f"stops for the user's consent: {len(consents)}")
    elif risks:
        tally.add(0, risks, "these delete, send or publish, and nothing asks the user first")
    checks = _saying(body.prose, substance.VERIFY)
    _credit(tally, checks, 2, 1, "checks of the result", (top, "nothing checks the result or previews it"))
    return tally.mark()


def _specificity(body: Substance, top: int) -> Mark:
    tally = Tally(marks.SPECIFICITY)
    code = [each for each in body.statements if each.is_code and not each.text.startswith(("# ", "//"))]
    _credit(
        tally,
        code,
        3.5,
        3,
        "lines of commands or templates",
        (top, "there is no command or template to copy"),
    )
    named = [each for each in body.prose if SPAN.search(each.text)]
    _credit(
        tally,
        named,
        3.5,
        3,
        "sentences with an exact name or value",
        (top, "no sentence gives an exact name, flag or value"),
    )
    amounts = _saying(body.prose, substance.QUANTITY)
    _credit(tally, amounts, 1.2, 1, "amounts with units", (top, "no limit or size is given as a number"))
    shown = [
        each
        for each in (*code, *named)
        if _PLACEHOLDER.search(each.text) or substance.EXAMPLE.search(f"{each.heading} {each.text}")
    ]
    _credit(
        tally,
        shown,
        1.5,
        1,
        "examples and marked parameters",
        (top, "there is no example or marked parameter"),
    )
    prose = (item for block in body.blocks if block.kind != CODE for item in block.items)
    vague = [item.line for item in prose if substance.VAGUE.search(item.text) and "`" not in item.text]
    _penalise(tally, vague, 3, 5, "vague instructions")
    return tally.mark()


def _resources(skill: Skill, body: Substance, top: int) -> Mark:
    tally = Tally(marks.RESOURCES)
    named = lint.references(skill, body.blocks)
    present = [each for each in named if each.exists]
    missing = [each for each in named if not each.exists]
    if not named:
        tally.add(7, [top], "it names no file of its own, which is neutral")
    elif present:
        share = len(present) / (len(present) + 2 * len(missing))
        reason = f"named files that exist: {len(present)} of {len(named)}"
        tally.add(3 + 6 * share, [each.line for each in present], reason)
    for each in missing:
        tally.add(0, [each.line], f"{each.path} is not in the skill's folder")
    if unused := lint.unmentioned(skill, named):
        tally.add(
            -_rising(2, len(unused), 2), [top], f"never named, so never opened: {', '.join(unused[:5])}"
        )
    return tally.mark()


def _architecture(skill: Skill, body: Substance, top: int) -> Mark:
    tally = Tally(marks.ARCHITECTURE)
    if not body.statements:
        tally.add(0, [top], "the body says nothing about the subject of the name and description")
        return tally.mark()
    tally.add(2, [body.statements[0].line], "the body is about the subject")
    usable = [each for each in body.statements if _is_usable(each)]
    _credit(
        tally, usable, 2, 4, "commands, steps and rules", (top, "it talks about the work, but directs none")
    )
    if body.blocks[0].kind == HEADING:
        tally.add(0.5, [top], "it opens with a title")
    opening = next(block for block in body.blocks if block.kind != HEADING)
    if opening.kind == PARAGRAPH and opening is body.statements[0].block:
        tally.add(1, [opening.line], "an introduction comes before the detail")
    else:
        tally.add(0, [opening.line], "no introduction says what the skill is for")
    filled = (each.heading for each in body.headings if any(map(_is_usable, each.statements)))
    sections = [heading.items[0] for heading in filled if heading.line != top]
    _credit(tally, sections, 4, 1.5, "sections with content", (top, "there are no sections"))
    _waste(tally, skill, body)
    return tally.mark()


def _is_usable(statement: Statement) -> bool:
    """Whether it tells the agent what to do. Talk about the subject can be had in any amount."""
    if statement.is_code or statement.number or "`" in statement.text:
        return True
    return any(
        _saying([statement], cue)
        for cue in (substance.LIMIT, substance.FAILURE, substance.CONSENT, substance.QUANTITY)
    )


def _waste(tally: Tally, skill: Skill, body: Substance) -> None:
    if body.padding:
        words = sum(substance.length(item.text) for item in body.padding)
        reason = f"words in passages that name nothing else in the skill: {words}"
        tally.add(-4 * words / (words + 250), [item.line for item in body.padding], reason)
    _penalise(tally, [item.line for item in body.repeats], 3, 4, "repeats of earlier text")
    _penalise(tally, [item.line for item in body.stuffed], 3, 3, "strings of keywords")
    hollow = [each.heading.line for each in body.headings if each.is_hollow and 1 < each.heading.level < 7]
    _penalise(tally, hollow, 2, 4, "headings with nothing of substance")
    walls = [b.line for b in body.blocks if b.kind == PARAGRAPH and substance.length(b.text) > _WALL]
    _penalise(tally, walls, 2, 2, f"paragraphs of over {_WALL} words")
    lines = skill.text.count("\n")
    over = max(lines / lint.MOST_LINES, substance.length(skill.body) / lint.MOST_WORDS) - 1
    if over > 0:
        reason = "it is longer than an agent should load at once; move detail to references/"
        tally.add(-1 - _rising(2, over, 1), [min(lines, lint.MOST_LINES)], reason)
