"""Which instruction files each host loads, and what it would make of an edit to one."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from lessonbook.hosts import registry
from lessonbook.hosts.layout import Cap, Place
from lessonbook.hosts.layout import Project as Project


class Objection(NamedTuple):
    """Why a host would mind an edit. `caused` is false when the file was in that state already."""

    host: str
    text: str
    caused: bool


def title(host: str) -> str:
    return registry.get(host).title


def default_file(host: str) -> str:
    return registry.layout(host).default_file


def new_file(host: str, root: str, user: bool = False) -> str:
    """Return the real path of the instruction file to create for a host."""
    return os.path.realpath(registry.layout(host).new_file(Place(root, user)))


def skill_folders(host: str) -> list[str]:
    return list(registry.layout(host).project_skills)


def traced(root: str) -> list[str]:
    """Return the hosts that have left their files in this workspace."""
    return [
        host
        for host in registry.NAMES
        if any(os.path.lexists(os.path.join(root, name)) for name in registry.layout(host).traces)
    ]


def installed() -> list[str]:
    """Return the hosts that this user has run, going by their folders."""
    return [host for host in registry.NAMES if os.path.isdir(registry.layout(host).folder())]


def loaded(host: str, project: Project) -> list[str]:
    """Return the real paths of the files that the host loads here, through links and imports."""
    return list(dict.fromkeys(registry.layout(host).files(project)))


def rule_files(host: str, project: Project) -> list[str]:
    """Return every file with rules for this workspace: loaded, scoped by path, or in the host's memory."""
    layout = registry.layout(host)
    memory = layout.memory_files(Place(project.root, user=False))
    return list(dict.fromkeys(layout.files(project) + layout.scoped_files(project) + memory))


def visible(host: str, project: Project, path: str) -> str:
    """Return the part of a loaded file that reaches the model."""
    text = project.text(path)
    if scan(host, text):
        return ""
    limit = cap(host, project, path)
    return limit.kept(text) if limit else text


def cap(host: str, project: Project, path: str) -> Cap | None:
    return registry.layout(host).cap(project, path)


def scan(host: str, text: str) -> list[str]:
    return registry.layout(host).scan(text)


def hidden_by(host: str, root: str, path: str) -> list[str]:
    """Return the files that the host would stop loading if `path` were created, or first given text."""
    now = Project(root)
    if now.text(path).strip():
        return []
    then = loaded(host, Project(root, {path: b"text"}))
    return [each for each in loaded(host, now) if each not in then]


def objections(hosts: Iterable[str], root: str, path: str, data: bytes, line: str) -> list[Objection]:
    """Say what each host that loads `path` would hold against its becoming `data`, which adds `line`."""
    now, then = Project(root), Project(root, {path: data})
    found = []
    for host in hosts:
        if path in loaded(host, then):
            found += _scanner_objections(host, now.text(path), then.text(path), line)
            found += _size_objections(host, cap(host, then, path), now.text(path), then.text(path), line)
    return found


def _scanner_objections(host: str, before: str, after: str, line: str) -> list[Objection]:
    old = scan(host, before)
    new = scan(host, line) or [phrase for phrase in scan(host, after) if phrase not in old]
    if new:
        text = f"{title(host)}'s content scanner would drop the whole file over {new[0]!r}"
        return [Objection(host, text, caused=True)]
    if old:
        text = f"{title(host)}'s content scanner already drops the whole file over {old[0]!r}"
        return [Objection(host, text, caused=False)]
    return []


def _size_objections(host: str, limit: Cap | None, before: str, after: str, line: str) -> list[Objection]:
    if limit is None or limit.measure(after) <= limit.limit:
        return []
    sizes = f"{limit.measure(after):,} {limit.unit}, and {title(host)}'s size cap is {limit.limit:,}"
    if limit.measure(before) <= limit.limit:
        return [Objection(host, f"the file would grow to {sizes}", caused=True)]
    if line not in limit.kept(after):
        return [Objection(host, f"the rule would be cut off: the file would have {sizes}", caused=True)]
    return [Objection(host, f"the middle of the file is already cut: it has {sizes}", caused=False)]
