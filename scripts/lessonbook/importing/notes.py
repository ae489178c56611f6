"""Finding the entries of a Markdown file.

A section is split only where it is plainly a list of lessons, and each of those keeps the headings, lead-ins
and paragraphs around it. Any other section stays whole. Text is left out for being known to say nothing, and
never for lacking a word of warning, which may be in any language.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import NamedTuple

from lessonbook.importing import entries, exports, labels, outline
from lessonbook.importing.drafts import Item, Row, Skipped
from lessonbook.importing.entries import Aside, Frame, dated
from lessonbook.importing.outline import PARAGRAPH, ROW, STEP, Block, Section, is_lead, label_of
from lessonbook.text import markdown, wordlists, yaml
from lessonbook.text.markdown import Line

# A longer text, repeated before each item of its list, would crowd the item out of its rule.
_LONGEST_LEAD = 200
_PLACEHOLDER = re.compile(
    r"[\W_]*(?:none(?: yet)?|empty|n/a|tbd|todo|(?:no|nothing)(?: \w+){0,4} yet|暂无\w{0,6})[\W_]*"
    r"|\[[^\]]*\](\([^)]*\))?|(?P<remark>[_*]*\([^()]*\)[_*]*)|<[^<>]*>|[^\w\u2600-\U0001ffff]+",
    re.IGNORECASE,
)
_FORMAT = re.compile(r"(?i)\W*(?:entry )?(?:format|template|格式)\W*[:：]")
_INDEX_LINE = re.compile(r"\[[^\]]*\]\([^):]*\.md\)")
_ABOUT_THE_FILE = wordlists.pattern("import_upkeep_headings")
_SELF_REFERENCE = wordlists.pattern("import_upkeep_phrases")
_FILE_TITLE = re.compile(
    r"lesson|learning|error|feature.request|correction|memory|notes|napkin|\blog\b|教训|经验|记录|日志|\.md$",
    re.I,
)
_PROCEDURE = re.compile(r"\b(steps|procedure|process|workflow|order|how to)\b|^to |步骤|流程", re.IGNORECASE)
_ENGLISH = re.compile(r"\b(the|and|with|not|never|always|use|before|when)\b", re.IGNORECASE)
_BLANK = re.compile(r"YYYY-?MM-?DD")
_SAMPLE = re.compile(r"^#{1,4} \[[A-Z]{2,8}-(?:YYYYMMDD|\d{8})-", re.MULTILINE)
_EXPORT_TITLE = "# Memory (SQLite-backed export)"
_MEMORY_TYPES = ("user", "feedback", "project", "reference")


class _Place(NamedTuple):
    """What stands above an entry: the headings and lead-ins that bear on it, and the nearest date."""

    context: tuple[str, ...] = ()
    day: str = ""

    def under(self, heading: str, names_file: bool = False) -> _Place:
        day, title = dated(heading)
        if labels.says_nothing(title):
            return _Place(self.context, day or self.day)
        kind = Aside if (day or names_file) and not labels.warns(title) else str
        return _Place((*self.context, kind(entries.unbold(title))), day or self.day)

    def framed(self, text: str, end: str = "") -> _Place:
        """Add a paragraph, without its sentences on how to keep the file. `end` replaces its full stop."""
        sentences = [] if _FORMAT.match(text) else entries.sentences(entries.unbold(text.lstrip("> ")))
        text = " ".join(each for each in sentences if not labels.is_upkeep(each))
        is_aside = (_SELF_REFERENCE.search(text) or _FILE_TITLE.search(text)) and not labels.is_ban(text)
        frame = (Aside if is_aside else Frame)(text.rstrip(".!。！") + end if end else text)
        return self._replace(context=(*self.context, frame)) if text else self


def read(text: str, name: str, is_write_up: bool) -> Iterator[Item]:
    """Yield the entries of `text` in order. `name` is the file's, without its extension.

    A write-up is one lesson, unless it has several sections with a problem or a fix of their own.
    """
    root, front = outline.parse(text), _front_matter(text)
    if text.startswith(_EXPORT_TITLE):  # The rest of an export is derived from its entries.
        yield from (Row(part.line, exports.block_fields(part.export)) for part in root.walk() if part.export)
        return
    scope = front.get("globs") or front.get("paths") or []
    globs = scope if isinstance(scope, list) else re.split(r",(?![^{]*})", str(scope).strip("[]"))
    name = name.replace("-", " ").replace("_", " ")
    place = _Place().under(name if labels.is_ban(name) else "")
    is_rules = not front.keys().isdisjoint(("globs", "paths", "alwaysApply"))
    remedies = Counter(part.title for part in root.walk() if labels.is_part(part.title))
    is_write_up = is_write_up and max(remedies.values(), default=0) < 2 and bool(text.strip())
    if (is_write_up or is_one_lesson(text)) and not _holds_entries(root):
        yield _whole_file(root, front, place)
        return
    for title in _titles(front):
        is_repeated = len(root.children) == 1 and not labels.adds_to(root.children[0].title, title)
        place = place if is_repeated and not outline.joined(root.body) else place.framed(title)
    for item in _Reader(root, bool(_SAMPLE.search(text)), is_rules).read(root, place):
        if globs and isinstance(item, Row):
            item.fields["globs"] = [str(glob).strip(" '\"") for glob in globs]
        yield item


def _front_matter(text: str) -> dict[str, object]:
    """Each key is read by itself, since hosts accept values that are not YAML, such as `globs: *.ts`."""
    found: dict[str, object] = {}
    for item in re.split(r"\n(?=\w)", markdown.split_front_matter(text)[0] or ""):
        key, _, value = item.partition(":")
        found[key] = value.strip()
        with suppress(yaml.BadYaml, TypeError, KeyError):
            found[key] = yaml.load(item)[0][key]
    return found


def is_one_lesson(text: str) -> bool:
    """Whether the front matter is that of an agent's memory, or of a solved problem's write-up."""
    front = _front_matter(text)
    nested = front.get("metadata")
    kind = front.get("type") or (nested.get("type") if isinstance(nested, dict) else "")
    is_memory = kind in _MEMORY_TYPES and "description" in front
    return is_memory or not front.keys().isdisjoint(("problem_type", "symptoms", "root_cause"))


def _titles(front: dict[str, object]) -> list[str]:
    named = (front.get(key) for key in ("name", "title", "description"))
    return list(dict.fromkeys(" ".join(str(each).split()) for each in named if each))


def _whole_file(root: Section, front: dict[str, object], place: _Place) -> Row:
    has_title = len(root.children) == 1 and not outline.joined(root.body)
    section = root.children[0] if has_title and not labels.is_part(root.children[0].title) else root
    named = front.get("title") or front.get("description") or ""
    title = " ".join(str(named).split()) or dated(section.title)[1]
    if labels.adds_to(title, dated(section.title)[1]):
        section = root  # The heading stays in the text.
    said = entries.free_entry(1, (), title, section.lines(), "").fields["summary"]
    context = [Frame(each) for each in _titles(front) if labels.adds_to(f"{said} {_MEMORY_TYPES}", each)]
    row = entries.free_entry(
        1, [*place.context, *context], title, section.lines(), str(front.get("date") or "")
    )
    symptoms = front.get("symptoms")
    if isinstance(symptoms, list):
        row.fields["details"] = "\n".join([str(row.fields["details"]), "\nSymptoms:", *map(str, symptoms)])
    if isinstance(front.get("tags"), (list, str)):
        row.fields["tags"] = front["tags"]
    return row._replace(pieces=entries.pieces("", root.lines()))


class _Reader:
    """Walks the outline. Until the first entry is found, text may be about the file itself."""

    def __init__(self, root: Section, from_template: bool, is_rules: bool) -> None:
        self._in_template, self._is_rules, self._started = from_template, is_rules, False
        self._header: list[str] = []
        self._headings = Counter(section.title for section in root.walk())
        counts = Counter(labels.split(line.text)[0] for line in root.lines())
        self._labels = {label for label, count in counts.items() if count > 1}
        first, *others = root.children or [root]
        alone = first.level == 1 and all(other.level != 1 for other in others)
        named = bool(_FILE_TITLE.search(first.title)) and len(first.title.split()) < 7 and first.level < 3
        is_topic = labels.is_short(first.title) or (bool(first.children) and not self._has_parts(first))
        has_title = (named or (alone and is_topic)) and not dated(first.title)[0]
        self._title = first if has_title else root

    def read(self, section: Section, place: _Place) -> Iterator[Item]:
        """Yield the entries in and below `section`."""
        for item in self._section(section, place):
            self._started |= isinstance(item, Row)
            yield item

    def _section(self, section: Section, place: _Place) -> Iterator[Item]:
        day, title = dated(section.title)
        is_form, is_title = _BLANK.search(section.title[:20]), section is self._title or not section.line
        children = _with_stray_parts(section.children)
        if section.export:
            yield Row(section.line, exports.block_fields(section.export))
        elif named := outline.entry_heading(section.title):
            self._in_template &= bool(is_form)
            yield entries.read_entry(section, *named)
        elif is_form:
            return
        elif not is_title and self._is_about_file(section, title):
            yield from _left_out(section.title, outline.blocks(section.body))
            for child in children:
                yield from self.read(child, place) if _holds_entries(child) or dated(child.title)[0] else ()
        elif section.level and not _holds_entries(section) and self._has_parts(section):
            day = day or place.day
            if any(labels.plain_name(child.title) in labels.SUMMARY_NAMES for child in children):
                row = entries.read_entry(section, "", title)
                yield row._replace(fields={"created": day, **row.fields})
            else:
                yield entries.free_entry(section.line, place.context, title, section.lines(), day)
        else:
            body = _filled(outline.blocks(section.body), bool(children))
            below = place.under(section.title, is_title and bool(_FILE_TITLE.search(title)))
            has_list = any(block.kind != PARAGRAPH for block in body[:-1])
            leads = children and body and is_lead(body[-1], None)
            lead = body.pop().text if leads and (_style(body[-1])[2] or not has_list) else ""
            if self._in_template and not (day or place.day):
                yield from () if is_title else _left_out(section.title, body)
            elif is_title:
                yield from self._list(self._without_preface(section, body), below)
            elif body or not children:
                yield from self._body(section.line, section.title, body, place)
            for block in outline.loose(body) if children else ():
                below = below.framed(block.text)
            for child in children:
                yield from self.read(child, below if labels.is_upkeep(lead) else below.under(lead))

    def _is_about_file(self, section: Section, title: str) -> bool:
        """Whether a section says how to keep the file: by its heading, or by speaking of its entries."""
        if self._is_rules:
            return False
        if _ABOUT_THE_FILE.fullmatch(labels.plain_name(title)):
            return True
        if self._started or not labels.is_short(title) or dated(section.title)[0]:
            return False
        body = outline.blocks(section.body)
        return sum(bool(_SELF_REFERENCE.search(block.text)) for block in body) * 2 >= len(body) > 0

    def _has_parts(self, section: Section) -> bool:
        """Whether the subsections are the parts of one entry ("Problem", "Fix") and not entries."""
        titles = [child.title for child in section.children]
        day, title = dated(section.title)
        known = sum(map(labels.is_part, titles))
        if not titles or labels.is_generic(title) or len(set(titles)) < len(titles):
            return known * 2 > len(titles) and len(set(titles)) == len(titles) and bool(title or day)
        # In a language that we cannot read, parts are short headings under a point, or ones that recur.
        recur = len(titles) > 1 and all(self._headings[each] > 1 for each in titles)
        short = all(labels.length(each) < 3 and not labels.is_generic(each) for each in titles)
        is_point = bool(day) or (section.level > 1 and not labels.is_short(title))
        return known * 2 > len(titles) or (short and (recur or is_point)) or bool(known and day)

    def _without_preface(self, section: Section, body: list[Block]) -> list[Block]:
        """Drop an index of other files, and a title's opening paragraphs unless a list needs them."""
        body = [block for block in body if not _INDEX_LINE.match(block.text)]
        if any(block.kind != PARAGRAPH for block in body):
            return list(
                dropwhile(
                    lambda block: not _Place().framed(block.text).context and block.kind == PARAGRAPH, body
                )
            )
        kept = self._is_rules or (
            not section.children and (len(body) > 2 or not _FILE_TITLE.search(section.title))
        )
        for at, block in enumerate(body):
            is_about = _SELF_REFERENCE.search(block.text) or block.text.startswith(">") or " | " in block.text
            leads = is_lead(block, body[at + 1] if at + 1 < len(body) else None)
            is_entry = leads or labels.is_part(label_of(block)) or kept
            if (leads and labels.warns(block.text)) or (is_entry and not is_about):
                return body[at:]
        return []

    def _body(self, line: int, heading: str, body: list[Block], place: _Place) -> Iterator[Item]:
        """Yield what stands under a heading or a lead-in, as one entry or as a list."""
        day, title = dated(heading)
        rows = [block for block in body if block.kind == ROW]
        is_table = any(map(entries.holds_lessons, entries.headers(rows, self._header)))
        if is_table or not _is_whole(heading, body, self._labels):
            yield from self._list(body, place.under(heading))
        elif body or not labels.is_short(title) or any(map(labels.warns, place.context)):
            lines = [each for block in body for each in block.lines]
            yield entries.free_entry(line, place.context, title, lines, day or place.day)

    def _list(self, body: list[Block], place: _Place) -> Iterator[Item]:
        """Yield the lessons of a list with the paragraphs around it, or one if their reach is unclear."""
        listed = [block for block in body if block.kind != PARAGRAPH]
        # Where every paragraph is a lesson, only one that speaks of the others is about them.
        loose = {
            id(block): block
            for block in outline.loose(body)
            if not dated(block.text)[0]
            and (listed or (len(body) > 1 and labels.points_at_others(block.text)))
        }
        opening = list(takewhile(lambda block: id(block) in loose, body))
        framed = place
        for at, block in enumerate(loose.values()):
            framed = framed.framed(block.text, "" if at < len(opening) else ":")
        rest = [block for block in body if id(block) not in loose]
        is_closed = rest == body[len(opening) :][: len(rest)] and sum(map(is_lead, rest, rest[1:])) < 2
        added = [text for text in framed.context[len(place.context) :] if not isinstance(text, Aside)]
        is_clear = (is_closed or len(opening) == len(loose)) and len("".join(added)) <= _LONGEST_LEAD
        if rest and (is_clear or any(block.kind == ROW for block in listed)):
            yield from self._items([block for block in loose.values() if outline.joined(block.below)], place)
            yield from self._runs(rest, framed)
        elif body:
            lines = [each for block in body for each in block.lines]
            row = entries.free_entry(lines[0].number, place.context, "", lines, place.day)
            yield row._replace(pieces=entries.pieces("".join(place.context[-1:]), lines))

    def _runs(self, body: list[Block], place: _Place) -> Iterator[Item]:
        """Yield the items of a list. Each keeps the lead-in above it."""
        runs: list[tuple[Block | None, list[Block]]] = [(None, [])]
        for block, following in zip(body, [*body[1:], None]):
            lead, run = runs[-1]
            if following and is_lead(block, following) and not _continues_entry(run, block):
                runs.append((block, []))
            elif block.kind == PARAGRAPH and run and run[-1].kind != PARAGRAPH and not label_of(block):
                runs.append((None, [block]))
            else:
                run.append(block)
        # A lead-in directly above another is an outer one, and holds until the next that looks like it.
        outer, outer_style = place, None
        for (lead, run), (inner, _) in zip(runs, [*runs[1:], (None, [])]):
            if lead and (labels.is_generic(lead.text) or _style(lead) == outer_style):
                outer = place
            if lead and inner and not run:
                outer = outer.under(lead.text)
                outer_style = _style(lead) if _style(lead) != _style(inner) else None
            elif lead and all(block.kind != ROW for block in run) and _is_whole(lead.text, run, self._labels):
                yield from self._body(lead.lines[0].number, lead.text, run, outer)
            else:
                yield from self._items(run, outer.under(lead.text) if lead else outer)

    def _items(self, run: list[Block], place: _Place) -> Iterator[Item]:
        headers = iter(entries.headers([block for block in run if block.kind == ROW], self._header))
        for first, *rest in outline.groups(run):
            line, day, title = first.lines[0].number, *dated(first.text)
            if first.kind == ROW:
                if header := next(headers):
                    self._header = header
                    yield entries.table_row(first, header, place.context)
                continue
            below = [_dedent(each) for each in first.below] + [each for block in rest for each in block.lines]
            if rest and label_of(first):
                title, below = "", first.lines + below[len(first.below) :]
            id, title = outline.entry_heading(title) or ("", title)
            row = entries.free_entry(line, place.context, title, below, day or place.day)
            row.fields.update({"id": id} if id else {})
            topics = [text for text in place.context if not isinstance(text, Frame)]
            row.fields.setdefault("tags", list(filter(labels.is_short, topics[-1:])))
            yield from [row] if first.text else ()


def _is_whole(heading: str, body: list[Block], recurring: set[str]) -> bool:
    """Whether the text under a heading is one entry. In doubt it is.

    `recurring` holds the labels that the file uses more than once.
    """
    day, title = dated(heading)
    items, found = [block for block in body if block.kind != PARAGRAPH], list(map(label_of, body))
    openings = [label_of(group[0]) for group in outline.groups(body) if len(group) > 1 and label_of(group[0])]
    is_series = openings and openings.count(openings[0]) > 1 and not (day and body[0].kind == PARAGRAPH)
    if labels.is_generic(title) or is_series:
        return False
    if len(title) > _LONGEST_LEAD:
        return True
    parts = [block for block, label in zip(body, found) if labels.is_part(label)]
    if len(set(map(label_of, parts))) > 1 and (parts[0].kind == PARAGRAPH or len(parts) * 2 >= len(items)):
        return True
    if items and all(block.kind == STEP for block in items) and _PROCEDURE.search(title):
        return True
    if sum(block.kind != ROW for block in items) > outline.MOST_PARTS:
        return False
    has_prose = any(
        block.kind == PARAGRAPH and not is_lead(block, following)
        for block, following in zip(body, [*body[1:], None])
    )
    announces = title.rstrip("*").endswith((":", "：")) or labels.points_ahead(title)
    is_order = re.match(r"(?i)(never|always|don.t|do not|use|avoid) |不要", title)
    is_point = not announces and (title != heading or is_order or not labels.is_short(title))
    # "**Mocks**: ..." and "**Retries**: ..." are two lessons, but only in a language whose parts we know.
    is_english = _ENGLISH.search(" ".join(block.text for block in body))
    may_be_parts = not is_english or recurring.issuperset(found) or any(map(labels.is_part, found))
    is_labelled = all(found) and len(set(found)) == len(found) > 1 and may_be_parts and not announces
    return bool(day or has_prose or is_point or is_labelled or not items)


def _style(lead: Block) -> tuple[str, bool, bool]:
    return lead.kind, "**" in lead.text, lead.text.rstrip("*").endswith((":", "："))


def _continues_entry(run: list[Block], block: Block) -> bool:
    """Whether a label that stands alone, such as "**Fix:**", is a part of the entry that `run` has begun."""
    is_part = labels.is_part(label_of(block)) and not labels.is_generic(block.text)
    return is_part and (not run or any(map(label_of, run)))


def _dedent(line: Line) -> Line:
    return line._replace(text=line.text.removeprefix("  "))


def _filled(body: list[Block], has_children: bool) -> list[Block]:
    """Drop blanks to be filled in and tables of contents. Words in brackets beside entries are neither."""
    blanks = [
        block.kind != ROW and len(block.text) < 200 and _PLACEHOLDER.fullmatch(block.text) for block in body
    ]
    has_entries = has_children or not all(blanks)
    return [
        block
        for block, blank in zip(body, blanks)
        if not blank
        or labels.introduces(block.text)
        or (blank["remark"] and block.kind == PARAGRAPH and has_entries)
    ]


def _left_out(title: str, body: list[Block]) -> Iterator[Skipped]:
    if prose := [block for block in body if block.text and block.kind != ROW]:
        reason = f'left out "{title}", which reads as text about the file'
        yield Skipped(prose[0].lines[0].number, reason, on_purpose=True)


def _holds_entries(section: Section) -> bool:
    return any(part.export or outline.entry_heading(part.title) for part in section.walk())


def _with_stray_parts(sections: list[Section]) -> list[Section]:
    """Put a "Summary" or "Fix" that was written at its entry's own level back under that entry."""
    kept: list[Section] = []
    for section in sections:
        after_entry = kept and outline.entry_heading(kept[-1].title)
        if after_entry and labels.is_part(section.title) and not _holds_entries(section):
            kept[-1].children.append(section)
        else:
            kept.append(section)
    return kept
