"""Reading checks from wording, and keeping those that were stated with flags."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from lessonbook.errors import LessonbookError
from lessonbook.events import EDIT, READ, SHELL
from lessonbook.lesson import ANY, FINISH, Check, Lesson
from lessonbook.lessons import patterns
from lessonbook.text import advice
from lessonbook.text.decode import clean
from lessonbook.text.invocation import invocations, is_flag
from lessonbook.text.redact import redact
from lessonbook.text.shell import SUBSTITUTION, join

MAX_PATTERN = 500
# The key in `Lesson.extra` of the checks that were stated with flags, so that they travel with exports.
STATED = "Stated-Checks"

_REMEDIES = ("run ", "use ", "try ", "fix", "worked:", "solution:", "instead", "always ")
_MOST_COMMANDS = 3
_MOST_STEPS = 20


def read(text: str) -> list[Check]:
    """The checks that a text states outright. What holds only on a condition gives none."""
    return _from_advice(advice.read(text))


def of_lesson(lesson: Lesson) -> list[Check]:
    """The checks that were stated for a lesson, or else those of its wording."""
    if STATED in lesson.extra:
        return loads(lesson.extra[STATED])
    said = _advice_of(lesson)
    if lesson.globs:  # it is about some files, so it forbids no command everywhere
        said = said._replace(
            forbids=[], hands_off=[*(lesson.globs if said.hands_off else ()), *said.hands_off]
        )
        edited = [step._replace(edited=glob) for step in said.steps for glob in lesson.globs]
        said = said._replace(steps=[step for step in said.steps if step.edited or step.before] or edited)
    return _from_advice(said)


def commands_of(lesson: Lesson) -> tuple[list[str], list[str], bool]:
    """The commands that a lesson is against, those it is for, and whether the former are always wrong."""
    if STATED in lesson.extra:
        stated = loads(lesson.extra[STATED])
        wrong = [each.pattern for each in stated if each.target == SHELL and not each.requires]
        right = [line for each in stated if (line := each.requires or each.instead)]
        outright = not any(each.unless for each in stated)
        return (
            [examples(each)[0] for each in wrong],
            [examples(each)[0] for each in right],
            outright and bool(wrong),
        )
    said = _advice_of(lesson)
    right = [each.command for each in said.advises] + [step.command for step in said.steps]
    if not right and not lesson.correct:
        # Details tell a story, in which a command is as often the one that went wrong.
        sentences = re.split(r"[.;] |\n", lesson.details[:4000])
        remedies = [each for each in sentences if each.lower().lstrip("-* ").startswith(_REMEDIES)]
        right = [each.command for each in advice.read("\n".join(remedies)).advises]
    outright = bool(said.forbids) and all(each.outright for each in said.forbids) and not lesson.globs
    wrong = [each.command for each in said.forbids]
    return wrong[:_MOST_COMMANDS], list(dict.fromkeys(right))[:_MOST_COMMANDS], outright


def examples(pattern: str) -> list[str]:
    """A few of the shortest command lines that a pattern matches."""
    return [join(list(words)) for words in islice(product(*patterns.split(pattern)), 16)]


def _advice_of(lesson: Lesson) -> advice.Advice:
    """A correction's summary is the mistake, so each command in it is one unless the right answer has it."""
    said = advice.read(lesson.correct or lesson.summary)
    if lesson.correct:
        always = bool(said.advises) and not said.steps and not advice.has_condition(lesson.correct)
        instead = said.advises[0].command if said.advises else ""
        slips = [each for each in advice.read(lesson.summary).commands if each not in said.commands]
        said.forbids.extend(advice.Mention(each, always, instead) for each in slips if not said.steps)
    return said


def _from_advice(said: advice.Advice) -> list[Check]:
    found = [Check(EDIT, glob) for glob in said.hands_off]
    for each in said.forbids:
        if each.outright and len(forms := patterns_of(each.command)) == 1:
            found.append(Check(SHELL, forms[0], instead="".join(patterns_of(each.instead)[-1:])))
    for step in said.steps[:_MOST_STEPS]:
        later = patterns_of(step.before)[-1:] if step.before else [step.edited]
        for pattern, required in ((x, y) for x in later for y in patterns_of(step.command)):
            found.append(Check(SHELL if step.before else FINISH, pattern, requires=without_options(required)))
    return list(dict.fromkeys(valid(found)))


def patterns_of(line: str) -> list[str]:
    """A pattern for each command of a line from the text, up to its first placeholder."""
    line = re.sub(
        r" #.*", "", re.sub(r"<[\w ./|-]+>|\[[\w .-]+\]|\{\w+\}|(?<= )\.\.\.|…|\$\w+", "$(:)", line)
    )
    found = []
    for command in invocations(line):
        words = [*command.env.values(), *command.wrappers, *command.words, SUBSTITUTION]
        end = next(at for at, word in enumerate(words) if SUBSTITUTION in word)
        # "git push <remote> --force" is about the flag.
        found.append(join(words[:end] + [word for word in words[end:] if is_flag(word) and "$" not in word]))
    return found


def without_options(pattern: str) -> str:
    """`pytest` for `pytest -q tests/`. A step counts as taken whatever its last options and paths are."""
    for command in invocations(pattern):
        words = command.words
        last = max(at for at, word in enumerate(words) if word.endswith(command.head[-1]) or not at)
        last += command.tool in ("python", "python3", "node", "bash", "sh") or patterns.names_toolchain(words)
        end = next(
            (at for at in range(last + 1, len(words)) if not words[at][:1].isalpha() or "/" in words[at]),
            None,
        )
        return join(words[:end])
    return pattern


def valid(checks: Iterable[Check]) -> Iterator[Check]:
    for check in checks:
        try:
            yield tidy(check)
        except LessonbookError:
            continue


def tidy(check: Check) -> Check:
    """The check with its spaces tidied, or a refusal that says what is wrong with it."""
    if check.target not in (SHELL, EDIT, READ, ANY, FINISH) or (
        check.target == FINISH and not check.requires
    ):
        raise LessonbookError("a check at the end of a turn needs --requires PATTERN")
    check = Check(
        check.target,
        _tidy(check.pattern) if check.pattern or check.target != FINISH else "",
        tuple(map(_tidy, check.unless)),
        check.requires and _tidy(check.requires),
        check.instead and _tidy(check.instead),
    )
    for text in filter(None, (check.requires, check.instead)):
        patterns.Pattern(text)
    if check.target == SHELL:
        matcher = patterns.Matcher(check.pattern, check.unless)
        own_words = {word for part in patterns.split(check.pattern) if len(part) == 1 for word in part}
        for text, exemption in zip(check.unless, matcher.exemptions):
            if all(own_words.intersection(part) for part in exemption.parts):
                raise LessonbookError(
                    f"--unless {text!r} spares all that the pattern matches, so it could never fire"
                )
    return check


def _tidy(text: str) -> str:
    tidied = " ".join(clean(text).split())
    if not tidied or len(tidied) > MAX_PATTERN:
        raise LessonbookError(
            f"a pattern must have from 1 to {MAX_PATTERN} characters; this has {len(tidied)}"
        )
    if redact(tidied) != tidied:
        raise LessonbookError(
            "the pattern holds what looks like a secret, which is never stored; leave it out"
        )
    return tidied


def dumps(checks: Sequence[Check]) -> str:
    """Checks as one line of JSON."""
    rows = [{name: value for name, value in each._asdict().items() if value} for each in checks]
    return json.dumps(rows, ensure_ascii=False)


def loads(text: str) -> list[Check]:
    """The inverse of `dumps`. The text may have been imported or edited: what is no check is left out."""
    try:
        rows = [{"pattern": "", **row, "unless": tuple(row.get("unless", ()))} for row in json.loads(text)]
        return list(valid(Check(**row) for row in rows))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []
