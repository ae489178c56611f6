"""A planned change to a user's files, and a text file as lines that turn back into the same bytes."""

from __future__ import annotations

import difflib
import hashlib
import io
import json
import os
import re
import stat
from dataclasses import dataclass, field

from lessonbook.errors import LessonbookError

# UTF-32 comes first because its little-endian byte order mark begins with UTF-16's.
_MARKED_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")

_UNDECODED = "[\udc80-\udcff]"
_NOT_ASCII = "[^\x00-\x7f\udc80-\udcff]"

MAX_FILE_BYTES = 10_000_000


class Document:
    """The lines of a file, each with its own ending, and what it takes to encode them again."""

    def __init__(self, data: bytes) -> None:
        self._mark, self._encoding = _detect(data)
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        body = data[len(self._mark) :]
        try:
            text, self._rest = body.decode(self._encoding, self._errors), b""
        except UnicodeDecodeError as error:
            # A wide encoding that was cut short, or had narrow text appended: that end stays as bytes.
            text, self._rest = body[: error.start].decode(self._encoding, self._errors), body[error.start :]
        # Split where Markdown does; `splitlines` also breaks at form feeds and Unicode separators.
        self.lines = io.StringIO(text, newline="").readlines()

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def newline(self) -> str:
        """The line ending that most of the file uses."""
        endings = [ending(line) for line in self.lines]
        return max(("\n", "\r\n", "\r"), key=endings.count)

    def encode(self) -> bytes:
        return self._mark + self.text.encode(self._encoding, self._errors) + self._rest


def ending(line: str) -> str:
    """Return the line's own ending, which is empty on an unfinished last line."""
    return line[len(line.rstrip("\r\n")) :]


def _detect(data: bytes) -> tuple[bytes, str]:
    for encoding in _MARKED_ENCODINGS:
        if data.startswith(mark := "\ufeff".encode(encoding)):
            return mark, encoding
    return b"", json.detect_encoding(data)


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


def check_encoding(edit: Edit) -> None:
    """Refuse an edit that would put UTF-8 into a file in another encoding. ASCII suits any code page."""
    if edit.before is None or edit.after is None:
        return
    old, new = Document(edit.before).text, Document(edit.after).text
    letters = re.findall(_NOT_ASCII, old)
    # A few stray bytes among many good characters leave it a UTF-8 file.
    is_code_page = len(re.findall(_UNDECODED, old)) > len(letters) and re.search(_UNDECODED, new)
    is_wide = edit.path.endswith(".md") and "\n\0" in old and len(new) > len(old)
    if is_wide or (is_code_page and set(re.findall(_NOT_ASCII, new)) - set(letters)):
        raise LessonbookError(
            f"{edit.path} is not in UTF-8, and the new text would mix two encodings in it."
            " Save it as UTF-8, then try again."
        )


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
    sides = edit.before, edit.after
    old, new = ([line.rstrip("\r\n") for line in Document(data or b"").lines] for data in sides)
    source, result = ("/dev/null" if data is None else name for data in sides)
    text = "".join(line + "\n" for line in difflib.unified_diff(old, new, source, result, lineterm=""))
    if not text and edit.before != edit.after:
        text = f"--- {name}\n+++ {name}\n(an empty file, or only line endings or encoding differ)\n"
    return text.encode("utf-8", "replace").decode("utf-8")
