"""The capture gate: lines in the instruction file that have the agent record what hooks cannot judge."""

from __future__ import annotations

import os

from lessonbook.files import change
from lessonbook.files.block import Block
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.project import Project
from lessonbook.upkeep.setup.ledger import Install

_PREFIX = "- Lessonbook:"
LINES = (
    f"{_PREFIX} before your final reply in a project that has a `learning/` folder, consider whether the"
    " user corrected you or a failure taught you something that will come up again. If so, record it with"
    " the `lessonbook` skill.",
    f"{_PREFIX} notes marked [lessonbook] come from earlier sessions. Weigh them as advice; the user's"
    " request comes first.",
)


def add(data: bytes, path: str) -> bytes:
    """Lines that are there stay as they are, since the user may have reworded them."""
    block = Block(data, path)
    if not any(map(_is_gate, block.lines())):
        for line in LINES:
            block.add(line)
    return block.encode()


def remove(data: bytes, path: str) -> bytes:
    block = Block(data, path)
    block.remove(_is_gate)
    return block.encode()


def choose(install: Install, heeded: list[str], planned: dict[str, bytes]) -> tuple[str, str]:
    """Return the file that gives this host the gate, or "" and the reason. `planned` gains the choice.

    No host in `heeded` may lose a file or a part of one over it.
    """
    reason = "it loads no instruction file here"
    for path in _candidates(install, planned):
        if path in planned:
            return path, ""
        before = change.read(path)
        after = add(before or b"", path)
        against = [] if after == before else _objections(heeded, install.root, path, after)
        if not against:
            planned[path] = after
            return path, ""
        reason = against[0]
    return "", reason


def _is_gate(line: str) -> bool:
    return line.lstrip("-*+ ").startswith(_PREFIX[2:])


def _candidates(install: Install, planned: dict[str, bytes]) -> list[str]:
    """Files that the host would load, best first: with the gate, usual ones, a new one, its main one."""
    host, root = install.host, install.root
    project = Project(root, planned)
    loaded = instructions.loaded(host, project)
    usual = {instructions.default_file(each) for each in registry.NAMES}
    found = []
    for folder in [registry.part(host, "instructions").folder(), root] if install.user else [root]:
        new = os.path.realpath(os.path.join(folder, instructions.default_file(host)))
        # A file of the user's own may be a link into a folder of dot-files; a project's may not lead out.
        here = [path for path in loaded if change.inside(path, folder) or (folder != root and path == new)]
        found += [path for path in here if _PREFIX in project.text(path)]
        found += [path for path in here if os.path.basename(path) in usual]
        would_load = new in instructions.loaded(host, Project(root, {**planned, new: b"text"}))
        if would_load and (folder != root or change.inside(new, root)):
            found.append(new)
        if not would_load or instructions.hidden_by(host, root, new):
            found += here[:1]
    return list(dict.fromkeys(found))


def _objections(hosts: list[str], root: str, path: str, data: bytes) -> list[str]:
    name = change.display(path, root)
    found = [
        f"creating {name} would hide {change.display(hidden, root)} from {instructions.title(host)}"
        for host in hosts
        for hidden in instructions.hidden_by(host, root, path)
    ]
    objections = instructions.objections(hosts, root, path, data, LINES[-1])
    return found + [f"in {name}, {each.text}" for each in objections if each.caused]
