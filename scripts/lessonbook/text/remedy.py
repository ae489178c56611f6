"""Finding what to do in a lesson's details, which often tell the story first and the remedy last."""

from __future__ import annotations

_LABELS = frozenset((
    "suggested fix", "suggested action", "fix", "solution", "workaround", "prevention", "rule",
    "解决方案", "修复",
))  # fmt: skip
_VERBS = ("run ", "use ", "set ", "pass ", "add ", "install ", "start ", "restart ", "always ", "never ")
_READ = 20_000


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
