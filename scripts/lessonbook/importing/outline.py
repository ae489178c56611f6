"""A Markdown file as a tree of sections, and a section's text as paragraphs, bullets and table rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lessonbook.importing import exports, labels
from lessonbook.text import markdown
from lessonbook.text.markdown import CODE, COMMENT, FENCE, FRONT_MATTER, TEXT, Line

PARAGRAPH, BULLET, STEP, ROW = "paragraph", "bullet", "step", "row"

# More bullets than this are a list of lessons, whatever heads them.
MOST_PARTS = 6
_LONGEST_PARAGRAPH = 200  # lines
_MARKER = re.compile(r"([ \t]*)(?:[-*+•][ \t\xa0]+|(\d{1,4})(?:[.)][ \t]+|、))(?:\[[ xX]\] +)?(?=\S)")
_KNOWN_ID = r"(?:LRN|ERR|FEAT|FTR|COR)-(?:\d|YYYY)[A-Za-z0-9-]{0,30}"
_ENTRY = re.compile(
    rf"[^\w\[]{{0,8}}(?:\[({_KNOWN_ID}|[A-Z]{{2,8}}-\d{{8}}-[A-Za-z0-9-]{{1,16}})\]|({_KNOWN_ID})\b)[*`]*(.*)"
)


@dataclass
class Section:
    """A heading with what is under it. `export` holds the lines of an export's entry, which is not parsed."""

    level: int
    title: str
    line: int
    body: list[Line] = field(default_factory=list)
    children: list[Section] = field(default_factory=list)
    export: list[str] = field(default_factory=list)

    def walk(self) -> Iterator[Section]:
        """This section and all below it, in the file's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def lines(self) -> list[Line]:
        """The body, and then each subsection with its heading."""
        found = list(self.body)
        for child in self.children:
            found += [Line(child.line, f"{'#' * child.level} {child.title}", TEXT), *child.lines()]
        return found


@dataclass
class Block:
    """A paragraph, an outermost bullet or a table row, with the code and nested items that follow it.

    text  Its own words on one line, without a list marker. They take the first `wrapped` of `lines`.
    """

    kind: str
    text: str
    lines: list[Line]
    indent: int = 0
    wrapped: int = 1

    @property
    def below(self) -> list[Line]:
        return self.lines[self.wrapped :]


def entry_heading(title: str) -> tuple[str, str] | None:
    """The ID and the label of a heading such as `[LRN-20260301-001] correction`."""
    match = _ENTRY.match(title)
    return (match[1] or match[2], match[3].strip(" \t:：-–—|")) if match else None


def joined(lines: list[Line]) -> str:
    """The text of `lines` without the blank lines and horizontal rules around it."""
    kept = [at for at, line in enumerate(lines) if line.text.strip() and not _is_ruler(line)]
    return "\n".join(line.text.rstrip() for line in lines[kept[0] : kept[-1] + 1]) if kept else ""


def _is_ruler(line: Line) -> bool:
    text = line.text.strip()
    return line.kind == TEXT and len(text) >= 3 and text[0] in "-*_" and not text.strip(text[0] + " ")


def parse(text: str) -> Section:
    """Return the root of the outline. A heading with an entry's ID never lies inside another entry."""
    texts = text.split("\n")
    lines, path, at = _scan(texts), [Section(0, "", 0)], 0
    while at < len(lines):
        line, used = lines[at], 1
        if line.kind == COMMENT and (rest := line.text.partition("-->")[2].strip()):
            path[-1].body.append(Line(line.number, rest, TEXT))
        elif line.kind != TEXT:
            path[-1].body += [] if line.kind in (COMMENT, FRONT_MATTER) else [line]
        elif line.text.startswith("##") and exports.starts_at(texts, at):
            used = exports.block_length(texts, at)
            _open(path, Section(6, "", line.number, export=texts[at : at + used]))
            path.pop()
        elif heading := _heading(line.text):
            _open(path, Section(*heading, line.number))
        elif level := _underlined(texts, at):
            used = 2
            _open(path, Section(level, line.text.strip(), line.number))
        else:
            path[-1].body.append(line)
        at += used
    return path[0]


def _scan(texts: list[str]) -> list[Line]:
    """Scan entry by entry, so that a fence which one of them left open does not hide the next."""
    starts, previous, inside, is_sample = [0], "", 0, False
    for line in markdown.scan(texts) if any(map(markdown.fence, texts)) else ():
        named = (heading := _heading(line.text)) and entry_heading(heading[1])
        if named and line.kind == CODE and not is_sample:
            is_sample = "YYYY" in named[0]
            inside = 0 if is_sample else inside or line.number - 1
            starts += [line.number - 1] if inside and previous == "---" else []
        elif markdown.fence(line.text):
            language = line.text.strip("`~ \t").lower()
            # An entry's heading and then the start of another fence: the first one was not closed.
            starts += [inside] if inside and (language or previous.startswith("#")) else []
            inside, is_sample = 0, language in ("markdown", "md") or (is_sample and line.kind != FENCE)
        previous = line.text.strip() or previous
    starts = sorted(set(starts))
    return [
        Line(start + line.number, line.text, line.kind)
        for start, end in zip(starts, [*starts[1:], len(texts)])
        for line in markdown.scan(texts[start:end], front_matter=not start and ":" in "".join(texts[1:2]))
    ]


def _heading(text: str) -> tuple[int, str] | None:
    """People also write `##[ERR-20260301-001]`, and close a heading with its marks."""
    found = markdown.heading(text.replace("#[", "# [", 1)) if "#" in text[:4] else None
    return found and (found[0], re.sub(r" #+$", "", found[1].replace("\xa0", " ")).strip())


def _underlined(texts: list[str], at: int) -> int:
    """The level of the heading that `===` or `---` on the next line makes of this one, or 0."""
    text, below = texts[at].strip(), "".join(texts[at + 1 : at + 2]).strip()
    if not text or len(below) < 3 or len(set(below)) > 1:
        return 0
    if below[0] == "=":
        return int(len(below) != 7)  # Seven are the middle of a merge conflict.
    # Dashes also separate entries, so only a few words that stand alone count.
    alone = not (at and texts[at - 1].strip()) and text[0].isalpha() and text[-1].isalpha()
    return 2 if below[0] == "-" and alone and ":" not in text and labels.is_short(text) else 0


def _open(path: list[Section], section: Section) -> None:
    if section.export or entry_heading(section.title):
        del path[next((at for at, above in enumerate(path) if entry_heading(above.title)), len(path)) :]
    while not section.export and path[-1].level >= section.level:
        path.pop()
    path[-1].children.append(section)
    path.append(section)


def blocks(lines: list[Line]) -> list[Block]:
    """Split a section's text. A heading among the lines is a paragraph of its own."""
    found: list[Block] = []
    for line in lines:
        last, text = found[-1] if found else None, line.text.strip()
        if line.kind != TEXT or not text or _is_ruler(line):
            if not last and line.kind != TEXT:
                found.append(last := Block(PARAGRAPH, "", [], wrapped=0))
            if last:
                last.lines.append(line)
            continue
        marker = _MARKER.match(line.text)
        indent = len(line.text.expandtabs(4)) - len(line.text.expandtabs(4).lstrip())
        nested = last and last.kind in (BULLET, STEP) and indent > last.indent + bool(marker)
        adjoins = last and not marker and len(last.lines) == last.wrapped < _LONGEST_PARAGRAPH
        if last and adjoins and _continues(last, text, bool(nested)):
            last.text, last.wrapped = f"{last.text} {text}", last.wrapped + 1
            last.lines.append(line)
        elif last and (nested or (last.kind != ROW and adjoins and _is_remark(last, text))):
            last.lines.append(line)
        elif marker:
            kind = STEP if marker[2] else BULLET
            found.append(Block(kind, line.text[marker.end() :].strip(), [line], indent))
        else:
            found.append(Block(ROW if text.startswith("|") else PARAGRAPH, text, [line]))
    return found


def _continues(last: Block, text: str, indented: bool) -> bool:
    """Whether a line is the rest of a wrapped paragraph or bullet."""
    if last.kind == ROW or text[0] == "|" or markdown.heading(text) or markdown.heading(last.text):
        return False
    if labels.introduces(last.text) and last.kind == PARAGRAPH:
        return text[0].islower()
    starts_part = labels.is_part(labels.split(text)[0]) or (text[0] == "*" and labels.split(text)[0])
    return not starts_part and (indented or text[0].islower() or not labels.introduces(text))


def _is_remark(last: Block, text: str) -> bool:
    """Whether an unindented line such as "Do instead: ..." belongs to the bullet just above it."""
    label, value = labels.split(text)
    return last.kind != PARAGRAPH and bool(value) and labels.is_part(label)


def label_of(block: Block) -> str:
    heading = markdown.heading(block.text)
    return heading[1] if heading else labels.split(block.text)[0]


def is_lead(block: Block, following: Block | None) -> bool:
    """Whether a block only introduces what follows it."""
    if block.kind == ROW or joined(block.below):
        return False
    if block.kind != PARAGRAPH:
        return block.text.rstrip("*").endswith((":", "："))
    if labels.introduces(block.text):
        return True
    if not following or following.kind == PARAGRAPH:
        return False
    is_caption = labels.is_short(block.text) and not label_of(block) and block.text[-1:] not in ".!。！"
    return is_caption or (labels.warns(block.text) and labels.points_ahead(block.text))


def groups(blocks: list[Block]) -> list[list[Block]]:
    """Gather the parts of each entry. An entry ends where one of its labels comes again."""
    found = list(map(label_of, blocks))
    if not any(found):
        return [[block] for block in blocks]
    recurring = {label for label, n in Counter(found).items() if n > 1 and not labels.is_generic(label)}
    entries: list[list[Block]] = []
    for block, label in zip(blocks, found):
        group = entries[-1] if entries else []
        had = [each for each in group[-20:] if label_of(each)]
        last = had[-1] if had else None
        is_part = labels.is_part(label) or (label in recurring and len(recurring) > 1)
        # What follows a remedy, such as "Warning: ...", may limit it.
        is_remedied = len(group) < MOST_PARTS and any(labels.remedy_rank(label_of(each)) for each in had)
        is_part |= (
            is_remedied and bool(label or block.kind == PARAGRAPH) and not labels.introduces(block.text)
        )
        opens = label in map(label_of, had) or (labels.is_mistake(label) and not had)
        announced = last and not label and labels.introduces(last.text) and not joined(last.below)
        if group and ROW not in (block.kind, group[0].kind) and (announced or (is_part and not opens)):
            group.append(block)
        else:
            entries.append([block])
    return entries


def loose(body: list[Block]) -> list[Block]:
    """The paragraphs that are no lead-in and no part of an entry. Any of them may be about all the rest."""
    counts = Counter(map(label_of, body))
    placed = {id(block) for block, following in zip(body, body[1:]) if is_lead(block, following)}
    for first, *rest in groups(body):
        recurs = any(label and counts[label] > 1 for label in map(label_of, rest))
        if rest and (recurs or labels.is_part(label_of(first))):
            placed.update(map(id, (first, *rest)))
    return [block for block in body if block.kind == PARAGRAPH and id(block) not in placed]
