"""Notes with no fixed layout: an entry for each heading that makes a point, or else for each bullet."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lessonbook.capture.importing import learnings, outline, tables
from lessonbook.capture.importing.outline import Line, Section
from lessonbook.capture.importing.rows import Item, Row, split_field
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
    parts = sum(learnings.is_part(child.title) for child in section.children)
    return parts * 2 > len(section.children) or (parts > 0 and all(dated(section.title)))


def read(section: Section, day: str, *, is_title: bool) -> Iterator[Item]:
    """Yield the entries in the body of `section`. `day` is the date of the nearest heading that has one."""
    title = "" if is_title else dated(section.title)[1]
    rows = list(tables.read(section.body))
    if rows:
        yield from rows
    lines = [line for line in section.body if not ((rows and tables.is_row(line)) or _is_blank(line))]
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
    elif bullets or any(not tables.is_row(line) and not line.text.startswith(">") for line in prose):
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
            if not current[0].fenced and not tables.is_row(current[0]):
                yield entry(current[0].number, "", current, "")
            current = []


def entry(line: int, title: str, lines: list[Line], day: str) -> Row:
    """One entry from a heading, which may be empty or a mere topic, and the text under it."""
    fields: dict[str, object] = {}
    rest = learnings.take_fields(lines, fields)
    details = outline.joined(rest)
    if _words(title) < 3:
        point = excerpt(learnings.point(rest), learnings.LONGEST_POINT, 0)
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
    return len(set(labels)) > 1 and sum(map(learnings.is_part, labels)) * 2 >= len(labels)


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
