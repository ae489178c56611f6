"""The record of changes to users' files: a folder under `backups/changes/` for each.

A folder holds `manifest.json` and, for the n-th file, exact copies named `n.before` and `n.after`.
"""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache

from lessonbook import atomic, clock, git, paths, projects
from lessonbook.errors import LessonbookError
from lessonbook.files import disk
from lessonbook.files.change import Change, Edit, display, inside, read, sha256
from lessonbook.workspace import Workspace

KEPT_CHANGES = 100
KEPT_BYTES = 50_000_000
_COPIES = "copies"
UNUSABLE = (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError)

PREPARED = "prepared"  # files may be half way; whoever takes the lock next puts them back
APPLIED = "applied"
UNDONE = "undone"
INTERRUPTED = "interrupted"  # cut short, and edited by somebody before it could be put back


@dataclass
class FileRecord:
    """One file of a change. The path is relative to the workspace when it lies inside it."""

    path: str
    before_sha256: str | None
    after_sha256: str | None
    mode: int | None


@dataclass
class Entry:
    """A change's manifest. `folder` and `root` are worked out on reading, so a project can be moved."""

    folder: str
    root: str
    at: float
    kind: str
    summary: str
    files: list[FileRecord]
    created_folders: list[str]
    notes: dict[str, object] = field(default_factory=dict)
    state: str = PREPARED
    keep: bool = True  # False: the entry only guards the write, and goes when that is done
    undoes: str | None = None

    @property
    def id(self) -> str:
        return os.path.basename(self.folder)

    @property
    def manifest(self) -> str:
        return os.path.join(self.folder, "manifest.json")

    def resolve(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def backup(self, index: int, side: str) -> str:
        return os.path.join(self.folder, f"{index}.{side}")


def directory(workspace: Workspace) -> str:
    return workspace.path("backups", "changes")


def create_directory(workspace: Workspace) -> str:
    """Make the journal's folder. Copies of a user's files can hold secrets, so it ignores itself in git."""
    folder = directory(workspace)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if not os.path.lexists(ignore := os.path.join(folder, ".gitignore")):
        atomic.write_text(ignore, "*\n")
    return folder


def history(workspace: Workspace, limit: int | None = None) -> list[Entry]:
    """Return this workspace's changes, newest first. Reads only, and takes no lock."""
    root = os.path.realpath(workspace.root)
    return [entry for entry in scan(workspace)[0] if entry.root == root and entry.keep][:limit]


def scan(workspace: Workspace) -> tuple[list[Entry], list[str]]:
    """Return every workspace's entries, newest first, and the folders whose manifest is unusable."""
    entries, unusable = _load_all(directory(workspace))
    # Only a journal inside the project names its root by a relative path.
    former = projects.load(projects.ProjectRecord, paths.data(workspace.project)).former
    for entry in entries:
        entry.root = workspace.project if entry.root in former else entry.root
    return entries, unusable


def prepare(workspace: Workspace, change: Change, *, keep: bool, undoes: str | None) -> Entry:
    """Back up both sides of every edit, then write the manifest. Call with the lock held."""
    root = os.path.realpath(workspace.root)
    newest = max(map(number, _folders(directory(workspace))), default=0)
    # The random part keeps an ID from being used twice after the newest entry has been removed.
    name = f"{newest + 1:04d}-{os.urandom(3).hex()}"
    files = [
        FileRecord(display(e.path, root), sha256(e.before), sha256(e.after), disk.mode_of(e.path))
        for e in change.edits
    ]
    folders = [display(path, root) for path in disk.missing_folders([edit.path for edit in change.edits])]
    folder = os.path.join(directory(workspace), name)
    entry = Entry(folder, root, clock.now(), change.kind, change.summary, files, folders, change.notes)
    entry.keep, entry.undoes = keep, undoes
    os.mkdir(folder, 0o700)
    try:
        store_copies(entry, change.edits)
    except BaseException:
        discard(folder)
        raise
    return entry


def store_copies(entry: Entry, edits: list[Edit]) -> None:
    """Write the backups of an entry, and the manifest that vouches for them."""
    for index, (record, edit) in enumerate(zip(entry.files, edits)):
        for side, data in (("before", edit.before), ("after", edit.after)):
            if data is not None:
                atomic.write_private(entry.backup(index, side), data)
        record.before_sha256, record.after_sha256 = sha256(edit.before), sha256(edit.after)
    save(entry)


def copy_to(workspace: Workspace, entry: Entry, folder: str) -> Entry:
    """Keep a second copy of an entry in a user's folder. It is never pruned. Call with the lock held."""
    # Listed first, so that `forget` can find even a copy that was cut short.
    listed = dict.fromkeys([*_copy_folders(workspace), folder])
    atomic.write_private(os.path.join(directory(workspace), _COPIES), b"\0".join(map(os.fsencode, listed)))
    twin = replace(entry, folder=os.path.join(folder, entry.id))
    os.mkdir(twin.folder, 0o700)
    atomic.write_private(os.path.join(twin.folder, ".gitignore"), b"*\n")
    store_copies(twin, edits(entry))
    return twin


def move(source: Workspace, target: Workspace) -> None:
    """Move a journal to another learning root. Safe to repeat after a kill."""
    for entry in scan(source)[0]:
        moved = replace(entry, folder=os.path.join(create_directory(target), entry.id))
        os.makedirs(moved.folder, 0o700, exist_ok=True)
        with suppress(LessonbookError):  # A damaged entry can undo nothing.
            store_copies(moved, edits(entry))
        discard(entry.folder)


def copies(workspace: Workspace) -> list[Entry]:
    """The entries that `copy_to` made and that can still be read."""
    return [entry for place in _copy_folders(workspace) for entry in _load_all(place)[0]]


def _copy_folders(workspace: Workspace) -> list[str]:
    path = os.path.join(directory(workspace), _COPIES)
    listed = read(path) if os.name == "nt" or disk.mode_of(path) == 0o600 else None  # see `load`
    return [os.fsdecode(name) for name in listed.split(b"\0")] if listed and not git.arrived(path) else []


def save(entry: Entry) -> None:
    fields = asdict(entry)
    del fields["folder"]
    if inside(entry.folder, entry.root):
        fields["root"] = os.path.relpath(entry.root, os.path.realpath(entry.folder))
    atomic.write_private(entry.manifest, json.dumps(fields, indent=2).encode("ascii") + b"\n")


def edits(entry: Entry) -> list[Edit]:
    """Return the edits that an entry records, after checking each backup against its hash."""
    return [
        Edit(
            entry.resolve(record.path),
            _copy(entry.backup(index, "before"), record.before_sha256),
            _copy(entry.backup(index, "after"), record.after_sha256),
            record.mode,
        )
        for index, record in enumerate(entry.files)
    ]


def discard(folder: str) -> None:
    """Remove an entry. The manifest goes first, so that a kill leaves nothing that looks complete."""
    disk.remove(os.path.join(folder, "manifest.json"))
    shutil.rmtree(folder, ignore_errors=True)


def prune(workspace: Workspace) -> None:
    """Drop the oldest entries past the limits. The newest always stays."""
    total = 0
    for position, folder in enumerate(_folders(directory(workspace))):
        total += sum(os.path.getsize(os.path.join(folder, name)) for name in os.listdir(folder))
        if position >= KEPT_CHANGES or (position and total > KEPT_BYTES):
            discard(folder)


def _load_all(top: str) -> tuple[list[Entry], list[str]]:
    entries, unusable = [], []
    for folder in _folders(top):
        try:
            entries.append(load(folder))
        except UNUSABLE:
            unusable.append(folder)
    return entries, unusable


def _folders(top: str) -> list[str]:
    try:
        with os.scandir(top) as found:
            listed = [each.path for each in found if number(each.name) and each.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    return sorted(_made_here(top, tuple(listed)), key=number, reverse=True)


@lru_cache(maxsize=8)
def _made_here(top: str, folders: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out the entries that came through git. Recovery and undo would write whatever they name."""
    is_tracked = folders and git.is_tracked(top)
    manifests = {os.path.join(folder, "manifest.json"): folder for folder in folders}
    suspects = {each for each in manifests if is_tracked or not git.is_private(each)}
    return tuple(folder for each, folder in manifests.items() if not (each in suspects and git.arrived(each)))


def number(folder: str) -> int:
    """Return an entry's place in the order of changes, or 0 for any other name."""
    digits = os.path.basename(folder).partition("-")[0]
    return int(digits) if digits.isdecimal() else 0


def load(folder: str) -> Entry:
    """Read one entry. Raises one of `UNUSABLE` if its manifest is damaged or is not to be believed."""
    with open(os.path.join(folder, "manifest.json"), "rb") as file:
        private = os.name == "nt" or not os.fstat(file.fileno()).st_mode & 0o077
        fields = json.load(file)
    fields["files"] = [FileRecord(**record) for record in fields["files"]]
    entry = Entry(folder=folder, **fields)
    entry.root = os.path.realpath(os.path.join(folder, entry.root))
    # A checkout cannot make a private file. A manifest that may have come with a cloned repository is
    # believed only about the project that holds it.
    named = [entry.resolve(path) for path in [*(r.path for r in entry.files), *entry.created_folders]]
    project = os.path.realpath(os.path.join(folder, *[os.pardir] * 4))
    if not private and not all(inside(path, project) for path in named):
        raise ValueError("not written by this user")
    return entry


def _copy(path: str, expected: str | None) -> bytes | None:
    data = None if expected is None else read(path)
    if sha256(data) != expected:
        raise LessonbookError(f"The backup {path} is missing or damaged, so it cannot be put back.")
    return data
