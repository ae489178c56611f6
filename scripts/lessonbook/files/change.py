"""A planned change to a user's files: what each holds now, what it should hold, and the diff."""

from __future__ import annotations

import difflib
import hashlib
import os
import stat
from dataclasses import dataclass, field

from lessonbook.errors import LessonbookError
from lessonbook.files.document import Document

MAX_FILE_BYTES = 10_000_000


@dataclass(frozen=True)
class Edit:
    """One file's part in a change. `None` stands for no file, so it also creates and deletes."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None = None  # for a file that is created; an existing file keeps its own


@dataclass(frozen=True)
class Change:
    """Edits that happen together or not at all.

    `summary` and `notes` go into the manifest, so they name lessons by ID and never quote them.
    """

    kind: str
    summary: str
    edits: list[Edit]
    notes: dict[str, object] = field(default_factory=dict)

    def diff(self, root: str) -> str:
        """Return a unified diff for a person to approve, with paths relative to `root`."""
        return "".join(_diff(edit, display(edit.path, root)) for edit in self.edits)


def read(path: str) -> bytes | None:
    """Return a user's file exactly as it is, or None if there is none."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise LessonbookError(f"{path} is not a regular file. Name a file to change.")
        if status.st_size > MAX_FILE_BYTES:
            raise LessonbookError(f"{path} is over {MAX_FILE_BYTES:,} bytes, the most that Lessonbook edits.")
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LessonbookError(f"Cannot read {path}: {error.strerror}.") from error


def sha256(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def inside(path: str, root: str) -> bool:
    """Tell whether `path` is under `root` once links are followed, and clear of git's own files."""
    path, root = (os.path.normcase(os.path.realpath(each)) for each in (path, root))
    prefix = os.path.join(root, "")
    return path.startswith(prefix) and ".git" not in path[len(prefix) :].lower().split(os.sep)


def display(path: str, root: str) -> str:
    """Return the path as a person in the workspace would write it; one outside stays absolute."""
    for base in (root, os.path.realpath(root)):
        prefix = os.path.join(base, "")
        if path.startswith(prefix):
            return path[len(prefix) :].replace(os.sep, "/")
    return path


def _diff(edit: Edit, name: str) -> str:
    old, new = (
        [line.rstrip("\r\n") for line in Document(data or b"").lines] for data in (edit.before, edit.after)
    )
    source, result = ("/dev/null" if data is None else name for data in (edit.before, edit.after))
    text = "".join(line + "\n" for line in difflib.unified_diff(old, new, source, result, lineterm=""))
    if not text and edit.before != edit.after:
        text = f"--- {name}\n+++ {name}\n(an empty file, or only line endings or encoding differ)\n"
    return text.encode("utf-8", "replace").decode("utf-8")
