"""Read a Markdown file, choosing a reader for each section, since real files mix the layouts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lessonbook.capture.importing import blocks, freeform, learnings, outline, tables
from lessonbook.capture.importing.outline import Section
from lessonbook.capture.importing.rows import Item, Note, Row, plain_name

# Headings of text about the file itself.
_ABOUT_THE_FILE = re.compile(
    r"(?:(?:entry|log|lesson|file|example|sample|status|priority|category|area)_)?"
    r"(?:format|templates?|examples?|definitions|legend|values|levels)(?:_for_\w+)?|(?:example|sample)_entr\w+"
    r"|(?:table_of_)?contents|toc|index|usage|about|purpose|instructions|how_to_(?:use|add|log)(?:_this_file)?"
    r"|when_to_(?:log|add|record)|categories|statuses"
    r"|(?:条目|记录)?(?:格式|模板)(?:说明)?|(?:使用|状态|优先级|字段|分类)?说明|目录|示例"
)
_FILE_TITLE = re.compile(
    r"lesson|learning|error|feature.request|correction|memory|notes|\blog\b|教训|经验|记录|日志", re.I
)
_BLANK = re.compile(r"YYYY-?MM-?DD")
_SAMPLE = re.compile(r"^#{1,4} \[[A-Z]{2,8}-(?:YYYYMMDD|\d{8})-", re.MULTILINE)
_EXPORT_TITLE = "# Memory (SQLite-backed export)"


def read(text: str) -> Iterator[Item]:
    """Yield the entries of `text` in order."""
    root = outline.parse(text)
    if text.startswith(_EXPORT_TITLE):  # the rest of an export is derived from its blocks
        yield from (Row(part.line, blocks.fields(part.block)) for part in root.walk() if part.block)
        return
    reader = _Reader(root, from_template=bool(_SAMPLE.search(text)))
    found = False
    for item in reader.read(root, ""):
        found = True
        yield item
    if not found and not reader.in_preamble:
        yield from _plain_paragraphs(root)


def _plain_paragraphs(root: Section) -> list[Row]:
    """Notes that are only paragraphs. Under a title, one or two are taken to describe an empty file."""
    if not root.children:
        return list(freeform.paragraphs(root.body))
    rows = list(freeform.paragraphs(root.children[0].body))
    rows = [row for row in rows if " | " not in str(row.fields["summary"])]
    return rows if len(rows) > 2 else []


class _Reader:
    """Walks the outline. Before the first entry of a `.learnings/` file stands the template's own text."""

    def __init__(self, root: Section, *, from_template: bool) -> None:
        self.in_preamble = from_template
        first, *others = root.children or [root]
        alone = first.level == 1 and all(other.level != 1 for other in others)
        named = bool(_FILE_TITLE.search(first.title)) and len(first.title.split()) < 7
        is_title = (alone and (bool(first.children) or len(first.title.split()) < 5)) or (
            named and first.level < 3
        )
        self.titles = (root, first if is_title and not freeform.dated(first.title)[0] else root)

    def read(self, section: Section, day: str) -> Iterator[Item]:
        """Yield the entries in and below `section`."""
        if section.block:
            yield Row(section.line, blocks.fields(section.block))
            return
        is_form = bool(_BLANK.search(section.title[:20]))
        if is_form and not outline.entry_heading(section.title):
            return
        own_day, title = freeform.dated(section.title)
        day = own_day or day
        is_title = any(section is known for known in self.titles)
        if named := outline.entry_heading(section.title):
            self.in_preamble &= is_form
            yield learnings.read(section, *named)
        elif _ABOUT_THE_FILE.fullmatch(plain_name(title)) and not is_title:
            yield from self._left_out(section)
            yield from self._children(section, day, only_certain=True)
        elif section.level and not _holds_entries(section) and freeform.is_one_entry(section):
            if learnings.has_summary(section):
                row = learnings.read(section, "", title)
                yield Row(row.line, {"created": day, **row.fields})
            else:
                yield freeform.entry(section.line, title, section.lines(), day)
        else:
            if not self.in_preamble or day:
                yield from freeform.read(section, day, is_title=is_title)
            elif not is_title:
                yield from self._left_out(section)
            yield from self._children(section, day, only_certain=False)

    def _children(self, section: Section, day: str, *, only_certain: bool) -> Iterator[Item]:
        for child in _with_stray_parts(section.children):
            if not only_certain or _holds_entries(child) or freeform.dated(child.title)[0]:
                yield from self.read(child, day)

    def _left_out(self, section: Section) -> Iterator[Note]:
        if outline.joined([line for line in section.body if not line.fenced and not tables.is_row(line)]):
            yield Note(section.line, f'left out "{section.title}", which reads as text about the file')


def _holds_entries(section: Section) -> bool:
    return any(part.block or outline.entry_heading(part.title) for part in section.walk())


def _with_stray_parts(sections: list[Section]) -> list[Section]:
    """Put a "Summary" or "Fix" that was written at its entry's own level back under that entry."""
    kept: list[Section] = []
    for section in sections:
        after_entry = kept and outline.entry_heading(kept[-1].title)
        if after_entry and learnings.is_part(section.title) and not _holds_entries(section):
            kept[-1].children.append(section)
        else:
            kept.append(section)
    return kept
