"""The one line by which an agent will meet an imported entry.

A summary is the file's own words: the headings and lead-ins above the entry, its title, and its remedy, or
else its text from the start. Nothing is reworded and no label is dropped, so a prohibition stays one in any
language.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lessonbook.importing import labels, outline
from lessonbook.importing.outline import PARAGRAPH, Block
from lessonbook.rules.routing import MAX_RULE
from lessonbook.text import markdown
from lessonbook.text.excerpt import excerpt
from lessonbook.text.markdown import CODE, Line

_LONGEST = 600
_DEEPEST = 8
_INLINE_LABEL = re.compile(r"(?<=[.!?]) (?=\*\*\w+:\*\*)")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}[.!?]) |(?<=[`)][.!?]) |(?<=[。！？])")


def summary(context: Sequence[str], title: str, lines: list[Line]) -> str:
    """The summary of the entry `title`, whose text is `lines`."""
    if not lines:
        return _clip(_chain([*context, unbold(title)]), _LONGEST)
    # A bold label also starts a part in the middle of a line.
    split = [line._replace(text=text) for line in lines[:2000] for text in _INLINE_LABEL.split(line.text)]
    title, parts = unbold(title), _parts(outline.blocks(split))
    for part in parts:
        if not title and labels.plain_name(label_of(part[0])) in labels.SUMMARY_NAMES:
            return _clip(_chain([*context, labels.split(_flat(part))[1]]), _LONGEST)
    remedies = sorted(filter(_rank, parts), key=_rank)
    if not remedies:
        blocks = [block for part in parts for block in part]
        texts = [_flat(blocks, title)] if blocks and labels.is_ban(title) else [title, _flat(blocks)]
        return _clip(_chain([*context, *texts]), _LONGEST)
    remedy, opening = _flat(remedies[0]), ""
    # An opening paragraph is often the rule itself. If the title is only a topic, it says when.
    if parts[0] is not remedies[0] and (not label_of(parts[0][0]) or labels.length(title) < 3):
        opening = _clip(_flat(parts[0]), MAX_RULE // 2)
    for other in map(_flat, remedies[1:]):
        remedy = _join([remedy, other]) if len(title + opening + remedy + other) < MAX_RULE else remedy
    subject = _chain([title, opening])
    # A rule is cut at MAX_RULE, and must not end before the remedy begins.
    if label_of(parts[0][0]) and len(_chain([*context, subject, sentences(remedy)[0]])) > MAX_RULE:
        return _chain([*context, f"{_clip(remedy, _LONGEST - MAX_RULE // 2)} ({_clip(subject, MAX_RULE)})"])
    return _clip(_chain([*context, " — ".join(filter(None, (subject.rstrip(".。:："), remedy)))]), _LONGEST)


def sentences(text: str) -> list[str]:
    return list(filter(None, _SENTENCE_END.split(text))) or [""]


def unbold(text: str) -> str:
    """`text` without the bold marks of an opening phrase. Later ones may be code, such as `**/*.py`."""
    return re.sub(r"^(\W{0,4}?)\*\*(.+?)\*\*", r"\1\2", text) if "**" in text else text


def label_of(block: Block) -> str:
    heading = markdown.heading(block.text)
    return heading[1] if heading else labels.split(block.text)[0]


def _rank(part: list[Block]) -> int:
    """The rank of a remedy that has words, or a short command, after its label."""
    label = label_of(part[0])
    return labels.remedy_rank(label) if labels.is_part(label) and len(_flat(part)) > len(label) + 4 else 0


def _parts(blocks: list[Block]) -> list[list[Block]]:
    """Split an entry at its labels and headings. A label that stands alone keeps all that it introduces."""
    parts: list[list[Block]] = []
    for block in blocks:
        label, first = label_of(block), parts[-1][0] if parts else block
        level, top = ((markdown.heading(each.text) or (7,))[0] for each in (block, first))
        is_sibling = level <= top and (block.kind == PARAGRAPH or block.kind == first.kind)
        is_inline = bool(labels.split(first.text)[1] and labels.split(block.text)[1])
        starts = labels.is_part(label) or level < 7 or (label and is_inline)
        if not parts or (starts and (is_sibling or not label_of(first))):
            parts.append([])
        parts[-1].append(block)
    return parts


def _flat(blocks: list[Block], ban: str = "") -> str:
    return _join(list(_statements(blocks, ban, 0)))


def _statements(blocks: list[Block], outer: str, depth: int) -> Iterator[str]:
    """Each block's words. A lead-in that forbids is repeated on each item, so no clause reads as an order."""
    bans: dict[int, str] = {}  # by heading level; a lead-in is at level 7
    for block, previous in zip(blocks, [None, *blocks]):
        heading = markdown.heading(block.text)
        text = heading[1] if heading else unbold(block.text.lstrip("> "))
        is_lead = bool(heading) or labels.introduces(block.text)
        after_list = previous and previous.kind != PARAGRAPH and block.kind == PARAGRAPH
        if previous and bans.get(7) == unbold(previous.text.lstrip("> ")):
            bans.update({heading[0] - 1: bans.pop(7)} if heading else {})  # It introduces the subsections.
        elif heading or (is_lead and labels.is_generic(text)) or after_list:
            bans = {level: ban for level, ban in bans.items() if level < (heading[0] if heading else 7)}
        above = _chain([outer, *bans.values()])
        below = outline.blocks(block.below) if depth < _DEEPEST else []
        if not block.text:
            code = [line.text.strip() for line in block.lines if line.kind == CODE and line.text.strip()]
            yield _chain([above, f"`{code[0]}`" if len(code) == 1 else "(code in the details)"])
            continue
        if is_lead and labels.is_ban(text) and (below or block is not blocks[-1]):
            above = _chain([above, text])
            bans.update({heading[0] if heading else 7: text} if heading or not below else {})
        elif text.strip("|-: "):
            yield _chain([above, f"{text.rstrip(':：')}:" if is_lead else text])
        yield from _statements(below, above, depth + 1)


def _chain(texts: Sequence[str]) -> str:
    """Join headings and what stands under them: "Never: Database: Drop a table"."""
    *above, last = [text for text in texts if text] or [""]
    leads = (text if text[-1] in ".!?。！？" else f"{text.rstrip(':：')}:" for text in above)
    return " ".join([*leads, last])


def _join(texts: list[str]) -> str:
    """Join statements into a line. A semicolon stands in where one has no closing mark."""
    ended = (text if text.endswith((*".!?:;,。！？：；，…",)) else f"{text};" for text in texts[:-1])
    return " ".join([*ended, *texts[-1:]])


def _clip(text: str, limit: int) -> str:
    """Cut after a whole sentence, since its last word may be the negation. A first one may be longer."""
    if len(text) <= limit:
        return text
    text = excerpt(text, 6 * _LONGEST, 0)
    ends = [match.start() for match in _SENTENCE_END.finditer(text)] + [len(text)]
    end = max((end for end in ends if limit // 2 <= end <= limit), default=0)
    end = end or next((end for end in ends if end > limit), len(text))
    return text if len(text) <= max(limit, end) else f"{text[:end]} …"
