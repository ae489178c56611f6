"""The record of what `setup` did for this user, from which `uninstall` works.

It lies in the user's configuration, since projects share files there and a workspace arrives with a clone.
"""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from lessonbook import paths
from lessonbook.errors import LessonbookError
from lessonbook.files import change
from lessonbook.hosts.layout import Place
from lessonbook.workspace import personal


class Install(NamedTuple):
    """One host, set up from the folder `root` of a project."""

    project: str
    root: str
    host: str
    user: bool

    @property
    def is_everywhere(self) -> bool:
        """Whether it is that of `setup --everywhere`, which the user's own workspace holds."""
        return self.project == personal().project

    @property
    def place(self) -> Place:
        return self.seen_from(self.root)

    def seen_from(self, root: str) -> Place:
        """The place as a session in `root` has it, which may be another worktree of the project."""
        linked = root != self.project and not self.user and os.path.isdir(os.path.join(self.project, ".git"))
        return Place(root, self.user, self.project if linked else "")


@dataclass
class Record:
    """A file that installs need. It is put back as it was when the last of its `holders` goes.

    created  There was no such file.
    found    It held our part already, from a teammate perhaps, so that part is not ours to remove.
    since    When our part went in.
    notes    What restoring the file needs to know and cannot read from it.
    """

    kind: str
    holders: list[Install] = field(default_factory=list)
    created: bool = False
    found: bool = False
    since: float = 0.0
    notes: dict[str, str] = field(default_factory=dict)


@dataclass
class Ledger:
    """`folders` are those that setup made, and `registered` the projects that it listed as set up."""

    files: dict[str, Record] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    registered: list[str] = field(default_factory=list)

    def installs(self) -> list[Install]:
        return sorted({holder for record in self.files.values() for holder in record.holders})

    def serving(self, project: str) -> list[Install]:
        """Return the project's own installs, and those that another project made for the whole user."""
        return [each for each in self.installs() if each.project == project or each.user]

    def encode(self) -> bytes | None:
        if not self.files and not self.registered:
            return None
        return json.dumps(asdict(self), sort_keys=True).encode("ascii") + b"\n"


def path() -> str:
    return paths.user_file("installed.json")


def load() -> Ledger:
    return decode(change.read(path()))


def decode(data: bytes | None) -> Ledger:
    try:
        saved = json.loads(data or "{}")
        ledger = Ledger(**saved)
        ledger.files = {name: Record(**fields) for name, fields in saved.get("files", {}).items()}
        for record in ledger.files.values():
            record.holders = [Install(*holder) for holder in record.holders]
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise LessonbookError(
            f"{path()} is damaged ({error}). Move it away, then run `learnings uninstall --sweep`"
            " and `learnings setup`"
        ) from error
    return ledger
