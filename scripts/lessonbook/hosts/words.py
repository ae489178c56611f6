"""Tell a person's own words from what hosts, hooks and Lessonbook put around them."""

from __future__ import annotations

import re

from lessonbook.events import MARKER
from lessonbook.text import wordlists

_PRIVATE_TAG = r"(?i)<(/?)private(?:\s[^<>]{0,200})?>"
# Programs wrap a prompt in elements whose names have several words, and which start a line.
_WRAPPER_TAG = r"(?m)^[ \t]*<([a-zA-Z]+(?:[-_][a-zA-Z]+)+)(?:\s[^<>]{0,500})?>"
_MOST_WRAPPERS = 20


def own_words(text: str) -> str:
    """Return what the person sent: no wrappers, private text or notes of ours, and no bare slash command."""
    text = without_private(text)
    if "</" in text:
        text = _without_wrappers(text)
    text = without_ours(text).strip()
    if text.startswith("/") and text[1:].replace("-", "").replace("_", "").replace(":", "").isalnum():
        return ""
    return text


def without_private(text: str) -> str:
    """Remove what is marked <private>. A tag that is never closed hides the rest of the text."""
    if "<private" not in text.lower():
        return text
    kept, depth, position = [], 0, 0
    for tag in re.finditer(_PRIVATE_TAG, text):
        if not depth:
            kept.append(text[position : tag.start()])
        depth, position = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join(kept) + ("" if depth else text[position:])


def _without_wrappers(text: str) -> str:
    """Remove the elements that hosts are known to write, and those that stand around a request."""
    for name in wordlists.load("host_elements"):
        if f"</{name}>" in text:
            text = without_spans(text, f"<{name}", f"</{name}>")
    for name in list(dict.fromkeys(re.findall(_WRAPPER_TAG, text)))[:_MOST_WRAPPERS]:
        rest = without_spans(text, f"<{name}", f"</{name}>")
        if rest.strip() and name not in wordlists.members("request_elements"):
            text = rest
        elif f"</{name}>" in text:
            text = text.replace(f"<{name}>", "").replace(f"</{name}>", "")
    return text


def without_ours(text: str) -> str:
    """Remove our injected notes. Each runs from the marker to the next blank line."""
    if MARKER not in text:
        return text
    first, *notes = text.replace("\r\n", "\n").split(MARKER)
    kept = (first, *(note.partition("\n\n")[2] for note in notes))
    return "\n\n".join(piece.rstrip() for piece in kept if piece.strip())


def shown_lessons(text: str) -> list[str]:
    """Return the ID of each lesson that our injected notes name."""
    starts = ("".join(note[:80].split()[:1]).rstrip(":,") for note in text.split(MARKER)[1:])
    return list(dict.fromkeys(word for word in starts if word.count("-") == 2 and word[4:12].isdigit()))


def without_spans(text: str, opening: str, closing: str) -> str:
    """Remove every stretch from `opening` to `closing`."""
    kept = []
    position = 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    kept.append(text[position:])
    return "".join(kept)
