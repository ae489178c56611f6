"""Picking a person's own sentences out of a turn."""

from __future__ import annotations

from lessonbook.events import MARKER
from lessonbook.text import wordlists

# A remark comes before or after a long paste, so the middle of a huge turn is not read.
HEAD, TAIL = 3_000, 1_500
QUOTED = "␣"

_SIGNS = wordlists.groups("pasted_text")
_DOCUMENT_STARTS = (*_SIGNS["whole_prompt"], "# ", "---\nname:", "summary:\n")
_QUOTES = (("`", "`"), ('"', '"'), ("“", "”"), ("「", "」"), ("『", "』"), ("‘", "’"), (" '", "' "))


def typed_lines(text: str) -> list[str]:
    """Return the lines of a turn that the person wrote, as opposed to pasted."""
    if len(text) > HEAD + TAIL:
        text = _ends(text)
    text = text.strip()
    return [] if text[:60].lower().startswith(_DOCUMENT_STARTS) else _own_lines(_without_tags(text))


def sentences(text: str) -> list[tuple[str, str]]:
    """Return each of the person's sentences twice: as typed, and with quotations and code blanked."""
    found = []
    for line in typed_lines(text):
        masked = _blank_quotes(line)
        start = 0
        for end in _sentence_ends(masked):
            if masked[start:end].strip(" .!?。！？"):
                found.append((line[start:end].strip(), masked[start:end].strip()))
            start = end
    return found


def _ends(text: str) -> str:
    head, tail = text[:HEAD], text[-TAIL:].partition("\n")[2]
    # Keep the fences paired, so that the tail is inside one exactly when it was.
    reopen = "```\n" if text.count("```", HEAD, len(text) - len(tail)) % 2 else ""
    return f"{head}\n{reopen}{tail}"


def _without_tags(text: str) -> str:
    """Drop <tag>...</tag> blocks: hosts wrap notices in them, and people wrap documents."""
    start = text.find("<")
    while start >= 0:
        name = text[start + 1 : start + 40].partition(">")[0].partition(" ")[0]
        end = text.find(f"</{name}>", start) if name else -1
        if end >= 0:
            text = text[:start] + text[end + len(name) + 3 :]
        elif start == 0 and ("-" in name or "_" in name):
            return ""
        start = text.find("<", start + (end < 0))
    return text


def _own_lines(text: str) -> list[str]:
    """Return the lines outside fences, our own notes, and paragraphs that are pasted."""
    lines = []
    fenced = pasted = introduced = False
    for line in text.splitlines():
        bare = line.strip()
        if bare.startswith("~~~") or bare.count("```") % 2:
            if not fenced and not pasted and not bare.startswith(("```", "~~~")):
                lines.append(bare.partition("```")[0])
            fenced, introduced = not fenced, False
        elif not bare:
            pasted = False
        elif fenced or pasted:
            continue
        elif introduced or MARKER in bare:
            pasted, introduced = True, False
        elif not _looks_pasted(line, bare):
            own, colon, rest = bare.replace("：", ": ").partition(":")
            reports = bool(colon) and rest[:1] in " " and _introduces_paste(own)
            introduced = reports and not rest.strip()
            lines.append(own if reports else bare.lstrip("-*• "))
    return lines


def _introduces_paste(lead: str) -> bool:
    """Whether the words before a colon announce somebody else's text."""
    words = lead.lower().split()
    if not words or "i" in words[-3:] or "我" in lead[-5:]:
        return False
    return (
        (len(words) > 1 and words[-1] in _SIGNS["introducers"])
        or words[0] in ("translate", "summarize", "summarise", "proofread")
        or any(word in lead[-8:] for word in _SIGNS["chinese_introducers"])
    )


def _looks_pasted(line: str, bare: str) -> bool:
    if bare.startswith("at ") and ":" not in bare:
        return False
    if bare.startswith(_SIGNS["line_starts"]) and not (bare[0] == "#" and bare[1:2].isdigit()):
        return True
    if line.startswith(("    ", "\t")) or bare.endswith(("{", "}", ");")):
        return True
    first = bare.split(None, 1)[0].lower()
    if first.endswith(":") and first[:-1].partition("[")[0].endswith(_SIGNS["log_labels"]):
        return True
    # A time, a date, `[level]` or `file:line:` opens a line of a log.
    if bare[3:7].strip().isdigit() and bare[9:13:3] == "::":
        return True  # Mar 28 06:39:43
    digits = sum(map(str.isdigit, first))
    is_stamp = first.isascii() and (digits >= 6 or (digits > 0 and first.count(":") >= 2))
    return is_stamp or (first[0] == "[" and first.endswith("]") and not first.startswith("[image"))


def _blank_quotes(line: str) -> str:
    """Blank what stands between quotes or backticks, keeping every position."""
    line += " "
    for opening, closing in _QUOTES:
        start = line.find(opening)
        while start >= 0:
            end = line.find(closing, start + len(opening))
            if end < 0:
                break
            start += len(opening) - 1
            line = line[:start] + QUOTED * (end + 1 - start) + line[end + 1 :]
            start = line.find(opening, end + 1)
    return line


def _sentence_ends(line: str) -> list[int]:
    ends = {len(line)}
    for mark in (". ", "! ", "? ", "。", "！", "？"):
        at = line.find(mark)
        while at >= 0:
            if not line.endswith(("e.g", "i.e", " vs"), 0, at):
                ends.add(at + 1)
            at = line.find(mark, at + 1)
    return sorted(ends)
