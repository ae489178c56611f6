"""Whether a lesson names the very error that a command ended with.

A short lesson such as "EADDRINUSE on port 3000" shares too few words with an output to be shown for their
weight. What it shares is the name of the error, and that is enough.
"""

from __future__ import annotations

from lessonbook.lesson import Lesson
from lessonbook.recall import outcomes_prose
from lessonbook.text import entities, signature

_DETAILS_READ = 400
_SHORTEST_COMPLAINT = 3
_EDGES = "\"'`()[]<>,;:.!?"
# Raised for so many causes that the name alone says nothing.
_BROAD = frozenset((
    "assertionerror", "attributeerror", "eacces", "einval", "elifecycle", "enoent", "eperm", "error",
    "exception", "filenotfounderror", "importerror", "indexerror", "keyerror", "nameerror",
    "nullpointerexception", "oserror", "referenceerror", "runtimeerror", "runtimeexception", "syntaxerror",
    "typeerror", "valueerror",
))  # fmt: skip
# Complaints that are whole without a subject, unlike "is not defined".
_CONDITIONS = ("out of memory", "no space left", "address already in use", "too many open files")
_ABSENT = ("not found", "not installed", "is missing", "does not exist")


class Failure:
    """A failed command's output, reduced to what could name its error."""

    __slots__ = ("line", "missing", "names", "words")

    def __init__(self, output: str) -> None:
        self.line = signature.error_line(output)
        lowered = self.line.lower()
        self.names = _codes(output) | {phrase for phrase in _CONDITIONS if phrase in lowered}
        # Some tools spell a code in words: externally-managed-environment.
        words = (word.strip(_EDGES) for word in lowered.split()[:3] if lowered.startswith("error"))
        self.names.update(word for word in words if word.count("-") > 1 and word.replace("-", "").isalpha())
        self.words = signature.stable_words(self.line)
        self.missing = self.words[0] if self.words[1:] == ["command", "not", "found"] else ""

    def is_named_by(self, lesson: Lesson, refused: list[str]) -> bool:
        """`refused` are the tools that the lesson speaks against."""
        summary = lesson.summary.lower()
        words = summary.split()
        bare = [word.strip(_EDGES) for word in words]
        is_absent = self.missing in refused or any(cue in summary for cue in _ABSENT)
        if self.missing and self.missing in bare and is_absent:
            return True
        # After a colon the lesson quotes one case of the error, and this may be another.
        unqualified = " ".join(name for word, name in zip(words, bare) if not word.endswith(":"))
        if any(f" {name} " in f" {unqualified} " for name in self.names):
            return True
        opening = Lesson(lesson.type, lesson.summary, lesson.details[:_DETAILS_READ])
        return outcomes_prose.quotes(opening, self.line)

    def is_another_case_than(self, lesson: Lesson) -> bool:
        """Whether the summary quotes this complaint about something else, as for another missing module."""
        *complaint, subject = self.words or [""]
        if len(complaint) < _SHORTEST_COMPLAINT or lesson.when:
            return False
        said = f" {' '.join(signature.stable_words(lesson.summary))} "
        rest = said.partition(f" {' '.join(complaint)} ")[2]
        return bool(rest) and subject not in f"{said} {lesson.details.lower()}"


def _codes(output: str) -> set[str]:
    lines = signature.output_lines(output)
    # A code in a passing remark of a long log is not what the command failed with.
    telling = lines if len(lines) <= 3 else [signature.error_line(output)]
    found = entities.extract(" ".join(telling))
    return {name.partition(":")[2].rpartition(".")[2] for name in found if found[name] == "error"} - _BROAD
