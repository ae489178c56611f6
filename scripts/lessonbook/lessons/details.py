"""The errors that a lesson quotes, and the remedy that its details give."""

from __future__ import annotations

from lessonbook.lesson import Lesson
from lessonbook.text.signature import is_particular, names_cause, stable_words

_LABELS = frozenset((
    "suggested fix", "suggested action", "fix", "solution", "workaround", "prevention", "rule",
    "解决方案", "修复",
))  # fmt: skip
_VERBS = ("run ", "use ", "set ", "pass ", "add ", "install ", "start ", "restart ", "always ", "never ")
_PROSE_READ = 4000
_READ = 20_000


def quotes_error(lesson: Lesson) -> bool:
    """Whether the lesson holds a tool's complaint, as opposed to prose with a word like "must" in it."""
    text = _text(lesson)
    spoken = [line for line in text.splitlines() if lesson.type == "ERR" or ": " in line]
    return any(names_cause(part) for part in _quoted(text) + spoken)


def quotes(lesson: Lesson, error: str) -> bool:
    """Whether the lesson quotes this line of a command's output, or the part of it that names the cause.

    The last words of an error name what is missing or unknown, so a quotation must reach them.
    """
    said = _words(_text(lesson))
    parts = error.split(": ")
    forms = [stable_words(error), *(_words(": ".join(parts[at:])) for at in range(len(parts)))]
    if any(_is_part_of(said, words) for words in forms):
        return True
    line = _words(error)
    return any(_is_part_of(line, _words(span)) for span in _quoted(_text(lesson)) if names_cause(span))


def _is_part_of(whole: list[str], words: list[str]) -> bool:
    # "No such file or directory" alone is every missing file's error.
    phrase = " ".join(words)
    return len(words) > 2 and is_particular(phrase) and f" {phrase} " in f" {' '.join(whole)} "


def _quoted(text: str) -> list[str]:
    return [part for mark in '`"' for part in text.split(mark)[1::2]]


def _text(lesson: Lesson) -> str:
    return f"{lesson.summary}\n{lesson.details[:_PROSE_READ]}"


def _words(text: str) -> list[str]:
    # One word at a time, so that what else is on the line cannot change how it is read.
    return [word for each in text.split() for word in stable_words(each)]


def labelled(details: str) -> str:
    """The paragraph after a label such as "Suggested Fix:", on one line; empty if there is none."""
    lines = details[:_READ].split("\n")
    for at, line in enumerate(lines):
        label, colon, rest = line.replace("：", ":", 1).partition(":")
        if colon and label.strip("-*# ").lower() in _LABELS:
            paragraph = "\n".join([rest.lstrip("* "), *lines[at + 1 :]]).strip().partition("\n\n")[0]
            return " ".join(" ".join(_as_sentence(each.strip()) for each in paragraph.split("\n")).split())
    return ""


def instruction(details: str) -> str:
    """The first sentence of the labelled remedy, or else the first one that gives an order."""
    if remedy := labelled(details):
        first = _sentences(remedy.partition("```")[0])[0]
        # "Do this:" is nothing without the code that follows, which no one-line rule can hold.
        return "" if first.endswith((":", "：")) else first
    clauses = _sentences(details[:_READ].replace("; ", "\n"))
    return next((clause for clause in clauses if clause.lower().startswith(_VERBS)), "")


def _as_sentence(line: str) -> str:
    """A list's item loses its mark, and gains the full stop that parts it from the next."""
    mark, _, rest = line.partition(" ")
    is_item = mark in ("-", "*") or (mark.endswith(".") and mark[:-1].isdigit())
    return f"{rest.rstrip('.。')}." if is_item else line


def _sentences(text: str) -> list[str]:
    marked = text.replace("e.g. ", "e.g.\0").replace(". ", "\n").replace("。", "\n")
    return [line.replace("\0", " ").strip().rstrip(".") for line in marked.split("\n")]
