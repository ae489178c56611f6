"""Versions of a shared lesson, and the merge that gives one result in whatever order they arrive.

Each field carries how many times each machine has changed it. A value gives way only to one whose
writer had seen it, so wall clocks play no part and edits to different fields never meet.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lessonbook.text.digest import digest

# `notes` are paragraphs that were added to the details, which two people can do at once.
TEXTS = ("summary", "correct", "details", "notes")
LISTS = ("tags", "when", "globs")
FIELDS = (*TEXTS, "type", "pattern", "area", "scope", *LISTS, "status", "standing", "superseded_by")
# Two values for one of these take a person to settle. The other fields have a natural sum.
DISPUTABLE = ("summary", "correct", "details", "pattern", "area", "scope")
STATUSES = ("pending", "in_progress", "resolved", "wont_fix")

Values = dict[str, str]  # a list is one item a line
Edits = dict[str, int]  # by machine


@dataclass(frozen=True)
class Version:
    """`by` wrote the text. `id` is the lesson's ID where it was learned."""

    uid: str
    id: str
    by: str
    values: Values
    edits: dict[str, Edits]

    @cached_property
    def key(self) -> str:
        return digest(json.dumps([self.values, self.edits], sort_keys=True), length=8)

    def edits_of(self, field: str) -> Edits:
        return self.edits.get(field, {})

    def includes(self, other: Version) -> bool:
        """Whether `other` says nothing that this version does not hold or has not replaced."""
        return all(
            _is_later(self.edits_of(field), other.edits_of(field))
            or (self.edits_of(field), self.values[field]) == (other.edits_of(field), other.values[field])
            for field in FIELDS
        )


def current(versions: Iterable[Version]) -> list[Version]:
    """The versions that no other includes, in an order that every machine agrees on."""
    ordered = sorted(versions, key=lambda version: (version.key, version.by, version.id))
    distinct = list({version.key: version for version in ordered}.values())
    return [one for one in distinct if not any(two is not one and two.includes(one) for two in distinct)]


def contenders(versions: Sequence[Version], field: str) -> list[Version]:
    """The versions whose value for `field` nobody has replaced; the one in force comes first."""
    standing = [
        one
        for one in versions
        if not any(_is_later(two.edits_of(field), one.edits_of(field)) for two in versions)
    ]
    return sorted(
        standing, key=lambda one: (sum(one.edits_of(field).values()), one.values[field]), reverse=True
    )


def merged(versions: Sequence[Version]) -> Values:
    """The lesson that these versions add up to."""
    if len(versions) == 1:
        return dict(versions[0].values)
    return {
        field: _sum(field, [one.values[field] for one in contenders(versions, field)]) for field in FIELDS
    }


def rivals(versions: Sequence[Version]) -> list[tuple[Version, Values]]:
    """Each version that disagrees with the merged lesson, and the values in which it does."""
    found: dict[str, tuple[Version, Values]] = {}
    for field in DISPUTABLE if len(versions) > 1 else ():
        first, *others = contenders(versions, field)
        for other in others:
            if other.values[field] != first.values[field]:
                found.setdefault(other.key, (other, {}))[1][field] = other.values[field]
    return list(found.values())


def author(versions: Sequence[Version], field: str = "summary") -> str:
    return contenders(versions, field)[0].by


def revised(versions: Sequence[Version], changes: Values, machine: str, name: str) -> Version:
    """The version that makes these changes. A disagreement over another field stays open."""
    disputed = {field for _, values in rivals(versions) for field in values} - changes.keys()
    edits = {}
    for field in FIELDS:
        seen = contenders(versions, field)[: 1 if field in disputed else None]
        joined: Edits = {}
        for writer, count in sorted(item for version in seen for item in version.edits_of(field).items()):
            joined[writer] = count
        if field in changes:
            joined[machine] = joined.get(machine, 0) + 1
        if joined:
            edits[field] = joined
    before = merged(versions)
    reworded = any(changes.get(field, before[field]) != before[field] for field in TEXTS)
    first = versions[0]
    return Version(first.uid, first.id, name if reworded else author(versions), {**before, **changes}, edits)


def _is_later(one: Edits, other: Edits) -> bool:
    return one != other and all(one.get(machine, 0) >= count for machine, count in other.items())


def _sum(field: str, values: list[str]) -> str:
    if len(set(values)) == 1:
        return values[0]
    if field in LISTS or field == "notes":
        joint = "\n\n" if field == "notes" else "\n"
        return joint.join(dict.fromkeys(part for value in values for part in value.split(joint) if part))
    if field == "status":
        return max(values, key=STATUSES.index)
    if field in ("standing", "superseded_by"):
        return min(filter(None, values))
    return values[0]
