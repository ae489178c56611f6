"""Reading a Markdown file with a reader for each section, and notes that have no fixed layout."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lessonbook.importing import entries, exports, outline
from lessonbook.importing.outline import Line, Section
from lessonbook.importing.rows import Item, Note, Row, plain_name, split_field
from lessonbook.text.excerpt import excerpt

_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_LEADING_DATE = re.compile(rf"[\[(*]{{0,2}}({_DATE})(?:[ T]\d\d:\d\d(?::\d\d)?Z?)?[\])*:]{{0,3}}[\s:：|–—-]*")
_TRAILING_DATE = re.compile(rf" ?[(（]({_DATE})[)）]$")
_NUMBERING = re.compile(r"(?:(?:Lesson|Rule)(?: #?\d+ ?[:.–—-]|:)|\d{1,3}[.)、](?!\d)|\d\d:\d\d ?[–—-])\s*")
_NOTHING_YET = re.compile(
    r"[\W_]*(?:none(?: yet)?|empty|(?:no|nothing)(?: \w+){0,4} yet|暂无\w{0,6})[\W_]*", re.IGNORECASE
)
# A heading of up to this many words names a topic; a longer one makes a point.
_TOPIC_WORDS = 4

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


def dated(title: str) -> tuple[str, str]:
    """Split a heading or a bullet into its date, if it has one, and the rest without any numbering."""
    day = ""
    if match := _LEADING_DATE.match(title):
        day, title = match[1], title[match.end() :]
    elif match := _TRAILING_DATE.search(title):
        day, title = match[1], title[: match.start()]
    numbering = _NUMBERING.match(title)
    return day, title[numbering.end() :] if numbering else title


def is_one_entry(section: Section) -> bool:
    """Whether the subsections of `section` are its parts ("Problem", "Fix") and not entries."""
    parts = sum(entries.is_part(child.title) for child in section.children)
    return parts * 2 > len(section.children) or (parts > 0 and all(dated(section.title)))


def read_free_form(section: Section, day: str, *, is_title: bool) -> Iterator[Item]:
    """Yield the entries in the body of `section`. `day` is the date of the nearest heading that has one."""
    title = "" if is_title else dated(section.title)[1]
    rows = list(entries.read_table(section.body))
    if rows:
        yield from rows
    lines = [line for line in section.body if not ((rows and entries.is_row(line)) or _is_blank(line))]
    prose, bullets = _split(lines)
    labelled = _are_parts(bullets)
    listing = bool(bullets) and not labelled and (not title or _is_list_under_topic(title, prose))
    if listing or (bullets and section.children and not labelled and not prose):
        for bullet in bullets:
            yield from _bullet(bullet, day, title)
    elif labelled and not prose and len(groups := _groups(bullets)) > 1:
        yield from (entry(group[0].number, title, group, day) for group in groups)
    elif is_title:
        return
    elif bullets or any(not entries.is_row(line) and not line.text.startswith(">") for line in prose):
        # A sentence under a topic that has subsections only introduces them.
        if not section.children or labelled or _words(title) > _TOPIC_WORDS or len(prose) > 2:
            yield entry(section.line, title, lines, day)
    elif not section.children and not rows and _words(title) > _TOPIC_WORDS:
        yield entry(section.line, title, lines, day)


def paragraphs(lines: list[Line]) -> Iterator[Row]:
    """Yield an entry for each paragraph: the last resort for notes with no headings and no bullets."""
    current: list[Line] = []
    for line in [*lines, Line(0, "")]:
        if line.fenced or (line.text.strip() and not outline.is_rule(line) and not _is_blank(line)):
            current.append(line)
        elif current:
            if not current[0].fenced and not entries.is_row(current[0]):
                yield entry(current[0].number, "", current, "")
            current = []


def entry(line: int, title: str, lines: list[Line], day: str) -> Row:
    """One entry from a heading, which may be empty or a mere topic, and the text under it."""
    fields: dict[str, object] = {}
    rest = entries.take_fields(lines, fields)
    details = outline.joined(rest)
    if _words(title) < 3:
        point = excerpt(entries.point(rest), entries.LONGEST_POINT, 0)
        details = "" if point == details else details
        title = f"{title}: {point}" if title and point else title or point
    return Row(line, {"created": day, **fields, "summary": _unbold(title), "details": details})


def _is_blank(line: Line) -> bool:
    """Whether `line` only says that there is nothing here yet."""
    return not line.fenced and len(line.text) < 100 and bool(_NOTHING_YET.fullmatch(line.text))


def _words(text: str) -> int:
    """The length of `text` in words, counting two CJK characters as one."""
    wide = sum(char >= "\u2e80" and char.isalpha() for char in text)
    return (
        len(re.findall(r"[^\s\u2e80-\U0010ffff]*[A-Za-z\xc0-\u1fff][^\s\u2e80-\U0010ffff]*", text[:400]))
        + wide // 2
    )


def _is_list_under_topic(title: str, prose: list[Line]) -> bool:
    commands = title.lower().startswith(("never ", "always ", "don't ", "do not ", "use ", "avoid ", "不要"))
    introduced = len(prose) == 1 and not re.match(r"\*\*", prose[0].text)
    return _words(title) <= _TOPIC_WORDS and not commands and (not prose or introduced)


def _split(lines: list[Line]) -> tuple[list[Line], list[list[Line]]]:
    """The lines outside any list, and the lines of each outermost bullet."""
    prose: list[Line] = []
    bullets: list[list[Line]] = []
    indent, inside, after_blank = 3, False, False
    for line in lines:
        marker = None if line.fenced else outline.BULLET.match(line.text)
        blank = not line.text.strip()
        if outline.is_rule(line):
            inside = False
        elif marker and (len(marker[1]) <= indent + 1 or not inside):
            indent, inside = len(marker[1]), True
            bullets.append([line])
        elif inside and (blank or line.fenced or line.text[0] in " \t" or not after_blank):
            bullets[-1].append(line)
        elif not blank:
            inside = False
            prose.append(line)
        after_blank = blank
    return prose, bullets


def _label(bullet: list[Line]) -> str:
    pair = split_field(bullet[0].text.lstrip())
    return pair[0] if pair else ""


def _are_parts(bullets: list[list[Line]]) -> bool:
    """Whether the bullets are the parts of an entry ("Mistake: ...", "Rule: ...") and not entries."""
    labels = [_label(bullet) for bullet in bullets]
    return len(set(labels)) > 1 and sum(map(entries.is_part, labels)) * 2 >= len(labels)


def _groups(bullets: list[list[Line]]) -> list[list[Line]]:
    """A new entry starts each time the first label comes round again."""
    groups: list[list[Line]] = []
    for bullet in bullets:
        if _label(bullet) == _label(bullets[0]):
            groups.append([])
        groups[-1] += bullet
    return groups


def _bullet(lines: list[Line], day: str, topic: str) -> Iterator[Row]:
    head = outline.BULLET.sub("", lines[0].text, count=1)
    wrapped = 1
    for line in lines[1:]:
        if line.fenced or not line.text.strip() or outline.BULLET.match(line.text.lstrip()):
            break
        head, wrapped = f"{head} {line.text.strip()}", wrapped + 1
    own_day, head = dated(head.strip())
    if re.fullmatch(
        r"\[[^\]]*\](\([^)]*\))?|[_*]*\([^()]*\)[_*]*|<[^<>]*>|\W*(none|n/a|tbd|todo)?( yet)?\W*", head, re.I
    ):
        return  # a line of a table of contents, or a blank to be filled in
    fields: dict[str, object] = {"created": own_day or day, "summary": _unbold(head), "tags": [topic]}
    if named := outline.entry_heading(head):
        fields.update(id=named[0], summary=_unbold(named[1]))
    below = [line._replace(text=line.text.removeprefix("  ")) for line in lines[wrapped:]]
    yield Row(lines[0].number, {**fields, "details": outline.joined(below)})


def _unbold(text: str) -> str:
    """`text` without the bold marks of an opening phrase. Later ones may be code, such as `**/*.py`."""
    return re.sub(r"^\*\*(.+?)\*\*", r"\1", text)


def read(text: str) -> Iterator[Item]:
    """Yield the entries of `text` in order."""
    root = outline.parse(text)
    if text.startswith(_EXPORT_TITLE):  # the rest of an export is derived from its blocks
        yield from (Row(part.line, exports.block_fields(part.block)) for part in root.walk() if part.block)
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
        return list(paragraphs(root.body))
    rows = list(paragraphs(root.children[0].body))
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
        self.titles = (root, first if is_title and not dated(first.title)[0] else root)

    def read(self, section: Section, day: str) -> Iterator[Item]:
        """Yield the entries in and below `section`."""
        if section.block:
            yield Row(section.line, exports.block_fields(section.block))
            return
        is_form = bool(_BLANK.search(section.title[:20]))
        if is_form and not outline.entry_heading(section.title):
            return
        own_day, title = dated(section.title)
        day = own_day or day
        is_title = any(section is known for known in self.titles)
        if named := outline.entry_heading(section.title):
            self.in_preamble &= is_form
            yield entries.read_entry(section, *named)
        elif _ABOUT_THE_FILE.fullmatch(plain_name(title)) and not is_title:
            yield from self._left_out(section)
            yield from self._children(section, day, only_certain=True)
        elif section.level and not _holds_entries(section) and is_one_entry(section):
            if entries.has_summary(section):
                row = entries.read_entry(section, "", title)
                yield Row(row.line, {"created": day, **row.fields})
            else:
                yield entry(section.line, title, section.lines(), day)
        else:
            if not self.in_preamble or day:
                yield from read_free_form(section, day, is_title=is_title)
            elif not is_title:
                yield from self._left_out(section)
            yield from self._children(section, day, only_certain=False)

    def _children(self, section: Section, day: str, *, only_certain: bool) -> Iterator[Item]:
        for child in _with_stray_parts(section.children):
            if not only_certain or _holds_entries(child) or dated(child.title)[0]:
                yield from self.read(child, day)

    def _left_out(self, section: Section) -> Iterator[Note]:
        if outline.joined([line for line in section.body if not line.fenced and not entries.is_row(line)]):
            yield Note(section.line, f'left out "{section.title}", which reads as text about the file')


def _holds_entries(section: Section) -> bool:
    return any(part.block or outline.entry_heading(part.title) for part in section.walk())


def _with_stray_parts(sections: list[Section]) -> list[Section]:
    """Put a "Summary" or "Fix" that was written at its entry's own level back under that entry."""
    kept: list[Section] = []
    for section in sections:
        after_entry = kept and outline.entry_heading(kept[-1].title)
        if after_entry and entries.is_part(section.title) and not _holds_entries(section):
            kept[-1].children.append(section)
        else:
            kept.append(section)
    return kept
