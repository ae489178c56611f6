"""Finding the skills of every host, and those that are about a query. One bad skill stops nothing."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessonbook.errors import LessonbookError
from lessonbook.files import skill_file
from lessonbook.files.change import inside
from lessonbook.files.skill_file import FILE, Skill
from lessonbook.hosts import registry
from lessonbook.hosts.installing import NAME
from lessonbook.hosts.skills import (
    AGENT,
    BUNDLED,
    EXTERNAL,
    LOCAL,
    SOURCES,
    UNKNOWN,
    UNREADABLE,
    Provenance,
    SkillRoot,
    installer_record,
)
from lessonbook.text import commonness, similar, tokens

# The `metadata.source` of a skill that `skill extract` or `promote` made.
EXTRACTED = "learning/extract"
_OUR_SOURCES = (EXTRACTED, f"{NAME}/")
_NEVER_SEARCHED = frozenset(["node_modules", "venv", "site-packages", "__pycache__"])
_SUPPORT = frozenset(["references", "templates", "assets", "scripts"])
_NAMED_DEPTH = 8
_BACKUP = re.compile(r"\d{8}T\d{12}Z")  # a folder in which hermes-curator-evolver keeps a skill's old file

# How much a word of the query counts in each part of a skill.
_PARTS = {"name": 1.0, "description": 0.8, "body": 0.4}


@dataclass(eq=False)
class Found:
    """A skill, or a place where one could not be read (`skill` is None then).

    hosts       Those that load it; none for a folder that no host searches.
    source      One of `hosts.skills.SOURCES`.
    problems    Broken front matter, an unreadable file or record, a loop of links, a repeated name.
    duplicates  Other files that a host of this skill knows by the same name.
    """

    name: str
    path: str
    skill: Skill | None = None
    hosts: list[str] = field(default_factory=list)
    source: str = UNKNOWN
    pinned: bool = False
    problems: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    def readable(self) -> Skill:
        if self.skill is None:
            raise LessonbookError(self.problems[0])
        return self.skill

    def is_at(self, path: str) -> bool:
        return os.path.realpath(self.path) == os.path.realpath(path)

    def shares_a_host(self, other: Found) -> bool:
        return not self.hosts or not other.hosts or bool(set(self.hosts) & set(other.hosts))

    def merge(self, record: Provenance) -> None:
        self.source = min(self.source, record.source, key=SOURCES.index)
        self.pinned = self.pinned or record.pinned

    def as_dict(self) -> dict[str, object]:
        named = {"skill_name": self.name, "path": self.path, "hosts": self.hosts, "source": self.source}
        return {**named, "pinned": self.pinned, "problems": self.problems}


def discover(root: str, folders: Sequence[str] = ()) -> list[Found]:
    """Every skill that a host finds when it works in `root`; with `folders`, every skill in those instead."""
    skill_roots = [
        (host, base) for host in registry.NAMES for base in registry.layout(host).skill_roots(root)
    ]
    known: dict[str, Found] = {}
    for host, base in skill_roots:
        for path, problem in _walk(base.path, base, base.depth):
            found = _entry(known, path, problem, base.prefix)
            found.hosts += [] if host in found.hosts else [host]
            _read_records(found, os.path.dirname(path), base, [host])
    tops = [base.path for _, base in skill_roots if os.path.isdir(base.path)]
    skills = list(known.values())
    if folders:
        folders = [_existing(folder) for folder in folders]
        skills = list(dict.fromkeys(each for top in folders for each in _in_named(top, known, skill_roots)))
    for found in skills:
        _read_front_matter(found, [*tops, *folders])
    _mark_duplicates(skills)
    return sorted(skills, key=lambda found: found.name)


def one(root: str, wanted: str, folders: Sequence[str] = ()) -> Found:
    """The readable skill that a user means by a name, a folder or a file."""
    if os.sep in wanted or wanted in (FILE, os.curdir):
        return at_path(root, wanted)
    matches = named(discover(root, folders), wanted)
    if not matches:
        raise LessonbookError(f"No skill is named {wanted!r}. `learnings skill report` lists the skills")
    if len(matches) > 1:
        paths = ", ".join(found.path for found in matches)
        raise LessonbookError(f"{len(matches)} skills are named {wanted!r}. Name one by its path: {paths}")
    matches[0].readable()
    return matches[0]


def at_path(root: str, path: str) -> Found:
    """The skill in this file or folder, with whatever the hosts record about it."""
    skill = skill_file.read(path)
    near = discover(root, [skill.folder])
    return next((found for found in near if found.is_at(skill.path)), Found(skill.name, skill.path, skill))


def problems(skills: Sequence[Found]) -> list[dict[str, str]]:
    return [
        {"skill_name": found.name, "path": found.path, "problem": problem}
        for found in skills
        for problem in found.problems
    ]


def named(skills: Sequence[Found], name: str) -> list[Found]:
    """The skills with this name, or else in a folder of this name: hosts load by either."""
    exact = [found for found in skills if found.name == name]
    return exact or [found for found in skills if os.path.basename(found.folder) == name.rpartition("/")[2]]


def _existing(folder: str) -> str:
    folder = os.path.abspath(os.path.expanduser(folder))
    if not os.path.isdir(folder):
        problem = "is not a folder" if os.path.lexists(folder) else "does not exist"
        raise LessonbookError(f"The skills folder {folder} {problem}. Check the path")
    return folder


def _in_named(
    folder: str, known: dict[str, Found], skill_roots: list[tuple[str, SkillRoot]]
) -> Iterator[Found]:
    """Add the skills in a folder that the user named. It may be part of any host's tree, so all are asked."""
    trees = [SkillRoot(str(path)) for path in (Path(folder), *Path(folder).parents) if path.name == "skills"]
    trees += [base for _, base in skill_roots if os.path.isdir(base.path) and inside(folder, base.path)]
    whole = SkillRoot(folder, UNKNOWN, _NAMED_DEPTH, nested=True)
    for path, problem in _walk(folder, whole, whole.depth):
        found = _entry(known, path, problem, "")
        for base in (whole, *trees):
            _read_records(found, os.path.dirname(path), base, registry.NAMES)
        yield found


def _walk(folder: str, base: SkillRoot, depth: int, trail: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yield each skill file below `folder`, with the reason if the search could not go on there."""
    path = os.path.join(folder, FILE)
    try:
        names, real = sorted(os.listdir(folder)), os.path.realpath(folder)
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", errno.ENOENT)
        if code == errno.ELOOP:
            yield path, f"{folder} is a loop of symbolic links"
        elif code == errno.ENOENT and trail and os.path.islink(folder):
            yield path, f"{folder} is a link to {os.readlink(folder)}, which does not exist"
        elif code not in (errno.ENOENT, errno.ENOTDIR):
            yield path, f"{folder} cannot be listed: {os.strerror(code)}"
        return
    if any(inside(visited, real) for visited in trail):
        yield path, f"{folder} is a loop of symbolic links: it leads back to {real}"
        return
    if FILE in names:
        yield path, ""
        names = [name for name in names if name not in _SUPPORT] if base.nested or not trail else []
    for name in names if depth else ():
        if name != FILE and not (name.startswith(".") or name in _NEVER_SEARCHED or _BACKUP.fullmatch(name)):
            yield from _walk(os.path.join(folder, name), base, depth - 1, (*trail, real))


def _entry(known: dict[str, Found], path: str, problem: str, prefix: str) -> Found:
    """The one entry for a file, however many hosts and links lead to it."""
    key = path if problem else os.path.realpath(path)
    if key not in known:
        found = known[key] = Found(prefix + os.path.basename(os.path.dirname(path)), path)
        try:
            skill = found.skill = None if problem else skill_file.parse(skill_file.content(path), path)
        except LessonbookError as error:
            skill, problem = None, str(error)
        if skill:
            found.name = prefix + skill.name
            problem = skill.problem and f"{path}:{skill.problem_line}: {skill.problem}"
        found.problems += [problem] if problem else []
    return known[key]


def _read_records(found: Found, folder: str, base: SkillRoot, hosts: Sequence[str]) -> None:
    found.merge(Provenance(base.source))
    for read in (installer_record, *(registry.layout(host).provenance for host in hosts)):
        try:
            found.merge(read(base, found.name, folder))
        except LessonbookError as error:
            found.merge(Provenance(UNREADABLE))
            found.problems += [] if str(error) in found.problems else [str(error)]


def _read_front_matter(found: Found, tops: list[str]) -> None:
    """Add what the skill's own file tells."""
    if found.skill is None:
        return
    metadata = found.skill.fields.get("metadata")
    fields = {**(metadata if isinstance(metadata, dict) else {}), **found.skill.fields}
    pinned = any(str(fields.get(key)).lower() in ("true", "yes", "on", "1") for key in ("pin", "pinned"))
    found.merge(Provenance(pinned=pinned))
    if found.name == NAME:  # `setup` rewrites it
        found.merge(Provenance(BUNDLED))
    elif found.source in (AGENT, LOCAL) and not any(inside(found.path, top) for top in tops):
        found.merge(Provenance(EXTERNAL))
    elif found.source == LOCAL and str(fields.get("source")).startswith(_OUR_SOURCES):
        found.merge(Provenance(AGENT))


def _mark_duplicates(skills: list[Found]) -> None:
    by_name: dict[str, list[Found]] = {}
    for found in skills:
        if found.skill:
            by_name.setdefault(found.name, []).append(found)
    for same in by_name.values():
        for found in same:
            rivals = (other for other in same if other is not found and found.shares_a_host(other))
            found.duplicates = [other.path for other in rivals]
            if found.duplicates:
                found.problems.append(
                    f"the name {found.name!r} is also used by {', '.join(found.duplicates)}"
                )


@dataclass
class Match:
    """`score` runs from 0 to 1."""

    found: Found
    score: float
    reasons: list[str]

    def as_dict(self) -> dict[str, object]:
        return {**self.found.as_dict(), "score": round(self.score, 4), "reasons": self.reasons}


def order(matches: Sequence[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-match.score, match.found.name))


def by_words(skills: Sequence[Found], query: str) -> list[Match]:
    """Score every readable skill by the share of the query that it holds. Rarer words are a larger share."""
    weights = {term: max(commonness.weight(term), commonness.FILLER) for term in tokens.terms(query)}
    if not weights:
        raise LessonbookError("The query has no word to look for. Say what the skill should be about")
    written = similar.spellings(query)
    return [_match(found, weights, written) for found in skills if found.skill]


def _match(found: Found, weights: dict[str, float], written: dict[str, str]) -> Match:
    skill, left = found.readable(), dict(weights)
    match = Match(found, 0.0, [])
    for (part, share), text in zip(_PARTS.items(), (found.name, skill.description, skill.body)):
        held = set(tokens.index_terms(text))
        if terms := [term for term in left if term in held]:
            match.score += share * sum(left.pop(term) for term in terms) / sum(weights.values())
            words = dict.fromkeys(written.get(term, term) for term in terms)
            match.reasons.append(f"{part} has {', '.join(words)}")
    return match
