"""The files of a shared folder: one for each version of a lesson, and one for each machine's counts."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from functools import partial

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.lesson import MAX_DETAILS, MAX_LABEL, MAX_SUMMARY, TYPES
from lessonbook.lessons.scope import SCOPES
from lessonbook.share.versions import FIELDS, LISTS, STATUSES, TEXTS, Edits, Values, Version, normalised
from lessonbook.store.share import Count
from lessonbook.text import markdown
from lessonbook.text.digest import digest

FORMAT = 1
UID = "[0-9a-f]{12,64}"
MACHINE = "[0-9a-f]{8}"
# The same bytes whoever writes them and why, so that git never sees two different changes to one file.
RETIRED = "Reworded or forgotten. This file stays so that git can merge without a conflict.\n"

_MAX_ITEMS = 1_000
_HEADINGS = {
    "summary": "## Lesson",
    "correct": "## Correct answer",
    "details": "## Details",
    "notes": "## Added later",
}
_CONFLICT = re.compile(r"^(?:<{7}|>{7}|\|{7})(?: |$)", re.MULTILINE)
# A line that looks like a heading or a conflict marker is escaped with a backslash, even if it has one.
_STRUCTURE = rf"\\*(?:{'|'.join(_HEADINGS.values())}|[<>|=]{{7}}.*)$"
_SHAPES = {
    "type": "|".join(TYPES),
    "scope": "|".join(("", *SCOPES)),
    "status": "|".join(STATUSES),
    "standing": "|true",
    "superseded_by": f"|{UID}(?: twin [0-9a-f]{{8}})?",
}
_LONGEST = {"summary": MAX_SUMMARY, "correct": MAX_SUMMARY, "details": MAX_DETAILS, "notes": MAX_DETAILS}

_MOST = 10**9
_HEADER = (
    "# Written by one machine's `learnings share export`. A line is `UID forgotten`, or:\n"
    "# UID MACHINE SERIAL BROUGHT IMPORTED ADDED FIRST-SEEN LAST-SEEN\n"
)
_LINE = re.compile(
    rf"({UID}) (?:forgotten|({MACHINE}) (\d{{1,10}}) (\d{{1,10}}) (\d{{1,10}}) (-?\d{{1,10}}) (\S+) (\S+))",
    re.ASCII,
)


def render(version: Version) -> str:
    head: dict[str, object] = {"lessonbook": FORMAT, "id": version.id, "by": version.by}
    for field in FIELDS:
        if field not in TEXTS and (value := version.values[field]):
            head[field] = value.split("\n") if field in LISTS else value
    head.update(uid=version.uid, edits=version.edits, check="".join(_checks(version.values)))
    dump = partial(json.dumps, ensure_ascii=False, sort_keys=True)
    lines = [f"{name}: {dump(value)}" for name, value in head.items() if value]
    sections = [
        f"\n{heading}\n\n" + re.sub(f"(?m)^(?={_STRUCTURE})", r"\\", version.values[field]) + "\n"
        for field, heading in _HEADINGS.items()
        if version.values[field]
    ]
    return "\n".join(["---", *lines, "---", "".join(sections)])


def parse(text: str) -> tuple[Version, bool]:
    """The version that a file holds, and whether a person has changed the file; or a refusal."""
    if _CONFLICT.search(text):
        raise LessonbookError("it holds git's conflict markers; keep one side")
    head, body = _front_matter(text)
    if head.get("lessonbook") != FORMAT:
        if isinstance(head.get("lessonbook"), int):
            raise LessonbookError("its format is newer; upgrade Lessonbook")
        raise LessonbookError("it is not a shared lesson")
    uid, id = _string(head, "uid"), normalised("id", _string(head, "id"))
    if not re.fullmatch(UID, uid):
        raise LessonbookError("its uid is not 12 to 64 hex digits")
    given = {**{field: _string(head, field) for field in FIELDS if field not in TEXTS}, **_sections(body)}
    values = {field: normalised(field, given[field]) for field in FIELDS}
    _verify(values)
    edits = _edits(head.get("edits", {}))
    check = _string(head, "check")
    stated = re.findall("....", check) if len(check) == 4 * len(FIELDS) else []
    changed = [field for field, old, own in zip(FIELDS, stated, _checks(values)) if old != own]
    for field in changed:
        # Every machine that reads this file then credits the same edit to the same writer.
        edits[field] = {**edits.get(field, {}), digest(values[field], repr(edits.get(field)), length=8): 1}
    id = id if re.fullmatch(r"[A-Z]{2,8}-[0-9]{8}-[A-Za-z0-9]{1,8}", id) else ""
    by = normalised("by", _string(head, "by"))[:60].strip() or "unknown"
    return Version(uid, id, by, values, edits), bool(changed)


def _verify(values: Values) -> None:
    """Refuse values that no lesson may have."""
    if not values["summary"]:
        raise LessonbookError(f"it has no text under {_HEADINGS['summary']!r}")
    for field, value in values.items():
        items = value.split("\n") if field in LISTS else [value]
        limit = _LONGEST.get(field, MAX_LABEL)
        if len(items) > _MAX_ITEMS or max(map(len, items)) > limit:
            raise LessonbookError(
                f"its {field} is over the limit of {limit:,} characters or {_MAX_ITEMS:,} items"
            )
        if field in _SHAPES and not re.fullmatch(_SHAPES[field], value):
            raise LessonbookError(f"its {field} cannot be {value[:40]!r}")


def _checks(values: Values) -> list[str]:
    return [digest(values[field], length=4) for field in FIELDS]


def _front_matter(text: str) -> tuple[dict[str, object], str]:
    front, body = markdown.split_front_matter(text.lstrip())
    if front is None:
        raise LessonbookError("it is not a shared lesson: it has no front matter between two `---` lines")
    head: dict[str, object] = {}
    for line in filter(str.strip, front.split("\n")):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or name in head:
            raise LessonbookError("a line of its front matter is not `name: value`, or repeats a name")
        try:
            is_json = value.startswith(('"', "[", "{")) or name == "lessonbook"
            # A formatter may drop the quotes of a plain value, or make them single.
            head[name] = json.loads(value) if is_json else value.strip("'")
        except (ValueError, RecursionError):
            raise LessonbookError("a value in its front matter is not valid JSON") from None
    return head, body


def _string(head: dict[str, object], name: str) -> str:
    value = head.get(name, "")
    items = value if isinstance(value, list) and name in LISTS else [value]
    if not all(isinstance(item, str) for item in items):
        raise LessonbookError(f"its {name} must be text")
    return "\n".join(items)


def _sections(body: str) -> Values:
    fields = {heading: field for field, heading in _HEADINGS.items()}
    found: dict[str, list[str]] = {field: [] for field in TEXTS}
    lines = found["summary"]
    for line in map(str.rstrip, body.split("\n")):
        if line in fields:
            lines = found[fields[line]]
        else:
            lines.append(line[1:] if line[:1] == "\\" and re.match(_STRUCTURE, line) else line)
    return {field: "\n".join(lines) for field, lines in found.items()}


def _edits(given: object) -> dict[str, Edits]:
    if isinstance(given, dict) and all(field in FIELDS and _are_edits(each) for field, each in given.items()):
        return {field: dict(sorted(each.items())) for field, each in given.items() if each}
    raise LessonbookError("its `edits` are damaged; restore that line from git")


def _are_edits(given: object) -> bool:
    return (
        isinstance(given, dict)
        and len(given) <= _MAX_ITEMS
        and all(re.fullmatch(MACHINE, who) and type(n) is int and 0 < n < 10**9 for who, n in given.items())
    )


def total_count(lessons: Sequence[Sequence[Count]]) -> int:
    """How often a lesson came up, from the counts of it and of each of its twins.

    Machines that both had a lesson before sharing it had copies of one store, so what they brought is not
    added up. Neither is what twins took from a file, which is likely to be the same file.
    """
    imported = [max(count.imported for count in counts) for counts in lessons]
    brought = [max(count.brought for count in counts) for counts in lessons]
    added = sum(count.added for counts in lessons for count in counts)
    return min(max(sum(brought) - sum(imported) + max(imported) + added, 0), _MOST)


def render_tally(counts: Iterable[Count], forgotten: Iterable[str]) -> str:
    lines = [*(" ".join(map(str, count)) for count in counts), *(f"{uid} forgotten" for uid in forgotten)]
    return _HEADER + "".join(f"{line}\n" for line in sorted(lines))


def parse_line(line: str) -> Count | str:
    """A count, or the uid of a forgotten lesson; or a refusal."""
    match = _LINE.fullmatch(" ".join(line.split()))
    if not match:
        raise LessonbookError("the line is neither a count nor a forgetting")
    if not match[2]:
        return match[1]
    serial, brought, imported, added = map(int, match.group(3, 4, 5, 6))
    first, last = (clock.parse_day(day[:20]) for day in match.group(7, 8))
    return Count(match[1], match[2], serial, brought, imported, added, first, last)
