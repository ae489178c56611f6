"""The part of a lesson that may leave the machine, its versions, and a merge that any order agrees on.

Each field carries how many times each machine has changed it. A value gives way only to one whose
writer had seen it, so wall clocks play no part and edits to different fields never meet.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lessonbook.lesson import Lesson, correction_details
from lessonbook.store import lessons, share
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact

# `notes` are paragraphs that were added to the details, which two people can do at once.
TEXTS = ("summary", "correct", "details", "notes")
LISTS = ("tags", "when", "globs")
FIELDS = (*TEXTS, "type", "pattern", "area", "scope", *LISTS, "status", "standing", "superseded_by")
# Two values for one of these take a person to settle. Those of the other fields can be combined.
DISPUTABLE = ("summary", "correct", "details", "pattern", "area", "scope")
_COPIED = ("summary", "correct", "type", "pattern", "area", "scope")  # the same in a lesson and a version
STATUSES = ("pending", "in_progress", "resolved", "wont_fix")

Values = dict[str, str]  # a list is one item a line
Edits = dict[str, int]  # by machine

_NAME = r"""[^\s/\\"'`:;,()\[\]<>]+"""
_ANY_HOME = re.compile(
    rf"(?:(?<![A-Za-z0-9_.~/-])|(?<=file://)|(?<=\s-[A-Za-z]))(?:"
    rf"(?:/mnt/[a-z]|/[a-z]|/var|/usr|/export)?/(?:home|Users)/{_NAME}|/root(?![\w.-])"
    rf"|(?i:[a-z]:[\\/]+Users[\\/]+)(?:{_NAME} {_NAME}(?=[\\/])|{_NAME}))"
)
# The lines that accepting a candidate quotes from a transcript. They are found even if the candidate is gone.
_QUOTATION = re.compile(r"^First put as: .*|^Failed: (?s:.*?)\nError: (?s:.*?)\nWorked: .*", re.MULTILINE)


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


def held(store: Store, lesson: Lesson) -> list[Version]:
    """The versions that this store has of a lesson."""
    return [Version(**each) for each in share.versions(store, lesson)]


def current(versions: Iterable[Version]) -> list[Version]:
    """The versions that no other includes, in an order that every machine agrees on."""
    ordered = sorted(versions, key=lambda version: (version.key, version.by, version.id))
    distinct = list({version.key: version for version in ordered}.values())
    return [one for one in distinct if not any(two is not one and two.includes(one) for two in distinct)]


def _latest(versions: Sequence[Version], field: str) -> list[Version]:
    """The versions whose value for `field` nobody has replaced; the one in force comes first."""
    edits = [one.edits_of(field) for one in versions]
    latest = [one for one in versions if not any(_is_later(each, one.edits_of(field)) for each in edits)]
    return sorted(
        latest, key=lambda one: (sum(one.edits_of(field).values()), one.values[field]), reverse=True
    )


def merged(versions: Sequence[Version]) -> Values:
    """The lesson that these versions add up to."""
    if len(versions) == 1:
        return dict(versions[0].values)
    return {name: _combined(name, [one.values[name] for one in _latest(versions, name)]) for name in FIELDS}


def rivals(versions: Sequence[Version]) -> list[tuple[Version, Values]]:
    """Each version that disagrees with the merged lesson, and the values in which it does."""
    found: dict[str, tuple[Version, Values]] = {}
    for field in DISPUTABLE if len(versions) > 1 else ():
        first, *others = _latest(versions, field)
        for other in others:
            if other.values[field] != first.values[field]:
                found.setdefault(other.key, (other, {}))[1][field] = other.values[field]
    return list(found.values())


def author(versions: Sequence[Version], field: str = "summary") -> str:
    return _latest(versions, field)[0].by


def revised(versions: Sequence[Version], changes: Values, machine: str, name: str) -> Version:
    """The version that makes these changes. A disagreement over another field stays open."""
    disputed = {field for _, values in rivals(versions) for field in values} - changes.keys()
    edits = {}
    for field in FIELDS:
        seen = _latest(versions, field)[: 1 if field in disputed else None]
        joined = dict(sorted(item for version in seen for item in version.edits_of(field).items()))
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


def _combined(field: str, values: list[str]) -> str:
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


def normalised(field: str, text: str) -> str:
    """A value as every machine spells it: clean, redacted, and safe from an editor that trims lines."""
    if not text:
        return ""
    lines = redact(clean(text)).split("\n")
    if field in TEXTS:
        return "\n".join(map(str.rstrip, lines)).strip()
    items = filter(None, (" ".join(line.split()) for line in lines))
    return ("\n" if field in LISTS else " ").join(dict.fromkeys(items))


def local_values(lesson: Lesson) -> Values:
    """The fields that `share` follows, as they stand here."""
    return {
        **{field: getattr(lesson, field) for field in (*_COPIED, "details", "superseded_by")},
        **{field: "\n".join(getattr(lesson, field)) for field in LISTS},
        "notes": "",
        # Promotion to a rule is not shared: each machine decides that itself.
        "status": lesson.status if lesson.status in STATUSES else "pending",
        "standing": "true" if lesson.standing else "",
    }


def shared_values(store: Store, lesson: Lesson) -> Values:
    """What others may see: no quotation from a transcript, and no path that names a home."""
    found = local_values(lesson)
    found["details"] = _split_details(store, lesson)[0]
    successor = lessons.by_id(store, lesson.superseded_by) if lesson.superseded_by else None
    found["superseded_by"] = successor.uid if successor else ""
    projects = (store.workspace.root, store.workspace.project, lesson.workspace)
    return {field: normalised(field, without_homes(found[field], projects)) for field in FIELDS}


def without_homes(text: str, projects: tuple[str, ...] = ()) -> str:
    """Make paths in a project relative to it, and start those in anyone's home with `~`."""
    if "/" not in text and "\\" not in text:
        return text
    home = os.path.expanduser("~")
    short = {**dict.fromkeys(projects, "."), home: "~", os.path.realpath(home): "~"}
    for folder in sorted(short, key=len, reverse=True):
        if len(folder) > 3 and folder in text:
            # "/app" is not the project in "src/app"; a longer path is itself wherever it stands.
            start = r"(?<![\w.~-])" if len(re.findall(r"[\\/]", folder)) < 2 else ""
            text = re.sub(rf"{start}{re.escape(folder)}(?![\w-]|\.\w)", short[folder], text)
    return _ANY_HOME.sub("~", text)


def full_details(shared: Values) -> str:
    return "\n\n".join(filter(None, (shared["details"], shared["notes"])))


def put_shared(store: Store, lesson: Lesson, shared: Values, fields: set[str]) -> None:
    """Give `lesson` these fields of `shared`, in memory. What its details quote from transcripts stays."""
    own, quoted = _split_details(store, lesson)
    rest = lesson.details.removeprefix(_answer(lesson)).strip()
    for field in fields.intersection(_COPIED):
        setattr(lesson, field, shared[field])
    for field in fields.intersection(LISTS):
        setattr(lesson, field, shared[field].split("\n") if shared[field] else [])
    if "standing" in fields:
        lesson.standing = bool(shared["standing"])
    if "status" in fields and (lesson.status in STATUSES or shared["status"] == "wont_fix"):
        lesson.status = shared["status"]
    if fields & {"details", "notes"} and own != full_details(shared):
        rest = f"{full_details(shared)}\n\n{quoted}".strip()
    if fields.intersection(TEXTS):
        lesson.details = f"{_answer(lesson)}\n\n{rest}".strip()


def _answer(lesson: Lesson) -> str:
    """The two lines with which a correction's details repeat its summary and its answer."""
    return correction_details(lesson.summary, lesson.correct) if lesson.correct else ""


def _split_details(store: Store, lesson: Lesson) -> tuple[str, str]:
    """The details that someone wrote, and those that quote a transcript."""
    details = lesson.details.removeprefix(_answer(lesson)).strip()
    quoted = _QUOTATION.findall(details)
    mined = share.mined_text(store, lesson) if details else ""
    if not (quoted or mined):
        return details, ""
    own: list[str] = []
    for line in _QUOTATION.sub("", details).split("\n"):
        said = (line.partition(": ")[2] or line).strip()
        (quoted if said and said in mined else own).append(line)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(own)).strip(), "\n".join(quoted)
