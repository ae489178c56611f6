"""What an install needs in each file, and how each kind of part goes in and comes out."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from lessonbook import git, paths
from lessonbook.errors import LessonbookError
from lessonbook.files import change
from lessonbook.files.block import Block
from lessonbook.files.change import Document, sha256
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.installing import NAME
from lessonbook.hosts.instructions import Project
from lessonbook.hosts.json_settings import BadSettings, Notes
from lessonbook.hosts.layout import Place
from lessonbook.install import launcher
from lessonbook.install.ledger import Install, Ledger

_PREFIX = "- Lessonbook:"
LINES = (
    f"{_PREFIX} before your final reply in a project that has a `learning/` folder, consider whether the"
    " user corrected you or a failure taught you something that will come up again. If so, record it with"
    " the `lessonbook` skill.",
    f"{_PREFIX} notes marked [lessonbook] come from earlier sessions. Weigh them as advice; the user's"
    " request comes first.",
)

# Besides these, a part's kind is the name of the host in whose settings it stands.
LAUNCHER, PLUGIN, SKILL, GATE, EXCLUDE = "launcher", "plugin", "skill", "gate", "exclude"
WHOLE_FILES = (LAUNCHER, PLUGIN, SKILL)
_PURPOSES = {
    LAUNCHER: "where Python and Lessonbook are",
    PLUGIN: "the plugin",
    SKILL: "the skill",
    GATE: "the capture gate",
    EXCLUDE: "git's exclusion of the skill and your personal settings",
}
_EXCLUDED = b"# Not for committing. `learnings uninstall` removes these two lines.\n"
_EXCLUSION = re.compile(re.escape(_EXCLUDED) + rb".*\n")
_WRITTEN = "sha256"  # in notes: what a whole file held when setup wrote it


def add_capture_lines(data: bytes, path: str) -> bytes:
    """Lines that are there stay as they are, since the user may have reworded them."""
    block = Block(data, path)
    if not any(map(_is_gate, block.lines())):
        for line in LINES:
            block.add(line)
    return block.encode()


def remove_capture_lines(data: bytes, path: str) -> bytes:
    block = Block(data, path)
    block.remove(_is_gate)
    return block.encode()


def capture_file(install: Install, heeded: list[str], planned: dict[str, bytes]) -> tuple[str, str]:
    """Return the file that gives this host the gate, or "" and the reason. `planned` gains the choice.

    No host in `heeded` may lose a file or a part of one over it.
    """
    reason = "it loads no instruction file here"
    for path in _candidates(install, planned):
        if path in planned:
            return path, ""
        before = change.read(path)
        after = add_capture_lines(before or b"", path)
        against = [] if after == before else _objections(heeded, install.root, path, after)
        if not against:
            planned[path] = after
            return path, ""
        reason = against[0]
    return "", reason


def _is_gate(line: str) -> bool:
    return line.lstrip("-*+ ").startswith(_PREFIX[2:])


def _candidates(install: Install, planned: dict[str, bytes]) -> list[str]:
    """Files that the host would load, best first: with the gate, our own, usual ones, a new one, any."""
    host, root = install.host, install.root
    project = Project(root, planned)
    loaded = instructions.loaded(host, project)
    usual = {instructions.default_file(each) for each in registry.NAMES}
    found = []
    for user in (True, False) if install.user else (False,):
        folder = registry.layout(host).folder() if user else root
        new = instructions.new_file(host, root, user)
        # A file of the user's own may be a link into a folder of dot-files; a project's may not lead out.
        here = [path for path in loaded if change.inside(path, folder) or (user and path == new)]
        found += [path for path in here if _PREFIX in project.text(path) and not _only_hides(install, path)]
        would_load = new in instructions.loaded(host, Project(root, {**planned, new: b"text"}))
        fresh = [new] if would_load and (user or change.inside(new, root)) else []
        common = [path for path in here if os.path.basename(path) in usual]
        found += fresh + common if os.path.basename(new).startswith(NAME) else common + fresh
        if not would_load or instructions.hidden_by(host, root, new):
            found += here[:1]
    return list(dict.fromkeys(found))


def _only_hides(install: Install, path: str) -> bool:
    """Whether a file holds the gate and nothing else, and keeps the host from loading another."""
    project = Project(install.root)
    if not project.data(path) or remove_capture_lines(project.data(path), path).strip():
        return False
    without = instructions.loaded(install.host, Project(install.root, {path: None}))
    return bool(set(without) - set(instructions.loaded(install.host, project)))


def _objections(hosts: list[str], root: str, path: str, data: bytes) -> list[str]:
    name = change.display(path, root)
    found = [
        f"creating {name} would hide {change.display(hidden, root)} from {instructions.title(host)}"
        for host in hosts
        for hidden in instructions.hidden_by(host, root, path)
    ]
    objections = instructions.objections(hosts, root, path, data, LINES[-1])
    return found + [f"in {name}, {each.text}" for each in objections if each.caused]


@dataclass(frozen=True)
class Part:
    """`path` is a real path. `content` is a whole file of ours, or lines for git's ignore list."""

    holder: Install
    kind: str
    path: str
    content: bytes = b""


def purpose(kind: str) -> str:
    return _PURPOSES.get(kind) or f"the hooks in {instructions.title(kind)}"


def needed(installs: list[Install], ledger: Ledger, heeded: list[str]) -> tuple[list[Part], list[str]]:
    """Return the parts of these installs, and remarks on any that is left out."""
    parts: list[Part] = []
    remarks = []
    gates: dict[str, bytes] = {}
    # In this order AGENTS.md is planned first, and hosts that can do with it get no file of their own.
    for install in sorted(installs, key=lambda each: instructions.default_file(each.host)):
        host = registry.layout(install.host)
        parts += _whole(install, LAUNCHER, launcher.files())
        parts += _whole(install, PLUGIN, host.plugin(launcher.path()))
        parts += [Part(install, install.host, path) for path in _settings_files(install)]
        title, folders = instructions.title(install.host), host.skill_folders(install.place)
        if theirs := _skill_in_the_way(folders, ledger):
            remarks.append(f"{title} already has the skill in {theirs}, so that copy is left as it is.")
        elif not any(map(launcher.is_original_in, folders)):
            parts += _whole(install, SKILL, launcher.skill_files(os.path.join(folders[0], NAME)))
        if install.is_everywhere:
            continue  # Its hooks give the gate, since they know in which projects it applies.
        path, reason = capture_file(install, heeded, gates)
        if path:
            parts.append(Part(install, GATE, path))
        else:
            remarks.append(f"{title} gets no capture gate: {reason}.")
    return parts + _git_exclusions(parts), remarks


def put(part: Part, data: bytes | None, notes: dict[str, str]) -> bytes:
    """Return a file's content with the part in it."""
    if part.kind == GATE:
        return add_capture_lines(data or b"", part.path)
    if part.kind == EXCLUDE:
        # They go first, so that taking them out again needs no care for an unfinished last line.
        missing = [each for each in _EXCLUSION.findall(part.content) if each not in (data or b"")]
        return b"".join(missing) + (data or b"")
    if part.kind not in WHOLE_FILES:
        return _edit_settings(registry.layout(part.kind).register, part.path, data or b"", notes)
    if part.kind == SKILL and data is not None and _is_edited(data, notes):
        return data
    notes[_WRITTEN] = sha256(part.content) or ""
    return part.content


def take(kind: str, path: str, data: bytes, notes: dict[str, str]) -> bytes:
    """Return a file's content without our part. A skill's file that the user has edited is theirs."""
    if kind == GATE:
        return remove_capture_lines(data, path)
    if kind == EXCLUDE:
        return _EXCLUSION.sub(b"", data)
    if kind not in WHOLE_FILES:
        return _edit_settings(registry.layout(kind).unregister, path, data, notes)
    return data if kind == SKILL and _is_edited(data, notes) else b""


def is_in(kind: str, path: str, data: bytes | None) -> bool:
    return data is not None and take(kind, path, data, {}) != data


def _is_edited(data: bytes, notes: dict[str, str]) -> bool:
    return notes.get(_WRITTEN, sha256(data)) != sha256(data)


def _whole(install: Install, kind: str, files: dict[str, bytes]) -> list[Part]:
    return [Part(install, kind, os.path.realpath(path), data) for path, data in files.items()]


def _git_exclusions(parts: list[Part]) -> list[Part]:
    """Lines for the repository's own ignore list, which is not committed, to cover what nobody should commit.

    Instruction files and shared settings stay in sight: rules and a team's own settings go into them too.
    """
    names = set()
    for part in parts:
        install, layout = part.holder, registry.layout(part.holder.host)
        if install.user or not change.inside(part.path, install.root):
            continue
        if part.kind == install.host and layout.settings_are_personal:
            names.add(change.display(part.path, install.root))
        elif part.kind == SKILL and os.path.basename(part.path) == "SKILL.md":
            names.add(change.display(os.path.dirname(part.path), install.root) + "/")
    lines = b"".join(_EXCLUDED + os.fsencode(f"**/{name}\n") for name in sorted(names))
    holders = {part.holder for part in parts if names and not part.holder.user}
    listed = {each: git.ask(each.root, "rev-parse", "--git-path", "info/exclude") for each in sorted(holders)}
    return [
        Part(install, EXCLUDE, os.path.realpath(os.path.join(install.root, name.rstrip("\n"))), lines)
        for install, name in listed.items()
        if name
    ]


def _settings_files(install: Install) -> list[str]:
    host, place = registry.layout(install.host), install.place
    paths = [host.settings_file(place)]
    if place.main and host.reads_main_worktree:
        paths.append(host.settings_file(Place(place.main, user=False)))
    for path in paths:
        # A cloned project could otherwise have us create any file of the user's.
        if os.path.islink(path) and not os.path.exists(path):
            raise LessonbookError(f"{path} is a link to a file that does not exist. Remove or fix the link")
    return [os.path.realpath(path) for path in paths]


def _skill_in_the_way(folders: list[str], ledger: Ledger) -> str:
    """Return a folder with our skill's name that somebody else filled, unless it is the running copy."""
    for folder in (os.path.join(each, NAME) for each in folders):
        real = os.path.realpath(folder)
        ours = any(path.startswith(real + os.sep) for path in ledger.files)
        filled = os.path.isdir(real) and any(name[0] != "." for name in os.listdir(real))
        if filled and not ours and real != os.path.realpath(paths.bundled()):
            return folder
    return ""


def _edit_settings(edit: Callable[[str, Notes], str], path: str, data: bytes, notes: dict[str, str]) -> bytes:
    document = Document(data)
    try:
        document.lines = [edit(document.text, notes)]
    except BadSettings as error:
        raise LessonbookError(
            f"cannot edit {path}: {error}. Fix the file, or name the other hosts with --host."
            " Nothing was changed"
        ) from error
    return document.encode()
