"""Which lessons a failed call repeats, and which name its error.

Recall may show a lesson that is merely close. A repeat moves it up the ladder, so its tests are strict.
"""

from __future__ import annotations

from lessonbook.detect import mistakes
from lessonbook.detect.mistakes import Mistake
from lessonbook.events import SHELL, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import details, matching
from lessonbook.lessons.situation import situation_of
from lessonbook.store import lessons, sightings
from lessonbook.store.connection import Store
from lessonbook.text import entities
from lessonbook.text.invocation import invocations
from lessonbook.text.signature import (
    error_line,
    is_particular,
    names_cause,
    output_lines,
    signature,
    stable_words,
)
from lessonbook.text.tokens import bare_words

# The same mistake, whichever program meets it.
_OF_ANY_PROGRAM = (mistakes.DRIFT, mistakes.PROGRAM, mistakes.SYNTAX, mistakes.VARIABLE, mistakes.MESSAGE)

_DETAILS_READ = 400
_SHORTEST_COMPLAINT = 3
# Complaints that are whole without a subject, unlike "is not defined".
_CONDITIONS = ("out of memory", "no space left", "address already in use", "too many open files")
_ABSENT = ("not found", "not installed", "is missing", "does not exist")


def failed_again(store: Store, call: Event, mistake: Mistake | None) -> list[Lesson]:
    """The lessons whose mistake this failure is: mined ones, and those that quote its error."""
    same = mined_again(store, call, mistake)
    if not (mistake and mistake.finding):
        errors = {error_line(call.output), mistake.error if mistake else ""} - {""}
        same += [lesson for error in sorted(errors) for lesson in _quoting(store, error)]
    return list({lesson.num: lesson for lesson in same}.values())


def mined_again(store: Store, call: Event, mistake: Mistake | None) -> list[Lesson]:
    """The lessons that were mined from this same mistake, by its family, key or signature."""
    known = sightings.known(store, mistake.family, mistake.possible_keys()) if mistake else {}
    found = lessons.by_nums(store, [num for num in known.values() if num])
    if call.tool != SHELL or (mistake and mistake.kind == mistakes.REFUSAL):
        return found
    found += _signed(store, error_line(call.output), mistake)
    return [each for each in found if _is_same_call(store, call, mistake, each)]


def _signed(store: Store, line: str, mistake: Mistake | None) -> list[Lesson]:
    """The lessons with this error's signature, unless many different mistakes have it."""
    if mistake and (mistake.kind == mistakes.ROUTE or (mistake.finding and not names_cause(line))):
        return []
    found = lessons.by_signature(store, signature(line))
    if not (mistake and mistake.kind == mistakes.USAGE):
        return found
    heads = {each.head for each in mistake.suspects}
    return [
        each
        for each in found
        if not each.command or any(form.head in heads for form in situation_of(store, each).mistakes)
    ]


def _is_same_call(store: Store, call: Event, mistake: Mistake | None, lesson: Lesson) -> bool:
    if mistake and mistake.kind in _OF_ANY_PROGRAM:
        return True
    if not lesson.command:
        return is_particular(lesson.signature)
    situation = situation_of(store, lesson)
    tools = {form.head[0] for form in situation.mistakes}
    suspects = [
        each for each in (mistake.suspects if mistake else invocations(call.text)) if each.tool in tools
    ]
    # A call that has the fix and fails all the same did not ignore the lesson.
    return any(not situation.uses_fix(each, call.cwd) for each in suspects)


def _quoting(store: Store, error: str) -> list[Lesson]:
    return [
        each
        for each in matching.near(store, error, in_summary=False)
        if not each.command and details.quotes(each, error)
    ]


class Failure:
    """A failed command's output, reduced to what could name its error.

    A lesson such as "EADDRINUSE on port 3000" shares too few words with an output to be ranked by them.
    """

    def __init__(self, output: str) -> None:
        self.line = error_line(output)
        lowered = self.line.lower()
        # A code in a passing remark of a long log is not what the command failed with.
        lines = output_lines(output)
        self.names = entities.telling_errors(" ".join(lines) if len(lines) <= 3 else self.line)
        self.names |= {phrase for phrase in _CONDITIONS if phrase in lowered}
        # Some tools spell a code in words: externally-managed-environment.
        words = bare_words(lowered)[:3] if lowered.startswith("error") else []
        self.names.update(word for word in words if word.count("-") > 1 and word.replace("-", "").isalpha())
        self.words = stable_words(self.line)
        self.missing = self.words[0] if self.words[1:] == ["command", "not", "found"] else ""

    def is_named_by(self, lesson: Lesson, refused: list[str]) -> bool:
        """`refused` are the tools that the lesson speaks against."""
        summary = lesson.summary.lower()
        words, bare = summary.split(), bare_words(summary)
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
        """Whether it was mined from another error, or quotes this complaint about, say, another module."""
        ours, theirs = set(lesson.signature.split()), set(self.words)
        if lesson.command and 3 * len(ours & theirs) < 2 * len(ours | theirs):
            return True
        *complaint, subject = self.words or [""]
        if len(complaint) < _SHORTEST_COMPLAINT or lesson.when:
            return False
        said = f" {' '.join(stable_words(lesson.summary))} "
        rest = said.partition(f" {' '.join(complaint)} ")[2]
        return bool(rest) and subject not in f"{said} {lesson.details.lower()}"


def is_its_error(store: Store, lesson: Lesson, call: Event) -> bool:
    """Whether a failure is the error that the lesson answers, and does not merely share words with it."""
    known = lessons.by_signature(store, signature(call.output))
    known += failed_again(store, call, mistakes.read_mistake(call))
    return any(each.num == lesson.num for each in known) or Failure(call.output).is_named_by(lesson, [])
