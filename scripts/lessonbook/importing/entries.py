"""One Markdown entry or table row as a row to import: its named fields, and its summary.

A summary is the file's own words: the headings and lead-ins above the entry, its title, and its remedy, or
else its text from the start. Nothing is reworded and no label is dropped, so a prohibition stays one in any
language.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, dropwhile

from lessonbook.importing import labels, outline
from lessonbook.importing.drafts import Item, Row, Skipped
from lessonbook.importing.labels import FIELD_SECTIONS, HEADER_FIELDS, SUMMARY_NAMES, field_name, plain_name
from lessonbook.importing.outline import PARAGRAPH, Block, Section, label_of
from lessonbook.rules.routing import MAX_RULE
from lessonbook.text import markdown
from lessonbook.text.excerpt import excerpt
from lessonbook.text.markdown import CODE, TEXT, Line

_LONGEST_FIELD = 200
_MOST_PIECES = 400
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_LEADING_DATE = re.compile(
    rf"(\*\*)?[\[(*]{{0,2}}({_DATE})(?:[ T]\d\d:\d\d(?::\d\d)?Z?)?([\])*:]{{0,3}})[\s:：|–—-]*"
)
_TRAILING_DATE = re.compile(rf" ?[(（]({_DATE})[)）]$")
_NUMBERING = re.compile(r"(?:(?:Lesson|Rule)(?: #?\d+ ?[:.–—-]|:)|\d{1,3}[.)、](?!\d)|\d\d:\d\d ?[–—-])\s*")

_TEXT_COLUMNS = ("correct", "summary", "wrong")
_SHORT_COLUMNS = ("id", "created", "pattern", "status", "type", "area", "priority", "tags", "recurrence")
_CORRECTIONS = ["ID", "Date", "Pattern-Key", "What I Got Wrong", "Correct Answer", "Status"]

_LONGEST = 600
_DEEPEST = 8
_INLINE_LABEL = re.compile(r"(?<=[.!?]) (?=\*\*\w+:\*\*)")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}[.!?]) |(?<=[`)][.!?]) |(?<=[。！？])")


class Frame(str):
    """Prose around a list. It bears on each entry, which stays the same entry when the prose is edited."""


class Aside(Frame):
    """Text about the file or the day. An entry that names its own remedy can do without it."""


def dated(title: str) -> tuple[str, str]:
    """Split a heading or a bullet into its date, if it has one, and the rest without any numbering."""
    day = ""
    if match := _LEADING_DATE.match(title):
        still_bold = match[1] and "*" not in match[3]
        day, title = match[2], ("**" if still_bold else "") + title[match.end() :]
    elif match := _TRAILING_DATE.search(title):
        day, title = match[1], title[: match.start()]
    numbering = _NUMBERING.match(title)
    return day, title[numbering.end() :] if numbering else title


def free_entry(line: int, context: Sequence[str], title: str, lines: list[Line], day: str) -> Row:
    """One entry from its title, which may be empty, and the text under it."""
    fields: dict[str, object] = {}
    rest = _take_fields(lines, fields)
    summary, details = _summary(context, title, rest), outline.joined(rest)
    if summary.endswith("…") and unbold(title) not in summary:
        details = f"{title}\n{details}".strip()
    fields.update(summary=summary, details="" if details == summary else details)
    topics = [text for text in context if not isinstance(text, Frame)]
    identity = ": ".join([*topics, unbold(title)]) if labels.length(title) > 2 else ""
    return Row(line, {"created": day, **fields}, identity, pieces(title, rest))


def pieces(title: str, lines: list[Line]) -> Iterator[str]:
    """The summaries that the first release may have made: a title, a bullet or a value, with any topic."""
    # It left the closing marks of a bold title that began with a date.
    yield from (unbold(title), title.removeprefix("**"))
    topic = title
    for block in outline.blocks(lines[:_MOST_PIECES]):
        heading = markdown.heading(block.text)
        topic = dated(heading[1])[1] if heading else topic
        for text in (topic,) if heading else (dated(block.text)[1], labels.split(block.text)[1][:600]):
            yield from (unbold(text), f"{topic}: {text}", f"{title}: {text}")


def read_entry(section: Section, entry_id: str, label: str) -> Row:
    """Read the known fields; every other line and section stays in the details under its own name."""
    fields: dict[str, object] = {"id": entry_id}
    rest = _take_fields(section.body, fields, with_summary=True)
    parts = [outline.joined(rest)]
    for child in section.children:
        name = plain_name(child.title)
        lines = child.lines()
        text = outline.joined(_take_fields(lines, fields) if name in FIELD_SECTIONS else lines)
        rest += [] if name in FIELD_SECTIONS else [Line(0, f"# {child.title}", TEXT), *lines]
        if name in SUMMARY_NAMES and "summary" not in fields and text:
            fields["summary"], _, text = text.partition("\n\n")
            parts.append(text)
        elif text:
            parts.append(text if name == "details" else f"{child.title.rstrip(':：')}:\n{text}")
    fields["details"] = "\n\n".join(part for part in parts if part)
    summary = str(fields.get("summary", ""))
    former = [summary] if summary else pieces(label, rest)
    _use_label(fields, label, rest)
    # Promotion joins the remedy to a summary, and would leave out a warning that has a label of its own.
    if summary and _has_caveat(outline.blocks(rest)):
        fields["summary"] = _summary((), summary, rest)
    return Row(section.line, fields, pieces=former)


def _has_caveat(blocks: list[Block]) -> bool:
    """Whether a short part with an unknown label follows the remedy, or stands in its section."""
    parts = _parts(list(dropwhile(lambda block: not labels.remedy_rank(label_of(block)), blocks)))
    inner = [[block] for part in parts[:1] for block in part if all(labels.split(block.text))]
    return any(
        sum(len(line.text) for block in part for line in block.lines) <= MAX_RULE // 2
        for part in parts + inner
        if (label := label_of(part[0])) and not labels.is_background(label)
    )


def _take_fields(lines: list[Line], fields: dict[str, object], *, with_summary: bool = False) -> list[Line]:
    """Move the lines that are known fields into `fields`, and return the others."""
    rest = []
    for line in lines:
        # People also put several on one line: `**Priority**: high | **Status**: pending`.
        pairs = map(labels.split, re.split(r" [|·] (?=\*\*)", line.text) if line.kind == TEXT else [""])
        taken = [pair[0] and _take(fields, *pair, with_summary) for pair in pairs]
        if not all(taken):
            rest.append(line)
    return rest


def _take(fields: dict[str, object], label: str, value: str, with_summary: bool) -> bool:
    name = field_name(label)
    if with_summary and plain_name(label) in SUMMARY_NAMES and value:
        return fields.setdefault("summary", value) == value
    if name not in HEADER_FIELDS or plain_name(label) == "key":
        return False
    if len(value) > _LONGEST_FIELD or (plain_name(label) == "pattern" and " " in value):
        return False  # prose under a field's name
    value = value.strip("` ")
    if name == "recurrence":
        count = re.match(r"\d{1,9}\b(?!-)", value)
        if count:
            fields[name] = max(int(count[0]), int(str(fields.get(name, 0))))
        return bool(count and count[0] == value)
    if name == "last_seen":
        fields[name] = max(value, str(fields.get(name, "")))
    elif name == "pattern" and fields.get(name, value) != value:
        return False  # a second key stays in the details, where a search finds it
    elif name == "status" or name not in fields:
        fields[name] = value
    return fields[name] == value or name == "last_seen"


def _use_label(fields: dict[str, object], label: str, lines: list[Line]) -> None:
    """A label is a category or a command's name, or else all the summary there is."""
    details = str(fields["details"])
    if plain_name(label) == "correction" or re.search(r"(?im)^\W*(?:category|类别)\W+correction\b", details):
        fields["type"] = "COR"
    if "summary" not in fields:
        is_title = " " in label or not label.isascii() or not outline.joined(lines)
        fields["summary"] = _summary((), label if is_title else "", lines)
        if is_title:
            return
    if " " in label or "," in label:
        fields["details"] = f"{label}\n\n{details}".strip()
    elif label:
        fields["tags"] = f"{fields.get('tags', '')}, {label}"


def headers(rows: list[Block], header: list[str]) -> list[list[str]]:
    """The header over each row, or none for a header or a divider. `header` is that of the table before."""
    dividers = ["-" in row.text and not row.text.strip("|-: \t") for row in rows]
    found = []
    for row, is_divider, is_header in zip(rows, dividers, [*dividers[1:], False]):
        if is_header:
            header = [cell.strip() for cell in _cells(row.text)]
        elif not header and re.match(r"\| *COR-\d{8}-", row.text):
            header = _CORRECTIONS
        found.append([] if is_divider or is_header else header)
    return found


def holds_lessons(header: list[str]) -> bool:
    return any(_column(label) in ("summary", "wrong") for label in header)


def _column(label: str) -> str:
    name = field_name(label)
    if labels.is_mistake(label):
        return "wrong"
    return "correct" if labels.remedy_rank(label) and name not in ("summary", *_SHORT_COLUMNS) else name


def _cells(text: str) -> list[str]:
    """Split at pipes that are neither escaped nor inside backticks."""
    cells = [""]
    for piece in re.findall(r"`[^`]*`|\\\||[^`\\|]+|.", text.strip().removeprefix("|")):
        if piece == "|":
            cells.append("")
        else:
            cells[-1] += piece.replace("\\|", "|")
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def table_row(row: Block, header: list[str], context: Sequence[str]) -> Item:
    """A mistake with its remedy is a correction. In any other row, each cell keeps its column's name."""
    line, names, cells = row.lines[0].number, list(map(_column, header)), _cells(row.text)
    if len(cells) > len(names):
        # The older tool did not escape pipes. No text is lost if the surplus joins the last text column.
        at = max((index for index, name in enumerate(names) if name in _TEXT_COLUMNS), default=len(names) - 1)
        end = at + len(cells) - len(names) + 1
        cells[at:end] = ["|".join(cells[at:end])]
    fields: dict[str, str] = {}
    labelled, rest, caveats = [], [], []
    # Under "Don't" stands no account of a mistake, but an order that only its heading turns round.
    is_ban = any(
        name == "wrong" != field_name(label) and labels.warns(label) for label, name in zip(header, names)
    )
    for label, name, cell in zip(header, names, cells):
        value = re.sub(r"<br ?/?>", "\n", cell).strip()
        if not value.strip("-—–.… ") or (label.strip("# ") == "" and value.isdigit()):
            continue
        text = f"{unbold(label)}: {value}" if label else value
        labelled += [] if name in _SHORT_COLUMNS else [text]
        if name in (*_TEXT_COLUMNS, *_SHORT_COLUMNS) and name not in fields:
            fields[name] = value
        else:
            rest.append(text)
            is_said = labels.length(value) > 1 or labels.warns(value)
            caveats += [text] if is_said and not labels.is_background(label) else []
    if len(cells) < len(names) and not fields.keys() & _TEXT_COLUMNS:
        return Skipped(line, f"the row has {len(cells)} of the table's {len(names)} cells and no text")
    former = [fields[name] for name in _TEXT_COLUMNS if name in fields]
    if is_ban or "summary" in fields or not {"wrong", "correct"} <= fields.keys():
        # "Rule" alone says what to do. Beside a column that we do not know, it may be only half of it.
        alone = "summary" in fields and all(labels.is_background(text.partition(":")[0]) for text in rest)
        title = fields["summary"] if alone and "correct" not in fields else "; ".join(labelled)
        fields["summary"] = _summary(context, title, []) if title else ""
    elif "id" not in fields:
        frames = [text for text in context if type(text) is Frame]
        texts = [fields["correct"], *caveats]
        texts[:0] = _ahead(caveats, _chain([*frames, _join(texts)]))
        fields["correct"] = _chain([*frames, _join(list(dict.fromkeys(texts)))])
    return Row(line, {**fields, "details": "\n".join(rest)} if fields else {}, pieces=former)


def _summary(context: Sequence[str], title: str, lines: list[Line]) -> str:
    """The summary of the entry `title`, whose text is `lines`."""
    if not lines:
        return _within(context, _clip(unbold(title), _LONGEST))
    # A bold label also starts a part in the middle of a line.
    split = [line._replace(text=text) for line in lines[:2000] for text in _INLINE_LABEL.split(line.text)]
    title, parts = unbold(title), _parts(outline.blocks(split))
    for part in parts:
        if not title and labels.plain_name(label_of(part[0])) in labels.SUMMARY_NAMES:
            return _within(context, _clip(labels.split(_flat(part))[1], _LONGEST))
    remedies = sorted(filter(_rank, parts), key=_rank)
    if not remedies:
        blocks = [block for part in parts for block in part]
        texts = [_flat(blocks, title)] if blocks and labels.is_ban(title) else [title, _flat(blocks)]
        # A paragraph that closes a list may forbid all of it, so it must come before any cut.
        closing = [
            _flat([block])
            for above, block, below in zip(blocks, blocks[1:], [*blocks[2:], None])
            if above.kind != block.kind == PARAGRAPH and (not below or below.kind == PARAGRAPH)
        ]
        ahead = _ahead(closing, _chain([*context, *texts]))
        return _within(context, _clip(_chain([*ahead, *texts]), _LONGEST))
    context = [text for text in context if not isinstance(text, Aside)]
    remedy, opening = _flat(remedies[0]), ""
    # An opening paragraph is often the rule itself. If the title is only a topic, it says when.
    if parts[0] is not remedies[0] and (not label_of(parts[0][0]) or labels.length(title) < 3):
        opening = _clip(_flat(parts[0]), MAX_RULE // 2)
    for other in map(_flat, remedies[1:]):
        remedy = _join([remedy, other]) if len(title + opening + remedy + other) < MAX_RULE else remedy
    start = parts.index(remedies[0])
    # A part that is not known as background may limit the remedy, and so may a problem that follows it.
    others = [
        (at, label_of(part[0])) for at, part in enumerate(parts) if (at or not opening) and not _rank(part)
    ]
    caveats = [
        _flat(parts[at])
        for at, label in others
        if not labels.is_background(label) or (at > start and labels.is_mistake(label))
    ]
    subject = _chain([title, opening])
    # A rule is cut at MAX_RULE, and must not end before the remedy begins or leave a short caveat out.
    ahead = _ahead(caveats, _chain([*context, _join([f"{subject} — {remedy}", *caveats])]))
    is_late = len(_chain([*context, subject, sentences(remedy)[0]])) > MAX_RULE
    if ahead or (is_late and label_of(parts[0][0])):
        topic, subject = (title, opening) if ahead and len(title) < MAX_RULE // 4 else ("", subject)
        text = _chain([topic, _join([*ahead, _clip(remedy, _LONGEST - MAX_RULE // 2)])])
        text += f" ({_clip(subject, MAX_RULE)})" if subject else ""
    else:
        text = _clip(" — ".join(filter(None, (subject.rstrip(".。:："), remedy))), _LONGEST)
    behind = _clip(_join([each for each in caveats if each not in ahead]), MAX_RULE)
    return _within(context, _join([text, behind]))


def _within(context: Sequence[str], text: str) -> str:
    """Only the end is ever cut, so an entry's words are not seen without all that governs them."""
    return _clip(_chain([*context, text]), 5 * _LONGEST)


def _ahead(caveats: list[str], whole: str) -> list[str]:
    """The caveats to put first if `whole` would be cut: up to half a rule, known warnings before others."""
    short = [text for text in caveats if 0 < len(text) <= MAX_RULE // 2 and len(whole) > MAX_RULE]
    short.sort(key=lambda text: not labels.warns(text))
    return [text for text, used in zip(short, accumulate(map(len, short))) if used <= MAX_RULE // 2]


def sentences(text: str) -> list[str]:
    return list(filter(None, _SENTENCE_END.split(text))) or [""]


def unbold(text: str) -> str:
    """`text` without the bold marks of an opening phrase. Later ones may be code, such as `**/*.py`."""
    return re.sub(r"^(\W{0,4}?)\*\*(.+?)\*\*", r"\1\2", text) if "**" in text else text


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
        # Background that was told on its label's line does not reach over the next paragraph.
        is_told = labels.split(first.text)[1] and labels.is_part(label_of(first)) and top == 7
        is_free = is_told and block.text and not labels.remedy_rank(label_of(first))
        starts = labels.is_part(label) or level < 7 or (label and is_inline) or is_free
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
    texts = list(filter(None, texts))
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
